"""Statements together with what encloses them: loops, conditions and the threads that get there."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

from tilelang import tvm

from passes.errors import Refusal
from passes.ir.accesses import READ, Accesses, accesses
from passes.ir.editing import intrinsic, replace_along, rewrite
from passes.ir.ops import GEMM, REGION
from passes.ir.tree import (
    Node,
    children,
    constant,
    flatten,
    is_attribute,
    is_parallel,
    op_name,
    substitute,
    tirx,
    variables,
)

SLOTS = {"aRegion": 0, "transA": 3, "m": 5, "n": 6, "k": 7, "sfaRegion": 13, "sfbRegion": 14, "sfKStart": 15}
"""Where the fields of a GEMM node are among the arguments of its call."""


@dataclass(frozen=True, eq=False)
class Site:
    """A statement. `path` holds its ancestors, outermost first."""

    stmt: Node
    path: tuple[Node, ...]

    @property
    def op(self) -> str:
        return op_name(self.stmt)

    @cached_property
    def node(self) -> Node:
        """TileLang's own reading of this tile operation, with named fields."""
        call = self.stmt.value
        return call.op.get_attr("TLOpBuilder")(call.args, call.annotations)

    @cached_property
    def accesses(self) -> Accesses:
        return accesses(self.stmt)

    @property
    def parts(self) -> list["Site"]:
        return [Site(child, (*self.path, self.stmt)) for child in children(self.stmt)]

    @property
    def parent(self) -> "Site":
        return Site(self.path[-1], self.path[:-1])

    def enclosing(self, *kinds: type) -> list[Node]:
        return [node for node in self.path if isinstance(node, kinds)]

    def around(self) -> tuple[list[Node], list[Node]]:
        """The statements that a thread runs before it gets here, and those after."""
        before: list[Node] = []
        after: list[Node] = []
        for outer, inner in pairwise((*self.path, self.stmt)):
            if isinstance(outer, tirx.SeqStmt):
                parts = children(outer)
                at = parts.index(inner)
                before, after = before + flatten(*parts[:at]), flatten(*parts[at + 1 :]) + after
        return before, after

    def expand(self, expr: Node) -> Node:
        """`expr` with the names that the program bound replaced by their values."""
        for stmt in reversed(self.around()[0]):
            if isinstance(stmt, tirx.Bind) and str(stmt.var.dtype) != "handle":
                expr = substitute(expr, {stmt.var: stmt.value})
        return expr

    @property
    def conditions(self) -> list[Node]:
        """What holds whenever this statement runs."""
        return [
            outer.condition if inner.same_as(outer.then_case) else tirx.Not(outer.condition)
            for outer, inner in pairwise((*self.path, self.stmt))
            if isinstance(outer, tirx.IfThenElse)
        ]

    @cached_property
    def ranges(self) -> dict[Node, tuple[Node, Node]]:
        """The start and extent of each launch variable, and of each enclosing loop that counts in ones."""
        loops = (loop for loop in self.enclosing(tirx.For) if loop.step is None or constant(loop.step) == 1)
        launched = {stmt.node.var: (tirx.const(0, stmt.value.dtype), stmt.value) for stmt in self._axes.values()}
        return launched | {loop.loop_var: (loop.min, loop.extent) for loop in loops}

    @contextmanager
    def analyzer(self) -> Iterator[Node]:
        """An analyzer that knows the launch extents, loops and conditions around this statement."""
        analyzer = tvm.arith.Analyzer()
        for variable, span in self.ranges.items():
            analyzer.bind(variable, tvm.ir.Range.from_min_extent(*span))
        with ExitStack() as scopes:
            for condition in self.conditions:
                scopes.enter_context(analyzer.constraint_scope(analyzer.simplify(condition)))
            yield analyzer

    @property
    def launch(self) -> Node:
        if "threadIdx.x" not in self._axes:
            raise Refusal(f"{self.op or 'a tile operation'} stands outside any kernel. Move it into `T.Kernel`.")
        return self._axes["threadIdx.x"]

    @cached_property
    def thread_range(self) -> range:
        """The bounds of `threadIdx.x` here, from which TileLang lays out a tile operation."""
        with self.analyzer() as analyzer:
            bounds = analyzer.const_int_bound(self.launch.node.var)
        return range(bounds.min_value, bounds.max_value + 1)

    @property
    def block_shape(self) -> dict[Node, int]:
        """The extent of each `threadIdx`, slowest first."""
        tags = sorted((tag for tag in self._axes if tag.startswith("threadIdx")), reverse=True)
        return {self._axes[tag].node.var: constant(self._axes[tag].value) or 1 for tag in tags}

    @cached_property
    def threads(self) -> set[int]:
        """The threads, numbered through the block, that no enclosing condition keeps from here."""
        shape = self.block_shape
        tests = [test for test in map(self.expand, self.conditions) if shape.keys() & variables(test)]
        points = (dict(zip(shape, point, strict=True)) for point in product(*map(range, shape.values())))
        return {number for number, point in enumerate(points) if all(constant(test, point) != 0 for test in tests)}

    def has_whole_groups(self, size: int) -> bool:
        """Whether the threads that get here are whole, aligned groups of `size`."""
        return len(self.threads) == size * len({thread // size for thread in self.threads})

    @cached_property
    def _axes(self) -> dict[str, Node]:
        return {str(stmt.node.thread_tag): stmt for stmt in self.path if is_attribute(stmt, "thread_extent")}


def find_sites(root: Node, wanted: Callable[[Node], bool], path: tuple[Node, ...] = ()) -> list[Site]:
    """The outermost statements in `root` that are `wanted`, in program order."""
    if wanted(root):
        return [Site(root, path)]
    return [site for child in children(root) for site in find_sites(child, wanted, (*path, root))]


def all_sites(root: Node, path: tuple[Node, ...] = ()) -> list[Site]:
    """`root` and every statement inside it, in program order."""
    return [Site(root, path), *(site for child in children(root) for site in all_sites(child, (*path, root)))]


def site_of(root: Node, stmt: Node) -> Site:
    """`stmt` must have been found in `root`."""
    return find_sites(root, stmt.same_as)[0]


def sites(func: Node) -> list[Site]:
    """Every tile operation, `T.Parallel` nest and other statement without children, in program order."""
    return find_sites(func.body, lambda stmt: is_parallel(stmt) or not children(stmt))


def calls(func: Node, op: str) -> list[Site]:
    return find_sites(func.body, lambda stmt: op_name(stmt) == op)


def gemms(func: Node) -> list[Site]:
    return calls(func, GEMM)


def region_argument(region: Node) -> Node:
    """`region` as a tile operation's argument that is read."""
    start = tirx.BufferLoad(region.buffer, [span.min for span in region.region])
    return intrinsic("handle", REGION, start, READ, *(span.extent for span in region.region))


def edited(stmt: Node, marks: Mapping[str, int] | None = None, **fields: Node) -> Node:
    """A tile operation with more annotations or, for a GEMM, with other values for fields in `SLOTS`."""
    call, changes = stmt.value, {SLOTS[name]: value for name, value in fields.items()}
    arguments = [changes.get(slot, value) for slot, value in enumerate(call.args)]
    added = {name: tirx.const(value, "int32") for name, value in (marks or {}).items()}
    return tirx.Evaluate(tirx.Call(call.dtype, call.op, arguments, {**call.annotations, **added}, call.span))


def with_site(func: Node, site: Site, new: Node) -> Node:
    """`func` with `new` in place of `site`, which was found in its body."""
    return func.with_body(replace_along((*site.path, site.stmt), new), func.span)


def rewrite_sites(func: Node, change: Callable[[Site], Node | None]) -> Node:
    """`func` with `change(site)` in place of each of its `sites` for which that is not None.

    Pipelining puts one statement object in several places. Each gets its own replacement, with its own variables.
    """
    pending: dict[Node, list[Node | None]] = {}
    for site in sites(func):
        pending.setdefault(site.stmt, []).append(change(site))
    pending = {stmt: changes for stmt, changes in pending.items() if any(new is not None for new in changes)}
    return rewrite(func, lambda stmt: pending[stmt].pop(0) if stmt in pending else None, *set(map(type, pending)))
