"""The text of the named kernels that the axes cannot spell."""

REQUEST = '''\
"""Eight warps of 16 x 128 each, as register-resident attention needs them."""

import tilelang.language as T

TARGET = "sm_120a"
PASS_CONFIGS = {{}}


@T.prim_func
def kernel(C: T.Tensor((128, 128), T.float32)):
    with T.Kernel(1, threads=256):
        a = T.alloc_{scope}((128, 128), T.float4_e2m1fn)
        b = T.alloc_shared((128, 128), T.float4_e2m1fn)
        scales = T.alloc_shared((128, 2), T.uint32)
        acc = T.alloc_fragment((128, 128), T.float32)
        T.clear(a)
        T.clear(b)
        T.clear(scales)
        T.mma_gemm_blockscaled(
            a, b, acc, scales, scales,
            transpose_B=True,
            policy=T.GemmWarpPolicy.FullRow,
            clear_accum=True,
            k_start=0,
            sf_a_granularity_k=16,
            sf_b_granularity_k=16,
            sf_layout="{sf_layout}",
        )
        T.copy(acc, C)
'''

REQUEST_DATA = """

import numpy as np


def inputs():
    return {}


def reference(inputs):
    return {"C": np.zeros((128, 128), np.float32)}
"""

PING_PONG_CONSUMER = """\
BLOCKS, STAGES, TILES = 2, 2, TILES_M * TILES_N


@T.macro
def consume(me, block, a, b, sa, sb, full, empty, finished, C):
    T.set_max_nreg(232, 1)
    acc = T.alloc_fragment((BLOCK_M, BLOCK_N), T.float32)
    for lap in T.serial(T.ceildiv(TILES, 2 * BLOCKS)):
        turn = 2 * lap + me
        tile = turn * BLOCKS + block
        if tile < TILES:
            if turn > 0:
                T.barrier_wait(finished[1 - me], (turn - 1) // 2 % 2)
            T.clear(acc)
            for step in T.serial(STEPS):
                count = turn * STEPS + step
                slot = count % STAGES
                T.barrier_wait(full[slot], count // STAGES % 2)
                T.mma_gemm_blockscaled(
                    a[slot, :, :], b[slot, :, :], acc, sa[slot, :, :], sb[slot, :, :],
                    transpose_B=True,
                    policy=T.GemmWarpPolicy.Square,
                    k_start=0,
                    sf_a_granularity_k=16,
                    sf_b_granularity_k=16,
                    sf_layout="blockscaled_chunk_kmajor",
                )
                T.barrier_arrive(empty[slot])
            T.barrier_arrive(finished[me])
            T.copy(acc, C[tile // TILES_N * BLOCK_M, tile % TILES_N * BLOCK_N])"""

PING_PONG_BODY = """\
    # Specialised by hand. Two consumer warpgroups take a block's tiles in turn, fed by a third through one ring.
    with T.Kernel(BLOCKS, threads=384) as block:
        a = T.alloc_shared((STAGES, BLOCK_M, BLOCK_K), FP4)
        b = T.alloc_shared((STAGES, BLOCK_N, BLOCK_K), FP4)
        sa = T.alloc_shared((STAGES, BLOCK_M, WORDS), T.uint32)
        sb = T.alloc_shared((STAGES, BLOCK_N, WORDS), T.uint32)
        full = T.alloc_barrier([128] * STAGES)
        empty = T.alloc_barrier([128] * STAGES)
        finished = T.alloc_barrier([128] * 2)
        thread = T.get_thread_binding()

        if thread >= 256:
            T.set_max_nreg(40, 0)
            for turn in T.serial(T.ceildiv(TILES, BLOCKS)):
                tile = turn * BLOCKS + block
                if tile < TILES:
                    m = tile // TILES_N * BLOCK_M
                    n = tile % TILES_N * BLOCK_N
                    for step in T.serial(STEPS):
                        count = turn * STEPS + step
                        slot = count % STAGES
                        T.barrier_wait(empty[slot], (count // STAGES + 1) % 2)
                        k = step * BLOCK_K
                        T.tma_copy(A[m : m + BLOCK_M, k : k + BLOCK_K], a[slot, :, :], barrier=full[slot])
                        T.tma_copy(B[n : n + BLOCK_N, k : k + BLOCK_K], b[slot, :, :], barrier=full[slot])
                        for j in T.vectorized(WORDS):
                            sa[slot, thread - 256, j] = SA[m * STEPS + step * BLOCK_M + thread - 256, j]
                        for j in T.vectorized(WORDS):
                            sb[slot, thread - 256, j] = SB[n * STEPS + step * BLOCK_N + thread - 256, j]
                        T.barrier_arrive(full[slot])
        elif thread < 128:
            consume(0, block, a, b, sa, sb, full, empty, finished, C)
        else:
            consume(1, block, a, b, sa, sb, full, empty, finished, C)
"""
