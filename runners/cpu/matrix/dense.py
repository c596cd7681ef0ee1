"""MMAs that align every product on its own: f16, bf16, tf32, and 8-bit containers with or without a scale."""

import functools
import math
from typing import NamedTuple

import numpy as np

from runners.cpu.matrix.adder import ABSENT, add_truncated, all_multiples, lowest_bit, power_below, round_result
from runners.cpu.matrix.fragments import Array
from runners.formats import F32, UE8M0, Format

FRACTION_BITS = 25
_WARPS_IN_CACHE = 32


class Operand(NamedTuple):
    """A or transposed B, `[..., row, k]`."""

    values: Array  # float64
    exponents: Array  # int16, as stored; ABSENT for a zero
    units: Array  # a power of two that divides each value


def _describe(values: Array, format: Format) -> Operand:
    exponents = np.where(values == 0, ABSENT, format.exponent(values)).astype(np.int16)
    return Operand(values, exponents, lowest_bit(values))


@functools.cache
def _tables(format: Format) -> Operand:
    return _describe(format.table, format)


def operand(codes: Array, format: Format, scales: Array | None = None) -> Operand:
    """Decode elements. `scales` holds one UE8M0 code for each row, `[..., row, 1]`."""
    if format.bits > 16:
        return _describe(format.decode(codes), format)
    index = codes.astype(np.intp)
    values, exponents, units = (table.take(index) for table in _tables(format))
    if scales is None:
        return Operand(values, exponents, units)
    factor = UE8M0.decode(scales)
    return Operand(values * factor, exponents + (scales.astype(np.int16) - 127), units * factor)


def multiply(a: Operand, b: Operand, c: Array, result: Format) -> tuple[Array, bool]:
    """D's codes `[..., 16, 8]` from C's, and whether D is shown to be exact in any order.

    Where the truncation step cannot exceed a power of two that divides every term, a float64 matmul is exact.
    """
    addend = result.decode(c)
    largest_c = float(np.abs(addend).max())
    highest = max(int(a.exponents.max()) + int(b.exponents.max()), _zero_exponent(result), result.min_exponent)
    if math.isfinite(largest_c):
        step = power_below(max(2.0**highest, largest_c)) * 2.0**-FRACTION_BITS
        unit = float(a.units.min()) * float(b.units.min())
        if step <= unit and all_multiples(addend, step):
            bound = largest_c + float((np.abs(a.values) @ np.abs(b.values).swapaxes(-1, -2)).max())
            if math.isfinite(bound):
                needed = power_below(max(bound, 2.0**-100)) * 2.0**-result.mantissa_bits
                exact = result is F32 and bound < 2.0**100 and needed <= unit and all_multiples(addend, needed)
                return round_result(a.values @ b.values.swapaxes(-1, -2) + addend, result), exact
    return full_model(a, b, c, result), False


def _zero_exponent(result: Format) -> int:
    """The exponent with which a zero term takes part in the alignment."""
    return result.min_exponent - 7


def full_model(a: Operand, b: Operand, c: Array, result: Format) -> Array:
    """D as the hardware computes it: every exact product and C truncated, added and rounded once."""

    batch = np.broadcast_shapes(a.values.shape[:-2], b.values.shape[:-2], c.shape[:-2])

    def warps_last(matrices: Array) -> Array:
        """`[column, row, warp]`, which gives NumPy long inner loops."""
        shape = matrices.shape[-2:]
        return np.ascontiguousarray(np.broadcast_to(matrices, batch + shape).reshape(-1, *shape).T)

    inputs = [warps_last(each) for each in (a.values, a.exponents, b.values, b.exponents, result.decode(c))]
    sums = [
        _add_products(*(each[..., start : start + _WARPS_IN_CACHE] for each in inputs), result=result)
        for start in range(0, math.prod(batch), _WARPS_IN_CACHE)
    ]
    return round_result(np.concatenate(sums, axis=-1), result).T.reshape(*batch, 16, 8)


def _add_products(*inputs: Array, result: Format) -> Array:
    a, a_exponents, b, b_exponents, addend = map(np.ascontiguousarray, inputs)
    exponents = a_exponents[:, None] + b_exponents[:, :, None]
    exponent = np.maximum(exponents.max(axis=0), np.where(addend == 0, ABSENT, result.exponent(addend)))
    if exponent.min() < _zero_exponent(result):
        has_zero = (exponents.min(axis=0) < ABSENT // 2) | (addend == 0)
        exponent = np.where(has_zero, np.maximum(exponent, _zero_exponent(result)), exponent)
    return add_truncated(a[:, None] * b[:, :, None], addend, exponent, FRACTION_BITS)
