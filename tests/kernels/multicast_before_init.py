"""A multicast signals the other block's mbarrier, and only a barrier within each block follows its set-up."""

# EXPECT kernel stock: uninitialised "has not set up yet"
# EXPECT kernel patched: clean
# EXPECT joined stock: clean
# LEADS kernel: T.copy_cluster(

import numpy as np
import tilelang.language as T


def program(joins):
    @T.prim_func
    def main(X: T.Tensor((8, 64), T.float32), Y: T.Tensor((2, 8, 64), T.float32)):
        with T.ClusterKernel(2, threads=32, cluster_dims=(2, 1, 1)) as block:
            tile = T.alloc_shared((8, 64), T.float32)
            if joins:
                T.cluster_sync()
            T.copy_cluster(X, tile, cluster_mask=0b11)
            for row, column in T.Parallel(8, 64):
                Y[block, row, column] = tile[row, column]

    return main


kernel = program(False)
joined = program(True)


def inputs():
    return {"X": np.arange(512, dtype=np.float32).reshape(8, 64)}


def reference(inputs):
    return {"Y": np.stack([inputs["X"]] * 2)}
