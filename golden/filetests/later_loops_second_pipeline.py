# The second loop keeps the stages that the split gave its tiles, and loads two steps ahead into them.
# PASS: prefetch
import tilelang.language as T


@T.prim_func
def kernel(A: T.Tensor((64, 256), T.float16), B: T.Tensor((32, 256), T.float16), C: T.Tensor((64, 32), T.float32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), T.float16)
        b = T.alloc_shared((32, 64), T.float16)
        acc = T.alloc_fragment((64, 32), T.float32)
        T.clear(acc)
        for step in T.Pipelined(4, num_stages=3):
            T.copy(A[0, step * 64], a)
            T.copy(B[0, step * 64], b)
            T.gemm(a, b, acc, transpose_B=True)
        for step in T.Pipelined(4, num_stages=3):
            T.copy(A[0, step * 64], a)
            T.copy(B[0, step * 64], b)
            T.gemm(a, b, acc, transpose_B=True)
        T.copy(acc, C)


# CHECK: T.gemm
# CHECK-NOT: num_stages
# CHECK: T.ptx_wait_group(1)
# CHECK: T.copy({{.*}}a[(step + 2) % 3
# CHECK: T.gemm({{.*}}a[step % 3
