"""Ways to decide what warp specialisation does with a statement: each is put on before it and taken off after.

A pinned statement is wrapped in an attribute that reads a local buffer, which keeps it with the consumers.
A hidden statement is swapped for a stand-in that only reads what it uses, so it is not moved and the buffers
that it writes get no stages. `key` tells one repair's marks from another's.
"""

from collections.abc import Callable

from passes.repairs.accesses import FRAGMENT, accesses, in_scope, shared
from passes.repairs.split import WAIT, Split, change_pipelines, is_thread_launch
from passes.tree import (
    Node,
    constant,
    flatten,
    is_attribute,
    nodes,
    op_name,
    replace,
    rewrite,
    sequence,
    statements,
    tirx,
    with_body,
)

_PIPELINE_BARRIERS = "mbarrier"


def change_candidates(func: Node, change: Callable[[Node, Node], Node]) -> Node:
    """Replace each launch by `change(launch, loop)`, where `loop` is the one that warp specialisation would split."""

    def visit(launch: Node) -> Node | None:
        if not is_thread_launch(launch):
            return None
        loop = next((s for s in statements(launch) if isinstance(s, tirx.For) and "num_stages" in s.annotations), None)
        return launch if loop is None or not constant(loop.annotations["num_stages"]) else change(launch, loop)

    return with_body(func, rewrite(func.body, tirx.AttrStmt, visit))


def iteration_of(loop: Node) -> Node:
    """The statements that warp specialisation shares out: it looks through a block and through one guard."""
    body = loop.body.block.body if isinstance(loop.body, tirx.SBlockRealize) else loop.body
    work = [stmt for stmt in flatten(body) if not isinstance(stmt, tirx.Bind)]
    guarded = len(work) == 1 and isinstance(work[0], tirx.IfThenElse) and work[0].else_case is None
    return work[0].then_case if guarded else body


def loads_tile(stmt: Node) -> bool:
    """Whether `stmt` does nothing but fill shared memory from global memory, as a producer's statements do."""
    use = accesses(stmt)
    only_fills = use.writes and use.writes == shared(use.writes)
    return bool(only_fills and in_scope(use.reads, "global") and not shared(use.reads))


def pin(key: str, body: list[Node]) -> Node:
    anchor = tirx.decl_buffer((1,), "int32", "anchor", scope="local")
    return tirx.AttrStmt(0, key, anchor[0], sequence(body))


def unpin_all(func: Node, key: str) -> Node:
    def holds_pin(stmt: Node) -> bool:
        return any(is_attribute(part, key) for part in flatten(stmt))

    body = func.body
    while (parent := next(filter(holds_pin, statements(body)), None)) is not None:
        body = replace(body, parent, sequence(_unwrap(flatten(parent), key)))
    return with_body(func, body)


def _unwrap(body: list[Node], key: str) -> list[Node]:
    """Waits that were placed before a wrapper move down to its first statement that uses shared memory."""
    result: list[Node] = []
    for stmt in body:
        if not is_attribute(stmt, key):
            result.append(stmt)
            continue
        waits: list[Node] = []
        while result and op_name(result[-1]) == WAIT and _is_pipeline_barrier(result[-1].value.args[0]):
            waits.insert(0, result.pop())
        inner = flatten(stmt.body)
        free = next((n for n, part in enumerate(inner) if shared(accesses(part).touched)), 0)
        result += [*inner[:free], *waits, *inner[free:]]
    return result


def _is_pipeline_barrier(reference: Node) -> bool:
    return isinstance(reference, tirx.BufferLoad) and reference.buffer.name == _PIPELINE_BARRIERS


def hide(key: str, stmt: Node) -> Node:
    buffers = dict.fromkeys(n.buffer for n in nodes(stmt) if isinstance(n, tirx.BufferLoad | tirx.BufferStore))
    loads = [tirx.BufferLoad(buffer, [0] * len(buffer.shape)) for buffer in buffers if buffer.scope() != FRAGMENT]
    scalars = [var for var in tirx.analysis.undefined_vars(stmt) if str(var.dtype) != "handle"]
    return tirx.AttrStmt(stmt, key, 0, sequence(map(tirx.Evaluate, loads + scalars)))


def reveal_all(func: Node, key: str) -> Node:
    """Put hidden statements back. In a kernel that was split, the consumers run them."""

    def reveal(root: Node, adapt: Callable[[Node], Node]) -> Node:
        return rewrite(root, tirx.AttrStmt, lambda stmt: adapt(stmt.node) if is_attribute(stmt, key) else None)

    def in_split(split: Split) -> Node:
        def renumbered(stmt: Node) -> Node:
            return tirx.stmt_functor.substitute(stmt, {split.thread: split.thread - split.producers})

        consumer = split.branch.else_case
        launch = replace(split.launch, consumer, reveal(consumer, renumbered))
        return reveal(launch, lambda stmt: tirx.IfThenElse(split.thread >= split.producers, renumbered(stmt), None))

    func = change_pipelines(func, in_split)
    return with_body(func, reveal(func.body, lambda stmt: stmt))
