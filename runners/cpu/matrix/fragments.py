"""Between a warp's registers and matrices, for the m16n8 shapes.

A fragment is uint32 `[register, ..., lane]`. B is handled transposed, so that both operands are `[..., row, k]`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from runners.formats import unpack_nibbles

Array = NDArray[Any]

# The registers of four neighbouring lanes hold 16 consecutive bytes of one row.
_QUAD = np.dtype((np.void, 16))
# The row and column of each accumulator: [2, 32], by the high and the low bit of its register's number.
_ROW = 8 * np.arange(2)[:, None] + np.arange(32) // 4
_COLUMN = np.arange(2)[:, None] + 2 * (np.arange(32) % 4)


def row_bytes(fragment: Array, rows: int) -> Array:
    """An A (16 rows) or B (8 rows) fragment as uint8 `[..., row, byte]`."""
    quads, halves = np.ascontiguousarray(fragment).view(_QUAD), rows // 8
    matrix = np.empty((*quads.shape[1:-1], rows, len(quads) // halves), _QUAD)
    for register, quad in enumerate(quads):
        part, half = divmod(register, halves)
        matrix[..., 8 * half : 8 * half + 8, part] = quad
    return matrix.view(np.uint8)


def row_codes(fragment: Array, rows: int, bits: int) -> Array:
    """An A or B fragment of `bits`-wide elements as `[..., row, k]`."""
    raw = row_bytes(fragment, rows)
    return unpack_nibbles(raw) if bits == 4 else raw.view(f"u{bits // 8}")


def as_fragment(matrix: Array) -> Array:
    """A view of `[..., 16, 8]` as `[2, 2, ..., 32]`. Merging the first two axes gives 32-bit accumulators' layout."""
    batch = matrix.ndim - 2
    return matrix.reshape(*matrix.shape[:-2], 2, 32, 2).transpose(batch, batch + 2, *range(batch), batch + 1)


def outer_product(rows: Array, columns: Array) -> Array:
    """`rows[..., m] * columns[..., n]` in the layout of `as_fragment`."""
    batch = rows.ndim - 1
    order = (batch, *range(batch), batch + 1)
    left, right = rows.take(_ROW, axis=-1).transpose(order), columns.take(_COLUMN, axis=-1).transpose(order)
    product: Array = np.ascontiguousarray(left)[:, None] * np.ascontiguousarray(right)
    return product


def to_accumulator(matrix: Array) -> Array:
    """`[..., 16, 8]` of 32-bit or 16-bit elements as a fragment of four or two registers."""
    batch = matrix.shape[:-2]
    if matrix.itemsize == 2:
        return np.moveaxis(np.ascontiguousarray(matrix).view(np.uint32).reshape(*batch, 2, 32), -2, 0)
    return as_fragment(matrix).reshape(4, *batch, 32).view(np.uint32)


def from_accumulator(fragment: Array) -> Array:
    """The inverse of `to_accumulator`, as unsigned codes."""
    batch = fragment.shape[1:-1]
    if len(fragment) == 2:
        return np.ascontiguousarray(np.moveaxis(fragment, 0, -2)).view(np.uint16).reshape(*batch, 16, 8)
    matrix = np.empty((*batch, 16, 8), np.uint32)
    as_fragment(matrix)[...] = fragment.reshape(2, 2, *batch, 32)
    return matrix
