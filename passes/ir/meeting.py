"""Whether two accesses can meet: use the same bytes, at least one of them writing.

Each index is split in two. The terms that depend only on the thread and on inner loops are worked out for every thread
and iteration. For the rest, TVM's analyzer says by how much the two can differ. What cannot be told apart meets.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import gcd
from typing import Any

import numpy as np
from tilelang import tvm

from passes.ir.editing import rewrite
from passes.ir.sites import Site, all_sites
from passes.ir.spans import Spans
from passes.ir.threads import Block
from passes.ir.touches import Touch, touches
from passes.ir.tree import Node, constant, same, substitute, tirx, variables
from passes.ir.values import THREAD, Values, evaluate, terms

_MOST_POINTS = 1 << 17  # threads times iterations that are worked out
_MOST_CELLS = 1 << 21


@dataclass(frozen=True)
class Apart:
    """How two accesses stand to each other. Both lie in `scope`, which one thread runs once."""

    scope: Site
    steps: int | None = 0
    """If `scope` is a loop: by how many iterations the second comes later. None is any number from 1 on."""
    threads: bool = False
    """Count only meetings of two different threads. For a kernel whose tile operations are lowered."""


@dataclass(frozen=True)
class _Reach:
    """Along one axis: `size` units from each of `starts`, all moved by `rest`."""

    starts: Values
    threads: Values
    size: int
    rest: Node


class Meetings:
    """The accesses of one function. `merged` has the bytes of each shared buffer that was merged with others."""

    def __init__(self, func: Node, merged: Mapping[Node, tuple[int, int]] | None = None) -> None:
        self.block, self.spans = Block(func), Spans(func, merged or {})

    def touches(self, site: Site) -> list[Touch]:
        """Those of the statement and of all in it."""
        return [each for inner in all_sites(site.stmt, site.path) for each in touches(inner, self.spans)]

    def any_meet(self, firsts: Iterable[Touch], seconds: list[Touch], apart: Apart) -> bool:
        return any(self.can_meet(first, second, apart) for first in firsts for second in seconds)

    def can_meet(self, first: Touch, second: Touch, apart: Apart) -> bool:
        """Two atomics never do."""
        if not (first.writes or second.writes) or not first.span.overlaps(second.span):
            return False
        if first.is_atomic and second.is_atomic:
            return False
        if apart.threads and len(self.block.threads(first.site) | self.block.threads(second.site)) < 2:
            return False
        if not _are_comparable(first, second):
            return True
        axes = range(len(first.axes))
        if apart.steps != 0 and _are_alike(first, second):
            # One store in two iterations, such as of a block's share of the output, meets itself only if that is sure.
            return all(self._on_axis(first, second, axis, Apart(apart.scope, 1, apart.threads), True) for axis in axes)
        if not all(self._on_axis(first, second, axis, apart) for axis in axes):
            return False
        around = apart.scope.parent  # from where the loop is an inner one
        return apart.steps == 0 or all(self._on_axis(first, second, n, Apart(around, 0, apart.threads)) for n in axes)

    def splits_bytes(self, store: Touch) -> bool:
        """Whether, in a lowered store of 4-bit elements, one thread surely has half of a byte and another the rest."""
        serial = (loop.loop_var for loop in store.site.enclosing(tirx.For) if loop.kind == tirx.ForKind.SERIAL)
        analyzer = tvm.arith.Analyzer()
        reach = self._reach(store, 0, {variable: variable for variable in serial}, analyzer) if store.axes else None
        if reach is None or not analyzer.can_prove(reach.rest % 8 == 0):
            return False
        owned = set(zip(reach.starts.tolist(), reach.threads.tolist(), strict=True))
        halves = {start for start, _ in owned}
        return any(start ^ 4 in halves and (start ^ 4, thread) not in owned for start, thread in owned)

    def _on_axis(self, first: Touch, second: Touch, axis: int, apart: Apart, surely: bool = False) -> bool:
        analyzer = tvm.arith.Analyzer()
        common = [*apart.scope.enclosing(tirx.For), *[apart.scope.stmt] * isinstance(apart.scope.stmt, tirx.For)]
        for variable, span in Site(apart.scope.stmt, (*apart.scope.path, *common[-1:])).ranges.items():
            if not self.block.is_defined(variable) or all(isinstance(each, tirx.IntImm) for each in span):
                analyzer.bind(variable, tvm.ir.Range.from_min_extent(*span))
        kept = {loop.loop_var: loop.loop_var for loop in common}
        later = dict(kept)
        if apart.steps != 0 and isinstance(loop := apart.scope.stmt, tirx.For):
            steps = _fresh(analyzer, loop.loop_var, 1, 1 << 24) if apart.steps is None else apart.steps
            later[loop.loop_var] = loop.loop_var + steps * (loop.step or 1)
        one, other = self._reach(first, axis, kept, analyzer), self._reach(second, axis, later, analyzer)
        if one is None or other is None:
            return not surely
        distance = analyzer.simplify(other.rest - one.rest)
        if not (len(one.starts) and len(other.starts)) or (surely and not isinstance(distance, tirx.IntImm)):
            return False
        steps_of = analyzer.modular_set(distance)
        by_others = apart.threads and first.is_own and second.is_own
        if not _collide(one, other, steps_of.base, steps_of.coeff, by_others):
            return False
        above, below = (
            one.starts.max() + one.size - other.starts.min(),
            one.starts.min() - other.starts.max() - other.size,
        )
        return not analyzer.can_prove(tirx.Or(distance >= _wide(above), distance <= _wide(below)))

    def _reach(self, touch: Touch, axis: int, common: Mapping[Node, Node], analyzer: Node) -> _Reach | None:
        """A lowered buffer has one axis, which is counted in bits of its allocation."""
        start, count = (self.block.expand(tirx.const(e) if isinstance(e, int) else e) for e in touch.axes[axis])
        conditions = list(map(self.block.expand, touch.site.conditions))
        grid = self._grid(touch.site, common, {v for expr in (start, *conditions) for v in variables(expr)})
        unit, origin = (touch.bits, 8 * touch.span.start) if len(touch.axes) == 1 else (1, 0)
        starts, rest = np.full(grid[THREAD].shape, origin, np.int64), _wide(0)
        for factor, term in terms(start, unit):
            if (known := evaluate(term, grid)) is None:
                rest += term.astype("int64") * _wide(factor)
            else:
                starts += known * factor
        reached = np.ones(starts.shape, bool)
        for condition in conditions:
            if (holds := evaluate(condition, grid)) is not None:
                reached &= holds != 0
        rest, count = (self._own_copy(expr, touch.site, common, analyzer) for expr in (rest, count))
        most = analyzer.const_int_bound(count).max_value
        return _Reach(starts[reached], grid[THREAD][reached], most * unit, rest) if most < 1 << 30 else None

    def _grid(self, site: Site, common: Mapping[Node, Node], used: set[Node]) -> dict[Any, Values]:
        """Every thread, in every iteration of as many inner loops as there is room for."""
        grid = self.block.grid(site)
        if not any(variable in used for variable in grid if isinstance(variable, tirx.Var)):
            grid = {THREAD: grid[THREAD]}
        for variable, (start, extent) in reversed(site.ranges.items()):
            is_inner = variable in used and variable not in common and variable not in grid
            if is_inner and self.block.is_defined(variable) and (first := constant(start)) is not None:
                count, points = constant(extent) or 0, len(grid[THREAD])
                if 0 < count * points <= _MOST_POINTS:
                    grid = {key: np.repeat(values, count) for key, values in grid.items()}
                    grid[variable] = np.tile(np.arange(first, first + count), points)
        return grid

    def _own_copy(self, expr: Node, site: Site, common: Mapping[Node, Node], analyzer: Node) -> Node:
        """`expr` with a new variable for each value that the other access need not share."""
        if isinstance(expr, tirx.IntImm):
            return expr
        expr = rewrite(tirx.Evaluate(expr), lambda load: tirx.Var("loaded", load.dtype), tirx.BufferLoad).value
        renamed = dict(common)
        for variable in variables(expr):
            if variable not in common and self.block.is_defined(variable):
                start, extent = map(constant, site.ranges[variable]) if variable in site.ranges else (None, None)
                renamed[variable] = _fresh(analyzer, variable, start, extent)
        return substitute(expr, renamed)


def _fresh(analyzer: Node, like: Node, start: int | None, extent: int | None) -> Node:
    variable = tirx.Var(like.name, like.dtype)
    if start is not None:
        bounds = (tirx.const(value, like.dtype) for value in (start, 1 << 24 if extent is None else extent))
        analyzer.bind(variable, tvm.ir.Range.from_min_extent(*bounds))
    return variable


def _wide(value: int) -> Node:
    return tirx.const(int(value), "int64")


def _are_comparable(first: Touch, second: Touch) -> bool:
    """Whether both count their indices from a known place in one allocation, along the same axes."""
    if not first.axes or len(first.axes) != len(second.axes):
        return False
    if not first.pointer.same_as(second.pointer):
        return len(first.axes) == 1 and all(each.span.is_shared and each.span.end < np.inf for each in (first, second))
    return len(first.axes) == 1 or (first.bits == second.bits and same(first.shape, second.shape))


def _are_alike(first: Touch, second: Touch) -> bool:
    is_one_store = (first.writes and second.writes) or first.site.stmt.same_as(second.site.stmt)
    return is_one_store and not first.span.is_shared and same(first.axes, second.axes)


def _collide(one: _Reach, other: _Reach, offset: int, period: int, by_others: bool) -> bool:
    """Whether they overlap with `other` moved by `offset` and some multiple of `period`."""
    sides = ((one.starts, one), (other.starts + offset, other))
    cell = gcd(period, one.size, other.size, *(int(np.gcd.reduce(starts)) for starts, _ in sides)) or 1
    cells, threads = [], []
    for starts, reach in sides:
        owners = reach.threads
        if not by_others:
            starts = np.unique(starts)
        if len(starts) * (width := reach.size // cell) > _MOST_CELLS:
            return True
        covered = (starts[:, None] // cell + np.arange(width)).ravel()
        cells.append(covered % (period // cell) if period else covered)
        threads.append(np.repeat(owners, width) if by_others else owners)
    in_both = np.isin(cells[0], cells[1]), np.isin(cells[1], cells[0])
    if not (by_others and in_both[0].any()):
        return bool(in_both[0].any())
    where, who = (np.concatenate([each[0][in_both[0]], each[1][in_both[1]]]) for each in (cells, threads))
    return len(np.unique(where * (who.max() + 1) + who)) > len(np.unique(where))
