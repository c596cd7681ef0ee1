import pytest

from tests.passes.repairs.lowering import after_split, is_left_alone
from tests.passes.repairs.programs import SHARED_A, pipelined, program, under

PASS = "later-loops"
LOOP = pipelined(SHARED_A, stages=3)


@pytest.mark.parametrize("later", [LOOP, under("for again in T.serial(2):", LOOP)], ids=["beside", "nested"])
def test_a_later_loop_keeps_its_stages_and_is_not_pipelined_again(later):
    stock, repaired = (after_split(program(LOOP, later), only).script() for only in ([], [PASS]))
    assert "num_stages" in stock
    assert "num_stages" not in repaired
    assert repaired.count("a[step % 3") == stock.count("a[step % 3") > 2


@pytest.mark.parametrize("body", [[LOOP], [LOOP, pipelined(SHARED_A, stages=1)]], ids=["one-loop", "one-stage"])
def test_other_programs_are_left_alone(body):
    assert is_left_alone(program(*body), PASS)
