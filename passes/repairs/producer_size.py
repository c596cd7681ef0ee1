"""Shrink the producer where its threads would cost the consumers registers.

A producer that stores data itself gets as many threads as the consumers, and any other gets four warps.
"""

from tilelang import tvm

from passes.ir.editing import block_with, rewrite
from passes.ir.ops import LOOP_LAYOUT, WAIT
from passes.ir.tree import Node, constant, flatten, is_attribute, nodes, operators, substitute, tirx
from passes.register_file import COPYING_PRODUCER, WARP, WARPGROUP, Launch
from passes.repairs.split import SCOPE, Split, each_pipeline

_SIZES = (WARPGROUP, 2 * WARP, WARP)


@each_pipeline
def shrink_producer(split: Split) -> Node:
    blocks = split.block.blocks
    sizes = [split.producers, *(size for size in _SIZES if size < split.producers)]
    best = max(sizes, key=lambda size: Launch(size + split.consumers, blocks).budget(size, COPYING_PRODUCER))
    has_gemm = any("gemm" in op for op in operators(split.launch))
    if best == split.producers or not has_gemm or _depends_on_size(split):
        return split.launch
    return _resize(split, best)


def _depends_on_size(split: Split) -> bool:
    """Whether code that producers run shares out work by thread index itself, rather than leaving it to TileLang."""

    def without_warp_test(stmt: Node) -> Node | None:
        """0.1.16 leaves a loop of nothing but TMA copies to the first warp."""
        return stmt.then_case if stmt.then_case.same_as(split.producer_loop) and stmt.else_case is None else None

    run_by_producers = rewrite(split.as_run_by("producer", split.launch.body), without_warp_test, tirx.IfThenElse)
    return any(
        node.same_as(split.thread) or (isinstance(node, tirx.For) and LOOP_LAYOUT in node.annotations)
        for node in nodes(run_by_producers)
    )


def _resize(split: Split, producers: int) -> Node:
    thread = split.thread

    def as_consumer(stmt: Node) -> Node:
        return substitute(stmt, {thread: thread + (split.producers - producers)})

    def move_boundary(stmt: Node) -> Node | None:
        role = split.role_of(stmt.condition)
        if role == "consumer":
            return tirx.IfThenElse(thread >= producers, as_consumer(stmt.then_case), None)
        if role == "producer":
            others = None if stmt.else_case is None else as_consumer(stmt.else_case)
            return tirx.IfThenElse(thread < producers, stmt.then_case, others)
        return None

    def relabel(stmt: Node) -> Node | None:
        sizes = [tirx.const(size, "int32") for size in (producers, split.consumers)]
        return tirx.AttrStmt(sizes, SCOPE, stmt.value, stmt.body) if is_attribute(stmt, SCOPE) else None

    body = rewrite(split.launch.body, move_boundary, tirx.IfThenElse)
    body = rewrite(body, relabel, tirx.AttrStmt)
    body = rewrite(body, lambda block: _recount(block, split, producers), tirx.SBlock)
    threads = tirx.const(producers + split.consumers, thread.dtype)
    axis = tirx.IterVar(tvm.ir.Range(0, threads), thread, split.launch.node.iter_type, "threadIdx.x")
    return tirx.AttrStmt(axis, "thread_extent", threads, body)


def _recount(block: Node, split: Split, producers: int) -> Node | None:
    """Barriers on which every producer thread arrives come before those that the producer waits for."""
    arrivals = dict(block.annotations.get("barrier_init", {}))
    pointer = split.barriers.data
    if pointer not in arrivals:
        return None
    first_empty = min(split.slots(flatten(split.iteration(split.branch.then_case)), WAIT))
    arrivals[pointer] = [
        tirx.const(producers, "int32") if slot < first_empty and constant(count) == split.producers else count
        for slot, count in enumerate(arrivals[pointer])
    ]
    return block_with(block, {"barrier_init": arrivals})
