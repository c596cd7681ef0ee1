import pytest

from passes import Refusal
from tests.passes.repairs.lowering import is_left_alone, lower
from tests.passes.repairs.programs import lines, under
from tests.passes.repairs.running import Program, outcomes

PASS = "thread-shares"
SUM = """
part, total = T.alloc_fragment((96,), T.float32), T.alloc_fragment((1,), T.float32)
T.copy(X[0, 0:96], part)
T.reduce_sum(part, total, dim=0)
T.copy(total, Y[0, 0:1])
"""


def replicated(*statements):
    return lines("part = T.alloc_fragment((32,), T.float32)", under("for i in T.Parallel(32):", *statements))


REDUCER = """
part, sums = T.alloc_fragment((4, 8), T.float32), T.alloc_fragment((4,), T.float32)
total = T.alloc_reducer((4,), T.float32, op="sum")
T.reducer_init(total)
for k in T.Pipelined(3, num_stages={}):
    T.copy(X[4 * k, 0], tile)
    T.copy(tile[0:4, 0:8], part)
    for i, j in T.Parallel(4, 8):
        T.reducer_update(total[i], part[i, j])
T.finalize_reducer(total, sums)
T.copy(sums, Y[0, 0:4])
"""
ROW_SUMS = "Y[0, :4] = X[:12, :8].reshape(3, 4, 8).sum((0, 2))"
FAULTY = {
    "replicated-reducer": Program(REDUCER.format(0), ROW_SUMS),
    "replicated-reducer-of-consumers": Program(REDUCER.format(2), ROW_SUMS),
    "ragged-fill": Program("T.fill(Y[1:8, 3:36], 5)", "Y[1:8, 3:36] = 5"),
    "three-warps-reduce": Program(SUM, "Y[0, 0] = X[0, :96].sum()", threads=96),
    "replicated-update": Program(
        replicated("part[i] = X[0, 31 - i]", "Y[0, i] += part[i]"), "Y[0, :32] += X[0, 31::-1]"
    ),
    "replicated-atomic": Program(
        replicated("part[i] = X[0, 31 - i]", "T.atomic_add(Y[0, i], part[i])"), "Y[0, :32] += X[0, 31::-1]"
    ),
}


@pytest.fixture(scope="module")
def outcome():
    return outcomes(FAULTY, PASS)


@pytest.mark.parametrize("name", FAULTY)
def test_it_is_repaired(outcome, name):
    stock, repaired = outcome[name]
    assert stock
    assert repaired == []


def test_fewer_threads_are_announced(caplog):
    assert "__launch_bounds__(32," in lower(Program(SUM, threads=96).source, [PASS]).kernel_source
    assert "for 96 threads; 32 run it" in caplog.text


@pytest.mark.parametrize(
    "extra",
    ["Y[1, T.get_thread_binding()] = 0", "T.atomic_add(Y[1, 0], 1)", "done = T.alloc_barrier(96)"],
    ids=["index", "count", "barrier"],
)
def test_a_kernel_that_knows_its_threads_keeps_them(extra):
    assert is_left_alone(Program(lines(SUM, extra), threads=96).source, PASS)


def test_an_update_whose_result_each_replica_needs_is_refused():
    body = replicated("part[i] = T.atomic_add(Y[0, i], X[0, i], return_prev=True)")
    with pytest.raises(Refusal, match=r"each would update 'Y'.*no more threads"):
        lower(Program(lines(body, "T.copy(part, Y[1, 0:32])")).source, [PASS])
