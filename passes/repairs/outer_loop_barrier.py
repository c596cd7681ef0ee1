"""In a loop around the split, let the consumers finish with a shared tile before the whole block reloads it.

The producers are free to start on the next round, and TileLang's own barrier insertion does not always see that
they then overwrite what the consumers are still reading.
"""

from passes.repairs.accesses import accesses, scope, shared
from passes.repairs.split import Split, change_pipelines, role_of
from passes.tree import Node, around, call_statement, contains, replace, sequence, statements, tirx


def meet_before_reload(func: Node, target: Node) -> Node:
    return change_pipelines(func, _add_barrier)


def _add_barrier(split: Split) -> Node:
    outer = next((s for s in statements(split.launch) if isinstance(s, tirx.For) and contains(s, split.scope)), None)
    if outer is None:
        return split.launch
    before, after = around(outer, split.scope)
    by_all = [s for s in before if not (isinstance(s, tirx.IfThenElse) and role_of(s.condition, split))]
    by_one_role = accesses(sequence([*(stmt for stmt in before if stmt not in by_all), split.scope, *after]))
    for stmt in by_all:
        use = accesses(stmt)
        if tiles := shared(use.writes & by_one_role.touched | use.reads & by_one_role.writes):
            barrier = call_statement("tirx.tvm_storage_sync", max(map(scope, tiles)))
            return replace(split.launch, stmt, sequence([barrier, stmt]))
    return split.launch
