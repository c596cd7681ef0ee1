"""Finds two accesses of a lowered kernel that can meet with no barrier between them, and the place for one."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from passes.ir.meeting import Apart, Meetings
from passes.ir.ops import BULK_COPIES, BULK_STORES, JUMPS, SYNC
from passes.ir.sites import Site, all_sites
from passes.ir.threads import Threads
from passes.ir.touches import Touch, touches
from passes.ir.tree import constant, operators, tirx
from passes.ir.values import THREAD

# By operator name. A loop that waits for a flag may be made of atomics.
_WHOLE_BLOCK = re.compile(r"sync_grid|cluster_sync|syncthreads_")
_ACQUIRES = re.compile(r"mbarrier_wait|wait_barrier|atomic")
_RELEASES = re.compile(r"arrive_(cluster_)?barrier|barrier_arrive|cp_async_barrier|atomic")
_STORE_WAIT = "tl.tma_store_wait"

Mark = tuple[Literal["barrier", "acquire", "release"], Threads]
Marks = frozenset[Mark]


@dataclass(frozen=True)
class _Entry:
    """An access in a statement, and the synchronisation between it and either end of that statement."""

    touch: Touch
    threads: Threads
    before: Marks = frozenset()
    after: Marks = frozenset()


@dataclass(frozen=True)
class _Summary:
    """A barrier counts if it lies on every path, and a wait or an arrival if it lies on any."""

    entries: tuple[_Entry, ...] = ()
    marks: Marks = frozenset()


class _Found(Exception):
    def __init__(self, place: Site) -> None:
        self.place = place


def missing_barrier(kernel: Site, meetings: Meetings, counts: Callable[[Touch, Touch], bool]) -> Site | None:
    """A statement that needs a barrier in front, among the threads that run it. Only pairs that `counts` matter."""
    try:
        _Search(kernel, meetings, counts).visit(kernel)
    except _Found as found:
        return found.place
    return None


class _Search:
    def __init__(self, kernel: Site, meetings: Meetings, counts: Callable[[Touch, Touch], bool]) -> None:
        self._kernel, self._meetings, self._block, self._counts = kernel, meetings, meetings.block, counts

    def visit(self, site: Site) -> _Summary:
        if isinstance(site.stmt, tirx.For | tirx.While):
            parts = [self._own(site), self._loop(site)]
        elif isinstance(site.stmt, tirx.IfThenElse):
            parts = [self._own(site), self._branch(site)]
        else:
            parts = list(map(self.visit, site.parts)) or [self._own(site)]
        # A barrier cannot part a head from its body.
        return self._chain(parts, site if isinstance(site.stmt, tirx.SeqStmt) else None)

    def _own(self, site: Site) -> _Summary:
        found, marks, name = touches(site, self._meetings.spans), set[Mark](), site.op
        if name == _STORE_WAIT and operators(site.parent.stmt).isdisjoint(BULK_STORES):
            found = [replace(each, site=site, axes=()) for each in self._bulk_sources()]  # they were read until now
        names = " ".join([name, *(each.by for each in found)])
        kinds = {"acquire": _ACQUIRES.search(names), "release": _RELEASES.search(names)}
        if not (found or name == SYNC or _WHOLE_BLOCK.search(name) or any(kinds.values())):
            return _Summary()
        threads = self._block.threads(site)
        if name == SYNC and len(operands := site.stmt.value.args) == 3 and constant(operands[2]) != len(threads):
            marks |= {("acquire", threads), ("release", threads)}  # with threads that run another statement
        elif name == SYNC or _WHOLE_BLOCK.search(name):
            marks.add(("barrier", threads))
        marks |= {("acquire", threads)} if kinds["acquire"] else set()
        marks |= {("release", threads)} if kinds["release"] else set()
        return _Summary(tuple(_Entry(each, threads) for each in found), frozenset(marks))

    def _bulk_sources(self) -> list[Touch]:
        stores = (site for site in all_sites(self._kernel.stmt, self._kernel.path) if site.op in BULK_STORES)
        return [each for site in stores for each in touches(site, self._meetings.spans) if each.span.is_shared]

    def _chain(self, parts: list[_Summary], sequence: Site | None) -> _Summary:
        entries: list[_Entry] = []
        marks: Marks = frozenset()
        for part in parts:
            if sequence and entries and part.entries:
                self._check(entries, part.entries, Apart(sequence, threads=True))
            if part.marks:
                entries = [replace(entry, after=entry.after | part.marks) for entry in entries]
            entries += [replace(entry, before=entry.before | marks) for entry in part.entries]
            marks |= part.marks
        return _Summary(tuple(entries), marks)

    def _branch(self, site: Site) -> _Summary:
        taken, other, *_ = (*map(self.visit, site.parts), _Summary())
        if not self._block.picks_threads(site):
            marks = taken.marks & other.marks | _signals(taken.marks | other.marks)
            return _Summary(taken.entries + other.entries, marks)
        # The two run side by side, so the one's waits may be for what the other has done.
        entries = [
            replace(entry, after=entry.after | {mark for mark in beside.marks if mark[0] == "acquire"})
            for own, beside in ((taken, other), (other, taken))
            for entry in own.entries
        ]
        return _Summary(tuple(entries), taken.marks | other.marks)

    def _loop(self, site: Site) -> _Summary:
        body, loop = self.visit(site.parts[0]), site.stmt
        jumps = not operators(loop).isdisjoint(JUMPS)
        if jumps:
            body = _Summary(tuple(replace(e, after=_signals(e.after)) for e in body.entries), _signals(body.marks))
        count = constant(loop.extent) if isinstance(loop, tirx.For) else None
        if body.entries and count != 1:
            self._check(body.entries, body.entries, Apart(site, 1, threads=True))
            far = [replace(entry, after=entry.after | body.marks) for entry in body.entries]
            self._check(far, body.entries, Apart(site, None, threads=True))
        return body if count else _Summary(body.entries, _signals(body.marks))

    def _check(self, firsts: Iterable[_Entry], seconds: Iterable[_Entry], apart: Apart) -> None:
        everyone = ("barrier", frozenset(range(len(self._block.grid(apart.scope)[THREAD]))))
        # TileLang makes such a loop of a tile operation, whose iterations do not depend on each other.
        is_one_operation = getattr(apart.scope.stmt, "kind", None) == tirx.ForKind.UNROLLED
        earlier = [entry for entry in firsts if everyone not in entry.after and not _is_awaited(entry.touch)]
        for second in (entry for entry in seconds if everyone not in entry.before):
            for first in earlier:
                one, other = first.touch, second.touch
                if not ((one.writes or other.writes) and one.span.overlaps(other.span) and self._counts(one, other)):
                    continue
                if is_one_operation and one.site is other.site:
                    continue
                if _are_ordered(first, second, apart.steps == 0) or not self._meetings.can_meet(one, other, apart):
                    continue
                if place := self._place(other.site, first.threads | second.threads, apart.scope):
                    raise _Found(place)

    def _place(self, site: Site, needed: Threads, scope: Site) -> Site | None:
        """Of the statements in `scope` that hold `site`, the outermost of those that the fewest threads run."""
        line = (*site.path, site.stmt)
        holders = (Site(line[depth], line[:depth]) for depth in range(len(scope.path) + 1, len(line)))
        fitting = [each for each in holders if needed <= self._block.threads(each) and self._block.are_together(each)]
        return min(fitting, key=lambda each: len(self._block.threads(each)), default=None)


def _signals(marks: Marks) -> Marks:
    return frozenset(mark for mark in marks if mark[0] != "barrier")


def _is_awaited(touch: Touch) -> bool:
    """What a bulk copy writes is ordered by the wait for that copy, and by no barrier."""
    return touch.by in BULK_COPIES and (touch.writes or not touch.span.is_shared)


def _are_ordered(first: _Entry, second: _Entry, in_one_round: bool) -> bool:
    """Waits and arrivals between two separate groups of threads are taken to be the program's own hand-over."""

    def has(marks: Marks, kind: str, threads: Threads) -> bool:
        return any(mark[0] == kind and threads <= mark[1] for mark in marks)

    between = first.after | second.before
    if has(between, "barrier", first.threads | second.threads):
        return True
    if not first.threads.isdisjoint(second.threads):
        return False
    if has(first.after, "release", first.threads) and has(between, "acquire", second.threads):
        return True
    # The group that stands later in the text may be the one to go first.
    return in_one_round and has(first.before, "acquire", first.threads) and has(second.after, "release", second.threads)
