"""Reading TIR statements and expressions."""

from collections.abc import Iterator, Mapping
from typing import Any

from tilelang import tvm

tirx = tvm.tirx
substitute = tirx.stmt_functor.substitute
Node = Any  # TVM has no type stubs


def op_name(node: Node) -> str:
    """The operator of a call or of a statement that is one call; "" for anything else."""
    call = node.value if isinstance(node, tirx.Evaluate) else node
    return str(call.op.name) if isinstance(call, tirx.Call) and isinstance(call.op, tvm.ir.Op) else ""


def simplified(expr: Node) -> Node:
    return tvm.arith.Analyzer().simplify(tirx.const(expr, "int32") if isinstance(expr, int) else expr)


def constant(expr: Node, given: Mapping[Node, int] | None = None) -> int | None:
    """The integer that `expr` comes to, if it is settled once the variables in `given` have those values."""
    if given:
        expr = substitute(expr, {var: tirx.const(value, var.dtype) for var, value in given.items()})
    folded = expr if isinstance(expr, int | tirx.IntImm) else simplified(expr)
    return int(folded) if isinstance(folded, int | tirx.IntImm) else None


def current_setting(name: str) -> bool:
    """Whether the pass config `name` is on."""
    return bool(tvm.transform.PassContext.current().config.get(name, False))


def same(one: Any, other: Any) -> bool:
    """Whether two expressions, or nested sequences of them, are spelt alike."""
    return bool(tvm.ir.structural_equal(tvm.runtime.convert(one), tvm.runtime.convert(other)))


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


def operators(stmt: Node) -> set[str]:
    """The operators of the statements in `stmt` that are one call."""
    return set(map(op_name, statements(stmt)))


def nodes(root: Node) -> list[Node]:
    """Every statement and expression under `root`."""
    found: list[Node] = []
    tirx.stmt_functor.post_order_visit(root, found.append)
    return found


def variables(root: Node) -> list[Node]:
    return [node for node in nodes(root) if isinstance(node, tirx.Var)]


def flatten(*parts: Node) -> list[Node]:
    return [leaf for part in parts for leaf in (flatten(*part.seq) if isinstance(part, tirx.SeqStmt) else [part])]


def is_attribute(stmt: Node, key: str) -> bool:
    return isinstance(stmt, tirx.AttrStmt) and stmt.attr_key == key


def is_parallel(stmt: Node) -> bool:
    return isinstance(stmt, tirx.For) and stmt.kind == tirx.ForKind.PARALLEL


def is_launch(stmt: Node) -> bool:
    """Whether `stmt` binds `threadIdx.x`. Each kernel of a function has one such statement."""
    return is_attribute(stmt, "thread_extent") and stmt.node.thread_tag == "threadIdx.x"


def resident_blocks(kernel: Node) -> int:
    """How many blocks the program requires to fit on one SM."""
    asked = [constant(stmt.value) or 1 for stmt in statements(kernel) if is_attribute(stmt, "tl.min_blocks_per_sm")]
    return asked[-1] if asked else 1
