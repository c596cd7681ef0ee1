"""Give each thread whole bytes of a 4-bit tile that it stores, and four bytes of a tile that it copies with cp.async.

TileLang picks the vector width that leaves the fewest threads idle, even if that is one nibble. Neighbouring
threads then read, modify and write the same byte. Naming a width switches that choice off for the copy.
"""

from math import gcd, prod

from passes.ir.editing import loop_with
from passes.ir.memory import SHARED, in_scope
from passes.ir.ops import ASYNC_COPY, COPY, LOOP_LAYOUT, REGION
from passes.ir.sites import Site, edited, rewrite_sites
from passes.ir.tree import Node, constant, is_parallel, op_name, statements, tirx

_WIDTH = "coalesced_width"
_OWN_CHOICES = (_WIDTH, LOOP_LAYOUT)
_BYTE, _SMALLEST_CP_ASYNC, _WIDEST = 8, 32, 128  # bits


def widen_copies(func: Node, target: Node) -> Node:
    return rewrite_sites(func, lambda site: (width := _width(site)) and _with_width(site.stmt, width))


def _width(site: Site) -> int | None:
    """The width to name, if TileLang could choose too narrow a one. A fragment prescribes its own."""
    stmt = site.stmt
    if is_parallel(stmt):
        buffers = [inner.buffer for inner in statements(stmt) if isinstance(inner, tirx.BufferStore)]
        shape = [constant(loop.extent) or 0 for loop in statements(stmt) if is_parallel(loop)]
    elif site.op in (COPY, ASYNC_COPY) and op_name(region := stmt.value.args[1]) == REGION:
        buffers, shape = [region.args[0].buffer], [constant(extent) or 0 for extent in list(region.args)[2:]]
    else:
        return None
    bits = min((buffer.dtype.bits for buffer in buffers if buffer.dtype.bits != 6), default=_WIDEST)
    fewest = (_SMALLEST_CP_ASYNC if site.op == ASYNC_COPY else _BYTE) // bits
    if fewest < 2 or any(key in (stmt if is_parallel(stmt) else stmt.value).annotations for key in _OWN_CHOICES):
        return None
    if site.accesses.touched != in_scope(site.accesses.touched, "global", *SHARED):
        return None
    per_thread = -(-prod(shape) // max(1, len(site.threads)))
    # If a thread's share is a multiple of that, no narrower width leaves fewer threads idle, and the wider choice wins.
    return gcd(shape[-1], _WIDEST // bits) if shape and per_thread % fewest and shape[-1] % fewest == 0 else None


def _with_width(stmt: Node, width: int) -> Node:
    if not is_parallel(stmt):
        return edited(stmt, {_WIDTH: width})
    return loop_with(stmt, stmt.body, {**stmt.annotations, _WIDTH: tirx.const(width, "int32")})
