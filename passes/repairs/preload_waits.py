"""Wait for a tile that is loaded once, before the pipelined loop, wherever it may be used first.

TileLang turns such a copy into an asynchronous one and waits for it only inside the loop's first iteration.
"""

from tilelang import tvm

from passes.repairs.accesses import accesses, shared
from passes.repairs.split import WAIT, Split, change_pipelines
from passes.tree import Node, around, call_statement, contains, replace, sequence, statements, tirx


def wait_before_use(func: Node, target: Node) -> Node:
    return change_pipelines(func, _add_waits)


def _add_waits(split: Split) -> Node:
    iteration = split.iteration(split.branch.else_case)
    loop = next(s for s in statements(split.branch.else_case) if isinstance(s, tirx.For) and contains(s, iteration))
    before, after = around(split.launch, loop)
    if _always_runs(split, loop, iteration):
        after = []

    launch = split.launch
    for index, load in enumerate(before):
        if split.tma_barrier_of(load) is None:
            continue
        tile = shared(accesses(load).writes)
        user = next((stmt for stmt in before[index + 1 :] + after if accesses(stmt).touched & tile), None)
        if user is not None:
            # The barrier completes only once, so any thread may wait for it any number of times.
            wait = call_statement(WAIT, load.value.annotations["barrier"], 0)
            launch = replace(launch, user, sequence([wait, user]))
    return launch


def _always_runs(split: Split, loop: Node, iteration: Node) -> bool:
    guards = [s for s in statements(split.launch) if isinstance(s, tirx.IfThenElse) and contains(s, iteration)]
    return len(guards) == 1 and bool(tvm.arith.Analyzer().can_prove(loop.extent > 0))
