"""Brings blocks of A or B from a shared tile into the registers of an MMA."""

from dataclasses import dataclass
from functools import cached_property

from passes.emitter import nodes
from passes.emitter.layouts import keeps_runs
from passes.emitter.nodes import FP4, Buffer, Expr, Layout, Region, Stmt, tirx
from passes.emitter.tile import ATOM_K, WARP, Side

NIBBLES = 8
"""In one register."""
MATRIX_ROW = 32
"""Nibbles in the 16 bytes that one lane points `ldmatrix` at."""


@dataclass(frozen=True)
class SharedOperand:
    """A shared tile. With `k_major` false it is stored K by rows, which no `ldmatrix` can transpose."""

    side: Side
    region: Region
    layout: Layout | None
    k_major: bool
    thread: Expr

    def load(self, atom: int, block: Expr, count: int, target: Buffer, offset: Expr = 0) -> Stmt:
        """Load `count` blocks from `block` on, four registers at most, into `target` from nibble `offset`."""
        count *= self.side.block_registers
        lane = self.thread % WARP
        if self._fits_ldmatrix:
            row, k = self._corner(atom, block, lane // 8 % count)
            return nodes.ldmatrix(count, nodes.element(self.region, row + lane % 8, k), target[offset])
        load_register = self._copy if self.k_major else self._gather

        def register(index: Expr) -> Stmt:
            row, k = self._corner(atom, block, index)
            return load_register(row, k + lane % 4 * NIBBLES, target, offset + index * NIBBLES)

        return nodes.unrolled("r", count, register)

    @cached_property
    def _fits_ldmatrix(self) -> bool:
        aligned = nodes.is_multiple(self.region.region[-1].min, MATRIX_ROW)
        return self.k_major and aligned and keeps_runs(self.region.buffer, self.layout, MATRIX_ROW)

    def _corner(self, atom: int, block: Expr, register: Expr) -> tuple[Expr, Expr]:
        """The first row and k of the 8 x 32 nibbles that a warp holds in one register."""
        row_half, k_half = (register % 2, register // 2) if self.side.name == "a" else (register // 2, register % 2)
        row = self.side.first_row(self.thread) + block * self.side.block_rows + row_half * 8
        return row, atom * ATOM_K + k_half * MATRIX_ROW

    def _copy(self, first_row: Expr, k: Expr, target: Buffer, offset: Expr) -> Stmt:
        row = first_row + self.thread % WARP // 4
        return nodes.vectorised(
            NIBBLES, lambda v: tirx.BufferStore(target, nodes.element(self.region, row, k + v), [offset + v])
        )

    def _gather(self, first_row: Expr, k: Expr, target: Buffer, offset: Expr) -> Stmt:
        """For each of eight k, read the word that holds eight rows and keep this lane's nibble."""
        word, gathered = nodes.registers("word", NIBBLES, FP4), nodes.registers("gathered", 1, "uint32")
        shift = (self.thread % WARP // 4 * 4).astype("uint32")

        def add_nibble(step: Expr) -> Stmt:
            read = nodes.vectorised(
                NIBBLES, lambda v: tirx.BufferStore(word, nodes.element(self.region, k + step, first_row + v), [v])
            )
            nibble = (tirx.reinterpret("uint32", word[tirx.Ramp(0, 1, NIBBLES)]) >> shift) & tirx.const(15, "uint32")
            placed = gathered[0] | (nibble << (step * 4).astype("uint32"))
            return nodes.sequence([read, tirx.BufferStore(gathered, placed, [0])])

        result = tirx.reinterpret(f"{FP4}x{NIBBLES}", gathered[0])
        body = [
            tirx.BufferStore(gathered, tirx.const(0, "uint32"), [0]),
            nodes.unrolled("k", NIBBLES, add_nibble),
            tirx.BufferStore(target, result, [tirx.Ramp(nodes.simplified(offset), 1, NIBBLES)]),
        ]
        return nodes.scoped("gather", [word, gathered], nodes.sequence(body))
