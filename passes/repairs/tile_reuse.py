"""Keep program order for a shared tile that is not simply loaded and then used in each iteration.

The producer issues all of an iteration's loads together, each into a fresh stage. That is wrong for a tile that
is loaded again after a use, or that keeps its contents from an earlier iteration. The consumers make those
loads, where the program has them; all other loads stay with the producer.
"""

from tilelang import tvm

from passes.ir.accesses import accesses
from passes.ir.editing import with_statements
from passes.ir.meeting import Apart, Meetings
from passes.ir.sites import site_of
from passes.ir.touches import Touch
from passes.ir.tree import Node, flatten, statements, tirx, variables
from passes.repairs.steering import each_candidate, hide, iteration_of, loads_tile, pin, reveal_all, unpin_all

_RELOADED = "tilegate.reloaded_tile"
_CARRIED = "tilegate.carried_tile"


@each_candidate
def mark(launch: Node, loop: Node) -> Node:
    iteration = iteration_of(loop)
    body = flatten(iteration)
    step, meetings = site_of(launch, iteration), Meetings(tirx.PrimFunc([], launch))

    def follows_use(index: int) -> bool:
        def touches(stmt: Node) -> list[Touch]:
            return [each for each in meetings.touches(site_of(launch, stmt)) if each.span.is_shared]

        users = (stmt for stmt in body[:index] if not loads_tile(stmt))
        return any(meetings.any_meet(touches(user), touches(body[index]), Apart(step)) for user in users)

    marked = [_marked(body, n, loop, follows_use(n)) if loads_tile(stmt) else stmt for n, stmt in enumerate(body)]
    return with_statements(launch, iteration, marked)


def unmark(func: Node, target: Node) -> Node:
    return reveal_all(unpin_all(func, _RELOADED), _CARRIED)


def _marked(body: list[Node], index: int, loop: Node, follows_use: bool) -> Node:
    load = body[index]
    tiles = accesses(load).writes
    others = {n: accesses(stmt) for n, stmt in enumerate(body) if n != index}
    readers = [n for n, use in others.items() if use.reads & tiles]
    if any(use.writes & tiles for use in others.values()):
        return pin(_RELOADED, [load]) if follows_use else load
    if follows_use or any(_may_be_skipped(load, body[n], loop) for n in readers):
        return hide(_CARRIED, load)
    return load


def _may_be_skipped(load: Node, reader: Node, loop: Node) -> bool:
    """Whether some iterations may run `reader` without `load`."""
    if not isinstance(load, tirx.IfThenElse) or load.else_case is not None:
        return False
    varying = {loop.loop_var, *(stmt.var for stmt in statements(loop) if isinstance(stmt, tirx.Bind))}
    same_guard = isinstance(reader, tirx.IfThenElse) and tvm.ir.structural_equal(reader.condition, load.condition)
    return not varying.isdisjoint(variables(load.condition)) and not (same_guard and reader.else_case is None)
