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


def test_a_preloaded_tile_is_waited_for_before_a_use_ahead_of_the_loop():
    source = program(PRELOAD, FIRST_WORDS, pipelined(USE_PRELOADED, gemm(sa="sa_regs", sb="all_sb")), steps=6)
    assert roles(after_split(source, []))[1][:3] == ["acc", "sa_regs", "wait 4"]
    assert roles(after_split(source, ["preload-waits"]))[1][:3] == ["acc", "wait 4", "sa_regs"]


def test_a_use_after_a_loop_that_may_not_run_waits_too():
    source = program(PRELOAD, pipelined(USE_PRELOADED, steps="count"), FIRST_WORDS, steps=6)
    assert roles(after_split(source, []))[1][-3:] == ["arrive 2", "sa_regs", "C"]
    assert roles(after_split(source, ["preload-waits"]))[1][-4:] == ["arrive 2", "wait 4", "sa_regs", "C"]


def test_the_wait_in_a_loop_that_always_runs_is_enough():
    assert is_left_alone(program(PRELOAD, pipelined(USE_PRELOADED), FIRST_WORDS, steps=6), "preload-waits")


def test_a_fragment_is_filled_before_its_staging_tile_is_overwritten():
    through_one_tile = "T.copy(SA[0, 0], sa)\nT.copy(sa, sa_regs)\nT.copy(SB[0, 0], sa)\nT.copy(sa, sb_regs)"
    source = program(through_one_tile, pipelined(LOAD_TILES, gemm(sa="sa_regs", sb="sb_regs")), n=64)

    def destinations(only):
        return re.findall(r"T\.copy\(.*, T\.region\((\w+)\[", after_split(source, only).script())

    assert destinations([]) == ["sa", "sa", "sa_regs", "sb_regs", "C"]
    assert destinations(["prelude-order"]) == ["sa", "sa_regs", "sa", "sb_regs", "C"]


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


def test_the_producer_waits_for_consumers_that_use_its_tiles_after_the_loop():
    source = program(under("for tile in T.serial(2):", pipelined(SHARED_A), pipelined(SHARED_A)))
    stock, repaired = (after_split(source, only).script() for only in ([], ["outer-loop-barrier"]))
    assert "tvm_storage_sync" not in stock
    assert repaired.index("for tile") < repaired.index("tvm_storage_sync") < repaired.index("kWarpSpecializationScope")


def test_an_outer_loop_that_reloads_nothing_gets_no_barrier():
    source = program(PRELOAD, under("for tile in T.serial(2):", pipelined(USE_PRELOADED)))
    assert is_left_alone(source, "outer-loop-barrier")
