"""Floating-point formats as bit patterns. Values travel as float64, which holds every one of them exactly."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

# PTX's rounding modes: to nearest even, to nearest away from zero, toward zero, down and up.
TO_INTEGER: dict[str, Callable[[Any], Any]] = {
    "rn": np.rint,
    "rna": lambda value: np.trunc(2 * value) - np.trunc(value),
    "rz": np.trunc,
    "rm": np.floor,
    "rp": np.ceil,
}
_NATIVE: dict[str, Any] = {"f16": np.float16, "f32": np.float32, "f64": np.float64}


@dataclass(frozen=True, eq=False)
class Format:
    """A code is sign, exponent and mantissa, then `padding` unused low bits. Bits above the code are ignored."""

    name: str
    exponent_bits: int
    mantissa_bits: int
    specials: Literal["infinity and NaN", "NaN", "none"]
    signed: bool = True
    padding: int = 0

    @functools.cached_property
    def bits(self) -> int:
        return self.signed + self.exponent_bits + self.mantissa_bits + self.padding

    @functools.cached_property
    def storage(self) -> Any:
        """The smallest unsigned NumPy type that holds a code."""
        return np.min_scalar_type((1 << self.bits) - 1).type

    @functools.cached_property
    def min_exponent(self) -> int:
        """The exponent of the smallest normal value. A format with no mantissa has no zero or subnormals."""
        return (self.mantissa_bits > 0) - ((1 << (self.exponent_bits - 1)) - 1)

    @functools.cached_property
    def nan_code(self) -> int:
        """All ones but the sign: the NaN that NVIDIA GPUs produce, or the largest value where there is no NaN."""
        return ((1 << (self.exponent_bits + self.mantissa_bits)) - 1) << self.padding

    @functools.cached_property
    def largest_code(self) -> int:
        """The code of the largest finite value."""
        reserved = {"infinity and NaN": 1 << self.mantissa_bits, "NaN": 1, "none": 0}[self.specials]
        return self.nan_code - (reserved << self.padding)

    @functools.cached_property
    def largest(self) -> float:
        return float(self.decode(self.largest_code))

    @functools.cached_property
    def table(self) -> NDArray[np.float64]:
        """The value of every bit pattern of `storage`, for formats of up to 16 bits."""
        code = np.arange(np.iinfo(self.storage).max + 1)
        magnitude = code & self.nan_code
        field, fraction = np.divmod(magnitude, 1 << self.mantissa_bits)
        if self.mantissa_bits:
            significand = np.where(field > 0, fraction + (1 << self.mantissa_bits), fraction).astype(np.float64)
            value = np.ldexp(significand, np.maximum(field, 1) - 1 + self.min_exponent - self.mantissa_bits)
        else:
            value = np.ldexp(1.0, field + self.min_exponent)
        value[magnitude > self.largest_code] = np.nan
        if self.specials == "infinity and NaN":
            value[magnitude == self.largest_code + 1] = np.inf
        signed: NDArray[np.float64] = np.where(code & (self.signed << (self.bits - 1)), -value, value)
        return signed

    def decode(self, codes: ArrayLike) -> Any:
        """The exact values, as float64."""
        raw = np.asarray(codes, self.storage)
        if self.bits <= 16:
            return self.table.take(raw)
        if self.padding:
            raw = raw >> self.padding << self.padding
        with np.errstate(invalid="ignore"):
            return raw.view(np.float64 if self.bits == 64 else np.float32).astype(np.float64, copy=False)

    def encode(self, values: ArrayLike, rounding: str = "rn", *, saturate: bool = False) -> Any:
        """The codes of `values`, rounded once. A format with no sign encodes the magnitude.

        NaN gives `nan_code`. With `saturate`, overflow and infinity give the largest finite value. Otherwise they
        follow IEEE 754, with NaN in place of an infinity that the format lacks; a format with neither always saturates.
        """
        with np.errstate(all="ignore"):
            value = np.asarray(values, np.float64)
            if self.name in _NATIVE and rounding == "rn" and not saturate:
                codes = value.astype(_NATIVE[self.name]).view(self.storage)
            elif self.bits == 64:
                codes = (np.clip(value, -self.largest, self.largest) if saturate else value).view(np.uint64)
            else:
                codes = self._round(value if self.signed else np.abs(value), rounding, saturate)
            nan = np.isnan(value)
            return np.where(nan, self.storage(self.nan_code), codes) if nan.any() else codes

    def exponent(self, values: ArrayLike) -> Any:
        """The unbiased exponent with which each finite value is stored: `min_exponent` for subnormals and zero."""
        return np.frexp(np.maximum(np.abs(values), 2.0**self.min_exponent))[1] - 1

    def _round(self, value: Any, rounding: str, saturate: bool) -> Any:
        exponent = self.exponent(value)
        steps = np.abs(TO_INTEGER[rounding](np.ldexp(value, self.mantissa_bits - exponent)))
        code = (exponent - self.min_exponent) * float(1 << self.mantissa_bits) + steps
        if not self.mantissa_bits:
            code = np.maximum(code - 1, 0)
        negative = np.signbit(value)
        limit: Any = self.largest_code >> self.padding
        if not saturate and self.specials != "none":
            rounds_outward = {"rz": False, "rm": negative, "rp": ~negative}.get(rounding, True)
            limit = limit + (rounds_outward | np.isinf(value))
        codes = np.fmin(code, limit).astype(self.storage) << self.storage(self.padding)
        return codes | negative * self.storage(self.signed << (self.bits - 1))


E2M1 = Format("e2m1", 2, 1, "none")
E2M3 = Format("e2m3", 2, 3, "none")
E3M2 = Format("e3m2", 3, 2, "none")
E4M3 = Format("e4m3", 4, 3, "NaN")
E5M2 = Format("e5m2", 5, 2, "infinity and NaN")
UE4M3 = Format("ue4m3", 4, 3, "NaN", signed=False)
UE8M0 = Format("ue8m0", 8, 0, "NaN", signed=False)
F16 = Format("f16", 5, 10, "infinity and NaN")
BF16 = Format("bf16", 8, 7, "infinity and NaN")
TF32 = Format("tf32", 8, 10, "infinity and NaN", padding=13)
F32 = Format("f32", 8, 23, "infinity and NaN")
F64 = Format("f64", 11, 52, "infinity and NaN")

# By PTX name.
FORMATS = {each.name: each for each in (E2M1, E2M3, E3M2, E4M3, E5M2, UE4M3, UE8M0, F16, BF16, TF32, F32, F64)}


def unpack_nibbles(packed: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Two codes from each byte along the last axis, low nibble first."""
    return np.stack([packed & 15, packed >> 4], axis=-1).reshape(*packed.shape[:-1], -1)


def pack_nibbles(codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The inverse of `unpack_nibbles`."""
    return (codes[..., 0::2] & 15 | codes[..., 1::2] << 4).astype(np.uint8)
