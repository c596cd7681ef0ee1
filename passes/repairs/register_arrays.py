"""Keep in registers a small array that each thread indexes by its own number, such as a replicated reducer.

nvcc puts an array in local memory unless every index is a constant. Comparisons pick the element instead.
"""

from functools import reduce

from passes.ir.editing import rewrite_upwards, sequence
from passes.ir.sites import find_sites
from passes.ir.tree import Node, constant, is_launch, nodes, statements, tirx, variables

_MOST_ELEMENTS = 32


def pick_elements(func: Node, target: Node) -> Node:
    allocated = (stmt.buffer for stmt in statements(func.body) if isinstance(stmt, tirx.AllocBuffer))
    sizes = {b.data: constant(b.shape[0]) or 0 for b in allocated if b.scope() == "local" and b.dtype.bits >= 16}
    small = {pointer for pointer, size in sizes.items() if 1 < size <= _MOST_ELEMENTS}
    threads = {site.stmt.node.var for site in find_sites(func.body, is_launch)}

    def is_by_thread(access: Node) -> bool:
        return access.buffer.data in small and not threads.isdisjoint(variables(access.indices[0]))

    stores = (stmt for stmt in statements(func.body) if isinstance(stmt, tirx.BufferStore))
    if not (picked := {store.buffer.data for store in stores if is_by_thread(store)}):
        return func
    # An element whose address is taken, or that is part of a vector, cannot be picked.
    for node in nodes(func.body):
        if isinstance(node, tirx.Call) and str(node.dtype) == "handle":
            picked -= {getattr(getattr(operand, "buffer", None), "data", operand) for operand in node.args}
        elif isinstance(node, tirx.BufferLoad | tirx.BufferStore) and is_by_thread(node):
            picked -= {node.buffer.data} if node.indices[0].dtype.lanes > 1 else set()

    def change(node: Node) -> Node | None:
        if isinstance(node, tirx.For):
            return _unrolled(node, picked)
        if node.buffer.data not in picked or not is_by_thread(node):
            return None
        array, index, places = node.buffer, node.indices[0], range(sizes[node.buffer.data])
        if isinstance(node, tirx.BufferLoad):
            return reduce(lambda rest, at: tirx.Select(index == at, array[at], rest), places[1:], array[0])
        value = tirx.Var("picked", node.value.dtype)
        writes = (tirx.BufferStore(array, tirx.Select(index == at, value, array[at]), [at]) for at in places)
        return sequence([tirx.Bind(value, node.value), *writes])

    return rewrite_upwards(func, change, tirx.BufferLoad, tirx.BufferStore, tirx.For)


def _unrolled(loop: Node, arrays: set[Node]) -> Node | None:
    accesses = (node for node in nodes(loop.body) if isinstance(node, tirx.BufferLoad | tirx.BufferStore))
    indexes = any(each.buffer.data in arrays and loop.loop_var in variables(each.indices[0]) for each in accesses)
    if loop.kind != tirx.ForKind.SERIAL or not indexes or not 0 < (constant(loop.extent) or 0) <= _MOST_ELEMENTS:
        return None
    return tirx.For(loop.loop_var, loop.min, loop.extent, tirx.ForKind.UNROLLED, loop.body, None, loop.annotations)
