"""A loop over a fragment with fewer elements than threads is run by several threads each, update of memory included."""

# EXPECT kernel stock: race
# EXPECT kernel patched: clean
# EXPECT one_each stock: clean
# LEADS kernel: Total[i] += part[i]

import numpy as np
import tilelang.language as T


def program(threads):
    @T.prim_func
    def main(X: T.Tensor((32,), T.float32), Total: T.Tensor((32,), T.float32)):
        with T.Kernel(1, threads=threads):
            part = T.alloc_fragment((32,), T.float32)
            for i in T.Parallel(32):
                part[i] = X[31 - i]
                Total[i] += part[i]

    return main


kernel = program(64)
one_each = program(32)


def inputs():
    return {"X": np.arange(32, dtype=np.float32), "Total": np.ones(32, np.float32)}


def reference(inputs):
    return {"Total": inputs["Total"] + inputs["X"][::-1]}
