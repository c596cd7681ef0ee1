"""A reduction in batches of four rows, where SM120's 32-byte loads leave each thread only two."""

# EXPECT kernel stock: rejected "batch=4 exceeds"
# EXPECT kernel patched: clean
# EXPECT in_pairs stock: clean
# LEADS kernel: T.reduce_sum(

import numpy as np
import tilelang.language as T


def program(batch):
    @T.prim_func
    def main(X: T.Tensor((32, 128), T.float16), Sums: T.Tensor((32,), T.float16)):
        with T.Kernel(1, threads=128):
            rows, sums = T.alloc_fragment((32, 128), T.float16), T.alloc_fragment((32,), T.float16)
            T.copy(X, rows)
            T.reduce_sum(rows, sums, batch=batch)
            T.copy(sums, Sums)

    return main


kernel = program(4)
in_pairs = program(2)


def inputs():
    return {"X": (np.arange(4096) % 7).astype(np.float16).reshape(32, 128)}


def reference(inputs):
    return {"Sums": inputs["X"].sum(1)}
