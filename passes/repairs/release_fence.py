"""Let loads from a stage finish before the arrival that hands it back to TMA.

An arrival does not wait for loads whose values are still unused, and TMA does not queue behind them. A GEMM uses what
was loaded; a copy into a fragment does not.
"""

from passes.repairs.accesses import accesses, shared
from passes.repairs.split import ARRIVE, FENCE, WAIT, Split, change_pipelines
from passes.tree import Node, call_statement, children, flatten, op_name, replace, sequence, statements


def fence_releases(func: Node, target: Node) -> Node:
    return change_pipelines(func, _fence)


def _fence(split: Split) -> Node:
    refilled = _refilled_after(split)
    iteration = split.iteration(split.branch.else_case)
    original = flatten(iteration)
    consumer: list[Node] = []
    loading: frozenset[Node] = frozenset()
    for stmt in original:
        if (slot := split.barrier_of(stmt, ARRIVE)) is not None and loading & refilled.get(slot, set()):
            consumer.append(call_statement(FENCE))
            loading = frozenset()
        consumer.append(stmt)
        for leaf in (inner for inner in statements(stmt) if not children(inner)):
            if op_name(leaf) == FENCE or "gemm" in op_name(leaf):
                loading = frozenset()
            else:
                loading |= shared(accesses(leaf).reads)
    return replace(split.launch, iteration, sequence(consumer)) if len(consumer) > len(original) else split.launch


def _refilled_after(split: Split) -> dict[int, set[Node]]:
    """For each barrier that the producer waits on, the buffers that TMA writes later in that step."""
    refilled: dict[int, set[Node]] = {}
    for stmt in flatten(split.iteration(split.branch.then_case)):
        if (slot := split.barrier_of(stmt, WAIT)) is not None:
            refilled[slot] = set()
        elif split.tma_barrier_of(stmt) is not None:
            for buffers in refilled.values():
                buffers |= shared(accesses(stmt).writes)
    return refilled
