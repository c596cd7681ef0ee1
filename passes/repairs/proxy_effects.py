"""What the statements of a lowered kernel mean for proxy fences: accesses, bulk copies and synchronisation."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from passes.ir.accesses import accesses
from passes.ir.ops import ACCESS_PTR, BREAKS, BULK_COPIES, BULK_STORES, BULK_TO_OTHER_BLOCKS, ELECT, FENCE, SYNC
from passes.ir.spans import Span, Spans, is_pointer
from passes.ir.tree import Node, constant, is_attribute, nodes, op_name, statements, tirx

# By operator name. External code may do anything.
_ACQUIRES = re.compile(r"_storage_sync|\.sync|cluster_sync|(?<!store_)wait(?!_group)|atomic|call_extern")
_RELEASES = re.compile(r"_storage_sync|\.sync|cluster_sync|(?<!store_)arrive|cp_async_barrier|atomic|call_extern")
_BETWEEN_BLOCKS = re.compile(r"cluster|sync_g|atomic|call_extern")
_ENDS_CP_ASYNC = re.compile(r"wait_group|cp_async_barrier")


class Fence(IntEnum):
    """How much a proxy fence covers."""

    NONE = 0
    SHARED = 1  # this block's shared memory
    FULL = 2


class Access(NamedTuple):
    span: Span
    writes: bool
    fence: Fence  # what orders an ordinary access before a bulk one

    def conflicts_with(self, other: "Access") -> bool:
        return self.fence == other.fence and (self.writes or other.writes) and self.span.overlaps(other.span)


@dataclass(frozen=True)
class Effect:
    """What one statement without children, or one expression, may do."""

    ordinary: frozenset[Access]
    bulk: frozenset[Access]
    fences: bool
    releases: bool
    acquires: bool
    is_block_barrier: bool
    between_blocks: bool
    breaks: bool
    continues: bool


class Effects:
    """The effects in one kernel. `merged` has the bytes of each shared buffer that was merged with others."""

    def __init__(self, func: Node, merged: Mapping[Node, tuple[int, int]]) -> None:
        self._spans = Spans(func, merged)
        self._threads: set[Node] = set()
        self._varying: set[Node] = set()
        self._known: dict[Node, Effect] = {}
        self._cp_async: frozenset[Access] = frozenset()
        for stmt in statements(func.body):
            if is_attribute(stmt, "thread_extent") and constant(stmt.value) != 1:
                if stmt.node.thread_tag.startswith("threadIdx"):
                    self._threads.add(stmt.node.var)
                elif "cluster_dims" in func.attrs:
                    self._varying.add(stmt.node.var)
            elif isinstance(stmt, tirx.Bind):
                if self.varies(stmt.value):
                    self._varying.add(stmt.var)
            elif op_name(stmt).endswith("ptx_cp_async"):
                self._cp_async |= self._ordinary([stmt])

    def of(self, node: Node) -> Effect:
        if node not in self._known:
            self._known[node] = self._read(node)
        return self._known[node]

    def varies(self, root: Node) -> bool:
        """Whether threads that share memory may disagree on an expression, or on a call's operands."""
        operands = root.value.args if isinstance(root, tirx.Evaluate) and op_name(root) else [root]
        return any(self._is_varying(node) for operand in operands for node in nodes(operand))

    def picks_threads(self, condition: Node) -> bool:
        """Whether `condition` holds for the same threads wherever it stands."""
        return all(
            node in self._threads if isinstance(node, tirx.Var) else op_name(node) == ELECT
            for node in nodes(condition)
            if isinstance(node, tirx.Var | tirx.Call | tirx.BufferLoad)
        )

    def _is_varying(self, node: Node) -> bool:
        if isinstance(node, tirx.BufferLoad):
            return not node.buffer.scope().endswith("barrier")
        if isinstance(node, tirx.Var):
            return node in self._threads or node in self._varying
        return isinstance(node, tirx.Call) and not op_name(node).startswith(("tirx.bitwise", "tirx.shift"))

    def _ordinary(self, parts: Iterable[Node]) -> frozenset[Access]:
        """A shared access is there twice: a copy from another block needs the full fence."""
        found: set[Access] = set()
        for part in parts:
            use = accesses(part)
            untyped = self._spans.untyped.intersection(nodes(part)) if self._spans.untyped else ()
            for pointer in use.touched.union(untyped):
                writes = pointer in use.writes or pointer in untyped
                for span in self._spans.of(pointer):
                    if span.is_shared:
                        found.add(Access(span, writes, Fence.SHARED))
                    found.add(Access(span, writes, Fence.FULL))
        return frozenset(found)

    def _bulk(self, name: str, pointer: Node) -> Iterable[Access]:
        for span in self._spans.of(pointer):
            is_own = span.is_shared and name not in BULK_TO_OTHER_BLOCKS
            yield Access(span, span.is_shared != (name in BULK_STORES), Fence.SHARED if is_own else Fence.FULL)

    def _read(self, node: Node) -> Effect:
        name, parts, bulk = op_name(node), [node], set[Access]()
        if name in BULK_COPIES:
            parts = []
            for operand in node.value.args:
                pointers, rest = _split_address(operand)
                bulk.update(access for pointer in pointers for access in self._bulk(name, pointer))
                parts += rest
        elif isinstance(node, tirx.Bind) and is_pointer(node.var):
            parts = _split_address(node.value)[1]
        elif "prefetch" in name:
            parts = []
        calls = " ".join(op_name(inner) for inner in nodes(node) if isinstance(inner, tirx.Call))
        reach = [getattr(operand, "value", None) for operand in node.value.args] if name == SYNC else []
        return Effect(
            ordinary=self._ordinary(parts) | (self._cp_async if _ENDS_CP_ASYNC.search(calls) else frozenset()),
            bulk=frozenset(bulk),
            fences=name == FENCE,
            releases=bool(_RELEASES.search(calls)),
            acquires=bool(_ACQUIRES.search(calls)),
            is_block_barrier=reach in (["shared"], ["shared.dyn"]),
            between_blocks=bool(_BETWEEN_BLOCKS.search(calls)) or reach == ["cluster"],
            breaks=name in BREAKS,
            continues=name == "tirx.continue_loop",
        )


def _split_address(operand: Node) -> tuple[Iterable[Node], list[Node]]:
    """The buffers that `operand` points into, and the expressions that a thread evaluates for it."""
    name = op_name(operand)
    if name == ACCESS_PTR or name.endswith("add_byte_offset"):
        base, *offsets = operand.args[1:] if name == ACCESS_PTR else operand.args
        pointers, rest = _split_address(base)
        return pointers, [*rest, *offsets]
    if name == "tirx.address_of" and isinstance(element := operand.args[0], tirx.BufferLoad):
        return [element.buffer.data], list(element.indices)
    if isinstance(operand, tirx.Var):
        return accesses(operand).touched, []
    return accesses(operand).touched if is_pointer(operand) else (), [operand]
