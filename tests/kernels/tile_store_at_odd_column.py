"""A shared tile stored at a column whose byte offset is no multiple of 16 (tilelang 2527)."""

# EXPECT kernel stock: misaligned
# EXPECT kernel patched: clean
# LEADS kernel: Y[0:16, 3:35]

import numpy as np
import tilelang.language as T


@T.prim_func
def kernel(X: T.Tensor((16, 32), T.int32), Y: T.Tensor((16, 64), T.int32)):
    with T.Kernel(1, threads=128):
        tile = T.alloc_shared((16, 32), T.int32)
        T.copy(X, tile)
        T.copy(tile, Y[0:16, 3:35])


def inputs():
    return {"X": np.arange(512, dtype=np.int32).reshape(16, 32), "Y": np.zeros((16, 64), np.int32)}


def reference(inputs):
    y = np.zeros((16, 64), np.int32)
    y[:, 3:35] = inputs["X"]
    return {"Y": y}
