"""In a loop around the split, let the consumers finish with a shared tile before it is reloaded.

The producers are free to start on the next round, and TileLang's own barrier insertion does not always see that
they then overwrite what the consumers are still reading.
"""

from passes.repairs.accesses import accesses, scope, shared
from passes.repairs.split import FENCE, SYNC, Split, change_pipelines, role_of
from passes.tree import Node, around, call_statement, contains, replace, sequence, statements, tirx


def meet_before_reload(func: Node, target: Node) -> Node:
    return change_pipelines(change_pipelines(func, _before_block_reloads), _before_producer_reloads)


def _outer_loop(split: Split) -> Node | None:
    return next((s for s in statements(split.launch) if isinstance(s, tirx.For) and contains(s, split.scope)), None)


def _barrier(tiles: frozenset[Node]) -> Node:
    return call_statement(SYNC, max(map(scope, tiles)))


def _before_producer_reloads(split: Split) -> Node:
    """The stages' barriers guard a tile only while the consumers are in the pipelined loop."""
    if (outer := _outer_loop(split)) is None:
        return split.launch
    consumer = split.branch.else_case
    elsewhere = (*around(outer, split.scope), *around(consumer, split.iteration(consumer)))
    used = accesses(sequence(stmt for part in elsewhere for stmt in part)).touched
    if not (tiles := shared(used & accesses(split.producer_loop).writes)):
        return split.launch
    return replace(split.launch, split.scope, sequence([call_statement(FENCE), _barrier(tiles), split.scope]))


def _before_block_reloads(split: Split) -> Node:
    if (outer := _outer_loop(split)) is None:
        return split.launch
    before, after = around(outer, split.scope)
    by_all = [s for s in before if not (isinstance(s, tirx.IfThenElse) and role_of(s.condition, split))]
    by_one_role = accesses(sequence([*(stmt for stmt in before if stmt not in by_all), split.scope, *after]))
    for stmt in by_all:
        use = accesses(stmt)
        if tiles := shared(use.writes & by_one_role.touched | use.reads & by_one_role.writes):
            return replace(split.launch, stmt, sequence([_barrier(tiles), stmt]))
    return split.launch
