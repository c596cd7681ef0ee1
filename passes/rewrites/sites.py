"""A kernel as a list of tile-level statements, each with its surroundings and the buffers that it touches."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from tilelang import tvm

from passes import tree
from passes.emitter.nodes import Buffer, Expr, Region, Stmt, tirx
from passes.tree import children, op_name

Function: TypeAlias = Any

GEMM = "tl.tileop.gemm_blockscaled"
COPY = "tl.tileop.copy"
FILL = "tl.tileop.fill"
REGION = "tl.region"
SLOTS = {"aRegion": 0, "transA": 3, "sfaRegion": 13, "sfbRegion": 14, "sfKStart": 15}
"""Where the fields of a GEMM node are among the arguments of its call."""

_POINTERS = ("tl.access_ptr", "tirx.address_of")
_READ, _WRITE = 1, 2


@dataclass(frozen=True)
class Touches:
    """Buffers by how they are used, each named by its data variable so that views count as the same buffer."""

    read: frozenset[Expr]
    written: frozenset[Expr]
    addressed: frozenset[Expr]
    """Reached through a raw pointer, so that anything may happen to them."""
    buffers: frozenset[Buffer]

    @classmethod
    def of(cls, root: Any) -> "Touches":
        everything = tree.nodes(root)
        loads = {node for node in everything if isinstance(node, tirx.BufferLoad)}
        stores = {node.buffer for node in everything if isinstance(node, tirx.BufferStore)}
        written, addressed, only_written = {buffer.data for buffer in stores}, set(), set()
        for call in (node for node in everything if isinstance(node, tirx.Call)):
            addressed |= {arg for arg in call.args if isinstance(arg, tirx.Var) and arg.dtype == "handle"}
            if op_name(call) in _POINTERS and isinstance(call.args[0], tirx.BufferLoad):
                addressed.add(call.args[0].buffer.data)
            elif op_name(call) == REGION and int(call.args[1]) & _WRITE:
                written.add(call.args[0].buffer.data)
                if not int(call.args[1]) & _READ:
                    only_written.add(call.args[0])
        read = frozenset(load.buffer.data for load in loads - only_written)
        return cls(read, frozenset(written), frozenset(addressed), frozenset(stores | {load.buffer for load in loads}))

    def __contains__(self, buffer: Buffer) -> bool:
        return any(buffer.data in group for group in (self.read, self.written, self.addressed))


@dataclass(frozen=True, eq=False)
class Site:
    """A tile operation, a `T.Parallel` nest or another leaf statement. `path` holds its ancestors, outermost first."""

    stmt: Stmt
    path: tuple[Stmt, ...]

    @property
    def op(self) -> str:
        return op_name(self.stmt)

    @cached_property
    def node(self) -> Any:
        """TileLang's own reading of this tile operation, with named fields."""
        call = self.stmt.value
        return call.op.get_attr("TLOpBuilder")(call.args, call.annotations)

    @cached_property
    def touches(self) -> Touches:
        return Touches.of(self.stmt)

    @property
    def conditions(self) -> list[Expr]:
        """What holds whenever this statement runs."""
        return [
            outer.condition if inner.same_as(outer.then_case) else tirx.Not(outer.condition)
            for outer, inner in zip(self.path, [*self.path[1:], self.stmt], strict=True)
            if isinstance(outer, tirx.IfThenElse)
        ]

    @property
    def launch(self) -> dict[str, tuple[Expr, Expr]]:
        """The variable and extent of `threadIdx.x` and its like."""
        bound = [node for node in self.path if isinstance(node, tirx.AttrStmt) and node.attr_key == "thread_extent"]
        return {str(node.node.thread_tag): (node.node.var, node.value) for node in bound}

    @cached_property
    def threads(self) -> range:
        """The values of `threadIdx.x` that take part."""
        with self.analyzer() as analyzer:
            bounds = analyzer.const_int_bound(self.launch["threadIdx.x"][0])
        return range(bounds.min_value, bounds.max_value + 1)

    @contextmanager
    def analyzer(self) -> Iterator[Any]:
        """An analyzer that knows the launch extents, loops and conditions around this statement."""
        analyzer = tvm.arith.Analyzer()
        for variable, extent in self.launch.values():
            analyzer.bind(variable, tvm.ir.Range.from_min_extent(tirx.const(0, extent.dtype), extent))
        for loop in self.path:
            if isinstance(loop, tirx.For):
                analyzer.bind(loop.loop_var, tvm.ir.Range.from_min_extent(loop.min, loop.extent))
        with ExitStack() as scopes:
            for condition in self.conditions:
                scopes.enter_context(analyzer.constraint_scope(analyzer.simplify(condition)))
            yield analyzer


def sites(function: Function) -> list[Site]:
    """Every leaf statement in program order."""
    return list(_walk(function.body, ()))


def gemms(function: Function) -> list[Site]:
    return [site for site in sites(function) if site.op == GEMM]


def _walk(stmt: Stmt, path: tuple[Stmt, ...]) -> Iterator[Site]:
    is_parallel = isinstance(stmt, tirx.For) and stmt.kind == tirx.ForKind.PARALLEL
    if is_parallel or not children(stmt):
        yield Site(stmt, path)
    else:
        for child in children(stmt):
            yield from _walk(child, (*path, stmt))


def region_argument(region: Region) -> Expr:
    """`region` as a tile operation's argument that is read."""
    start = tirx.BufferLoad(region.buffer, [span.min for span in region.region])
    return tirx.call_intrin("handle", tvm.ir.Op.get(REGION), start, _READ, *(span.extent for span in region.region))


def edited(gemm: Stmt, marks: Mapping[str, int] | None = None, **fields: Expr) -> Stmt:
    """The GEMM statement with more annotations, or with other values for fields in `SLOTS`."""
    call, changes = gemm.value, {SLOTS[name]: value for name, value in fields.items()}
    arguments = [changes.get(slot, value) for slot, value in enumerate(call.args)]
    added = {name: tirx.const(value, "int32") for name, value in (marks or {}).items()}
    return tirx.Evaluate(tirx.Call(call.dtype, call.op, arguments, {**call.annotations, **added}, call.span))


def replace(function: Function, changes: Mapping[Stmt, Stmt]) -> Function:
    """`function` with some of its statements swapped for others."""
    if not changes:
        return function
    return function.with_body(tirx.stmt_functor.ir_transform(function.body, changes.get, None), function.span)


def rewrite_sites(function: Function, change: Callable[[Site], Stmt | None]) -> Function:
    """`function` with `change(site)` in place of each site for which that is not None.

    Pipelining puts one statement object in several places. Each gets its own replacement, with its own variables.
    """
    pending: dict[Stmt, list[Stmt | None]] = {}
    for site in sites(function):
        pending.setdefault(site.stmt, []).append(change(site))
    pending = {stmt: changes for stmt, changes in pending.items() if any(new is not None for new in changes)}

    def next_change(stmt: Stmt) -> Stmt | None:
        return pending[stmt].pop(0) if stmt in pending else None

    if not pending:
        return function
    return function.with_body(tirx.stmt_functor.ir_transform(function.body, next_change, None), function.span)
