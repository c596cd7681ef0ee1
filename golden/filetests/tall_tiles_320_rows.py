# TileLang finds no TMA box for 320 rows, so threads load A.
# PASS: tma-copies
# AFTER: ProducerConsumerWarpSpecialized
# SHOW: T\.(\w*copy)\(T\.region\(([AB])\[
import tilelang.language as T

FP4 = T.float4_e2m1fn
NVFP4 = dict(transpose_B=True, k_start=0, sf_a_granularity_k=16, sf_b_granularity_k=16, policy=T.GemmWarpPolicy.FullRow)


@T.prim_func
def kernel(
    A: T.Tensor((320, 512), FP4),
    B: T.Tensor((16, 512), FP4),
    SA: T.Tensor((320, 8), T.uint32),
    SB: T.Tensor((16, 8), T.uint32),
    C: T.Tensor((320, 16), T.float32),
):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((320, 128), FP4)
        b = T.alloc_shared((16, 128), FP4)
        sa = T.alloc_shared((320, 2), T.uint32)
        sb = T.alloc_shared((16, 2), T.uint32)
        acc = T.alloc_fragment((320, 16), T.float32)
        T.clear(acc)
        for step in T.Pipelined(4, num_stages=2):
            T.copy(A[0, step * 128], a)
            T.copy(B[0, step * 128], b)
            T.copy(SA[0, step * 2], sa)
            T.copy(SB[0, step * 2], sb)
            T.gemm_blockscaled(a, b, acc, sa, sb, **NVFP4)
        T.copy(acc, C)


# CHECK: begin
# CHECK-NEXT: copy A
# CHECK-NEXT: tma_copy B
# CHECK-NEXT: end
