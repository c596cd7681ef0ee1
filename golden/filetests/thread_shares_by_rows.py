# Three warps take eight rows each, so the kernel keeps its threads.
# PASS: thread-shares
# UNCHANGED
import tilelang.language as T


@T.prim_func
def kernel(X: T.Tensor((24, 32), T.float32), Y: T.Tensor((24,), T.float32)):
    with T.Kernel(1, threads=96):
        part, total = T.alloc_fragment((24, 32), T.float32), T.alloc_fragment((24,), T.float32)
        T.copy(X, part)
        T.reduce_sum(part, total, dim=1)
        T.copy(total, Y)
