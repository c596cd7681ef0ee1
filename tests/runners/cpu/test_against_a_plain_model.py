"""Seeded programs get the race verdict of a plain model: a set of known accesses for each thread."""

import random

import pytest

from tests.runners.cpu.kernel import kinds

THREADS = 96
ACTORS = (0, 1, 17, 32, 33, 64)
# Each way to synchronise: its PTX, and the sets of threads that it joins.
MEETINGS = [
    ("bar.sync 0;", [range(THREADS)]),
    ("bar.warp.sync -1;", [range(first, first + 32) for first in (0, 32, 64)]),
    ("setp.lt.u32 %p0, %t, 2; @%p0 bar.warp.sync 3;", [range(2)]),
    ("setp.lt.u32 %p0, %t, 64; @%p0 bar.sync 1, 64;", [range(64)]),
    ("@!%low bar.sync 2, 64;", [range(32, THREADS)]),
    ("@%low vote.sync.any.pred %p1, %low, -1;", [range(32)]),
]


def program(rng):
    """Its text, and whether it has a race."""
    lines, accesses, known, racy = [], [], [frozenset()] * THREADS, False
    for number in range(1, 15):
        if rng.random() < 0.55:
            text, parties = rng.choice(MEETINGS)
            lines.append(text)
            for party in parties:
                known[party.start : party.stop] = [frozenset().union(*known[party.start : party.stop])] * len(party)
            continue
        thread, writes, size = rng.choice(ACTORS), rng.random() < 0.4, rng.choice((1, 2, 4))
        start = rng.randrange(0, 8, size)
        cells = set(range(start, start + size))
        for index, (others, wrote) in enumerate(accesses):
            racy |= bool(cells & others) and (writes or wrote) and index not in known[thread]
        known[thread] |= {len(accesses)}
        accesses.append((cells, writes))
        place, kind = f"[%s+{start}]", f"shared.u{8 * size}"
        access = f"st.{kind} {place}, {number * 0x01010101 % (1 << 8 * size)}" if writes else f"ld.{kind} %r0, {place}"
        lines.append(f"setp.eq.u32 %p0, %t, {thread}; @%p0 {access};")
    return "\n".join(lines), racy


@pytest.mark.parametrize("seed", range(4))
def test_verdicts_agree(seed):
    rng = random.Random(seed)
    programs = [program(rng) for _ in range(40)]
    assert {racy for _, racy in programs} == {True, False}
    for text, racy in programs:
        assert kinds(text, threads=THREADS, blocks=1 + seed % 2) == ["race"] * racy, text
