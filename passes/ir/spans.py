"""Which bytes a pointer may reach, once views and merged buffers are seen through."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from passes.ir.accesses import accesses
from passes.ir.memory import is_shared, scope, shared
from passes.ir.tree import Node, statements, tirx

_DESCRIPTOR = re.compile(r"(.+)_desc(_\d+)?")


class Span(NamedTuple):
    """Bytes of one allocation. Global memory that has no name may be any of it."""

    is_shared: bool
    name: str = ""
    start: int = 0
    end: float = math.inf

    def overlaps(self, other: "Span") -> bool:
        named_alike = self.name == other.name or not (self.name and other.name)
        return self.is_shared == other.is_shared and named_alike and self.start < other.end and other.start < self.end


class Spans:
    """The pointers of one function. `merged` has the bytes of each shared buffer that was merged with others."""

    def __init__(self, func: Node, merged: Mapping[Node, tuple[int, int]]) -> None:
        tensors = [*func.params, *(buffer.data for buffer in func.buffer_map.values())]
        may_alias = (func.attrs or {}).get("tl.non_restrict_params", ())
        self._distinct = {pointer.name for pointer in tensors} - {pointer.name for pointer in may_alias}
        self._views: dict[Node, list[Span]] = {}
        self.untyped: set[Node] = set()
        """Those views of shared memory that are plain addresses."""
        for stmt in statements(func.body):
            if isinstance(stmt, tirx.Bind) and is_pointer(stmt.var):
                self._bind(stmt, merged.get(stmt.var))

    def of(self, pointer: Node) -> list[Span]:
        """None for a thread's own memory, and for mbarriers."""
        if pointer in self._views:
            return self._views[pointer]
        if is_shared(pointer):
            return [Span(True, pointer.name)]
        if scope(pointer) == "grid_constant":  # a tensor map, which TileLang names after its tensor
            named = _DESCRIPTOR.fullmatch(pointer.name)
            return [Span(False, named[1] if named else "")]
        if scope(pointer) == "global":
            return [Span(False, pointer.name if pointer.name in self._distinct else "")]
        return []

    def _bind(self, stmt: Node, merged: tuple[int, int] | None) -> None:
        spans = [span for pointer in shared(accesses(stmt.value).touched) for span in self.of(pointer)]
        if merged:
            spans = [Span(span.is_shared, span.name, *merged) for span in spans]
        if spans:
            self._views[stmt.var] = spans
            if not accesses(stmt.var).touched:
                self.untyped.add(stmt.var)


def is_pointer(expr: Node) -> bool:
    return str(expr.dtype) == "handle"
