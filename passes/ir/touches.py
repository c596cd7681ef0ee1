"""The elements of shared and global memory that a statement touches, before or after tile operations are lowered."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from passes.ir.accesses import READ, WRITE
from passes.ir.memory import element_bits
from passes.ir.ops import ACCESS_PTR, BULK_STORES, REGION
from passes.ir.sites import Site
from passes.ir.spans import Span, Spans, is_pointer
from passes.ir.tree import Node, constant, nodes, op_name, tirx

# By operator name.
_OWN_BYTES = re.compile(r"atomic|ptx_cp_async$|\.(lds|sts|ldg|stg)\d+$|__ldg")
_MATRIX_ROW_BITS = 128


@dataclass(frozen=True, eq=False)
class Touch:
    site: Site
    pointer: Node
    span: Span
    writes: bool
    axes: tuple[tuple[Node, Node], ...] = ()
    """The first index and the count along each axis. With none, it may be anywhere in the span."""
    shape: tuple[Node, ...] = ()
    bits: int = 8
    by: str = ""
    """The operator that is handed the address; none for a load or a store."""

    @property
    def is_atomic(self) -> bool:
        return "atomic" in self.by

    @property
    def is_own(self) -> bool:
        """Whether the thread that names these bytes is the only one to use them."""
        return not self.by or bool(_OWN_BYTES.search(self.by))


def touches(site: Site, spans: Spans) -> list[Touch]:
    """Those of the statement itself: of a loop's or a branch's head, and not of its body."""
    stmt = site.stmt
    if isinstance(stmt, tirx.IfThenElse | tirx.While):
        everything = nodes(stmt.condition)
    elif isinstance(stmt, tirx.For):
        everything = nodes(stmt.min) + nodes(stmt.extent)
    elif isinstance(stmt, tirx.BufferStore | tirx.Evaluate | tirx.Bind):
        everything = nodes(stmt)
    else:
        return []
    found: list[Touch] = []
    named = set()  # loads that stand for an address
    for call in (node for node in everything if isinstance(node, tirx.Call)):
        if op_name(call) in (REGION, "tl.access_ptr", "tirx.address_of"):
            named.add(call.args[0])
        elif op_name(call) != ACCESS_PTR and not (isinstance(stmt, tirx.Bind) and is_pointer(stmt.var)):
            found += (each for operand in call.args for each in _handed(site, spans, op_name(call), operand))
    for node in everything:
        if isinstance(node, tirx.BufferLoad | tirx.BufferStore) and node not in named:
            found += _indexed(site, spans, node, isinstance(node, tirx.BufferStore))
    return found


def _indexed(
    site: Site, spans: Spans, element: Node, writes: bool, counts: list[Node] | None = None, by: str = ""
) -> Iterator[Touch]:
    buffer = element.buffer
    for span in spans.of(buffer.data):
        axes = [_run(index) for index in element.indices]
        if counts is not None:
            axes = [(start, count) for (start, _), count in zip(axes, counts, strict=False)]
        exact = len(axes) == len(buffer.shape) and all(start.dtype.lanes == 1 for start, _ in axes)
        place = tuple(axes) if exact else ()
        yield Touch(site, buffer.data, span, writes, place, tuple(buffer.shape), element_bits(buffer.dtype), by)


def _run(index: Node) -> tuple[Node, Node]:
    is_run = isinstance(index, tirx.Ramp) and constant(index.stride) == 1
    return (index.base, index.lanes) if is_run else (index, 1)


def _handed(site: Site, spans: Spans, by: str, operand: Node) -> Iterator[Touch]:
    """What the operator `by` may do with one of its operands."""
    form = op_name(operand)
    if not is_pointer_like(operand) or "prefetch" in by:
        return
    if form == REGION:
        corner, mask, *counts = operand.args
        yield from _indexed(site, spans, corner, _writes(mask), counts, by)
    elif form == ACCESS_PTR and isinstance(pointer := operand.args[1], tirx.Var):
        kind, _, offset, count, mask = operand.args
        bits = element_bits(kind.dtype)
        axes = () if (reach := _reach(by, count, bits)) is None else ((offset, reach),)
        for span in _of(pointer, spans):
            yield Touch(site, pointer, span, _writes(mask), axes, (), bits, by)
    elif form in ("tl.access_ptr", "tirx.address_of") and isinstance(corner := operand.args[0], tirx.BufferLoad):
        count, mask = operand.args[1:] if form == "tl.access_ptr" else (None, READ | WRITE)
        reach, rank = _reach(by, count, element_bits(corner.buffer.dtype)), len(corner.indices)
        in_a_row = reach is not None and (rank == 1 or "atomic" in by or constant(reach) == 1)
        yield from _indexed(site, spans, corner, _writes(mask), [*[1] * (rank - 1), reach] if in_a_row else [], by)
    elif isinstance(operand, tirx.Var):
        for span in _of(operand, spans):
            is_source = not span.is_shared and "tma" in by and by not in BULK_STORES
            yield Touch(site, operand, span, not is_source, by=by)


def is_pointer_like(operand: Node) -> bool:
    return op_name(operand) == REGION or (hasattr(operand, "dtype") and is_pointer(operand))


def _of(pointer: Node, spans: Spans) -> list[Span]:
    is_known = pointer in spans.untyped or hasattr(pointer.type_annotation, "storage_scope")
    return spans.of(pointer) if is_known else []


def _writes(mask: Node) -> bool:
    return bool((constant(mask) or WRITE) & WRITE)


def _reach(by: str, stated: Node | None, bits: int) -> Node | None:
    """How many elements an operator uses from an address on. External code may not keep to what is stated."""
    if "matrix" in by:
        return _MATRIX_ROW_BITS // bits
    if "atomic" in by:
        return int(lanes[1]) if (lanes := re.search(r"x(\d)", by)) else 1
    return None if "extern" in by else stated
