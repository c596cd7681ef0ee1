"""Fill fragments before the pipelined loop at the point where the program does.

Warp specialisation sinks such statements to the head of the consumer's branch. That takes them past later
writes to the memory that they read and, in 0.1.15, into any loop or condition around the pipelined loop.
"""

from passes.repairs.accesses import FRAGMENT, accesses, in_scope
from passes.repairs.steering import change_candidates, hide, iteration_of, loads_tile, reveal_all
from passes.tree import Node, children, contains, flatten, replace, tirx

_KEY = "tilegate.stays_in_place"


def mark(func: Node, target: Node) -> Node:
    return change_candidates(func, _hide_fills)


def unmark(func: Node, target: Node) -> Node:
    return reveal_all(func, _KEY)


def _hide_fills(launch: Node, loop: Node) -> Node:
    prelude, outer = _prelude(launch, loop)
    used = [accesses(stmt) for stmt in prelude]
    fills = [n for n, use in enumerate(used) if use.writes and use.writes == in_scope(use.writes, FRAGMENT)]
    others = [n for n in range(len(prelude)) if n not in fills]
    misplaced = [n for n in fills if n < outer or any(m > n and used[m].writes & used[n].reads for m in others)]
    if not misplaced:
        return launch

    kept = [n for n in fills if n <= misplaced[-1]]
    fragments = in_scope(frozenset().union(*(used[n].touched for n in kept)), FRAGMENT)
    by_producer = [s for s in flatten(iteration_of(loop)) if isinstance(s, tirx.Bind) or loads_tile(s)]
    if any(accesses(stmt).touched & fragments for stmt in [*(prelude[n] for n in others), *by_producer]):
        return launch  # Not the consumers' alone.
    for n in kept:
        launch = replace(launch, prelude[n], hide(_KEY, prelude[n]))
    return launch


def _prelude(launch: Node, loop: Node) -> tuple[list[Node], int]:
    """The statements before `loop`, and how many of them lie outside a loop or condition around it."""
    prelude: list[Node] = []
    outer, stmt = 0, launch
    while not stmt.same_as(loop):
        parts = children(stmt)
        at = next(index for index, part in enumerate(parts) if contains(part, loop))
        if isinstance(stmt, tirx.SeqStmt):
            prelude += parts[:at]
        elif isinstance(stmt, tirx.For | tirx.IfThenElse):
            outer = len(prelude)
        stmt = parts[at]
    return prelude, outer
