from pathlib import Path

import pytest

from passes import Refusal
from tests.passes.repairs.lowering import lower
from tests.passes.repairs.programs import LOAD_SCALES, SHARED_A, gemm, lines, pipelined, program, under

PASS = "whole-bytes"
NIBBLE_STORE = "tl_fp4_packed_store"
BY_LOOP = lines(
    "T.copy(A[0, step * BK], a)",
    under("for row, k in T.Parallel(N, BK):", "b[row, k] = B[row, step * BK + k]"),
    LOAD_SCALES,
    gemm(),
)


def cuda(source, *only):
    return lower(source, only).kernel_source


@pytest.mark.parametrize("body", [SHARED_A, BY_LOOP], ids=["copy", "parallel-loop"])
def test_three_warps_copy_whole_bytes(body):
    source = program(pipelined(body, stages=0), m=48, threads=96)
    assert NIBBLE_STORE in cuda(source)
    assert NIBBLE_STORE not in cuda(source, PASS)


def test_a_kernel_with_no_gemm_is_repaired_too():
    source = (Path(__file__).parents[2] / "kernels/one_nibble_per_thread.py").read_text()
    assert NIBBLE_STORE in cuda(source)
    assert NIBBLE_STORE not in cuda(source, PASS)


ONE_EACH = """
import tilelang.language as T


@T.prim_func
def kernel(X: T.Tensor((2, 256), T.float32), Y: T.Tensor((2, 256), T.float4_e2m1fn)):
    with T.Kernel(2, threads=256) as x:
        part = T.alloc_fragment((256,), T.float32)
        T.copy(X[x, :], part)
        T.copy(part, Y[x, :])
"""


def test_a_fragment_is_dealt_out_in_pairs():
    assert NIBBLE_STORE in cuda(ONE_EACH)
    assert NIBBLE_STORE not in cuda(ONE_EACH, PASS)


def test_a_program_that_deals_out_nibbles_itself_is_refused():
    with pytest.raises(Refusal, match=r"one byte of 'Y'.*pairs of neighbours"):
        cuda(ONE_EACH.replace("T.copy(part, Y[x, :])", "Y[x, T.get_thread_binding()] = X[x, 0]"), PASS)


def test_a_thread_may_store_both_halves_of_a_byte_one_by_one():
    body = "for n in T.unroll(2):\n            Y[x, 2 * T.get_thread_binding() + n] = X[x, n]"
    assert NIBBLE_STORE in cuda(
        ONE_EACH.replace("T.copy(part, Y[x, :])", body).replace("threads=256", "threads=128"), PASS
    )
