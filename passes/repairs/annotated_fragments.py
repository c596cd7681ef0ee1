"""Move a fragment layout given by `T.annotate_layout` along with the threads that use the fragment.

Such a layout numbers threads from 0. The split makes the consumers start further up, and loops over the fragment
are then run by the wrong threads, or found to be dead and deleted.
"""

from passes.ir.accesses import accesses
from passes.ir.editing import block_with, replace
from passes.ir.layouts import moved_up
from passes.ir.memory import is_fragment
from passes.ir.tree import Node, statements, tirx
from passes.repairs.split import Split, each_pipeline

_LAYOUTS = "layout_map"


@each_pipeline
def follow_consumers(split: Split) -> Node:
    launch = split.launch
    blocks = [stmt for stmt in statements(launch) if isinstance(stmt, tirx.SBlock) and _LAYOUTS in stmt.annotations]
    for block in blocks:
        layouts = dict(block.annotations[_LAYOUTS])
        fragments = {pointer for pointer in layouts if isinstance(pointer, tirx.Var) and is_fragment(pointer)}
        if fragments and (moved := fragments - accesses(split.as_run_by("producer", block.body)).touched):
            layouts |= {pointer: moved_up(layouts[pointer], split.producers) for pointer in moved}
            launch = replace(launch, {block: block_with(block, {_LAYOUTS: layouts})})
    return launch
