"""Count each addend of a reducer once, where several threads run each iteration of the loop that updates it.

TileLang lets each group of those threads reduce by itself, and can then leave out the step that adds up within a group.
In a split kernel, its other plan, a reduction across all the threads, counts every replica.
"""

from tilelang.layout import PartialFragment, make_fully_replicated_partial_fragment

from passes.ir.editing import block_with, rewrite, rewrite_upwards
from passes.ir.layouts import moved_up
from passes.ir.ops import LOOP_LAYOUT, ONCE
from passes.ir.tree import Node, constant, op_name, operators, tirx

_UPDATE = "tl.reducer_update"


def reduce_across_threads(func: Node, target: Node) -> Node:
    if _UPDATE not in operators(func.body):
        return func
    across: set[Node] = set()

    def widen(block: Node) -> Node | None:
        layouts = dict(block.annotations.get("layout_map", {}))
        wide = {buffer: _wide(buffer, layout) for buffer, layout in layouts.items() if _needs_all_threads(layout)}
        across.update(buffer.data for buffer in wide)
        return block_with(block, {"layout_map": layouts | wide}) if wide else None

    def once(stmt: Node) -> Node | None:
        is_across = op_name(stmt) == _UPDATE and stmt.value.args[0].buffer.data in across
        return tirx.AttrStmt(0, ONCE, 1, stmt) if is_across else None

    def guard(loop: Node) -> Node | None:
        layout = loop.annotations.get(LOOP_LAYOUT)
        return None if layout is None or constant(layout.replicate_size) == 1 else rewrite(loop, once, tirx.Evaluate)

    return rewrite_upwards(rewrite_upwards(func, widen, tirx.SBlock), guard, tirx.For)


def _needs_all_threads(layout: Node) -> bool:
    if not isinstance(layout, PartialFragment):
        return False
    addends = int(layout.combine_size)
    return 1 < addends < int(layout.replicate_size) or addends == constant(layout.thread_range.extent)


def _wide(reducer: Node, layout: Node) -> Node:
    """The layout in which each thread has its own addend for every element."""
    threads = layout.thread_range
    if int(layout.combine_size) == constant(threads.extent):
        return layout
    return moved_up(make_fully_replicated_partial_fragment(reducer.shape, threads.extent), int(threads.min))
