# The consumers use the tiles after the pipelined loop, so the next round starts with a barrier.
# PASS: barriers
# WITH: prefetch
# SHOW: (for tile)|T\.(tvm_storage_sync)\("shared"\)|kWarpSpecializationScope
import tilelang.language as T


@T.prim_func
def kernel(A: T.Tensor((64, 256), T.float16), B: T.Tensor((32, 256), T.float16), C: T.Tensor((64, 32), T.float32)):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), T.float16)
        b = T.alloc_shared((32, 64), T.float16)
        acc = T.alloc_fragment((64, 32), T.float32)
        T.clear(acc)
        for tile in T.serial(2):
            for step in T.Pipelined(4, num_stages=2):
                T.copy(A[0, step * 64], a)
                T.copy(B[0, step * 64], b)
                T.gemm(a, b, acc, transpose_B=True)
            for step in T.Pipelined(4, num_stages=2):
                T.copy(A[0, step * 64], a)
                T.copy(B[0, step * 64], b)
                T.gemm(a, b, acc, transpose_B=True)
        T.copy(acc, C)


# CHECK: for tile
# CHECK-NEXT: tvm_storage_sync
# CHECK-NEXT: kWarpSpecializationScope
# CHECK-NEXT: end
