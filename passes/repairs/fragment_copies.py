"""Keep work on a fragment with the threads that hold the fragment.

Warp specialisation hands the producer every leading statement that reads global memory and no shared memory,
and gives it private copies of the fragments there. It leaves alone a statement that reads a local buffer. So
`pin` wraps such statements in an attribute that does, and `unpin` takes the wrapper off after the split.
"""

from passes.repairs.accesses import FRAGMENT, Accesses, accesses, in_scope, shared
from passes.repairs.split import WAIT
from passes.repairs.tree import (
    Node,
    constant,
    flatten,
    is_attribute,
    op_name,
    replace,
    rewrite,
    sequence,
    statements,
    tirx,
    with_body,
)

_PIN = "tilegate.consumer_only"


def pin(func: Node, target: Node) -> Node:
    def visit(loop: Node) -> Node | None:
        if not constant(loop.annotations.get("num_stages")):
            return None
        iteration = _iteration(loop.body)
        pinned = _pin_all(flatten(iteration))
        return replace(loop, iteration, sequence(pinned)) if any(is_attribute(s, _PIN) for s in pinned) else loop

    return with_body(func, rewrite(func.body, tirx.For, visit))


def _iteration(body: Node) -> Node:
    """The statements that warp specialisation shares out: it looks through a block and through one guard."""
    if isinstance(body, tirx.SBlockRealize):
        body = body.block.body
    work = [stmt for stmt in flatten(body) if not isinstance(stmt, tirx.Bind)]
    guarded = len(work) == 1 and isinstance(work[0], tirx.IfThenElse) and work[0].else_case is None
    return work[0].then_case if guarded else body


def _pin_all(body: list[Node]) -> list[Node]:
    """Pinned statements sink to the next consumer statement, so that the loads they pass still reach the producer."""
    used = {stmt: accesses(stmt) for stmt in body}
    refilled = in_scope(frozenset().union(*(use.writes for use in used.values())), FRAGMENT)
    # A fragment that addresses a tile copy is needed by the producer, which issues that copy.
    addressing = frozenset().union(*(used[stmt].reads for stmt in body if op_name(stmt) and _loads_tile(stmt)))

    def is_at_risk(stmt: Node) -> bool:
        use = used[stmt]
        movable = not shared(use.reads) and (shared(use.writes) or in_scope(use.touched, "global"))
        exempt = isinstance(stmt, tirx.Bind) or (op_name(stmt) and _loads_tile(stmt))
        return bool(use.touched & refilled and movable and not exempt)

    result: list[Node] = []
    held: list[Node] = []
    for stmt in body:
        if is_at_risk(stmt):
            if used[stmt].writes & addressing and not used[stmt].writes & used[stmt].reads:
                result.append(stmt)
            held.append(stmt)
        elif not held:
            result.append(stmt)
        elif _loads_tile(stmt) or isinstance(stmt, tirx.Bind):
            if any(_must_precede(used[earlier], used[stmt], addressing) for earlier in held):
                result.append(_wrap(held))
                held = []
            result.append(stmt)
        else:
            joins = bool(shared(used[stmt].reads))
            result += [_wrap([*held, stmt])] if joins else [_wrap(held), stmt]
            held = []
    return [*result, _wrap(held)] if held else result


def _must_precede(earlier: Accesses, later: Accesses, addressing: frozenset[Node]) -> bool:
    return Accesses(earlier.reads, earlier.writes - addressing).conflicts_with(later)


def _loads_tile(stmt: Node) -> bool:
    use = accesses(stmt)
    return bool(
        in_scope(use.reads, "global") and use.writes and use.writes == shared(use.writes) and not shared(use.reads)
    )


def _wrap(body: list[Node]) -> Node:
    anchor = tirx.decl_buffer((1,), "int32", "anchor", scope="local")
    return tirx.AttrStmt(0, _PIN, anchor[0], sequence(body))


def unpin(func: Node, target: Node) -> Node:
    body = func.body
    while (parent := next((s for s in statements(body) if _holds_pin(s)), None)) is not None:
        body = replace(body, parent, sequence(_unwrap(flatten(parent))))
    return with_body(func, body)


def _holds_pin(stmt: Node) -> bool:
    return any(is_attribute(part, _PIN) for part in flatten(stmt))


def _unwrap(body: list[Node]) -> list[Node]:
    """Waits that were placed before a wrapper move down to its first statement that uses shared memory."""
    result: list[Node] = []
    for stmt in body:
        if not is_attribute(stmt, _PIN):
            result.append(stmt)
            continue
        waits: list[Node] = []
        while result and op_name(result[-1]) == WAIT and result[-1].value.args[0].buffer.name == "mbarrier":
            waits.insert(0, result.pop())
        inner = flatten(stmt.body)
        free = next((n for n, part in enumerate(inner) if shared(accesses(part).touched)), 0)
        result += [*inner[:free], *waits, *inner[free:]]
    return result
