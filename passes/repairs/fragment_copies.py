"""Keep work on a fragment with the threads that hold the fragment.

Warp specialisation hands the producer every leading statement that touches global memory and reads no shared
memory, and gives it private copies of the fragments there, which the consumers never see.
"""

from passes.repairs.accesses import FRAGMENT, Accesses, accesses, in_scope, shared
from passes.repairs.steering import change_candidates, iteration_of, loads_tile, pin, unpin_all
from passes.tree import Node, flatten, is_attribute, op_name, replace, sequence, tirx

_KEY = "tilegate.fragment_copy"


def mark(func: Node, target: Node) -> Node:
    def change(launch: Node, loop: Node) -> Node:
        iteration = iteration_of(loop)
        body = _pin_all(flatten(iteration))
        return replace(launch, iteration, sequence(body)) if any(is_attribute(s, _KEY) for s in body) else launch

    return change_candidates(func, change)


def unmark(func: Node, target: Node) -> Node:
    return unpin_all(func, _KEY)


def _pin_all(body: list[Node]) -> list[Node]:
    """Pinned statements sink to the next consumer statement, so that the loads they pass still reach the producer."""
    used = {stmt: accesses(stmt) for stmt in body}
    changing = in_scope(frozenset().union(*(use.writes for use in used.values())), FRAGMENT)
    # A fragment that addresses a tile copy is needed by the producer, which issues that copy.
    tile_copies = [stmt for stmt in body if op_name(stmt) and loads_tile(stmt)]
    addressing = frozenset().union(*(used[stmt].reads for stmt in tile_copies))

    def is_at_risk(stmt: Node) -> bool:
        use = used[stmt]
        movable = not shared(use.reads) and (shared(use.writes) or in_scope(use.touched, "global"))
        return bool(use.touched & changing and movable) and not isinstance(stmt, tirx.Bind) and stmt not in tile_copies

    def must_precede(earlier: Node, later: Node) -> bool:
        return Accesses(used[earlier].reads, used[earlier].writes - addressing).conflicts_with(used[later])

    result: list[Node] = []
    held: list[Node] = []
    for stmt in body:
        if is_at_risk(stmt):
            if used[stmt].writes & addressing and not used[stmt].writes & used[stmt].reads:
                result.append(stmt)
            held.append(stmt)
        elif not held or (_may_pass(stmt) and not any(must_precede(earlier, stmt) for earlier in held)):
            result.append(stmt)
        else:
            joins = shared(used[stmt].reads) and not isinstance(stmt, tirx.Bind)
            result += [pin(_KEY, [*held, stmt])] if joins else [pin(_KEY, held), stmt]
            held = []
    return [*result, pin(_KEY, held)] if held else result


def _may_pass(stmt: Node) -> bool:
    return isinstance(stmt, tirx.Bind) or loads_tile(stmt)
