# The output tile takes over the operands' bytes, so their readers must finish first.
# PASS: barriers
import tilelang.language as T

FP4 = T.float4_e2m1fn
NVFP4 = dict(transpose_B=True, k_start=0, sf_a_granularity_k=16, sf_b_granularity_k=16, policy=T.GemmWarpPolicy.FullRow)
PASS_CONFIGS = {"tl.disable_warp_specialized": True}


@T.prim_func
def kernel(
    A: T.Tensor((64, 128), FP4),
    B: T.Tensor((32, 128), FP4),
    SA: T.Tensor((64, 2), T.uint32),
    SB: T.Tensor((32, 2), T.uint32),
    C: T.Tensor((64, 32), T.float32),
    D: T.Tensor((64, 32), T.bfloat16),
):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 128), FP4)
        b = T.alloc_shared((32, 128), FP4)
        sa = T.alloc_shared((64, 2), T.uint32)
        sb = T.alloc_shared((32, 2), T.uint32)
        acc = T.alloc_fragment((64, 32), T.float32)
        c = T.alloc_shared((64, 32), T.bfloat16)
        T.clear(acc)
        T.copy(A[0, 0], a)
        T.copy(B[0, 0], b)
        T.copy(SA[0, 0], sa)
        T.copy(SB[0, 0], sb)
        T.gemm_blockscaled(a, b, acc, sa, sb, **NVFP4)
        T.copy(acc, c)
        T.copy(c, D)
        T.copy(acc, C)


# CHECK: T.ptx_mma_block_scale(
# CHECK-NOT: stmatrix
# CHECK: T.tvm_storage_sync(
# CHECK-NOT: mma_block_scale
# CHECK: T.ptx_stmatrix(
