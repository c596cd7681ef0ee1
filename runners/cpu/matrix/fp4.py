"""The block-scaled m16n8k64 MMA on E2M1 elements.

`full_model` is the definition. `multiply` first tries two shortcuts, each under a condition that proves it equal:

- If one power of two u divides C and every product, and |C| + sum|products| < 2^24 u, then nothing is truncated or
  rounded, in any order of summation. A float32 matmul gives the result.
- If the truncation step cannot exceed a power of two that divides C and every product, nothing is truncated and the
  sum has at most 49 bits. A float64 matmul, rounded toward zero, gives the result.
"""

import functools
from typing import NamedTuple

import numpy as np

from runners.cpu.matrix.adder import ABSENT, add_truncated, all_multiples, lowest_bit, round_result
from runners.cpu.matrix.fragments import (
    Array,
    as_fragment,
    from_accumulator,
    outer_product,
    row_bytes,
    row_codes,
    to_accumulator,
)
from runners.formats import E2M1, F32, Format

FRACTION_BITS = 35
_LOWEST_EXPONENT = -139
_LARGEST_DOT = 64 * 6.0 * 6.0
# The shortcuts stay far from float32's underflow and overflow.
_SCALE_RANGE = 2.0**40
_SMALLEST_SUM, _LARGEST_SUM = 2.0**-80, 2.0**100
_EVEN_BYTES = np.uint64(0x00FF00FF00FF00FF)


class _Tables(NamedTuple):
    """Indexed by scale code. Scales that the shortcuts cannot take are NaN."""

    ceiling: Array  # the scale, or for zero the smallest one in range
    unit: Array  # a power of two that divides the scale times any element
    prefix: Array  # the code in the high byte of each quarter of a uint64
    pairs: Array  # by scale code * 256 + data byte: its two scaled elements, as two float32 in a uint64


@functools.cache
def _tables(format: Format) -> _Tables:
    exact = format.table
    usable = (exact == 0) | ((exact >= 1 / _SCALE_RANGE) & (exact <= _SCALE_RANGE))
    value, byte = np.where(usable, exact, np.nan), np.arange(256)
    pairs = (value[:, None, None] * E2M1.decode(np.stack([byte, byte >> 4], axis=-1))).astype(np.float32)
    unit = np.minimum(lowest_bit(value) / 2, _SCALE_RANGE).astype(np.float32)
    prefix = byte.astype(np.uint64) * np.uint64(0x0100010001000100)
    return _Tables(np.maximum(value, 1 / _SCALE_RANGE).astype(np.float32), unit, prefix, pairs.view(np.uint64).ravel())


class _Operand(NamedTuple):
    values: Array  # float32 [..., row, 64], scaled; k is permuted inside each group, alike for A and B
    unit: Array  # [..., row]: a power of two that divides the row's values
    largest: Array  # [..., row]: no scale of the row is larger


def _operand(fragment: Array, scales: Array, tables: _Tables) -> _Operand:
    groups, prefix = row_bytes(fragment, scales.shape[-2]).view(np.uint64), tables.prefix.take(scales)
    index = np.empty((*np.broadcast(groups, prefix).shape, 2), np.uint64)
    np.bitwise_or(groups & _EVEN_BYTES, prefix, out=index[..., 0])
    np.bitwise_or(groups >> 8 & _EVEN_BYTES, prefix, out=index[..., 1])
    values = tables.pairs.take(index.view(np.uint16), mode="clip").view(np.float32).reshape(*index.shape[:-2], 64)
    by_group = scales.transpose(-1, *range(scales.ndim - 1)).astype(np.intp, order="C")
    return _Operand(values, tables.unit.take(by_group).min(axis=0), tables.ceiling.take(by_group).max(axis=0))


def multiply(a: Array, b: Array, c: Array, scale_a: Array, scale_b: Array, format: Format) -> tuple[Array, bool]:
    """D, and whether it is shown to be exact in any order. Scales are codes, `[..., row, 4]`: one for each 16 of k."""
    tables = _tables(format)
    left, right = _operand(a, scale_a, tables), _operand(b, scale_b, tables)
    addend = c.view(np.float32).reshape(2, 2, *c.shape[1:])
    size = np.abs(addend)
    unit = outer_product(left.unit, right.unit)
    bound = outer_product(left.largest * _LARGEST_DOT, right.largest) + size
    if not bound.max() < _LARGEST_SUM:  # also if anything is NaN
        return full_model(a, b, c, scale_a, scale_b, format), False

    if _fits_float32(bound, unit, addend) or _fits_float32(
        np.add(size + _SMALLEST_SUM, _product(np.abs(left.values), np.abs(right.values)), order="C"), unit, addend
    ):
        total = np.add(addend, _product(left.values, right.values), order="C")
        total += 0.0  # turns -0 into +0
        return total.view(np.uint32).reshape(4, *total.shape[2:]), True

    # A subnormal scale aligns as the smallest normal one.
    rows, columns = (_power_below(np.maximum(each.largest, 2.0**format.min_exponent)) for each in (left, right))
    step = _power_below(np.maximum(outer_product(rows, columns), size)) * 2.0**-FRACTION_BITS
    if np.count_nonzero(step > unit) or not all_multiples(addend, step):
        return full_model(a, b, c, scale_a, scale_b, format), False
    total = np.add(addend, _product(left.values.astype(np.float64), right.values.astype(np.float64)), order="C")
    total += 0.0
    total.view(np.int64)[...] &= -1 << 29  # the bits that float32 lacks
    return total.astype(np.float32).view(np.uint32).reshape(4, *total.shape[2:]), False


def _product(left: Array, right: Array) -> Array:
    return as_fragment(left @ right.swapaxes(-1, -2))


def _power_below(values: Array) -> Array:
    """For each positive, normal float32, the largest power of two that does not exceed it."""
    return (values.view(np.uint32) & 0x7F800000).view(np.float32)


def _fits_float32(bound: Array, unit: Array, addend: Array) -> bool:
    """The first condition, with the smallest u that `bound` allows. Rounding cannot bring a bound under 2^24 u."""
    needed = _power_below(bound)
    needed *= 2.0**-23
    return not np.count_nonzero(needed > unit) and all_multiples(addend, needed)


def full_model(a: Array, b: Array, c: Array, scale_a: Array, scale_b: Array, format: Format) -> Array:
    """D as the hardware computes it: four exact group sums and C, truncated, added and rounded toward zero."""

    def by_group(fragment: Array, codes: Array) -> tuple[Array, Array]:
        """Scaled elements `[group, ..., row, 16]`, and the scales' exponents `[group, ..., row, 1]`."""
        elements, scales = E2M1.decode(row_codes(fragment, codes.shape[-2], 4)), format.decode(codes)[..., None]
        scaled = elements.reshape(*elements.shape[:-1], 4, 16) * scales
        return np.moveaxis(scaled, -2, 0), np.moveaxis(format.exponent(scales), -2, 0)

    (left, left_exponent), (right, right_exponent) = by_group(a, scale_a), by_group(b, scale_b)
    right, right_exponent = right.swapaxes(-1, -2), right_exponent.swapaxes(-1, -2)
    addend = F32.decode(from_accumulator(c))
    live = np.abs(left) @ np.abs(right) > 0
    exponent = np.maximum(
        np.where(live, left_exponent + right_exponent, _LOWEST_EXPONENT).max(axis=0),
        np.where(addend != 0, F32.exponent(addend), ABSENT),
    )
    return to_accumulator(round_result(add_truncated(left @ right, addend, exponent, FRACTION_BITS), F32))
