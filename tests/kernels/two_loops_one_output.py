"""Two parallel loops write the same global elements from different threads, with no barrier between them."""

# EXPECT kernel stock: race
# EXPECT kernel patched: clean
# EXPECT fenced stock: clean
# LEADS kernel: Y[i] =

import numpy as np
import tilelang.language as T

SIZE, USED = 4096, 4001


def program(fences):
    @T.prim_func
    def main(Y: T.Tensor((SIZE,), T.int32)):
        with T.Kernel(1, threads=1024):
            for i in T.Parallel(SIZE):
                Y[i] = 0
            if fences:
                T.sync_threads()
            for i in T.Parallel(USED):
                Y[i] = i + 1

    return main


kernel = program(False)
fenced = program(True)


def reference(inputs):
    return {"Y": np.pad(np.arange(1, USED + 1, dtype=np.int32), (0, SIZE - USED))}
