"""How a GEMM tile is cut into warps, and a warp's share into MMA atoms."""

from dataclasses import dataclass
from typing import Any

from passes.emitter.formats import NVFP4, Format, format_of, words_of
from passes.emitter.nodes import Expr
from passes.register_file import WARP

_MOST_ROOMY = 160  # registers of accumulator


@dataclass(frozen=True)
class Side:
    """Operand A or B. Its rows are rows of C for A and columns of C for B; a block is the rows of one MMA."""

    name: str
    rows: int
    block_rows: int
    warps: int
    """Warps that share out the rows."""
    warp_stride: int
    """How far apart in the block two warps are that hold neighbouring rows."""
    other_warps: int
    """Warps that hold the same rows."""

    @property
    def warp_rows(self) -> int:
        return self.rows // self.warps

    @property
    def blocks(self) -> int:
        return self.warp_rows // self.block_rows

    @property
    def block_registers(self) -> int:
        """Registers that a lane gives one MMA."""
        return self.block_rows // 4

    @property
    def selectors(self) -> int:
        """Values of the MMA's thread-id operand, and so the blocks whose scale words fit in one register."""
        return WARP // self.block_rows

    def warp(self, share: Expr, replica: Expr) -> Expr:
        """The `replica`-th of the warps that hold the `share`-th run of rows."""
        return share * self.warp_stride + replica * (self.warps if self.name == "a" else 1)

    def first_row(self, thread: Expr) -> Expr:
        return thread // (WARP * self.warp_stride) % self.warps * self.warp_rows

    def scale_row(self, lane: Expr) -> Expr:
        """The row within a block whose scale word the MMA takes from `lane`."""
        return lane // 4 + lane % (self.block_rows // 8) * 8

    def selector(self, lane: Expr) -> Expr:
        """The thread-id value under which the MMA reads the scale word of `lane`."""
        return lane % 4 // (self.block_rows // 8)


@dataclass(frozen=True)
class Tile:
    a: Side
    b: Side
    words: int
    """The scale words of one row."""
    format: Format = NVFP4

    @property
    def atoms(self) -> int:
        return self.words * self.format.word_k // self.format.atom_k

    @property
    def is_crowded(self) -> bool:
        """Whether the accumulator leaves a thread no registers to spare for addresses."""
        return 4 * self.a.blocks * self.b.blocks > _MOST_ROOMY

    @classmethod
    def of(cls, gemm: Any, threads: int, target: Any) -> "Tile":
        """The tile of a TileLang GEMM node that `threads` threads carry out."""
        m, n, words = int(gemm.m), int(gemm.n), words_of(gemm)
        down, across = map(int, gemm.policy.compute_warp_partition(m, n, threads, target, "cuda.mma.blockscaled"))
        return cls(Side("a", m, 16, down, 1, across), Side("b", n, 8, across, down, down), words, format_of(gemm))
