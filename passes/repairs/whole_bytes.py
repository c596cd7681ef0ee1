"""Give each thread whole bytes of a 4-bit tile that it stores, and four bytes of a tile that it copies with cp.async.

TileLang picks the vector width that leaves the fewest threads idle, even if that is one nibble. Neighbouring
threads then read, modify and write the same byte. Naming a width switches that choice off for the copy.
"""

from math import gcd, prod

from tilelang.layout import Fragment

from passes.errors import Refusal
from passes.ir.editing import block_with, loop_with, rewrite_upwards
from passes.ir.layouts import moved_up
from passes.ir.meeting import Meetings
from passes.ir.memory import SHARED, in_scope, is_fragment
from passes.ir.ops import ASYNC_COPY, COPY, FILL, LOOP_LAYOUT, REGION
from passes.ir.sites import Site, edited, find_sites, rewrite_sites, sites
from passes.ir.tree import Node, constant, is_parallel, op_name, statements, tirx

_WIDTH = "coalesced_width"
_OWN_CHOICES = (_WIDTH, LOOP_LAYOUT)
_BYTE, _SMALLEST_CP_ASYNC, _WIDEST = 8, 32, 128  # bits


def widen_copies(func: Node, target: Node) -> Node:
    return rewrite_sites(func, lambda site: (width := _width(site)) and _with_width(site.stmt, width))


def pair_fragments(func: Node, target: Node) -> Node:
    """A fragment of fewer than two elements a thread is dealt out in pairs, if it is stored as 4-bit elements."""
    every, layouts = sites(func), {}
    for site in (site for site in every if site.op == COPY or is_parallel(site.stmt)):
        use = site.accesses
        if any(b.dtype.bits == 4 and b.data in use.writes and not is_fragment(b) for b in use.buffers):
            for fragment in (buffer for buffer in use.buffers if is_fragment(buffer)):
                users = (other for other in every if fragment in other.accesses)
                is_free = all(other.op in (COPY, FILL) or is_parallel(other.stmt) for other in users)
                if is_free and (layout := _in_pairs(fragment, site.thread_range)) is not None:
                    layouts[fragment.data] = layout

    def annotate(block: Node) -> Node | None:
        own = {buffer.data: layouts[buffer.data] for buffer in block.alloc_buffers if buffer.data in layouts}
        return block_with(block, {"layout_map": own | dict(block.annotations.get("layout_map", {}))}) if own else None

    return rewrite_upwards(func, annotate, tirx.SBlock) if layouts else func


def _in_pairs(fragment: Node, threads: range) -> Node | None:
    shape = [constant(size) or 0 for size in fragment.shape]
    pairs = prod(shape) // 2
    if not 0 < pairs < len(threads) or shape[-1] % 2 or len(threads) % pairs:
        return None

    def place(*at: Node) -> tuple[Node, Node]:
        *indices, replica = at
        flat = sum(index * prod(shape[axis + 1 :]) for axis, index in enumerate(indices))
        return flat // 2 + replica * pairs, flat % 2

    return moved_up(Fragment(shape, forward_fn=place, replicate=len(threads) // pairs), threads.start)


def refuse_split_bytes(func: Node, target: Node) -> Node:
    """What is left once the kernel is lowered: a fragment's layout, or the program itself, deals out the nibbles."""
    stores = find_sites(func.body, lambda stmt: isinstance(stmt, tirx.BufferStore) and _is_nibble(stmt))
    if stores := [site for site in stores if in_scope([site.stmt.buffer], "global", *SHARED)]:
        meetings = Meetings(func)
        for touch in (each for site in stores for each in meetings.touches(site) if each.writes):
            if meetings.splits_bytes(touch):
                raise Refusal(
                    f"two threads would each read and rewrite one byte of '{touch.pointer.name}', to store a 4-bit "
                    "element. Give each thread pairs of neighbours, or store through a shared tile of a wider type."
                )
    return func


def _is_nibble(store: Node) -> bool:
    return bool(store.value.dtype.bits == 4 and store.value.dtype.lanes == 1)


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
