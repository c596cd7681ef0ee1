"""A pipeline fetches a row's number with cp.async, and uses it in the same stage without waiting for that copy."""

# EXPECT kernel stock: race
# EXPECT kernel patched: clean
# EXPECT unpipelined stock: clean
# LEADS kernel: T.copy(

import numpy as np
import tilelang.language as T

PASS_CONFIGS = {"tl.disable_warp_specialized": True}


def program(stages):
    @T.prim_func
    def main(Rows: T.Tensor((4,), T.int32), X: T.Tensor((4, 32), T.float32), Y: T.Tensor((4, 32), T.float32)):
        with T.Kernel(1, threads=32):
            row = T.alloc_shared((1,), T.int32)
            tile = T.alloc_shared((32,), T.float32)
            for step in T.Pipelined(4, num_stages=stages):
                T.copy(Rows[step], row)
                T.copy(X[row[0], :], tile)
                for i in T.Parallel(32):
                    Y[step, i] = tile[i] + 1

    return main


kernel = program(2)
unpipelined = program(0)


def inputs():
    return {"Rows": np.array([2, 0, 3, 1], np.int32), "X": np.arange(128, dtype=np.float32).reshape(4, 32)}


def reference(inputs):
    return {"Y": inputs["X"][inputs["Rows"]] + 1}
