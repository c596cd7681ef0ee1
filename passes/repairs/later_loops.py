"""Keep a kernel's later pipelined loops from being given stages twice.

Warp specialisation gives stages to the tiles of every pipelined loop, but splits only the first. The software pipeline
then multiplies the other loops' tiles again. Those loops run in program order instead, on the stages that they have.
"""

from passes.repairs.split import Split, change_pipelines
from passes.tree import Node, constant, rewrite, tirx

_SCHEDULE = ("num_stages", "tl_pipeline_order", "tl_pipeline_stage", "tl_pipeline_group")


def run_in_order(func: Node, target: Node) -> Node:
    return change_pipelines(func, _in_order)


def _in_order(split: Split) -> Node:
    def change(loop: Node) -> Node | None:
        if (constant(loop.annotations.get("num_stages", 0)) or 0) < 2:
            return None
        kept = {key: value for key, value in loop.annotations.items() if key not in _SCHEDULE}
        body = rewrite(loop.body, tirx.For, change)
        return tirx.For(loop.loop_var, loop.min, loop.extent, loop.kind, body, None, kept, loop.step)

    return rewrite(split.launch, tirx.For, change)
