"""A pipelined gather: each step's second copy takes its address from what the first one fetched."""

# EXPECT kernel stock: race
# EXPECT kernel patched: clean
# LEADS kernel: T.copy(Starts[step], start)

import numpy as np
import tilelang.language as T

PASS_CONFIGS = {"tl.disable_warp_specialized": True}
PAGES, WIDTH = 7, 64


@T.prim_func
def kernel(
    Starts: T.Tensor((PAGES,), T.int32),
    Pool: T.Tensor((PAGES * WIDTH,), T.float32),
    Out: T.Tensor((PAGES, WIDTH), T.float32),
):
    with T.Kernel(1, threads=64):
        start = T.alloc_shared((1,), T.int32)
        page = T.alloc_shared((WIDTH,), T.float32)
        for step in T.Pipelined(PAGES, num_stages=2):
            T.copy(Starts[step], start)
            T.copy(Pool[start[0]], page)
            for column in T.Parallel(WIDTH):
                Out[step, column] = page[column] + 1


def inputs():
    return {"Starts": np.int32([3, 0, 6, 2, 5, 1, 4]) * WIDTH, "Pool": np.arange(PAGES * WIDTH, dtype=np.float32)}


def reference(inputs):
    return {"Out": inputs["Pool"].reshape(PAGES, WIDTH)[inputs["Starts"] // WIDTH] + 1}
