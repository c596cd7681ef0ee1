"""Writes the attention kernel, and each of its two products alone, as kernel files."""

import textwrap

from conformance.reference.attention import Attention

_CONSTANTS = '''\
"""{title} Eight warps own 16 queries each; Q, P and their scales stay in registers."""

import tilelang.language as T

TARGET = "sm_120a"
PASS_CONFIGS = {pass_configs}

HEADS, QUERIES, KEYS, DIM = {problem.heads}, {problem.queries}, {problem.keys}, {problem.dim}
BLOCKS, TILES = {problem.blocks}, {problem.tiles}  # of 128 queries, and of 128 keys
FP4 = T.float4_e2m1fn
LOWEST = -3.4028234663852886e38
LOG2E_BY_ROOT_DIM = 1.4426950408889634 / DIM**0.5
PRODUCT = dict(
    transpose_B=True, policy=T.GemmWarpPolicy.FullRow, k_start=0, sf_a_granularity_k=16, sf_b_granularity_k=16
)


def swap(n):
    """Stored row 8a + 2q + e of K holds key 8q + 2a + e, and the reverse.

    A lane's accumulator columns are then eight consecutive keys, which is one register of the next MMA's A.
    """
    return n // 32 * 32 + n % 8 // 2 * 8 + n % 32 // 8 * 2 + n % 2


@T.prim_func
def kernel(
'''

_QK_PARAMETERS = """\
Q: T.Tensor((HEADS, QUERIES, DIM), FP4),
SQ: T.Tensor((HEADS, QUERIES, DIM // 64), T.uint32),
K: T.Tensor((HEADS, TILES * 128, DIM), FP4),
SK: T.Tensor((HEADS, TILES * 128, DIM // 64), T.uint32),
Bias: T.Tensor((HEADS, BLOCKS, TILES * 128), T.float32),
"""
_PV_PARAMETERS = """\
V: T.Tensor((HEADS, DIM, TILES * 128), FP4),
SV: T.Tensor((HEADS, DIM, TILES * 2), T.uint32),
"""

_QK_SETUP = """\
q = T.alloc_fragment((128, DIM), FP4)
sq = T.alloc_fragment((128, DIM // 64), T.uint32)
k = T.alloc_shared((128, DIM), FP4)
sk = T.alloc_shared((128, DIM // 64), T.uint32)
scores = T.alloc_fragment((128, 128), T.float32)
T.copy(Q[head, block * 128, 0], q)
T.copy(SQ[head, block * 128, 0], sq)
"""
_PV_SETUP = """\
p = T.alloc_fragment((128, 8, 16), T.float32)
group_scale = T.alloc_fragment((128, 8), T.float32)
scale_bytes = T.alloc_fragment((128, 2, 4), T.uint32)
p4 = T.alloc_fragment((128, 128), FP4)
sp = T.alloc_fragment((128, 2), T.uint32)
v = T.alloc_shared((DIM, 128), FP4)
sv = T.alloc_shared((DIM, 2), T.uint32)
out = T.alloc_fragment((128, DIM), T.float32)
T.clear(out)
"""
_SOFTMAX_SETUP = """\
row_max = T.alloc_fragment((128,), T.float32)
old_max = T.alloc_fragment((128,), T.float32)
rescale = T.alloc_fragment((128,), T.float32)
group_sum = T.alloc_fragment((128, 8), T.float32)
tile_sum = T.alloc_fragment((128,), T.float32)
row_sum = T.alloc_fragment((128,), T.float32)
T.fill(row_max, LOWEST)
T.clear(row_sum)
"""

