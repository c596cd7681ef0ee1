"""A pipelined loop loads the row that the step before added to atomically (tilelang 2595)."""

# EXPECT kernel stock: mismatch, race
# EXPECT kernel patched: clean
# LEADS kernel: T.copy(Sums[step, :], row)

import numpy as np
import tilelang.language as T

PASS_CONFIGS = {"tl.disable_warp_specialized": True}


@T.prim_func
def kernel(Sums: T.Tensor((7, 128), T.float32)):
    with T.Kernel(1, threads=128):
        row = T.alloc_shared((128,), T.float32)
        for step in T.Pipelined(6, num_stages=2):
            T.copy(Sums[step, :], row)
            for i in T.Parallel(128):
                T.atomic_add(Sums[step + 1, i], row[i])


def inputs():
    return {"Sums": np.arange(896, dtype=np.float32).reshape(7, 128) + 1}


def reference(inputs):
    return {"Sums": inputs["Sums"].cumsum(0)}
