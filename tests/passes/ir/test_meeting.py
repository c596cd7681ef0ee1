"""The analysis against counting out every thread and iteration."""

from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tilelang import tvm

from passes.ir.meeting import Apart, Meetings
from passes.ir.sites import all_sites
from passes.ir.tree import tirx

THREADS, STEPS, INNER = 32, 5, 3
GIVEN = range(4)  # values of a parameter
TERMS = ("tx", "tx % 4", "tx // 8", "31 - tx", "k", "k % 2", "(k + 1) % 3", "i", "(tx + k) % 8", "s")
INDICES = st.builds(
    lambda terms, offset: " + ".join([*(f"({term}) * {factor}" for term, factor in terms), str(offset)]),
    st.lists(st.tuples(st.sampled_from(TERMS), st.sampled_from([1, 2, 4, 32, 64])), min_size=1, max_size=3),
    st.sampled_from([0, 1, 32, 200]),
)


def can_meet(written, read, steps):
    """In a loop over k, with a write and then a read of shared memory, each in its own loop over i."""
    names = {name: tirx.Var(name, "int32") for name in ("tx", "k", "s")}
    tile, own = (
        tirx.decl_buffer((1 << 14,), "int32", "tile", scope="shared"),
        tirx.decl_buffer((1,), "int32", scope="local"),
    )

    def inner(statement, index):
        i = tirx.Var("i", "int32")
        return tirx.For(i, 0, INNER, tirx.ForKind.SERIAL, statement(eval(index, {**names, "i": i})))

    write = inner(lambda at: tirx.BufferStore(tile, 0, [at]), written)
    load = inner(lambda at: tirx.BufferStore(own, tile[at], [0]), read)
    loop = tirx.For(names["k"], 0, STEPS, tirx.ForKind.SERIAL, tirx.SeqStmt([write, load]))
    axis = tirx.IterVar(tvm.ir.Range(0, THREADS), names["tx"], 1, "threadIdx.x")
    func = tirx.PrimFunc([names["s"]], tirx.AttrStmt(axis, "thread_extent", THREADS, loop))
    meetings, scope = Meetings(func), all_sites(func.body)[1]
    return meetings.can_meet(*meetings.touches(scope), Apart(scope, steps, threads=True))


def do_meet(written, read, steps):
    def owners(index, k, s):
        code = compile(index, "index", "eval")
        return [(eval(code, {"tx": tx, "i": i, "k": k, "s": s}), tx) for tx in range(THREADS) for i in range(INNER)]

    for k, later, s in product(range(STEPS), range(STEPS), GIVEN):
        if later - k == steps or (steps is None and later > k):
            writers = {}
            for place, thread in owners(written, k, s):
                writers.setdefault(place, set()).add(thread)
            if any(writers.get(place, {thread}) != {thread} for place, thread in owners(read, later, s)):
                return True
    return False


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(INDICES, INDICES, st.sampled_from([0, 1, 2, None]))
def test_no_meeting_is_missed(written, read, steps):
    assert can_meet(written, read, steps) or not do_meet(written, read, steps)


@pytest.mark.parametrize(
    ("written", "read", "steps"),
    [
        ("tx + 32 * i", "tx + 64 * i", 0),
        ("tx + s", "tx + s", 0),
        ("tx + 32 * s", "tx + 32 * k", None),
        ("tx + (k + 1) % 3 * 32", "31 - tx + k % 3 * 32", 0),
        ("tx + k % 2 * 32", "31 - tx + k % 2 * 32", 1),
        ("tx + 32 * k", "31 - tx + 32 * k", None),
        ("tx + i", "200 + (tx + k) % 8", 1),
    ],
)
def test_accesses_that_keep_apart_are_told_apart(written, read, steps):
    assert not do_meet(written, read, steps)
    assert not can_meet(written, read, steps)
