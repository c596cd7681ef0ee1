"""The class that TileLang calls to lay out and to lower an SM120 block-scaled GEMM."""

from typing import Any

import tilelang.language as T
from tilelang.layout import make_swizzled_layout

from passes.emitter import layouts, marks, nodes, packages
from passes.emitter.formats import UNPACKED_FP4, format_of, is_fp6
from passes.emitter.nodes import Buffer, Expr, Layout, Region
from passes.emitter.operands import StoredOperand
from passes.emitter.product import Factor, Product
from passes.emitter.scales import Scales
from passes.emitter.storage import ScaleStorage
from passes.emitter.tile import Side, Tile
from passes.errors import Refusal
from passes.ir.editing import sequence
from passes.ir.memory import is_fragment, is_shared
from passes.ir.tree import constant, tirx

_NAME = "gemm_blockscaled"


class BlockScaledGemm:
    """`C += (A * SFA) @ (B * SFB)` for one TileLang `GemmBlockScaled` node."""

    def __init__(self, gemm: Any) -> None:
        self.gemm = gemm
        self.operands = {"a": gemm.aRegion, "b": gemm.bRegion}
        self.scales = {"a": gemm.sfaRegion, "b": gemm.sfbRegion}
        self.k_major = {"a": not gemm.transA, "b": bool(gemm.transB)}
        self._require_lowerable()

    def infer_layout(self, target: Any, thread_nums: int) -> dict[Buffer, Layout]:
        tile = Tile.of(self.gemm, int(thread_nums), target)
        wanted: dict[Buffer, Layout] = {self.gemm.c: layouts.accumulator_layout(tile, self.gemm.c)}
        for side in (tile.a, tile.b):
            values, scales = self.operands[side.name].buffer, self.scales[side.name].buffer
            if is_fragment(values):
                wanted[values] = layouts.operand_layout(tile, transposed=not self.k_major[side.name])
            elif self.k_major[side.name] and not is_fp6(values):  # A gather gains nothing from a swizzle.
                wanted[values] = make_swizzled_layout(values)
            if is_fragment(scales):
                layout = self._scale_layout(side)
                if not layout.is_equal(wanted.setdefault(scales, layout)):
                    raise Refusal(
                        f"SM120 block-scaled GEMM cannot reuse fragment buffer '{scales.name}' as "
                        f"SF{side.name.upper()}: its operands require different fragment layouts. Use separate SFA "
                        "and SFB fragment buffers, or shared-memory scales."
                    )
        return wanted

    def lower(
        self, layout_map: Any, target: Any, thread_bounds: Any, thread_index: Expr, mbar_phase_expr: Expr = None
    ) -> Any:
        tile = Tile.of(self.gemm, int(thread_bounds.extent), target)
        thread = thread_index - thread_bounds.min
        a, b = (self._factor(tile, side, layout_map, thread) for side in (tile.a, tile.b))
        # With several atoms between loads of scales, ptxas starts operand loads so early that it spills.
        is_fenced = marks.TIGHT in self.gemm.annotations and tile.format.word_k > tile.format.atom_k
        product = Product(tile, a, b, self.gemm.c, is_fenced)
        body = [product.statement()]
        if constant(self.gemm.clearAccum) != 0:
            body.insert(0, tirx.IfThenElse(self.gemm.clearAccum, tirx.Evaluate(T.clear(self.gemm.c)), None))
        if marks.TIGHT in self.gemm.annotations:
            body = [tirx.AttrStmt(0, marks.TIGHT, thread_bounds.min, sequence(body))]
        block = nodes.scoped(_NAME, product.scratch, sequence(body))
        return tirx.PrimFunc([], block).with_attr("global_symbol", _NAME)

    def _factor(self, tile: Tile, side: Side, layout_map: Any, thread: Expr) -> Factor:
        values, region, storage = self.operands[side.name], self.scales[side.name], self._storage(side)
        first_word = storage.first_word(self.gemm.sfKStart)
        packing = self._packing(side, region, storage)
        layout = layout_map.get(region.buffer)
        scales = Scales(side, region, layout, storage, packing, first_word, thread, self._is_packed(side.name))
        if is_fragment(values.buffer):
            return Factor(side, tile.format, values.buffer, scales)
        source = StoredOperand(
            side, tile.format, values, layout_map.get(values.buffer), self.k_major[side.name], thread, tile.is_crowded
        )
        return Factor(side, tile.format, source, scales)

    def _storage(self, side: Side) -> ScaleStorage:
        return ScaleStorage.of(self.gemm, self.scales[side.name], side.rows)

    def _is_packed(self, name: str) -> bool:
        return marks.PACKED[name] in self.gemm.annotations

    def _scale_layout(self, side: Side) -> Layout:
        buffer, storage = self.scales[side.name].buffer, self._storage(side)
        if self._is_packed(side.name):
            return layouts.package_layout(side, buffer)
        if storage.k_major and side.rows & (side.rows - 1):
            raise Refusal(
                f"TileLang cannot lay out the chunk-K-major scale fragment {buffer.name}, whose {side.rows} rows are "
                "no power of two: fill it with one plain copy and read it only in the GEMM, or use row-major scales"
            )
        return layouts.scale_layout(side, storage)

    def _packing(self, side: Side, region: Region, storage: ScaleStorage) -> packages.Packing:
        if is_fragment(region.buffer) and not self._is_packed(side.name):
            return packages.Packing(blocks=1)
        spare = self.gemm.annotations.get(marks.SCALE_REGISTERS)
        pitch = constant(region.buffer.shape[-1])
        if spare is None or pitch is None or not is_shared(region.buffer):
            return packages.per_word(side)

        def address(row: int, word: int) -> int:
            i, j = storage.position(row, word)
            return int(i * pitch + j)

        return packages.least_conflicting(side, storage.words, int(spare), address)

    def _require_lowerable(self) -> None:
        gemm = self.gemm
        form = format_of(gemm)
        if str(gemm.c.dtype) != "float32":
            raise Refusal(f"{form.kind} expects a float32 accumulator, got {gemm.c.dtype}")
        for name, rows in (("a", int(gemm.m)), ("b", int(gemm.n))):
            if str(self.operands[name].buffer.dtype) == UNPACKED_FP4:
                raise Refusal(f"{name.upper()} is unpacked e2m1: pack it, or switch on the packed-tiles pass")
            scales = self.scales[name]
            if str(scales.buffer.dtype) not in ("uint32", "int32"):
                raise Refusal(f"scale buffer {scales.buffer.name} must be uint32, four scales to a word")
            is_tile = nodes.is_whole(scales) and len(scales.region) == 2 and scales.buffer.shape[0] == rows
            if is_fragment(scales.buffer) and not (is_tile or self._is_packed(name)):
                raise Refusal(f"SM120 fragment SF{name.upper()} must be a full 2D region with {rows} rows")
            transposed = is_shared(self.operands[name].buffer) and not self.k_major[name]
            if transposed and marks.GATHER not in gemm.annotations:
                raise Refusal(
                    f"ldmatrix cannot transpose the elements of shared {name.upper()}: store it with K last, "
                    "or switch on the transposed-operands pass"
                )
        for name, region in (
            ("SM120 block-scaled fragment input A", gemm.aRegion),
            ("Fragment output C", gemm.cRegion),
        ):
            if is_fragment(region.buffer) and not nodes.is_whole(region):
                raise Refusal(f"{name} must be a full region, not a slice")
