"""TileLang's element types, and how NumPy arrays store them."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from conformance.case import Array

_NATIVE = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)")
_WIDTH = re.compile(r"\D*(\d+)(?:\w*?x(\d+))?\w*?")


def bits(dtype: str) -> int:
    match = _WIDTH.fullmatch(dtype)
    return int(match[1]) * int(match[2] or 1) if match else 8


def nbytes(dtype: str, shape: Sequence[int]) -> int:
    return -(-math.prod(shape) * bits(dtype) // 8)


def per_item(dtype: str) -> int:
    """Elements in one stored item: 2 for packed FP4."""
    return max(8 // bits(dtype), 1)


def is_native(dtype: str) -> bool:
    return bool(_NATIVE.fullmatch(dtype))


def storage(dtype: str) -> np.dtype[Any]:
    """The NumPy type itself, or unsigned integers that hold the bits of a type that NumPy lacks."""
    return np.dtype(dtype if is_native(dtype) else f"uint{max(bits(dtype), 8)}")


def stored_shape(dtype: str, shape: Sequence[int]) -> tuple[int, ...]:
    return (*shape[:-1], -(-shape[-1] // per_item(dtype))) if shape else ()


def codes(stored: Array, dtype: str) -> Array:
    """Each element's bits as an unsigned integer, packed elements taken apart."""
    raw = stored.view(f"uint{8 * stored.itemsize}")
    if per_item(dtype) == 1:
        return raw
    width = bits(dtype)
    parts = [(raw >> shift) & ((1 << width) - 1) for shift in range(0, 8, width)]
    return np.stack(parts, axis=-1).reshape(*raw.shape[:-1], -1)


def values(stored: Array, dtype: str) -> Array:
    """Each element's numeric value."""
    if is_native(dtype):
        return stored
    if dtype == "bfloat16":
        return (stored.astype(np.uint32) << 16).view(np.float32)
    if not dtype.startswith("float"):
        return codes(stored, dtype)
    import ml_dtypes

    return np.asarray(codes(stored, dtype).view(getattr(ml_dtypes, canonical(dtype))), np.float32)


def canonical(dtype: str) -> str:
    """The name that ml_dtypes and torch use. TileLang's `float8_e4m3` is CUDA's, which has no infinity."""
    return "float8_e4m3fn" if dtype == "float8_e4m3" else dtype
