"""A pipelined NVFP4 GEMM whose loop body and surroundings each test spells out."""

from textwrap import dedent, indent

LOAD_TILES = """
T.copy(A[0, step * BK], a)
T.copy(B[0, step * BK], b)
"""
LOAD_SCALES = """
T.copy(SA[0, step * W], sa)
T.copy(SB[0, step * W], sb)
"""
STORE_SCALES = """
for row, word in T.Parallel(M, W):
    sa[row, word] = SA[row, step * W + word]
for row, word in T.Parallel(N, W):
    sb[row, word] = SB[row, step * W + word]
"""
STAGE_A = "T.copy(a, a_regs)"


def gemm(a="a", sa="sa", sb="sb", b="b", k_start="0"):
    return (
        f"T.gemm_blockscaled({a}, {b}, acc, {sa}, {sb}, transpose_B=True, policy=T.GemmWarpPolicy.FullRow, "
        f"k_start={k_start}, sf_a_granularity_k=16, sf_b_granularity_k=16)"
    )


def lines(*parts):
    return "\n".join(dedent(part).strip("\n") for part in parts if part)


def under(header, *parts):
    return f"{header}\n{indent(lines(*parts), '    ')}"


def pipelined(*body, stages=2, steps="K // BK"):
    return under(f"for step in T.Pipelined({steps}, num_stages={stages}):", *body)


def program(*body, m=64, n=32, block_k=128, steps=5, threads=128, target="sm_120a"):
    """`body` runs between clearing the accumulator and storing it."""
    return f'''\
import tilelang.language as T

TARGET = "{target}"
M, N, BK, K = {m}, {n}, {block_k}, {block_k * steps}
W, FP4 = BK // 64, T.float4_e2m1fn


@T.prim_func
def kernel(
    A: T.Tensor((M, K), FP4),
    B: T.Tensor((N, K), FP4),
    SA: T.Tensor((M, K // 64), T.uint32),
    SB: T.Tensor((N, K // 64), T.uint32),
    C: T.Tensor((M, N), T.float32),
    count: T.int32,
):
    with T.Kernel(1, threads={threads}):
        a = T.alloc_shared((M, BK), FP4)
        b = T.alloc_shared((N, BK), FP4)
        sa = T.alloc_shared((M, W), T.uint32)
        sb = T.alloc_shared((N, W), T.uint32)
        a_regs = T.alloc_fragment((M, BK), FP4)
        sa_regs = T.alloc_fragment((M, W), T.uint32)
        sb_regs = T.alloc_fragment((N, W), T.uint32)
        acc = T.alloc_fragment((M, N), T.float32)
{indent(lines("T.clear(acc)", *body, "T.copy(acc, C)"), " " * 8)}
'''


GEMM_FROM_REGISTERS = gemm(a="a_regs")
# Scale rows of 8 bytes are too narrow for TMA, so the producer's threads store them.
REGISTER_A = lines(LOAD_TILES, LOAD_SCALES, STAGE_A, GEMM_FROM_REGISTERS)
SHARED_A = lines(LOAD_TILES, LOAD_SCALES, gemm())
RESIDENT_SCALES = """
all_sa = T.alloc_shared((M, K // 64), T.uint32)
all_sb = T.alloc_shared((N, K // 64), T.uint32)
"""


def half_precision(*loop_body, threads=128, m=64):
    """The same for a plain `T.gemm`, with row factors `S` that the loop may stage in `s`."""
    return f"""\
import tilelang.language as T


@T.prim_func
def kernel(
    A: T.Tensor(({m}, 320), T.float16),
    B: T.Tensor((32, 320), T.float16),
    S: T.Tensor(({m}, 5), T.float32),
    C: T.Tensor(({m}, 32), T.float32),
):
    with T.Kernel(1, threads={threads}):
        a = T.alloc_shared(({m}, 64), T.float16)
        b = T.alloc_shared((32, 64), T.float16)
        s = T.alloc_shared(({m}, 1), T.float32)
        a_regs = T.alloc_fragment(({m}, 64), T.float16)
        acc = T.alloc_fragment(({m}, 32), T.float32)
        T.clear(acc)
{indent(pipelined(*loop_body, steps="5"), " " * 8)}
        T.copy(acc, C)
"""
