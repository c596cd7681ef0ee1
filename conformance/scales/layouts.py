"""A matrix of one-byte scales, (rows, groups), to and from the layouts that kernels read. Padding is zero."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from conformance.scales.operands import ArrayOrTensor, ScaleError, as_array, check_size, like

AtomOrder = Literal["row-tile-first", "k-tile-first"]

_SCALE_DTYPES = ("uint8", "float8_e4m3fn", "float8_e8m0fnu")
_WORD_DTYPES = ("uint32", "int32")
# From the axes (row tile, row // 32, row % 32, word, byte) to those of each storage, outermost first.
_ORDERS = {"row-tile-first": (0, 3, 2, 1, 4), "k-tile-first": (3, 0, 2, 1, 4)}


def to_scale_words(scales: ArrayOrTensor) -> ArrayOrTensor:
    """Row-major uint32 words, (rows, ceil(groups / 4)). The first of a word's four scales is its low byte."""
    matrix = _scale_matrix(scales)
    return like(scales, _padded(matrix, len(matrix), _round_up(matrix.shape[1], 4)).view("<u4"))


def from_scale_words(words: ArrayOrTensor, groups: int | None = None) -> ArrayOrTensor:
    """The uint8 scales of row-major `words`: the first `groups` of each row, or all of them."""
    matrix = _word_bytes(words)
    if groups is not None:
        check_size("groups", groups)
        if _round_up(groups, 4) != matrix.shape[1]:
            raise ScaleError(f"{groups} groups take {_round_up(groups, 4) // 4} words a row, not {words.shape[1]}")
    return like(words, matrix[:, :groups])


def to_chunk_kmajor(scales: ArrayOrTensor, *, tile_rows: int = 128, block_k: int | None = None) -> ArrayOrTensor:
    """uint32 words for TileLang's `sf_layout="blockscaled_chunk_kmajor"`.

    `tile_rows` is the kernel's block_M for A's scales and its block_N for B's. Each range of `tile_rows` rows of the
    result is one buffer for the GEMM: a row tile's words for all of K or, given `block_k`, for one step after another.
    """
    matrix = _scale_matrix(scales)
    rows, groups, width = _kmajor_extent(len(matrix), matrix.shape[1], tile_rows, block_k)
    stored = _shuffled(_padded(matrix, rows, groups), tile_rows, "row-tile-first")
    return like(scales, stored.view("<u4").reshape(-1, width))


def from_chunk_kmajor(
    words: ArrayOrTensor, rows: int, groups: int, *, tile_rows: int = 128, block_k: int | None = None
) -> ArrayOrTensor:
    """The uint8 scales, (rows, groups), that `to_chunk_kmajor` made `words` from with the same options."""
    stored = _word_bytes(words)
    all_rows, all_groups, width = _kmajor_extent(rows, groups, tile_rows, block_k)
    if (found := tuple(words.shape)) != (wanted := (all_rows * all_groups // 4 // width, width)):
        options = f"tile_rows={tile_rows} and block_k={block_k}"
        raise ScaleError(f"{rows} rows of {groups} groups take words of shape {wanted} with {options}, not {found}")
    return like(words, _unshuffled(stored, all_rows, tile_rows, "row-tile-first")[:rows, :groups])


def to_interleaved(scales: ArrayOrTensor, *, order: AtomOrder = "row-tile-first") -> ArrayOrTensor:
    """Flat storage of the same dtype, in 512-byte atoms of 128 rows by 4 groups.

    `order` names the outer loop over atoms. CUTLASS, CuTe DSL and QuACK take the default.
    """
    matrix = _scale_matrix(scales)
    padded = _padded(matrix, _round_up(len(matrix), 128), _round_up(matrix.shape[1], 4))
    return like(scales, _shuffled(padded, 128, order))


def from_interleaved(
    stored: ArrayOrTensor, rows: int, groups: int, *, order: AtomOrder = "row-tile-first"
) -> ArrayOrTensor:
    """The scales, (rows, groups) and of the same dtype, that `to_interleaved` made `stored` from."""
    flat = as_array("interleaved scales", stored, 1, _SCALE_DTYPES)
    check_size("rows", rows)
    check_size("groups", groups)
    if len(flat) != (wanted := _round_up(rows, 128) * _round_up(groups, 4)):
        raise ScaleError(f"{rows} rows of {groups} groups take {wanted} interleaved bytes, not {len(flat)}")
    return like(stored, _unshuffled(flat, _round_up(rows, 128), 128, order)[:rows, :groups])


def _round_up(size: int, multiple: int) -> int:
    return -(-int(size) // multiple) * multiple


def _scale_matrix(scales: object) -> NDArray[Any]:
    return as_array("scales", scales, 2, _SCALE_DTYPES)


def _word_bytes(words: object) -> NDArray[Any]:
    return np.ascontiguousarray(as_array("words", words, 2, _WORD_DTYPES)).view(np.uint8)


def _padded(matrix: NDArray[Any], rows: int, groups: int) -> NDArray[Any]:
    padded = np.zeros((rows, groups), np.uint8)
    padded[: len(matrix), : matrix.shape[1]] = matrix.view(np.uint8)
    return padded.view(matrix.dtype)


def _kmajor_extent(rows: int, groups: int, tile_rows: int, block_k: int | None) -> tuple[int, int, int]:
    """Rows and groups with their padding, and the words in a stored row."""
    check_size("rows", rows)
    check_size("groups", groups)
    check_size("tile_rows", tile_rows, 32)
    if block_k is not None:
        check_size("block_k", block_k, 64)
    width = _round_up(groups, 4) // 4 if block_k is None else block_k // 64
    return _round_up(rows, tile_rows), _round_up(groups, 4 * width), width


def _axes(order: str) -> tuple[int, ...]:
    if order not in list(_ORDERS):
        raise ScaleError(f"order must be {' or '.join(map(repr, _ORDERS))}, not {order!r}")
    return _ORDERS[order]


def _shuffled(padded: NDArray[Any], tile_rows: int, order: str) -> NDArray[Any]:
    return padded.reshape(len(padded) // tile_rows, tile_rows // 32, 32, -1, 4).transpose(_axes(order)).ravel()


def _unshuffled(stored: NDArray[Any], rows: int, tile_rows: int, order: str) -> NDArray[Any]:
    logical, axes = (rows // tile_rows, tile_rows // 32, 32, -1, 4), _axes(order)
    return stored.reshape([logical[axis] for axis in axes]).transpose(np.argsort(axes).tolist()).reshape(rows, -1)
