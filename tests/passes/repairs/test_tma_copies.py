import pytest

from passes import Refusal
from tests.passes.repairs.lowering import is_left_alone, lower
from tests.passes.repairs.programs import SHARED_A, lines, pipelined, program, under
from tests.passes.repairs.running import Program, outcomes

PASS = "tma-copies"
FILLED = "T.copy(X[0:8, 0:32], tile)"
USE = "for i, j in T.Parallel(8, 32):\n    Y[i, 32 * k + j] = tile[i, j]"


def streamed(load, *before, use=USE):
    return lines(*before, under("for k in T.Pipelined(3, num_stages=2):", load, use))


def demanded(column):
    return lines(
        "done = T.alloc_barrier(128)",
        f"T.tma_copy(X[0, {column}], tile, barrier=done)",
        "T.barrier_arrive(done)",
        "T.mbarrier_wait_parity(done, 0)",
        "T.copy(tile, Y[0, 0])",
    )


FAULTY = {
    "load-at-an-odd-column": Program(streamed("T.copy(X[0, 32 * k + 1], tile)"), "Y[:8, :96] = X[:8, 1:97]"),
    "load-at-a-given-column": Program(streamed("T.copy(X[0, 32 * k + s], tile)"), "Y[:8, :96] = X[:8, 3:99]"),
    "demanded-at-an-odd-column": Program(demanded(2), "Y[:8, :32] = X[:8, 2:34]"),
    "store-at-a-given-column": Program(lines(FILLED, "T.copy(tile, Y[0, s])"), "Y[:8, 3:35] = X[:8, :32]"),
    "store-of-a-window": Program(lines(FILLED, "T.copy(tile[:, 0:16], Y[0:8, 0:16])"), "Y[:8, :16] = X[:8, :16]"),
    "store-from-an-odd-place": Program(
        lines("T.copy(X[0, :], row)", "T.copy(row[2:66], Y[0, 0:64])"), "Y[0, :64] = X[0, 2:66]"
    ),
    "store-that-is-read-back": Program(
        lines(FILLED, "T.copy(tile, Y[0, 0])", "for i in T.Parallel(32):\n    Y[9, i] = Y[7, i]"),
        "Y[:8, :32] = X[:8, :32]; Y[9, :32] = X[7, :32]",
    ),
    "stores-to-one-place": Program(
        under("for k in T.serial(3):", "T.copy(X[k, 0], tile)", "T.copy(tile, Y[0, 0])"), "Y[:8, :32] = X[2:10, :32]"
    ),
}
LEGAL = {
    "aligned-load": streamed("T.copy(X[s, 32 * k + 4 * s], tile)"),
    "demanded-at-a-given-column": demanded("s"),
    "stores-side-by-side": under("for k in T.serial(4):", "T.copy(X[k, 0], tile)", "T.copy(tile, Y[0, 32 * k])"),
    "store-in-place": lines("T.copy(Y[0, 0], tile)", "T.copy(tile, Y[0, 0])"),
    "store-past-whole-rows": lines(FILLED, "T.copy(tile, Y[12, 112])"),
}


@pytest.fixture(scope="module")
def outcome():
    return outcomes(FAULTY, PASS, "barriers")


@pytest.mark.parametrize("name", FAULTY)
def test_threads_make_it(outcome, name):
    stock, repaired = outcome[name]
    assert stock
    assert repaired == []


@pytest.mark.parametrize("name", LEGAL)
def test_a_legal_copy_stays_with_tma(name):
    source = Program(LEGAL[name]).source
    assert "tl::tma_" in lower(source, []).kernel_source
    assert is_left_alone(source, PASS)


def test_one_whole_box_stays_with_tma():
    assert is_left_alone(program(pipelined(SHARED_A), m=256, n=16), PASS)


def test_a_copy_that_threads_cannot_take_over_is_refused():
    body = demanded(2).replace("T.tma_copy", "if T.shuffle_elect(128):\n    T.tma_copy")
    with pytest.raises(Refusal, match=r"first column in 'X'.*16 bytes.*plain T\.copy"):
        lower(Program(body).source, [PASS])
