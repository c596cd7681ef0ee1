import pytest

from tests.passes.repairs.lowering import is_left_alone, lower
from tests.passes.repairs.programs import SHARED_A, pipelined, program

PASS = "tall-tiles"


def test_a_tile_that_tilelang_cannot_split_is_loaded_by_threads():
    cuda = lower(program(pipelined(SHARED_A), m=320, n=16), [PASS]).kernel_source
    assert "B_desc" in cuda
    assert "A_desc" not in cuda


@pytest.mark.parametrize("rows", [256, 512])
def test_whole_boxes_stay_with_tma(rows):
    assert is_left_alone(program(pipelined(SHARED_A), m=rows, n=16), PASS)
