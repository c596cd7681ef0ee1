"""Where each scale word of a row is stored, in either scale layout."""

from dataclasses import dataclass
from typing import Any

from passes.emitter.formats import NVFP4, format_of, words_of
from passes.emitter.nodes import Expr, Region
from passes.errors import Refusal
from passes.ir.tree import constant

ROW_MAJOR = "rowmajor"
CHUNK_K_MAJOR = "blockscaled_chunk_kmajor"
CHUNK_ROWS = 32


def layout_name(gemm: Any) -> str:
    layout = gemm.annotations.get("sf_layout", ROW_MAJOR)
    return str(getattr(layout, "value", layout))


@dataclass(frozen=True)
class ScaleStorage:
    """The scales of `rows` rows, seen as a 2-D array that is `width` words wide.

    Row-major: word `w` of a row is at `[row, w]`. Chunk-K-major: the array, read in row order, holds every row's
    word 0, then every row's word 1, and so on, with rows 32 apart side by side.
    """

    rows: int
    width: int
    words: int
    """The words of a row that one GEMM reads."""
    k_major: bool
    word_k: int = NVFP4.word_k

    @classmethod
    def of(cls, gemm: Any, region: Region, rows: int) -> "ScaleStorage":
        layout = layout_name(gemm)
        if layout not in (ROW_MAJOR, CHUNK_K_MAJOR):
            raise Refusal(f"Unsupported SM120 scale layout: {layout}. Use {ROW_MAJOR!r} or {CHUNK_K_MAJOR!r}.")
        if len(region.region) < 2:
            raise Refusal(f"block-scaled GEMM: scale buffer {region.buffer.name} must be 2-D, rows by words")
        words, word_k = words_of(gemm), format_of(gemm).word_k
        width = max(constant(region.region[-1].extent) or 0, words)
        if layout == ROW_MAJOR:
            return cls(rows, width, words, k_major=False, word_k=word_k)
        if rows % CHUNK_ROWS:
            raise Refusal(f"chunk-K-major scales need block M and N in multiples of {CHUNK_ROWS}, got {rows}")
        return cls(rows, width, words, k_major=True, word_k=word_k)

    @property
    def starts(self) -> int:
        """How many words of the array could be the GEMM's first."""
        return self.width - self.words + 1

    @property
    def follows_k_start(self) -> bool:
        """False for chunk-K-major scales of just this tile, which TileLang's own example passes with any k_start."""
        return not self.k_major or self.starts > 1

    def first_word(self, k_start: Expr) -> Expr:
        return k_start // self.word_k if self.follows_k_start else 0

    def position(self, row: Expr, word: Expr) -> tuple[Expr, Expr]:
        if not self.k_major:
            return row, word
        flat = word * self.rows + row % CHUNK_ROWS * (self.rows // CHUNK_ROWS) + row // CHUNK_ROWS
        return flat // self.width, flat % self.width

    def meaning(self, i: Expr, j: Expr) -> tuple[Expr, Expr]:
        """The row and word stored at `[i, j]`: the inverse of `position`."""
        if not self.k_major:
            return i, j
        flat, chunks = i * self.width + j, self.rows // CHUNK_ROWS
        return flat % chunks * CHUNK_ROWS + flat // chunks % CHUNK_ROWS, flat // self.rows
