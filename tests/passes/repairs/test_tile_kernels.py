"""Legal tile kernels, mostly outside the matrix, that show a fault under stock and none under the passes."""

import pytest

from conformance.cases.tile.case import tile_case
from conformance.cases.tile.record import parse_id
from tests.passes.repairs.lowering import lower
from tests.passes.repairs.running import judged

REPAIRED = {
    "tile-loop-serial-up-continue-once": "codegen",
    "tile-cast-i32-tofloats-v2": "codegen",
    "tile-cast-i64-tofloats-v1": "codegen",
    "tile-atomic-onchip-bf16-4x16-t128-acqrel": "codegen",
    "tile-atomic-serial-f32-4x16-t32-aligned-acqrel-tail-narrower": "codegen",
    "tile-atomic-scatter-u32-5x12-t96-odd-tail-extremes": "codegen",
    "tile-math-floor-i16-v8": "codegen",
    "tile-fill-global-computed-i16-16x64-t32": "codegen",
    "tile-copy-cpasync-tosync-bool-256-t32-aligned-taildst": "codegen",
    "tile-fill-fragment-rows-constant-i64-16x64-t128": "thread-shares",
    "tile-gemm-f16-48x48x32-t64-row-s0-regab-chain-tail-skewed": "thread-shares",
    "tile-copy-barrier-tofragment-fp4-256-t256-aligned-taildst": "whole-bytes",
    "tile-reuse-looped-mixed-async-t64-eager": "whole-bytes",
    "tile-reuse-branches-equal-tma-static-t128": "tma-copies",
    "tile-copy-tma-totma-f16-1000-t256-aligned-tailboth": "tma-copies",
    "tile-copy-barrier-i64-32x32-t32-negative-taildst-padded-middle": "tma-copies",
}
CASES = {name: tile_case(name, *parse_id(name)) for name in REPAIRED}


@pytest.fixture(scope="module")
def found():
    return judged([*CASES.values()], ()), judged([*CASES.values()], {*REPAIRED.values(), "barriers", "release-fence"})


@pytest.mark.parametrize("name", REPAIRED)
def test_it_is_repaired(found, name):
    stock, repaired = found
    assert [finding for finding in stock[name] if not finding.startswith("unfenced")]
    assert repaired[name] == []


def test_a_reducer_is_not_indexed_by_the_thread():
    name = "tile-reducer-filled-sum-f16-16x64-rows-t256-n1-fromshared"
    stock, repaired = (lower(tile_case(name, *parse_id(name)).source, only).kernel_source for only in ([], ["codegen"]))
    assert "total[(((int)threadIdx.x)" in stock
    assert "total[(((int)threadIdx.x)" not in repaired


def test_a_bulk_store_is_fenced_against_loads_of_what_it_overwrites():
    name = "tile-fill-shared-computed-e4m3-8x4x32-t128"
    stock, repaired = (judged([tile_case(name, *parse_id(name))], only)[name] for only in ((), ["release-fence"]))
    assert [finding.partition(":")[0] for finding in stock] == ["unfenced-refill"]
    assert repaired == []