_LOAD_K = """\
T.copy(K[head, tile * 128, 0], k)
T.copy(SK[head, tile * 128, 0], sk)
"""
_LOAD_V = """\
T.copy(V[head, 0, tile * 128], v)
T.copy(SV[head, 0, tile * 2], sv)
"""
_QK = """\
for i, n in T.Parallel(128, 128):
    scores[i, n] = {start}
T.gemm_blockscaled(q, k, scores, sq, sk, **PRODUCT)
"""
_SOFTMAX = """\

# Online softmax. 2688 = 448 * 6 spreads p over the whole range of a scale times an element.
T.copy(row_max, old_max)
T.reduce_max(scores, row_max, dim=1, clear=False)
for i in T.Parallel(128):
    rescale[i] = T.exp2((old_max[i] - row_max[i]) * LOG2E_BY_ROOT_DIM)
for i, g, j in T.Parallel(128, 8, 16):
    p[i, g, j] = 2688 * T.exp2((scores[i, swap(16 * g + j)] - row_max[i]) * LOG2E_BY_ROOT_DIM)
T.reduce_sum(p, group_sum, dim=2)
T.reduce_sum(group_sum, tile_sum, dim=1)
for i in T.Parallel(128):
    row_sum[i] = row_sum[i] * rescale[i] + tile_sum[i]
for i, d in T.Parallel(128, DIM):
    out[i, d] *= rescale[i]
"""
_PV = """\

# Quantise p. A group of zeros gives NaN, which converts to 6 under a scale of 0.
T.reduce_max(p, group_scale, dim=2)
for i, g in T.Parallel(128, 8):
    group_scale[i, g] *= 1 / 6
for i, w, b in T.Parallel(128, 2, 4):
    code = T.reinterpret(T.cast(group_scale[i, 4 * w + b], T.float8_e4m3fn), T.uint8)
    scale_bytes[i, w, b] = T.cast(code, T.uint32) << T.cast(8 * b, T.uint32)
T.reduce_sum(scale_bytes, sp, dim=2)
for i, n in T.Parallel(128, 128):
    p4[i, n] = T.cast(p[i, n // 16, n % 16] * (1 / group_scale[i, n // 16]), FP4)
T.gemm_blockscaled(p4, v, out, sp, sv, **PRODUCT)
"""
_LOAD_P = """\
for i, g, j in T.Parallel(128, 8, 16):
    p[i, g, j] = 2688 * P[head, block * 128 + i, tile * 128 + 16 * g + j]
"""
_NORMALISE = """\
for i, d in T.Parallel(128, DIM):
    out[i, d] *= 1 / row_sum[i]
"""
_STORE_SCORES = "T.copy(scores, S[head, block * 128, tile * 128])\n"
_STORE_OUT = "T.copy(out, O[head, block * 128, 0])\n"


def attention_source(problem: Attention, specialise: bool) -> str:
    key = "tile * 128 + swap(n)"
    visible = [f"{key} <= block * 128 + i"] if problem.causal else [f"{key} < KEYS"] if problem.keys % 128 else []
    bias = "Bias[head, block, tile * 128 + n]"
    return _file(
        problem,
        specialise,
        "NVFP4 attention in the manner of SageAttention3.",
        parameters=_QK_PARAMETERS + _PV_PARAMETERS + "O: T.Tensor((HEADS, QUERIES, DIM), T.bfloat16),\n",
        setup=_QK_SETUP + _PV_SETUP + _SOFTMAX_SETUP,
        step=_LOAD_K
        + _LOAD_V
        + _QK.format(start=f"T.Select({visible[0]}, {bias}, LOWEST)" if visible else bias)
        + _SOFTMAX
        + _PV,
        ending=_NORMALISE + _STORE_OUT,
    )


def scores_source(problem: Attention, specialise: bool) -> str:
    return _file(
        problem,
        specialise,
        "The first product of NVFP4 attention, by stored row of K.",
        parameters=_QK_PARAMETERS + "S: T.Tensor((HEADS, QUERIES, TILES * 128), T.float32),\n",
        setup=_QK_SETUP,
        step=_LOAD_K + _QK.format(start="Bias[head, block, tile * 128 + n]") + _STORE_SCORES,
    )


def values_source(problem: Attention, specialise: bool) -> str:
    return _file(
        problem,
        specialise,
        "The second product of NVFP4 attention, with P quantised in the kernel.",
        parameters="P: T.Tensor((HEADS, QUERIES, TILES * 128), T.float32),\n"
        + _PV_PARAMETERS
        + "O: T.Tensor((HEADS, QUERIES, DIM), T.float32),\n",
        setup=_PV_SETUP,
        step=_LOAD_V + _LOAD_P + _PV,
        ending=_STORE_OUT,
    )


def _file(
    problem: Attention, specialise: bool, title: str, parameters: str, setup: str, step: str, ending: str = ""
) -> str:
    steps, last = ("block + 1", "block") if problem.causal else ("TILES", "TILES - 1")
    loop = f"for step in T.Pipelined({steps}, num_stages=2):\n" + _indent(f"tile = {last} - step\n" + step)
    launch = "with T.Kernel(BLOCKS, HEADS, threads=256) as (block, head):\n" + _indent(setup + loop + ending)
    pass_configs = "{}" if specialise else '{"tl.disable_warp_specialized": True}'
    constants = _CONSTANTS.format(title=title, pass_configs=pass_configs, problem=problem)
    return constants + _indent(parameters) + "):\n" + _indent(launch)


def _indent(text: str) -> str:
    return textwrap.indent(text, "    ")
