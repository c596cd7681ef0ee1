"""Stops nvcc from keeping the addresses of a loop's copies in registers across a GEMM that has none to spare.

Those addresses depend on `threadIdx.x` and hardly on the step, so nvcc computes them once, and ptxas then spills
them. Passing the thread index through a shuffle, which nvcc may not move, has them computed where they are used.
Counting it from the first consumer also rids an epilogue of the negative offsets that cost an address for each store.
"""

from itertools import groupby
from typing import Any

from tilelang import tvm

from passes import tree
from passes.emitter import marks, nodes
from passes.emitter.nodes import Expr, Stmt, tirx
from passes.emitter.tile import WARP
from passes.rewrites.buffers import bits
from passes.rewrites.pressure import spare_registers
from passes.rewrites.sites import (
    Function,
    Site,
    Touches,
    edited,
    gemms,
    replace,
)
from passes.tree import children, flatten, is_attribute, statements

COPY_REGISTERS = 40
"""The least that is set aside for the addresses and values of one step's copies."""
_VECTOR_BITS, _VECTOR_REGISTERS = 128, 8  # A copy holds 16 bytes, a 64-bit address, a 32-bit one and a guard.
_MOST_THREADS = 1024


def mark_tight(function: Function, target: Any) -> Function:
    """While fragments can still be counted: mark each GEMM that leaves too few registers for copies."""
    tight = (site for site in gemms(function) if _is_tight(function, site, target))
    return replace(function, {site.stmt: edited(site.stmt, {marks.TIGHT: 1}) for site in tight})


def refresh_addresses(function: Function, target: Any) -> Function:
    """After barriers are placed, which takes transparent addresses: rewrite the loops around marked GEMMs."""
    if not _holds_gemm(function.body):
        return function
    launches = (stmt.node for stmt in statements(function.body) if is_attribute(stmt, "thread_extent"))
    thread = next(axis.var for axis in launches if axis.thread_tag == "threadIdx.x")
    return function.with_body(_around_gemms(function.body, thread, in_loop=False), function.span)


def _is_tight(function: Function, gemm: Site, target: Any) -> bool:
    loops = [node for node in gemm.path if isinstance(node, tirx.For | tirx.While)]
    if len(loops) != 1:
        return bool(loops)  # An outer loop holds an epilogue too, with up to an address for each accumulator.
    tiles = filter(nodes.is_shared, Touches.of(loops[0]).buffers)
    vectors = sum(map(bits, tiles)) // (_VECTOR_BITS * len(gemm.threads))
    return spare_registers(function, gemm, target) < max(COPY_REGISTERS, vectors * _VECTOR_REGISTERS)


def _holds_gemm(stmt: Stmt) -> bool:
    return any(is_attribute(inner, marks.TIGHT) for inner in statements(stmt))


def _around_gemms(stmt: Stmt, thread: Expr, *, in_loop: bool) -> Stmt:
    """Only statements that stand level with a GEMM get a shuffle: whole warps are known to reach those."""
    if is_attribute(stmt, marks.TIGHT):
        return stmt.body
    if isinstance(stmt, tirx.SeqStmt):
        parts, first = [], _first_thread(stmt, thread)
        for holds, group in groupby(flatten(stmt), _holds_gemm):
            run = list(group)
            if holds:
                parts += [_around_gemms(part, thread, in_loop=in_loop) for part in run]
            else:
                parts += _refreshed(run, thread, first) if in_loop or first else run
        return nodes.sequence(parts)
    in_loop = in_loop or isinstance(stmt, tirx.For | tirx.While)
    inside = {child: _around_gemms(child, thread, in_loop=in_loop) for child in children(stmt) if _holds_gemm(child)}
    return tirx.stmt_functor.ir_transform(stmt, inside.get, None)


def _first_thread(stmt: Stmt, thread: Expr) -> int:
    """The first thread of the GEMM in `stmt`, or 0 if a branch on the way to it could keep lower threads out."""
    inside = list(statements(stmt))
    if any(isinstance(inner, tirx.IfThenElse) and _holds_gemm(inner) for inner in inside):
        return 0
    return min(int(inner.value) for inner in inside if is_attribute(inner, marks.TIGHT))


def _refreshed(run: list[Stmt], thread: Expr, first: int) -> list[Stmt]:
    copies = [stmt for stmt in run if _is_copy(stmt, thread)]
    if not copies:
        return run
    shuffled, fresh = tirx.Var("shuffled", thread.dtype), tirx.Var("thread", thread.dtype)
    every_lane = tirx.const(0xFFFFFFFF, "uint32")
    own = tirx.call_intrin(thread.dtype, tvm.ir.Op.get("tl.shfl_sync"), every_lane, thread, thread, WARP)
    changed = [tirx.stmt_functor.substitute(stmt, {thread: fresh + first}) if stmt in copies else stmt for stmt in run]
    # The mask changes no value, but tells the compilers again that the index is small and not negative.
    return [tirx.Bind(shuffled, own), tirx.Bind(fresh, (shuffled - first) & (_MOST_THREADS - 1)), *changed]


def _is_copy(stmt: Stmt, thread: Expr) -> bool:
    """A loop over global memory whose addresses depend on the thread, and whose register indices do not."""
    if not any(isinstance(inner, tirx.For) for inner in statements(stmt)):
        return False
    inside = tree.nodes(stmt)
    accesses = (node for node in inside if isinstance(node, tirx.BufferLoad | tirx.BufferStore))
    register_indices = (index for node in accesses if node.buffer.scope() == "local" for index in node.indices)
    if any(thread in set(tree.nodes(index)) for index in register_indices):
        return False
    return thread in set(inside) and any(map(_is_global, inside))


def _is_global(node: Any) -> bool:
    """A load, a store or a pointer's base in global memory."""
    data = node.buffer.data if isinstance(node, tirx.BufferLoad | tirx.BufferStore) else node
    return isinstance(data, tirx.Var) and getattr(data.type_annotation, "storage_scope", None) in ("", "global")
