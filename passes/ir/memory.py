"""Where buffers live and how large they are. A buffer's data pointer stands for it, and for every view of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import prod

from passes.ir.editing import call_statement
from passes.ir.ops import SYNC
from passes.ir.tree import Node, constant, op_name, statements, tirx

FRAGMENT = "local.fragment"
SHARED = ("shared", "shared.dyn")
SHARED_LIMIT = 101_376  # bytes for one block


def scope(buffer: Node) -> str:
    pointer = buffer if isinstance(buffer, tirx.Var) else buffer.data
    return str(pointer.type_annotation.storage_scope) or "global"


def is_fragment(buffer: Node) -> bool:
    return scope(buffer) == FRAGMENT


def is_shared(buffer: Node) -> bool:
    return scope(buffer) in SHARED


def in_scope(buffers: Iterable[Node], *scopes: str) -> frozenset[Node]:
    return frozenset(buffer for buffer in buffers if scope(buffer) in scopes)


def shared(buffers: Iterable[Node]) -> frozenset[Node]:
    return in_scope(buffers, *SHARED)


def barrier(tiles: Iterable[Node]) -> Node:
    """A `__syncthreads` that TileLang counts as covering the shared `tiles`."""
    return call_statement(SYNC, max(map(scope, tiles)))


def element_bits(dtype: Node) -> int:
    """An FP6 element takes a byte."""
    return int((1 << (dtype.bits - 1).bit_length()) * dtype.lanes)


def bits(buffer: Node) -> int:
    """An extent that is only known at run time counts as 1."""
    return prod(constant(size) or 1 for size in buffer.shape) * element_bits(buffer.dtype)


def shared_allocations(func: Node) -> list[Node]:
    """The shared buffers of a lowered kernel, but for those whose size is only known at run time."""
    buffers = (stmt.buffer for stmt in statements(func.body) if isinstance(stmt, tirx.AllocBuffer))
    return [buffer for buffer in buffers if scope(buffer).startswith("shared") and all(map(constant, buffer.shape))]


def byte_size(buffer: Node) -> int:
    return -(-bits(buffer) // 8)


@dataclass(frozen=True)
class Unmerged:
    """Carries a kernel's shared buffers, in the attribute `key`, past TileLang's merging of them into one."""

    key: str

    def note(self, func: Node, target: Node) -> Node:
        return func.with_attr(self.key, buffers) if (buffers := shared_allocations(func)) else func

    def take(self, func: Node) -> tuple[Node, list[Node]]:
        """`func` without the note, and the buffers in it."""
        return (func.without_attr(self.key), list(func.attrs[self.key])) if self.key in func.attrs else (func, [])


def merged_spans(func: Node, buffers: Iterable[Node]) -> Mapping[Node, tuple[int, int]]:
    """Where the bytes of each of `buffers` start and end in the merged allocation, by data pointer."""
    sizes, spans = {buffer.data: byte_size(buffer) for buffer in buffers}, {}
    for stmt in statements(func.body):
        is_view = isinstance(stmt, tirx.Bind) and stmt.var in sizes and op_name(stmt.value).endswith("add_byte_offset")
        if is_view and (start := constant(stmt.value.args[1])) is not None:
            spans[stmt.var] = start, start + sizes[stmt.var]
    return spans
