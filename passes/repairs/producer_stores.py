"""Order the ordinary stores of producer threads before the arrival that announces a stage."""

from passes.repairs.accesses import accesses, scope, shared
from passes.repairs.split import ARRIVE, ARRIVE_AFTER_CP_ASYNC, SYNC, Split, change_pipelines
from passes.tree import Node, call_statement, flatten, op_name, replace, rewrite, sequence, statements, tirx

_COUNT_CP_ASYNC = "tirx.ptx_cp_async_barrier"


def gather_before_leader(func: Node, target: Node) -> Node:
    """Where one elected thread arrives for all, the others must have stored first. Runs on tile operations."""
    return change_pipelines(func, _gather)


def _gather(split: Split) -> Node:
    iteration = split.iteration(split.branch.then_case)
    producer = flatten(iteration)
    if any(split.barrier_of(stmt, ARRIVE, ARRIVE_AFTER_CP_ASYNC) is not None for stmt in producer):
        return split.launch
    rebuilt: list[Node] = []
    stored: frozenset[Node] = frozenset()
    for stmt in producer:
        if split.tma_barrier_of(stmt) is None:
            stored |= shared(accesses(stmt).writes)
        elif stored:
            rebuilt.append(call_statement(SYNC, max(map(scope, stored))))
            stored = frozenset()
        rebuilt.append(stmt)
    return replace(split.launch, iteration, sequence(rebuilt)) if len(rebuilt) > len(producer) else split.launch


def release_plain_stores(func: Node, target: Node) -> Node:
    """An arrival tied to cp.async says nothing of other stores. Runs once copies have become one or the other."""
    return change_pipelines(func, _release)


def _release(split: Split) -> Node:
    loop = split.producer_loop
    if not any(isinstance(s, tirx.BufferStore) and shared(frozenset([s.buffer.data])) for s in statements(loop)):
        return split.launch

    def with_release(stmt: Node) -> Node | None:
        if op_name(stmt) != ARRIVE_AFTER_CP_ASYNC:
            return None
        barrier = stmt.value.args[0]
        return sequence([call_statement(_COUNT_CP_ASYNC, barrier), call_statement(ARRIVE, barrier)])

    return replace(split.launch, loop, rewrite(loop, tirx.Evaluate, with_release))
