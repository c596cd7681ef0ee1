"""The repairs for what happens before the pipelined loop."""

import re

from conformance.cases.gemm import sized_case
from tests.passes.repairs.lowering import after_split, is_left_alone, lower, roles
from tests.passes.repairs.programs import (
    LOAD_TILES,
    RESIDENT_SCALES,
    SHARED_A,
    gemm,
    lines,
    pipelined,
    program,
    under,
)

PRELOAD = lines(RESIDENT_SCALES, "T.copy(SA, all_sa)", "T.copy(SB, all_sb)")
USE_PRELOADED = lines(LOAD_TILES, gemm(sa="all_sa", sb="all_sb", k_start="step * BK"))
FIRST_WORDS = "T.copy(all_sa[:, 0:W], sa_regs)"


def test_a_use_after_a_loop_that_may_not_run_waits_too():
    source = program(PRELOAD, pipelined(USE_PRELOADED, steps="count"), FIRST_WORDS, steps=6)
    assert roles(after_split(source, []))[1][-3:] == ["arrive 2", "sa_regs", "C"]
    assert roles(after_split(source, ["preload-waits"]))[1][-4:] == ["arrive 2", "wait 4", "sa_regs", "C"]


def test_an_accumulator_cleared_outside_nested_loops_is_cleared_once():
    repaired = after_split(program(under("for part in T.serial(2):", pipelined(SHARED_A))), ["prelude-order"])
    assert re.search(r"if tx >= 128:\s+T\.fill\(.*\s+for part in range\(2\)", repaired.script())
    assert roles(repaired)[1] == ["wait 0", "acc", "arrive 2"]


def test_fills_that_may_sink_are_left_alone():
    source = program(PRELOAD, FIRST_WORDS, pipelined(LOAD_TILES, gemm(sa="sa_regs", sb="all_sb")), steps=6)
    assert is_left_alone(source, "prelude-order")


def test_the_block_meets_before_it_reloads_resident_scales():
    source = sized_case(
        "gemm-rega-160x160x64-square-w8-s2-acopy-akm-sfbfrag-resident-ntail-persist-bf16-cshared"
    ).source

    def barriers_before_reload(only):
        rounds = lower(source, only).kernel_source.partition("for (int w")[2]
        return rounds.partition("SA[")[0].count("__syncthreads")

    assert barriers_before_reload([]) == 0
    assert barriers_before_reload(["outer-loop-barrier"]) == 1


def test_an_outer_loop_that_reloads_nothing_gets_no_barrier():
    source = program(PRELOAD, under("for tile in T.serial(2):", pipelined(USE_PRELOADED)))
    assert lower(source, ["barriers"]).kernel_source == lower(source, []).kernel_source
