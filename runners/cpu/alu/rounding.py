"""Reading floating-point registers, and rounding a result to one exactly once.

Formats up to f32 compute in float64. A product of two such values is exact there, and a quotient or root is never
close enough to a boundary for the second rounding to matter. A sum is rounded to odd, which keeps that guarantee.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from runners.cpu.alu.operation import Bits, Compute
from runners.formats import F32, F64, FORMATS

_F32_NAN = np.uint32(F32.nan_code)


def _flusher(kind: str) -> Compute:
    """A function on codes that turns subnormals into zeros of the same sign."""
    format = FORMATS[kind]
    sign = format.storage(1 << (format.bits - 1))
    exponent = format.storage(((1 << format.exponent_bits) - 1) << (format.mantissa_bits + format.padding))
    return lambda codes: np.where(codes & exponent, codes, codes & sign)


def reader(kind: str, ftz: bool = False) -> Compute:
    """A function from codes to values: float32 for f32, otherwise float64."""
    read: Compute = (lambda codes: codes.view(np.float32)) if kind == "f32" else FORMATS[kind].decode
    if not ftz:
        return read
    flush = _flusher(kind)
    return lambda codes: read(flush(codes))


def writer(
    kind: str, rounding: str = "rn", *, ftz: bool = False, sat: bool = False, relu: bool = False, finite: bool = False
) -> Compute:
    """A function from values to codes. `sat` clamps to [0, 1] with NaN as 0; `relu` clamps at 0 and keeps NaN."""
    format = FORMATS[kind]
    encode: Compute = lambda value: format.encode(value, rounding, saturate=finite)  # noqa: E731
    if rounding == "rn" and not finite:
        encode = {"f32": _nearest_f32, "bf16": _nearest_bf16}.get(kind, encode)
    if not (ftz or sat or relu):
        return encode
    smallest_normal = 2.0**format.min_exponent

    def write(value: Any) -> Bits:
        if sat:
            value = np.where(value > 0, np.minimum(value, 1), 0)
        elif relu:
            value = np.where(value <= 0, 0, value)
        if ftz and np.count_nonzero(np.abs(value) < smallest_normal):
            # A result is flushed if it is still too small once rounded to full precision.
            tiny = np.abs(format.decode(encode(value * 2))) < 2 * smallest_normal
            value = np.where(tiny, value * 0, value)
        return encode(value)

    return write


def _nearest_f32(value: Any) -> Bits:
    codes, nan = value.astype(np.float32, copy=False).view(np.uint32), np.isnan(value)
    return np.where(nan, _F32_NAN, codes) if np.count_nonzero(nan) else codes


def _nearest_bf16(value: Any) -> Bits:
    if value.dtype != np.float32 or np.count_nonzero(np.isnan(value)):
        return FORMATS["bf16"].encode(value)
    codes = value.view(np.uint32)
    return ((codes + 0x7FFF + (codes >> 16 & 1)) >> 16).astype(np.uint16)


def sum_to_odd(a: Any, b: Any, rounding: str = "rn") -> Any:
    """The float64 sum, with its last bit set if it is inexact. `rounding` decides only the sign of a zero."""
    total = -(-a - b) if rounding == "rm" else a + b
    codes = total.view(np.int64)
    if (codes & 0x0FFFFFFF).all():  # no element lies on a value or a tie of f32 or any narrower format
        return total
    b_part = total - a
    error = (a - (total - b_part)) + (b - b_part)
    inexact = np.abs(error) > 0
    if not np.count_nonzero(inexact):
        return total
    rounded_outward = inexact & ((error < 0) != (total < 0))
    return ((codes - rounded_outward) | inexact).view(np.float64)


def exactly_in_f64(exact: Callable[..., Fraction], nearest: Compute, rounding: str) -> Compute:
    """An f64 operation in rational arithmetic, element by element: slow, and only for what NumPy cannot round.

    `nearest` is the ordinary operation; it supplies infinities, NaNs and the signs of zeros.
    """

    def one(*values: Any) -> float:
        if not all(map(math.isfinite, values)):
            return float(nearest(*map(np.float64, values)))
        try:
            result = exact(*map(Fraction, values))
        except (ZeroDivisionError, ValueError):
            result = Fraction(0)
        return _round_fraction(result, rounding) if result else float(nearest(*map(np.float64, values)))

    each = np.frompyfunc(one, exact.__code__.co_argcount, 1)
    return lambda *values: np.asarray(each(*values), np.float64)


def _round_fraction(value: Fraction, rounding: str) -> float:
    try:
        magnitude = float(abs(value))
    except OverflowError:
        magnitude = math.inf
    if rounding == ("rp" if value > 0 else "rm"):
        magnitude = math.nextafter(magnitude, math.inf) if magnitude < abs(value) else magnitude
    elif rounding != "rn" and magnitude > abs(value):
        magnitude = min(math.nextafter(magnitude, 0), F64.largest)
    return magnitude if value > 0 else -magnitude


def rational_root(value: Fraction) -> Fraction:
    """The square root, or a rational with no f64 between it and the root."""
    scaled = int(value * (1 << 2400))
    root = math.isqrt(scaled)
    return Fraction(2 * root + (root * root != scaled), 1 << 1201)
