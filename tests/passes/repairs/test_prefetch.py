import pytest

from tests.passes.repairs.lowering import after_split, is_left_alone, lower
from tests.passes.repairs.programs import SHARED_A, pipelined, program, under
from tests.passes.repairs.running import UNSPECIALISED, Program, faults, outcomes

PASS = "prefetch"
LOOP = pipelined(SHARED_A, stages=3)
CARRIED = """
for k in T.Pipelined(6, num_stages=3):
    T.copy(Y[k, :], row)
    for i in T.Parallel(128):
        {}
"""
GATHER = """
index = T.alloc_shared((4,), T.int32)
for k in T.Pipelined(8, num_stages=2):
    T.copy(P[4 * k : 4 * k + 4], index)
    T.copy(X[index[1], :], row)
    for i in T.Parallel(128):
        Y[k, i] = row[127 - i]
"""
CHASE = """
index = T.alloc_shared((1,), T.int32)
T.fill(index, 2)
for k in T.Pipelined(8, num_stages=2):
    T.copy(X[index[0], :], row)
    for i in T.Parallel(128):
        Y[k, i] = row[127 - i]
    for i in T.Parallel(1):
        index[0] = P[k]
"""
BOTH_WAYS = {
    "store": (CARRIED.format("Y[k + 1, i] = row[127 - i] + 1"), "for k in range(6): Y[k + 1] = Y[k, ::-1] + 1"),
    "atomic": (CARRIED.format("T.atomic_add(Y[k + 1, i], row[i])"), "for k in range(6): Y[k + 1] += Y[k]"),
    "scatter": (CARRIED.format("Y[P[k] % 6, i] = row[i] + 1"), "for k in range(6): Y[P[k] % 6] = Y[k] + 1"),
    "in-turns": (
        CARRIED.replace("Y[k, :]", "Y[k % 2, :]").format("Y[k % 2, i] = row[i] + 1"),
        "Y[:2] += 3",
    ),
    "gather": (GATHER, "Y[:8] = X[P[1:32:4], ::-1]"),
    "chase": (CHASE, "Y[:8] = X[[2, *P[:7]], ::-1]"),
}
FAULTY = {
    f"{name}-{way}": Program(*texts, configs=configs)
    for name, texts in BOTH_WAYS.items()
    for way, configs in (("split", None), ("unsplit", UNSPECIALISED))
}


def two_loops(steps="5", guard=None, load="T.copy(X[k, :], row)"):
    use = "for i in T.Parallel(128):\n    Y[8 + k, i] = row[127 - i]"
    body = [under(guard, load, use)] if guard else [load, use]
    first = under("for k in T.Pipelined(4, num_stages=3):", "T.copy(X[k, :], row)", use.replace("8 + k", "k"))
    return first + "\n" + under(f"for k in T.Pipelined({steps}, num_stages=3):", *body)


FIRST = "Y[:4] = X[:4, ::-1]; "
LATER = {
    "plain": Program(two_loops(), FIRST + "Y[8:13] = X[:5, ::-1]"),
    "shorter-than-its-stages": Program(two_loops("s - 2"), FIRST + "Y[8] = X[0, ::-1]"),
    "empty": Program(two_loops("s - 3"), FIRST),
    "later-start": Program(two_loops("2, 7"), FIRST + "Y[10:15] = X[2:7, ::-1]"),
    "guarded": Program(two_loops(guard="if k % 2 == 0:"), FIRST + "Y[8:13:2] = X[:5:2, ::-1]"),
    "by-a-loop": Program(
        two_loops(load="for i in T.Parallel(128):\n    row[i] = X[k, i]"), FIRST + "Y[8:13] = X[:5, ::-1]"
    ),
    "named-row": Program(two_loops(load="at = 2 * k\nT.copy(X[at, :], row)"), FIRST + "Y[8:13] = X[:10:2, ::-1]"),
}


@pytest.fixture(scope="module")
def outcome():
    return outcomes(FAULTY, PASS, "barriers")


@pytest.mark.parametrize("name", FAULTY)
def test_a_load_waits_for_what_it_depends_on(outcome, name):
    stock, repaired = outcome[name]
    assert stock
    assert repaired == []


@pytest.mark.parametrize("configs", [None, UNSPECIALISED], ids=["split", "unsplit"])
@pytest.mark.parametrize("use", ["Y[k, i] = row[i] + 1", "Y[k + 8, i] = row[i]"], ids=["in-place", "other-rows"])
def test_a_load_that_meets_no_write_keeps_its_prefetch(use, configs):
    source = Program(CARRIED.format(use), configs=configs).source
    assert lower(source, [PASS]).kernel_source == lower(source, []).kernel_source


def test_later_loops_are_right():
    assert faults(LATER, (PASS, "barriers", "release-fence")) == {name: [] for name in LATER}


@pytest.mark.parametrize("name", LATER)
def test_a_later_loop_loads_two_steps_ahead(name):
    assert "cp_async_wait<1>" in lower(LATER[name].source, [PASS]).kernel_source.partition("cp_async_gs")[2]


@pytest.mark.parametrize("later", [LOOP, under("for again in T.serial(2):", LOOP)], ids=["beside", "nested"])
def test_a_later_loop_keeps_its_stages_and_is_not_pipelined_again(later):
    stock, repaired = (after_split(program(LOOP, later), only).script() for only in ([], [PASS]))
    assert "num_stages" in stock
    assert "num_stages" not in repaired
    assert repaired.count("no_implicit_async_commit_wait") == 2 * 4


@pytest.mark.parametrize("body", [[LOOP], [LOOP, pipelined(SHARED_A, stages=1)]], ids=["one-loop", "one-stage"])
def test_other_programs_are_left_alone(body):
    assert is_left_alone(program(*body), PASS)
