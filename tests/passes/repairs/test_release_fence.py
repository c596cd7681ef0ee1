import pytest

from tests.passes.repairs.lowering import is_left_alone, loop_of_consumer, lower
from tests.passes.repairs.programs import (
    LOAD_SCALES,
    LOAD_TILES,
    REGISTER_A,
    SHARED_A,
    STAGE_A,
    gemm,
    half_precision,
    pipelined,
    program,
)

PASS = "release-fence"


def test_a_stage_released_after_a_copy_to_registers_is_fenced():
    source = program(pipelined(REGISTER_A), block_k=256)
    stock, repaired = (loop_of_consumer(source, only) for only in ([], [PASS]))
    assert repaired == [*stock[:2], "fence", *stock[2:]]
    assert repaired[:4] == ["wait 0", "a_regs", "fence", "arrive 8"]
    assert "tl::fence_proxy_async();\n      mbarrier[" in lower(source, [PASS]).kernel_source


def test_each_early_release_is_fenced():
    body = pipelined(LOAD_TILES, LOAD_SCALES, STAGE_A, "T.copy(sa, sa_regs)", gemm(a="a_regs", sa="sa_regs"))
    events = loop_of_consumer(program(body, block_k=256), [PASS])
    assert [events[n - 1] for n, event in enumerate(events) if event == "fence"] == ["a_regs", "sa_regs"]


def test_plain_gemm_from_registers():
    loads = "T.copy(A[0, step * 64], a)\nT.copy(B[0, step * 64], b)"
    source = half_precision(loads, "T.copy(a, a_regs)", "T.gemm(a_regs, b, acc, transpose_B=True)")
    assert loop_of_consumer(source, [PASS])[:4] == ["wait 0", "a_regs", "fence", "arrive 4"]


@pytest.mark.parametrize("block_k", [128, 256])
def test_a_gemm_has_used_its_loads(block_k):
    assert is_left_alone(program(pipelined(SHARED_A), block_k=block_k), PASS)


def test_a_release_that_was_moved_behind_the_gemm_needs_no_fence():
    assert "fence" not in loop_of_consumer(program(pipelined(REGISTER_A)), [PASS, "stage-barriers"])
