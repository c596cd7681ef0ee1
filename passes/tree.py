"""Reading and rebuilding TIR statements."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from tilelang import tvm

tirx = tvm.tirx
Node = Any  # TVM has no type stubs


def op_name(node: Node) -> str:
    """The operator of a call or of a statement that is one call; "" for anything else."""
    call = node.value if isinstance(node, tirx.Evaluate) else node
    return str(call.op.name) if isinstance(call, tirx.Call) and isinstance(call.op, tvm.ir.Op) else ""


def call_statement(op: str, *args: Node) -> Node:
    return tirx.Evaluate(tirx.call_intrin("handle", tvm.ir.Op.get(op), *args))


def annotated_call(stmt: Node, annotations: Mapping[str, int]) -> Node:
    """A statement that is one call, with more annotations."""
    call, added = stmt.value, {name: tirx.const(value, "int32") for name, value in annotations.items()}
    return tirx.Evaluate(tirx.Call(call.dtype, call.op, call.args, {**call.annotations, **added}, call.span))


def constant(expr: Node) -> int | None:
    return int(expr) if isinstance(expr, int | tirx.IntImm) else None


def children(stmt: Node) -> list[Node]:
    if isinstance(stmt, tirx.SeqStmt):
        return list(stmt.seq)
    if isinstance(stmt, tirx.IfThenElse):
        return [case for case in (stmt.then_case, stmt.else_case) if case is not None]
    if isinstance(stmt, tirx.SBlockRealize):
        return [stmt.block]
    return [stmt.body] if isinstance(stmt, tirx.For | tirx.While | tirx.AttrStmt | tirx.SBlock) else []


def statements(stmt: Node) -> Iterator[Node]:
    """`stmt` and every statement inside it, in program order. Far cheaper than visiting expressions too."""
    pending = [stmt]
    while pending:
        yield (current := pending.pop())
        pending += reversed(children(current))


def nodes(root: Node) -> list[Node]:
    """Every statement and expression under `root`."""
    found: list[Node] = []
    tirx.stmt_functor.post_order_visit(root, found.append)
    return found


def contains(root: Node, stmt: Node) -> bool:
    return any(inner.same_as(stmt) for inner in statements(root))


def flatten(stmt: Node) -> list[Node]:
    return [leaf for part in stmt.seq for leaf in flatten(part)] if isinstance(stmt, tirx.SeqStmt) else [stmt]


def sequence(parts: Iterable[Node]) -> Node:
    flat = [leaf for part in parts for leaf in flatten(part)] or [tirx.Evaluate(0)]
    return flat[0] if len(flat) == 1 else tirx.SeqStmt(flat)


def around(root: Node, stmt: Node) -> tuple[list[Node], list[Node]]:
    """The statements in `root` that a thread runs before it reaches `stmt`, and those after."""
    if root.same_as(stmt):
        return [], []
    parts = flatten(root) if isinstance(root, tirx.SeqStmt) else children(root)
    at = next(index for index, part in enumerate(parts) if contains(part, stmt))
    before, after = around(parts[at], stmt)
    return (parts[:at] + before, after + parts[at + 1 :]) if isinstance(root, tirx.SeqStmt) else (before, after)


def is_attribute(stmt: Node, key: str) -> bool:
    return isinstance(stmt, tirx.AttrStmt) and stmt.attr_key == key


def rewrite(root: Node, kind: type, change: Callable[[Node], Node | None]) -> Node:
    """Replace each outermost node of type `kind` for which `change` returns a new one."""
    return tirx.stmt_functor.ir_transform(root, change, None, [f"tirx.{kind.__name__}"])


def replace(root: Node, old: Node, new: Node) -> Node:
    return rewrite(root, type(old), lambda node: new if node.same_as(old) else None)


def with_body(func: Node, body: Node) -> Node:
    return func if body.same_as(func.body) else func.with_body(body, func.span)


def block_with(block: Node, annotations: Mapping[str, Node], allocated: Iterable[Node] = ()) -> Node:
    """`block` with some annotations set and some more buffers allocated."""
    return tirx.SBlock(
        block.iter_vars,
        block.reads,
        block.writes,
        block.name_hint,
        block.body,
        block.init,
        [*block.alloc_buffers, *allocated],
        block.match_buffers,
        {**dict(block.annotations), **annotations},
    )
