# Both tiles are live together, so they share no bytes.
# PASS: barriers
# UNCHANGED
import tilelang.language as T


@T.prim_func
def kernel(A: T.Tensor((64, 256), T.float16), B: T.Tensor((32, 256), T.float16), C: T.Tensor((64, 32), T.float32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), T.float16)
        b = T.alloc_shared((32, 64), T.float16)
        acc = T.alloc_fragment((64, 32), T.float32)
        T.clear(acc)
        T.copy(A[0, 0], a)
        T.copy(B[0, 0], b)
        T.gemm(a, b, acc, transpose_B=True)
        T.copy(acc, C)
