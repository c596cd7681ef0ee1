"""The one check of whether a copy may use TMA. Threads make a copy that may not.

TileLang decides by the tensor's strides and the tile's width alone. Warp specialisation then promises the copy to TMA,
so what it overlooked either ends the compilation or goes wrong at run time.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from math import prod

from tilelang import tvm

from passes.emitter.formats import is_fp6
from passes.errors import Refusal
from passes.ir.accesses import accesses
from passes.ir.editing import sequence
from passes.ir.meeting import Apart, Meetings
from passes.ir.memory import barrier, is_shared, scope
from passes.ir.ops import COPY, JUMPS, REGION, TMA_COPY
from passes.ir.sites import Site, rewrite_sites, sites
from passes.ir.tree import Node, constant, is_launch, nodes, op_name, operators, statements, tirx

_LARGEST_BOX = 256
_UNIT, _LINE = 16 * 8, 128 * 8  # in bits: what TMA moves at once, and how a box is aligned in shared memory
_ONLY_BY_TMA = ("cluster_mask", "dst_block", "is_gather4", "is_scatter4")
_TMA_SETTINGS = ("barrier", "is_tma_copy", "leader_scope_threads", "eviction_policy", "use_2cta")


def copy_legally(func: Node, target: Node) -> Node:
    kernel = _Kernel(func)

    def change(site: Site) -> Node | None:
        if site.op not in (COPY, TMA_COPY) or not _may_use_tma(site):
            return None
        obstacle = next(_Copy(site, kernel).obstacles(), None)
        return None if obstacle is None else _by_threads(site, obstacle)

    return rewrite_sites(func, change)


def _by_threads(site: Site, obstacle: str) -> Node:
    call = site.stmt.value
    is_elected = site.op == TMA_COPY and not all(map(_is_open, site.conditions))
    if is_elected or any(key in call.annotations for key in _ONLY_BY_TMA):
        raise Refusal(
            f"TMA cannot make this copy, since {obstacle}. Change that, or use a plain T.copy by all threads."
        )
    copy = without_tma(call)
    # Whichever thread arrives at the program's mbarrier now speaks for the others' stores too.
    return sequence([copy, barrier(accesses(copy).writes)]) if "barrier" in call.annotations else copy


def without_tma(call: Node) -> Node:
    kept = {key: value for key, value in call.annotations.items() if key not in _TMA_SETTINGS}
    if _preference(call) == "tma":
        del kept["prefer_instruction"]
    kept["disable_tma"] = tirx.const(1, "int32")
    return tirx.Evaluate(tirx.Call(call.dtype, tvm.ir.Op.get(COPY), call.args, kept, call.span))


def _is_open(condition: Node) -> bool:
    """TileLang shares out a copy among the threads that it can tell get there."""
    return not any(isinstance(node, tirx.Call) for node in nodes(condition))


def _preference(call: Node) -> str:
    return str(getattr(call.annotations.get("prefer_instruction"), "value", ""))


def _may_use_tma(site: Site) -> bool:
    """Left to itself, TileLang stores by TMA anywhere, and loads by it only in or before a pipelined loop."""
    call = site.stmt.value
    regions = list(call.args)[:2]
    if any(op_name(region) != REGION for region in regions) or constant(call.annotations.get("disable_tma", 0)):
        return False
    source, target = (region.args[0].buffer for region in regions)
    one_of_each = is_shared(source) != is_shared(target) and "global" in (scope(source), scope(target))
    if not one_of_each or source.dtype != target.dtype or _preference(call) not in ("", "tma"):
        return False
    if is_shared(source) or site.op == TMA_COPY or _preference(call) or "cluster_mask" in call.annotations:
        return True
    loops = (stmt for stmt in statements(site.launch) if isinstance(stmt, tirx.For))
    has_stages = any(constant(loop.annotations.get("num_stages", 0)) for loop in loops)
    return has_stages and (constant(regions[0].args[-1]) or 0) * source.dtype.bits % _UNIT == 0


class _Kernel:
    def __init__(self, func: Node) -> None:
        self._func = func

    @cached_property
    def meetings(self) -> Meetings:
        return Meetings(self._func)

    @cached_property
    def swizzled(self) -> set[Node]:
        """Tiles that have a layout of their own, or that will get one because a GEMM takes its operand from them."""
        gemms = (site.stmt.value for site in sites(self._func) if "tileop.gemm" in site.op)
        operands = {pointer for gemm in gemms for region in list(gemm.args)[:2] for pointer in accesses(region).touched}
        staged = (site.accesses.reads for site in sites(self._func) if site.accesses.writes & operands)
        blocks = (stmt for stmt in statements(self._func.body) if isinstance(stmt, tirx.SBlock))
        annotated = (getattr(key, "data", key) for block in blocks for key in block.annotations.get("layout_map", {}))
        return operands.union(*staged, annotated)


class _Copy:
    """A copy that the program demands of TMA is trusted wherever only the values at run time can tell."""

    analyzer: Node

    def __init__(self, site: Site, kernel: _Kernel) -> None:
        self.site, self.kernel, call = site, kernel, site.stmt.value
        self.stores = is_shared(call.args[0].args[0].buffer)
        self.is_demanded = site.op == TMA_COPY or any(key in call.annotations for key in _ONLY_BY_TMA)
        (self.tile, self.window), (self.tensor, self.region) = map(
            self._place, list(call.args)[:2][:: 1 if self.stores else -1]
        )
        self.bits = self.tensor.dtype.bits

    def _place(self, region: Node) -> tuple[Node, list[tuple[Node, Node]]]:
        corner, _, *counts = region.args
        return corner.buffer, list(zip(map(self.site.expand, corner.indices), counts, strict=False))

    def obstacles(self) -> Iterator[str]:
        if is_fp6(self.tensor):
            yield "TileLang has no tensor map for FP6"
        if any(key in self.site.stmt.value.annotations for key in ("is_gather4", "is_scatter4")):
            return
        with self.site.analyzer() as self.analyzer:
            yield from self._of_the_tensor()
            yield from self._of_the_tile()
            if not self._is_one_run():
                yield from self._of_the_box()
        if not self.stores and self.site.op == COPY and self._loses_count():
            yield "it does not run once in each step of one loop, from which TileLang tells its mbarrier's phase"
        if self.stores and not self.is_demanded and self._is_used_again():
            yield "the kernel uses those elements again, and nothing waits for the store"

    def _of_the_tensor(self) -> Iterator[str]:
        (start, count), length = self.region[-1], self.tensor.shape[-1]
        if self._is_off(start, _UNIT):
            yield f"its first column in '{self.tensor.name}' may be no multiple of 16 bytes"
        if not self.stores:
            return
        # A tensor map for dense rows of any other length cannot be made, and the launch says so.
        strides = self.tensor.strides
        is_dense = len(self.region) > 1 and (not strides or self.analyzer.can_prove_equal(strides[-2], length))
        if not is_dense and self._is_off(length, _UNIT) and not self.analyzer.can_prove(start + count <= length):
            yield f"it would write past the rows of '{self.tensor.name}', whose length is no multiple of 16 bytes"
        if any(-(1 << 30) < self.analyzer.const_int_bound(start).min_value < 0 for start, _ in self.region):
            yield f"it may start before '{self.tensor.name}' does"

    def _of_the_tile(self) -> Iterator[str]:
        shape, name = list(self.tile.shape), self.tile.name
        offset = sum(start * prod(shape[axis + 1 :]) for axis, (start, _) in enumerate(self.window))
        if self._is_off(offset, _UNIT if self._is_one_run() else _LINE):
            yield f"its part of '{name}' is not aligned to 128 bytes"
        if not self._is_solid(self.window, shape):
            # A layout can keep panels of whole lines together, but a copy of one run of bytes ignores layouts.
            rows = self._is_solid(self.window[:-1], shape[:-1]) and constant(self.window[-2][1] - shape[-2]) == 0
            if not rows or any(self._is_off(n, _LINE) for n in self.window[-1]) or self._is_in_a_row():
                yield f"its part of '{name}' has gaps"

    def _of_the_box(self) -> Iterator[str]:
        """TileLang splits a long side into pieces that would be whole lines if each row were a single element."""
        *rows, columns = (constant(count) or 0 for _, count in self.window)
        splits = [size for size in range(2, _LARGEST_BOX + 1) if size * self.bits % _LINE == 0]
        for axis, count in enumerate((columns, *rows)):
            is_long = count > _LARGEST_BOX and all(count % size for size in splits)
            if is_long and (axis or self.tile.data not in self.kernel.swizzled):
                yield f"a side of {count} elements cannot be split into boxes of at most {_LARGEST_BOX}"
        if self.stores and self.bits == 64 and rows:
            yield "TileLang's swizzle of 64-bit elements is none that TMA has"

    def _is_off(self, count: Node, bits: int) -> bool:
        """Whether `count` elements may be no multiple of `bits`."""
        known = self.analyzer.modular_set(self.analyzer.simplify(count))
        if known.base * self.bits % bits == 0 and known.coeff * self.bits % bits == 0:
            return False
        depends_on_loops = all(n in self.site.ranges for n in nodes(count) if isinstance(n, tirx.Var | tirx.BufferLoad))
        return depends_on_loops or not self.is_demanded

    def _is_solid(self, region: list[tuple[Node, Node]], shape: list[Node]) -> bool:
        """Whether it takes every axis whole, after the first on which it has more than one element."""
        first = next((axis for axis, (_, count) in enumerate(region) if constant(count) != 1), len(region))
        whole = zip(region[first + 1 :], shape[first + 1 :], strict=False)
        return all(self.analyzer.can_prove_equal(count, size) for (_, count), size in whole)

    def _is_in_a_row(self) -> bool:
        """Whether the tensor's part is one run of bytes, and provably inside it."""
        shape, strides = list(self.tensor.shape), list(self.tensor.strides)
        spread = [axis for axis, (_, count) in enumerate(self.region[: len(strides)]) if constant(count) != 1]
        return (
            self._is_solid(self.region, shape)
            and all(self.analyzer.can_prove_equal(strides[axis], prod(shape[axis + 1 :])) for axis in spread)
            and all(
                self.analyzer.can_prove(tirx.And(start >= 0, start + count <= size))
                for (start, count), size in zip(self.region, shape, strict=False)
            )
        )

    def _is_one_run(self) -> bool:
        """Such a copy needs no tensor map."""
        is_solid = self._is_solid(self.window, list(self.tile.shape))
        return is_solid and self._is_in_a_row() and self.tile.data not in self.kernel.swizzled

    def _loses_count(self) -> bool:
        """Of a load that waits for itself. A pipeline counts the phases of its own loads."""
        loops = self.site.enclosing(tirx.For, tirx.While)
        if not loops or any("num_stages" in getattr(loop, "annotations", ()) for loop in loops):
            return False
        if not (self.is_demanded or _preference(self.site.stmt.value)):
            return False
        is_even = all(isinstance(loop, tirx.For) for loop in loops) and (
            len(loops) == 1 or (constant(loops[-1].extent) or 1) % 2 == 0
        )
        skips = any(isinstance(stmt, tirx.IfThenElse) for stmt in self.site.path[self.site.path.index(loops[-1]) :])
        return not is_even or skips or not operators(loops[0]).isdisjoint(JUMPS)

    def _is_used_again(self) -> bool:
        """TileLang waits until a bulk store has read its tile, not until it has written."""
        meetings, line = self.kernel.meetings, (*self.site.path, self.site.stmt)
        stored = [touch for touch in meetings.touches(self.site) if touch.writes]
        for depth, (outer, inner) in enumerate(pairwise(line)):
            around = Site(outer, line[:depth])
            if not any(map(is_launch, around.path)):
                continue
            if isinstance(outer, tirx.SeqStmt):
                later = around.parts[list(outer.seq).index(inner) + 1 :]
                if any(meetings.any_meet(stored, meetings.touches(site), Apart(around)) for site in later):
                    return True
            is_loop = isinstance(outer, tirx.For | tirx.While)
            if is_loop and meetings.any_meet(stored, meetings.touches(around), Apart(around, None)):
                return True
        return False
