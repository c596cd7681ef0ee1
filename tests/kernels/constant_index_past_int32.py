"""One read at a constant offset beyond 2^31 elements, in a 2 GiB buffer of which one page is touched."""

# EXPECT kernel stock: out-of-bounds "read at byte -2,138,832,891 of Table"
# EXPECT kernel patched: clean
# LEADS kernel: = Table[32900, 5]

import numpy as np
import tilelang.language as T

SHAPE = (33000, 65536)


@T.prim_func
def kernel(Table: T.Tensor(SHAPE, T.int8), Y: T.Tensor((32,), T.int8)):
    with T.Kernel(1, threads=32):
        Y[T.get_thread_binding()] = Table[32900, 5]


def inputs():
    table = np.zeros(SHAPE, np.int8)  # untouched pages take no memory
    table[32900, 5] = 77
    return {"Table": table}


def reference(inputs):
    return {"Y": np.full(32, 77, np.int8)}
