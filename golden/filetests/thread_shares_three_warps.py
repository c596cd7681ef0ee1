# Three warps cannot reduce one row between them, so one warp runs the kernel.
# PASS: thread-shares
import tilelang.language as T


@T.prim_func
def kernel(X: T.Tensor((96,), T.float32), Y: T.Tensor((1,), T.float32)):
    with T.Kernel(1, threads=96):
        part, total = T.alloc_fragment((96,), T.float32), T.alloc_fragment((1,), T.float32)
        T.copy(X, part)
        T.reduce_sum(part, total, dim=0)
        T.copy(total, Y)


# CHECK: T.launch_thread("threadIdx.x", 32)
