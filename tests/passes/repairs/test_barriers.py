import re

import pytest

from conformance.cases.gemm import sized_case
from conformance.cases.tile.case import tile_case
from conformance.cases.tile.record import parse_id
from tests.passes.repairs.lowering import lower
from tests.passes.repairs.programs import SHARED_A, pipelined, program, under
from tests.passes.repairs.running import Program, judged, outcomes

PASS = "barriers"
BY_HAND = {"tl.disable_thread_storage_sync": True}
REVERSED = """
for i in T.Parallel(128):
    Y[0, i] = X[0, i]
for i in T.Parallel(128):
    Y[1, i] = Y[0, 127 - i]
"""
FAULTY = {
    "through-global-memory": Program(REVERSED, "Y[0] = X[0]; Y[1] = X[0, ::-1]"),
    "sliding-window": Program(
        """
        for k in T.serial(8):
            for i in T.Parallel(64):
                Y[0, i + k] += X[k, i]
        """,
        "for k in range(8): Y[0, k : k + 64] += X[k, :64]",
        threads=64,
    ),
    "atomics-then-a-read": Program(
        """
        for i in T.Parallel(128):
            T.atomic_add(Y[0, i % 4], X[0, i])
        for i in T.Parallel(128):
            Y[1, i] = Y[0, i % 4]
        """,
        "Y[0, :4] += X[0].reshape(32, 4).sum(0); Y[1] = np.tile(Y[0, :4], 32)",
    ),
    "back-edge-of-a-while": Program(
        """
        turn = T.alloc_var(T.int32, 0)
        while turn < s:
            for i in T.Parallel(128):
                row[i] = X[turn, i]
            for i in T.Parallel(128):
                Y[turn, i] = row[127 - i]
            turn += 1
        """,
        "Y[:3] = X[:3, ::-1]",
    ),
    "in-one-role": Program(
        """
        for k in T.Pipelined(4, num_stages=2):
            T.copy(X[k, :], row)
            for i in T.Parallel(128):
                Y[k, i] = row[i]
        for i in T.Parallel(128):
            Y[8, i] = Y[3, 127 - i]
        """,
        "Y[:4] = X[:4]; Y[8] = X[3, ::-1]",
    ),
    "consumers-to-the-producer": Program(
        """
        for turn in T.serial(3):
            total = T.alloc_fragment((128,), T.float32)
            T.clear(total)
            for k in T.Pipelined(2, num_stages=2):
                T.copy(Y[2 * turn + k, :], row)
                for i in T.Parallel(128):
                    total[i] += row[i]
            T.copy(total, Y[2 * turn + 2, :])
        """,
        "for t in range(3): Y[2 * t + 2] = Y[2 * t] + Y[2 * t + 1]",
    ),
    "roles-one-after-the-other": Program(
        """
        full, empty = T.alloc_barrier(128), T.alloc_barrier(128)
        with T.ws(0):
            for k in T.serial(4):
                T.mbarrier_wait_parity(full, k % 2)
                T.copy(row, Y[k, :], disable_tma=True)
                T.mbarrier_arrive(empty)
        with T.ws(1):
            for k in T.serial(4):
                T.mbarrier_wait_parity(empty, (k + 1) % 2)
                T.copy(X[k, :], row)
                T.mbarrier_arrive(full)
        """,
        "Y[:4] = X[:4]",
        threads=256,
    ),
}
SOUND = {
    "own-elements": "for i in T.Parallel(128):\n    Y[0, i] = X[0, i]\nfor i in T.Parallel(128):\n    Y[0, i] += 1",
    "other-rows": REVERSED.replace("Y[0, 127", "Y[2, 127"),
    "only-atomics": "for k in T.serial(8):\n    for i in T.Parallel(64):\n        T.atomic_add(Y[0, i + k], X[k, i])",
    "a-row-each-step": "for k in T.serial(s):\n    for i in T.Parallel(128):\n        Y[P[k], i] += X[k, i]",
    "not-all-as-often": under("for k in T.serial(P[T.get_thread_binding() // 2]):", REVERSED),
    "some-leave-the-loop": under(
        "for k in T.serial(4):", under("if X[k, T.get_thread_binding()] > 9:", "break"), REVERSED
    ),
}


@pytest.fixture(scope="module")
def outcome():
    return outcomes(FAULTY, PASS)


def barriers(source, *only):
    return len(re.findall("__syncthreads|__sync_thread_partial", lower(source, only).kernel_source))


@pytest.mark.parametrize("name", FAULTY)
def test_it_is_repaired(outcome, name):
    stock, repaired = outcome[name]
    assert stock
    assert repaired == []


@pytest.mark.parametrize("name", SOUND)
def test_no_barrier_is_added_where_none_is_needed_or_could_be_reached(name):
    source = Program(SOUND[name]).source
    assert barriers(source, PASS) == barriers(source)


def test_a_program_that_places_its_own_barriers_gets_none():
    assert barriers(Program(REVERSED, configs=BY_HAND).source, PASS) == 0


def test_a_barrier_takes_no_more_threads_than_it_needs():
    source = FAULTY["in-one-role"].source
    stock, repaired = (lower(source, only).kernel_source for only in ([], [PASS]))
    assert repaired.count("__syncthreads") == stock.count("__syncthreads")
    assert repaired.count("__sync_thread_partial") == stock.count("__sync_thread_partial") + 1


def test_the_producer_of_a_persistent_gemm_is_not_held_up():
    source = program(under("for tile in T.serial(2):", pipelined(SHARED_A), "T.copy(acc, C)"))
    assert barriers(source, PASS) == barriers(source)


@pytest.mark.parametrize("spelling", ["branches-odd-copy-staged-t96-eager", "looped-mixed-tma-staged-t96-eager"])
def test_no_barrier_stands_in_a_branch_for_part_of_a_warp(spelling):
    name = f"tile-reuse-{spelling}"
    case = tile_case(name, *parse_id(name))
    stock, repaired = (judged([case], only)[name] for only in ((), (PASS, "release-fence")))
    assert re.search("deadlock|not warp-uniform", " ".join(stock))
    assert repaired == []


def stock_and_repaired(spelling):
    source = sized_case(f"gemm-rega-32x32x64-square-w4-s1-{spelling}-bf16").source
    return [lower(source, only).kernel_source for only in ([], [PASS])]


def test_the_output_waits_for_the_readers_of_the_bytes_that_it_takes():
    cuda = stock_and_repaired("nows-sffrag-relay-cshared")
    stock, repaired = (text.rpartition("ldmatrix")[2].partition("stmatrix")[0] for text in cuda)
    assert (stock.count("__syncthreads"), repaired.count("__syncthreads")) == (0, 1)


@pytest.mark.parametrize("spelling", ["nows-cshared", "cshared", "nows"])
def test_a_barrier_is_never_doubled(spelling):
    stock, repaired = stock_and_repaired(spelling)
    assert stock == repaired
