"""Statements together with what encloses them: loops, conditions and the threads that get there."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice, product
from math import prod

from tilelang import tvm

from passes.tree import Node, children, constant, flatten, is_attribute, nodes, op_name, statements, tirx

_AXES = ("threadIdx.z", "threadIdx.y", "threadIdx.x")
_FIRST_ITERATIONS = 8
_MOST_SAMPLES = 256


@dataclass(frozen=True)
class Site:
    """A statement. `ranges` gives the start and extent of each enclosing loop and launch variable."""

    stmt: Node = None
    conditions: tuple[Node, ...] = ()
    ranges: Mapping[Node, tuple[Node, Node]] = field(default_factory=dict)
    bindings: Mapping[Node, Node] = field(default_factory=dict)
    thread_axes: Mapping[str, Node] = field(default_factory=dict)

    @property
    def call(self) -> Node:
        return self.stmt.value

    def expand(self, expr: Node) -> Node:
        """`expr` with the names that the program bound replaced by their values."""
        return tirx.stmt_functor.substitute(expr, dict(self.bindings)) if self.bindings else expr

    def _thread_extents(self) -> dict[Node, int]:
        axes = [self.thread_axes[tag] for tag in _AXES if tag in self.thread_axes]
        return {var: constant(self.ranges[var][1]) or 1 for var in axes}

    @property
    def block_threads(self) -> int:
        return prod(self._thread_extents().values())

    def threads(self) -> set[int]:
        """The threads, numbered through the block, that no enclosing condition keeps from the call."""
        extents = self._thread_extents()
        conditions = [test for test in self.conditions if any(node in extents for node in variables(test))]
        points = product(*map(range, extents.values()))
        return {n for n, point in enumerate(points) if _may_hold(conditions, dict(zip(extents, point, strict=True)))}

    def samples(self, expr: Node) -> Iterator[dict[Node, int]]:
        """Values, from the first iterations, of the loop variables in `expr` with which the call may be reached."""
        choices = {}
        for var in variables(expr):
            if var in self.ranges and (start := constant(self.ranges[var][0])) is not None:
                extent = constant(self.ranges[var][1])
                choices[var] = range(start, start + min(_FIRST_ITERATIONS, 2 if extent is None else extent))
        for point in islice(product(*choices.values()), _MOST_SAMPLES):
            values = dict(zip(choices, point, strict=True))
            if _may_hold(self.conditions, values):
                yield values


def variables(expr: Node) -> list[Node]:
    return [node for node in nodes(expr) if isinstance(node, tirx.Var)]


def evaluate(expr: Node, values: Mapping[Node, int]) -> int | None:
    """The value of `expr`, if `values` settle it."""
    known = {var: tirx.const(value, var.dtype) for var, value in values.items()}
    folded = tirx.stmt_functor.substitute(expr, known)
    return constant(folded if isinstance(folded, tirx.IntImm) else tvm.arith.Analyzer().simplify(folded))


def _may_hold(conditions: Collection[Node], values: Mapping[Node, int]) -> bool:
    return all(evaluate(condition, values) != 0 for condition in conditions)


def find_calls(body: Node, ops: Collection[str]) -> list[Site]:
    """The statements under `body` that call one of `ops`, in program order."""
    return find_sites(body, lambda stmt: op_name(stmt) in ops)


def find_sites(body: Node, wanted: Callable[[Node], bool]) -> list[Site]:
    """The outermost statements under `body` that are `wanted`, in program order."""
    return list(_walk(body, wanted, Site())) if any(map(wanted, statements(body))) else []


def _walk(stmt: Node, wanted: Callable[[Node], bool], site: Site) -> Iterator[Site]:
    if wanted(stmt):
        yield replace(site, stmt=stmt)
    elif isinstance(stmt, tirx.SeqStmt):
        for part in flatten(stmt):
            if isinstance(part, tirx.Bind) and "int" in str(part.var.dtype):
                site = replace(site, bindings={**site.bindings, part.var: site.expand(part.value)})
            yield from _walk(part, wanted, site)
    elif isinstance(stmt, tirx.IfThenElse):
        test = site.expand(stmt.condition)
        for case, condition in zip(children(stmt), (test, tirx.Not(test)), strict=False):
            yield from _walk(case, wanted, replace(site, conditions=(*site.conditions, condition)))
    else:
        if isinstance(stmt, tirx.For) and constant(stmt.step) == (None if stmt.step is None else 1):
            site = replace(site, ranges={**site.ranges, stmt.loop_var: (stmt.min, stmt.extent)})
        elif is_attribute(stmt, "thread_extent"):
            site = replace(
                site,
                ranges={**site.ranges, stmt.node.var: (0, stmt.value)},
                thread_axes={**site.thread_axes, str(stmt.node.thread_tag): stmt.node.var},
            )
        for child in children(stmt):
            yield from _walk(child, wanted, site)
