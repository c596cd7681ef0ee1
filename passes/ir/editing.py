"""Making TIR statements, and putting them in place of others."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise

import tvm_ffi
from tilelang import ir, tvm

from passes.errors import Refusal
from passes.ir.tree import Node, children, constant, flatten, is_launch, tirx

_KEEPS_SPANS = hasattr(ir, "stamp_stmt_spans")

# The emitter and every `change` are called from C++, which turns an unknown type of error into RuntimeError.
tvm_ffi.register_error(Refusal.__name__, Refusal)


def intrinsic(dtype: str, op: str, *args: Node) -> Node:
    return tirx.call_intrin(dtype, tvm.ir.Op.get(op), *args)


def call_statement(op: str, *args: Node) -> Node:
    return tirx.Evaluate(intrinsic("handle", op, *args))


def sequence(parts: Iterable[Node]) -> Node:
    flat = flatten(*parts) or [tirx.Evaluate(0)]
    return flat[0] if len(flat) == 1 else tirx.SeqStmt(flat)


def rewrite(root: Node, change: Callable[[Node], Node | None], *kinds: type) -> Node:
    """A statement or function with each outermost node of `kinds` replaced, where `change` returns a new one.

    Statements in the new one that have no span get that of the statement which they replace.
    """
    if isinstance(root, tirx.PrimFunc):
        body = rewrite(root.body, change, *kinds)
        return root if body.same_as(root.body) else root.with_body(body, root.span)
    names = [f"tirx.{kind.__name__}" for kind in kinds]
    return tirx.stmt_functor.ir_transform(root, lambda old: heir(change(old), old), None, names) if names else root


def rewrite_upwards(func: Node, change: Callable[[Node], Node | None], *kinds: type) -> Node:
    """Like `rewrite`, for every node of `kinds`, inner ones first."""
    names = [f"tirx.{kind.__name__}" for kind in kinds]
    body = tirx.stmt_functor.ir_transform(func.body, None, lambda old: heir(change(old), old), names)
    return func if body.same_as(func.body) else func.with_body(body, func.span)


def heir(new: Node | None, old: Node) -> Node | None:
    """`new`, with the span of `old` on its statements that have none."""
    if _KEEPS_SPANS and isinstance(new, tirx.Stmt) and not new.same_as(old):
        ir.stamp_stmt_spans(new, ir.get_stmt_span(old))
    return new


def replace(root: Node, changes: Mapping[Node, Node]) -> Node:
    return rewrite(root, changes.get, *set(map(type, changes)))


def with_statements(root: Node, old: Node, parts: list[Node]) -> Node:
    """`root` with `parts` in place of the sequence `old`, or `root` itself if they are what that holds."""
    return root if parts == flatten(old) else replace(root, {old: sequence(parts)})


def replace_along(path: Sequence[Node], new: Node) -> Node:
    """`path[0]` with `new` in place of the statement that `path` leads down to, and of no other use of that one."""
    for outer, inner in reversed(list(pairwise(path))):
        parts = children(outer)
        parts[parts.index(inner)] = heir(new, inner)
        new = _with_children(outer, parts)
    return new


def _with_children(stmt: Node, parts: list[Node]) -> Node:
    if isinstance(stmt, tirx.SeqStmt):
        return sequence(parts)
    if isinstance(stmt, tirx.IfThenElse):
        return tirx.IfThenElse(stmt.condition, parts[0], parts[1] if parts[1:] else None)
    return replace(stmt, {children(stmt)[0]: parts[0]})


def change_launches(func: Node, change: Callable[[Node], Node]) -> Node:
    return rewrite(func, lambda stmt: change(stmt) if is_launch(stmt) else None, tirx.AttrStmt)


def parallel_nest(extents: Sequence[Node], body: Callable[[list[Node]], Node]) -> Node:
    """`T.Parallel` over `extents`. An axis of one element has no loop."""
    indices = [extent * 0 if constant(extent) == 1 else tirx.Var("i", extent.dtype) for extent in extents]
    nest = body(indices)
    for index, extent in reversed(list(zip(indices, extents, strict=True))):
        if isinstance(index, tirx.Var):
            nest = tirx.For(index, tirx.const(0, index.dtype), extent, tirx.ForKind.PARALLEL, nest)
    return nest


def loop_with(loop: Node, body: Node, annotations: Mapping[str, Node]) -> Node:
    return tirx.For(loop.loop_var, loop.min, loop.extent, loop.kind, body, None, annotations, loop.step)


def block_with(block: Node, annotations: Mapping[str, Node], allocated: list[Node] | None = None) -> Node:
    """`block` with some annotations set, and perhaps with other buffers allocated."""
    kept = (block.iter_vars, block.reads, block.writes, block.name_hint, block.body, block.init)
    buffers = block.alloc_buffers if allocated is None else allocated
    return tirx.SBlock(*kept, buffers, block.match_buffers, {**block.annotations, **annotations})


def with_source(text: str, body: Node) -> Node:
    """`body`, with `text` added to the head of the generated CUDA."""
    return tirx.AttrStmt(0, "pragma_import_c", tirx.StringImm(text), body)
