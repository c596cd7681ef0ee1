"""Fills that do not divide among the threads, and loops of which several threads run each iteration."""

from math import prod

from passes.errors import Refusal
from passes.ir.accesses import accesses
from passes.ir.editing import parallel_nest, rewrite
from passes.ir.memory import SHARED, in_scope, is_fragment
from passes.ir.ops import FILL, LOOP_LAYOUT, ONCE
from passes.ir.sites import Site, rewrite_sites
from passes.ir.tree import Node, constant, is_parallel, nodes, op_name, statements, tirx


def loop_ragged_fills(func: Node, target: Node) -> Node:
    """TileLang guards the last, partial round of a parallel loop, but not of a fill. Nor can a fill name a width."""

    def change(site: Site) -> Node | None:
        if site.op != FILL:
            return None
        if is_fragment((fill := site.node).dst):
            return _fill_by_condition(fill)
        if not in_scope([fill.dst], "global", *SHARED):
            return None
        count, threads = prod(constant(span.extent) or 0 for span in fill.region), len(site.thread_range)
        if fill.dst.dtype.bits >= 8 and (count % threads == 0 or count < threads):
            return None
        starts, extents = [span.min for span in fill.region], [span.extent for span in fill.region]
        return parallel_nest(
            extents, lambda at: tirx.BufferStore(fill.dst, fill.value, [a + b for a, b in zip(starts, at, strict=True)])
        )

    return rewrite_sites(func, change)


def _fill_by_condition(fill: Node) -> Node | None:
    """A loop over part of a fragment may fit no layout of the whole."""
    sizes, region = list(fill.dst.shape), list(fill.region)
    partial = [axis for axis, span in enumerate(region) if constant(span.extent - sizes[axis]) != 0]
    if not partial or any(constant(region[axis].extent) == 1 for axis in partial):
        return None

    def body(at: list[Node]) -> Node:
        inside = (tirx.all(at[n] >= region[n].min, at[n] < region[n].min + region[n].extent) for n in partial)
        return tirx.IfThenElse(tirx.all(*inside), tirx.BufferStore(fill.dst, fill.value, at), None)

    return parallel_nest(sizes, body)


def update_once(func: Node, target: Node) -> Node:
    """Every replica of a loop that writes a fragment runs all of it, also an update of shared or global memory."""

    def change(site: Site) -> Node | None:
        layout = site.stmt.annotations.get(LOOP_LAYOUT) if is_parallel(site.stmt) else None
        if layout is None or constant(layout.replicate_size) == 1:
            return None
        stores = (stmt.buffer for stmt in statements(site.stmt) if isinstance(stmt, tirx.BufferStore))
        if not any(map(is_fragment, stores)):
            return None
        return rewrite(site.stmt, _once, tirx.BufferStore, tirx.Evaluate, tirx.Bind)

    return rewrite_sites(func, change)


def _once(stmt: Node) -> Node:
    use = accesses(stmt)
    calls = (op_name(node) for node in nodes(stmt) if isinstance(node, tirx.Call))
    written = in_scope(use.writes, "global", *SHARED)
    if not (written & use.reads or (written and any("atomic" in name for name in calls))):
        return stmt
    if isinstance(stmt, tirx.Bind) or use.writes != written:
        raise Refusal(
            f"several threads run each iteration of this parallel loop, and each would update "
            f"'{min(pointer.name for pointer in written)}' to get the value that it keeps. Store that value in shared "
            "memory, or use no more threads than the loop has iterations."
        )
    return tirx.AttrStmt(0, ONCE, 1, stmt)
