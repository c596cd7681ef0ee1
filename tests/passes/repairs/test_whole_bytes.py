from pathlib import Path

import pytest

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
