"""Which threads of a block get to a statement, and whether they agree on a value."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from passes.ir.accesses import accesses
from passes.ir.memory import scope
from passes.ir.ops import JUMPS
from passes.ir.sites import Site, all_sites
from passes.ir.tree import Node, is_attribute, nodes, op_name, substitute, tirx
from passes.ir.values import THREAD, Values, evaluate, is_arithmetic
from passes.register_file import WARP

Threads = frozenset[int]


class Block:
    """The threads of a function's kernels."""

    def __init__(self, func: Node) -> None:
        self._sites = all_sites(func.body)
        self._formulas: dict[Node, Node] = {}  # names for plain arithmetic
        self._sources: dict[Node, list[Node]] = {}  # what each other name, and each loop's variable, comes from
        self._indices: set[Node] = set()
        self._stores: dict[Node, list[Site]] | None = None
        self._masks: dict[Node, Values | None] = {}
        for stmt in (site.stmt for site in self._sites):
            if isinstance(stmt, tirx.For):
                self._sources[stmt.loop_var] = [stmt.min, stmt.extent]
            elif isinstance(stmt, tirx.Bind) and _is_plain(stmt.value):
                self._formulas[stmt.var] = self.expand(stmt.value)
            elif isinstance(stmt, tirx.Bind):
                self._sources[stmt.var] = [stmt.value]
            elif is_attribute(stmt, "thread_extent") and stmt.node.thread_tag.startswith("threadIdx"):
                self._indices.add(stmt.node.var)

    def expand(self, expr: Node) -> Node:
        """`expr` with the names of plain arithmetic replaced by it."""
        return substitute(expr, self._formulas) if self._formulas else expr

    def is_defined(self, variable: Node) -> bool:
        """Whether it may have several values in one block."""
        return variable in self._sources or variable in self._indices

    def grid(self, site: Site) -> dict[Any, Values]:
        """Each thread's number and indices."""
        shape = site.block_shape
        numbers = np.arange(np.prod([*shape.values()], dtype=int), dtype=np.int64)
        indices = np.unravel_index(numbers, [*shape.values()]) if shape else ()
        return {THREAD: numbers, **dict(zip(shape, indices, strict=True))}

    def threads(self, site: Site) -> Threads:
        """Those that no condition on the thread alone keeps from `site`."""
        grid = self.grid(site)
        reached = np.ones(len(grid[THREAD]), bool)
        for outer, inner in pairwise((*site.path, site.stmt)):
            if isinstance(outer, tirx.IfThenElse) and (mask := self._mask(outer, grid)) is not None:
                reached &= (mask != 0) == inner.same_as(outer.then_case)
        return frozenset(grid[THREAD][reached].tolist())

    def picks_threads(self, branch: Site) -> bool:
        """Whether its condition depends on the thread and on nothing else."""
        return self._mask(branch.stmt, self.grid(branch)) is not None

    def are_together(self, site: Site) -> bool:
        """Whether `threads(site)` are whole warps, which all get there equally often."""
        threads, grid = self.threads(site), self.grid(site)
        in_warps = len(threads) == WARP * len({thread // WARP for thread in threads})
        if not threads or not (in_warps or len(threads) == len(grid[THREAD])):
            return False
        loops = site.enclosing(tirx.For, tirx.While)
        leaving = [each for each in self._sites if each.op == "tirx.thread_return" or _leaves(each, loops)]
        heads = [node for node in site.path if not self._is_role(node, grid)]
        heads += [node for each in leaving for node in each.path if node not in site.path]
        return all(self.agree(expr) for node in heads for expr in _head(node))

    def agree(self, expr: Node, assumed: frozenset[Node] = frozenset()) -> bool:
        """Whether all threads get one value for `expr`. `assumed` are variables that are being asked about already."""
        for node in nodes(self.expand(expr)):
            if isinstance(node, tirx.Call) and not is_arithmetic(node):
                return False
            if isinstance(node, tirx.Var):
                if node in self._indices or not all(self.agree(s, assumed) for s in self._sources.get(node, ())):
                    return False
            elif isinstance(node, tirx.BufferLoad) and not self._hold_the_same(node.buffer, assumed):
                return False
        return True

    def _hold_the_same(self, buffer: Node, assumed: frozenset[Node]) -> bool:
        if not scope(buffer).startswith("local") or buffer.data in assumed:
            return True
        if self._stores is None:
            self._stores = defaultdict(list)
            for site in self._sites:
                if isinstance(site.stmt, tirx.BufferStore | tirx.Evaluate | tirx.Bind):
                    for pointer in accesses(site.stmt).writes:
                        self._stores[pointer].append(site)
        return all(
            isinstance(site.stmt, tirx.BufferStore) and self.agree(expr, assumed | {buffer.data})
            for site in self._stores[buffer.data]
            for expr in (site.stmt.value, *getattr(site.stmt, "indices", ()), *(e for n in site.path for e in _head(n)))
        )

    def _is_role(self, node: Node, grid: Mapping[Any, Values]) -> bool:
        return isinstance(node, tirx.IfThenElse) and self._mask(node, grid) is not None

    def _mask(self, branch: Node, grid: Mapping[Any, Values]) -> Values | None:
        if branch not in self._masks:
            self._masks[branch] = evaluate(self.expand(branch.condition), grid)
        return self._masks[branch]


def _is_plain(expr: Node) -> bool:
    calls = (node for node in nodes(expr) if isinstance(node, tirx.Call | tirx.BufferLoad))
    return str(expr.dtype).startswith(("int", "uint", "bool")) and all(map(is_arithmetic, calls))


def _head(stmt: Node) -> list[Node]:
    """What decides whether, or how often, the body of `stmt` runs."""
    if isinstance(stmt, tirx.For):
        return [stmt.min, stmt.extent]
    return [stmt.condition] if isinstance(stmt, tirx.IfThenElse | tirx.While) else []


def _leaves(site: Site, loops: list[Node]) -> bool:
    return op_name(site.stmt) in JUMPS and any(loop in loops for loop in site.enclosing(tirx.For, tirx.While)[-1:])
