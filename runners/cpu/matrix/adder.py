"""The tensor cores' adder: align the terms to the largest exponent, truncate each, add, and round once."""

import math
from typing import Any

import numpy as np

from runners.cpu.matrix.fragments import Array
from runners.formats import F32, Format

# The exponent of a term that takes no part in the alignment.
ABSENT = -1000


def add_truncated(terms: Array, c: Array, exponent: Array, fraction_bits: int) -> Array:
    """`c + sum(terms)` in float64, each truncated toward zero to a multiple of 2^(exponent - fraction_bits).

    Overwrites `terms`, whose first axis is summed.
    """
    scale = np.ldexp(1.0, fraction_bits - exponent.astype(np.int32))
    terms = np.multiply(terms, scale, out=terms if terms.shape[1:] == scale.shape else None)
    total: Array = (np.trunc(terms, out=terms).sum(axis=0) + np.trunc(c * scale)) / scale
    return total


def round_result(total: Array, format: Format) -> Array:
    """f32 rounds toward zero but overflows to infinity; f16 rounds to nearest. Every zero is +0."""
    if format is F32:
        size = np.abs(total)
        chopped = (total.view(np.int64) & -1 << 29).view(np.float64)
        if np.count_nonzero((size < 2.0**-126) & (size > 0)):
            chopped = np.where(size < 2.0**-126, np.trunc(total * 2.0**149) * 2.0**-149, chopped)
        total = chopped
    codes = format.encode(total)
    return np.where(codes << 1, codes, 0)


def lowest_bit(values: Array) -> Array:
    """The largest power of two that divides each float64 value; infinity for zero."""
    fraction, exponent = np.frexp(np.nan_to_num(values, posinf=0, neginf=0))
    whole = (fraction * 2.0**53).astype(np.int64)
    return np.where(whole, np.ldexp((whole & -whole).astype(np.float64), exponent - 53), np.inf)


def power_below(value: float) -> float:
    """The largest power of two that is at most `value`, which is positive and finite."""
    return math.ldexp(0.5, math.frexp(value)[1])


def all_multiples(values: Array, unit: Any) -> bool:
    """Whether `unit`, a power of two or an array of them, divides every value."""
    whole = np.rint(values / unit)
    whole *= unit
    return not np.count_nonzero(whole != values)
