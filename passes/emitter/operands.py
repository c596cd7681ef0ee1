"""Brings blocks of A or B from a tile in memory into the registers of an MMA."""

from dataclasses import dataclass
from functools import cached_property

from passes.emitter import nodes
from passes.emitter.formats import Format
from passes.emitter.layouts import keeps_runs
from passes.emitter.nodes import FP4, Buffer, Expr, Layout, Region, Stmt
from passes.emitter.tile import Side
from passes.ir.editing import call_statement, sequence
from passes.ir.memory import is_shared
from passes.ir.tree import simplified, tirx
from passes.register_file import WARP

NIBBLES = 8
"""In one register."""


@dataclass(frozen=True)
class StoredOperand:
    """A tile in memory. With `k_major` false it is stored K by rows, which no `ldmatrix` can transpose."""

    side: Side
    format: Format
    region: Region
    layout: Layout | None
    k_major: bool
    thread: Expr
    is_crowded: bool

    def load(self, atom: int, block: Expr, count: int, target: Buffer, offset: Expr = 0) -> Stmt:
        """Load `count` blocks from `block` on, four registers at most, into `target` from element `offset`."""
        count *= self.side.block_registers
        lane, run = self.thread % WARP, self.format.lane_run
        if self.k_major and self._run == 4 * run and run * self.region.buffer.dtype.bits == 32:
            row, k = self._corner(atom, block, lane // 8 % count)
            return nodes.ldmatrix(count, nodes.element(self.region, row + lane % 8, k), target[offset])
        load_register = self._gather if self._run and not self.k_major and run == NIBBLES else self._copy

        def register(index: Expr) -> Stmt:
            row, k = self._corner(atom, block, index)
            load = load_register(row, k + lane % 4 * run, target, offset + index * run)
            # A gather takes eight loads. Unfenced, ptxas starts so many of them early that it spills.
            return load if self.k_major else sequence([call_statement("tl.sync_warp"), load])

        return nodes.unrolled("r", count, register)

    @cached_property
    def _run(self) -> int:
        """The widest useful run of elements that the region's start and the layout keep whole, or 0."""
        start, buffer = self.region.region[-1].min, self.region.buffer
        if not is_shared(buffer):
            return self.format.lane_run
        runs = (4 * self.format.lane_run, self.format.lane_run)
        return next((run for run in runs if nodes.is_multiple(start, run) and keeps_runs(buffer, self.layout, run)), 0)

    def _corner(self, atom: int, block: Expr, register: Expr) -> tuple[Expr, Expr]:
        """The first row and k of the 8 rows by half an atom that a warp holds in one register."""
        row_half, k_half = (register % 2, register // 2) if self.side.name == "a" else (register // 2, register % 2)
        row = self.side.first_row(self.thread) + block * self.side.block_rows + row_half * 8
        return row, atom * self.format.atom_k + k_half * (self.format.atom_k // 2)

    def _copy(self, first_row: Expr, k: Expr, target: Buffer, offset: Expr) -> Stmt:
        """Element by element, which is right for any layout and any alignment."""
        row = first_row + self.thread % WARP // 4

        def element(step: Expr) -> Stmt:
            at = (row, k + step) if self.k_major else (k + step, row)
            return tirx.BufferStore(target, nodes.element(self.region, *at), [offset + step])

        run = self.format.lane_run
        return nodes.vectorised(run, element) if self.k_major else nodes.unrolled("v", run, element)

    def _gather(self, first_row: Expr, k: Expr, target: Buffer, offset: Expr) -> Stmt:
        """For each of eight k, read the word that holds eight rows and shift this lane's nibble in from the top.

        The four lanes of a quad read eight k apart, which is one bank. So in shared memory each takes its k in another
        order, and puts them right afterwards. That takes four addresses in place of one.
        """
        gathered = nodes.registers("gathered", 1, "uint32")
        own = (self.thread % WARP // 4 * 4).astype("uint32")

        guarded = nodes.registers("guarded", NIBBLES, FP4)
        in_shared = is_shared(self.region.buffer)
        reorders = in_shared and not self.is_crowded
        order = self.thread % 4 * int(reorders)

        def shift_in(step: Expr) -> Stmt:
            def nibble(index: Expr) -> Expr:
                return nodes.element(self.region, k + step // 4 * 4 + (step % 4 ^ order), first_row + index)

            if in_shared:
                reads, word = [], nodes.shared_word(nibble(0), NIBBLES)
            else:  # As a loop over elements, so that TileLang guards it at the tensor's edges.
                reads = [nodes.vectorised(NIBBLES, lambda v: tirx.BufferStore(guarded, nibble(v), [v]))]
                word = tirx.reinterpret("uint32", guarded[tirx.Ramp(0, 1, NIBBLES)])
            value = (gathered[0] >> _unsigned(4)) | (word >> own << _unsigned(28))
            return sequence([*reads, tirx.BufferStore(gathered, value, [0])])

        result = tirx.reinterpret(f"{FP4}x{NIBBLES}", gathered[0])
        body = [
            tirx.BufferStore(gathered, _unsigned(0), [0]),
            nodes.unrolled("k", NIBBLES, shift_in),
            *(tirx.BufferStore(gathered, _swapped(gathered[0], n, order), [0]) for n in (1, 2) if reorders),
            tirx.BufferStore(target, result, [tirx.Ramp(simplified(offset), 1, NIBBLES)]),
        ]
        return nodes.scoped("gather", [gathered] if in_shared else [gathered, guarded], sequence(body))


def _swapped(word: Expr, distance: int, order: Expr) -> Expr:
    """`word`, with the nibbles that are `distance` apart exchanged if `order` has that bit."""
    low, shift = _unsigned({1: 0x0F0F0F0F, 2: 0x00FF00FF}[distance]), _unsigned(4 * distance)
    return tirx.Select(order // distance % 2 == 1, (word & low) << shift | (word >> shift & low), word)


def _unsigned(value: int) -> Expr:
    return tirx.const(value, "uint32")
