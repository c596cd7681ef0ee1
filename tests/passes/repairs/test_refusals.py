"""What lies just inside each limit. The programs just outside are the `reject-` family."""

import pytest

from conformance.cases.reject import Program
from passes import Refusal
from passes.repairs import mma_target
from tests.passes.repairs.lowering import after_split, is_left_alone, lower
from tests.passes.repairs.programs import LOAD_SCALES, LOAD_TILES, SHARED_A, gemm, pipelined, program, under

WIDE = (64, 4)
KMAJOR = "blockscaled_chunk_kmajor"


@pytest.mark.parametrize(
    "valid",
    [
        Program(),
        Program(sfa_dtype="int32"),
        Program(sfa_shape=(128, 6)),
        Program(sfa_shape=(2, 64, 2), sfa="sfa[1, :, :]"),
        Program(sfa_shape=WIDE, sfa="sfa[:, step * 2 : step * 2 + 2]"),
        Program(sfa_shape=WIDE, sfa="sfa[0, 2]"),
        Program(sfa_shape=WIDE, sfb_shape=WIDE, k_start="step * 128"),
        Program(layout=KMAJOR, k_start="step * 96"),
    ],
    ids=["plain", "int32", "roomy", "one-slot", "slice", "corner", "resident", "kmajor-tile-ignores-k-start"],
)
def test_arguments_that_stock_reads_rightly_are_accepted(valid):
    assert is_left_alone(valid.source(), "arguments")


def test_a_corner_too_near_the_end_is_refused():
    with pytest.raises(Refusal, match=r"shape \(64, 1\), too small"):
        after_split(Program(sfa_shape=WIDE, sfa="sfa[0, 3]").source(), ["arguments"])


def test_k_start_is_judged_only_where_the_call_is_reached():
    def guarded(condition):
        call = under(f"if {condition}:", gemm(k_start="step * 32 + 64 * count"))
        return program(pipelined(LOAD_TILES, LOAD_SCALES, call))

    assert is_left_alone(guarded("step % 2 == 0"), "arguments")
    with pytest.raises(Refusal, match="when step = 3"):
        after_split(guarded("step >= 2"), ["arguments"])


def test_whole_warps_are_counted_under_conditions():
    def run_by(threads):
        call = under(f"if T.get_thread_binding() < {threads}:", gemm())
        return program(pipelined(LOAD_TILES, LOAD_SCALES, call, stages=0), threads=80)

    assert is_left_alone(run_by(64), "arguments")
    with pytest.raises(Refusal, match=r"40 threads.*partial warp"):
        after_split(run_by(40), ["arguments"])


def test_shared_memory_exactly_at_the_limit_is_accepted():
    # 100,352 dynamic bytes, and 1,024 for the barriers and their padding.
    source = Program(m=128, n=128, k=256, stages=2, sfa_shape=(128, 64), sfb_shape=(128, 4)).source()
    (device,) = lower(source, ["shared-limit"]).device_mod.functions.values()
    assert int(device.attrs["dyn_shared_memory_buf"]) == 100_352
    assert "tilegate" not in device.script()


def test_the_refusal_for_shared_memory_lists_each_buffer():
    with pytest.raises(Refusal, match=r"a 65,536, b 65,536"):
        lower(Program(m=128, n=128, k=256, stages=4).source(), ["shared-limit"])


@pytest.mark.parametrize(("guard", "widened"), [("SM120A", True), ("SM120A_ENABLED || CUTLASS_ARCH_MMA_SM121A", False)])
def test_a_header_that_knows_only_sm120a_is_opened_to_the_family(guard, widened, tmp_path, monkeypatch):
    header = tmp_path / "tl_templates/cuda/instruction/mma_block_scale.h"
    header.parent.mkdir(parents=True)
    header.write_text(f"#if CUTLASS_ARCH_MMA_{guard}_ENABLED\n#endif\n")
    monkeypatch.setattr(mma_target, "_template_folder", lambda: tmp_path)
    cuda = lower(program(pipelined(SHARED_A), target="sm_121a"), ["mma-target"]).kernel_source
    assert ("#define CUTLASS_ARCH_MMA_SM120A_ENABLED" in cuda) == widened
