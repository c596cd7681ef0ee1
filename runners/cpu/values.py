"""Register values.

A value is a NumPy scalar or array of raw bits that broadcasts to (warps, 32), so what is uniform stays small.
Values are never changed in place. One with undefined bits is wrapped in `Tainted`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runners.cpu.report import Site

Array = NDArray[Any]
Value = Any  # an array, a NumPy scalar or a `Tainted`

LANES = 32
LANE_IDS = np.arange(LANES)
LANE_BITS = (1 << LANE_IDS).astype(np.uint32)


@dataclass(frozen=True)
class Origin:
    """Where undefined bits came from."""

    text: str  # completes "the value comes from ..."
    identity: str
    buffer: str | None = None
    site: Site | None = None
    overrun: bool = False  # read from outside a named buffer


class Tainted:
    """`undefined` has the type of `bits`, with a bit set for each that is undefined."""

    __slots__ = ("bits", "origin", "undefined")

    def __init__(self, bits: Value, undefined: Value, origin: Origin) -> None:
        self.bits, self.undefined, self.origin = bits, undefined, origin


def taint(bits: Value, undefined: Value, origin: Origin) -> Value:
    return Tainted(bits, undefined, origin) if undefined.any() else bits


def bits_of(value: Value) -> Value:
    return value.bits if type(value) is Tainted else value


def undefined_of(value: Value) -> Value:
    return value.undefined if type(value) is Tainted else value.dtype.type(0)


def ones_like(value: Value) -> Value:
    return ~value.dtype.type(0)


def first_origin(values: Sequence[Value]) -> Origin | None:
    for value in values:
        if type(value) is Tainted:
            return value.origin
    return None


def moved(move: Callable[..., Value], *values: Value) -> Value:
    """Apply a function that only moves bits about, so that undefined bits move the same way."""
    origin = first_origin(values)
    if origin is None:
        return move(*values)
    pairs = [np.broadcast_arrays(bits_of(value), undefined_of(value)) for value in values]
    return taint(move(*(pair[0] for pair in pairs)), move(*(pair[1] for pair in pairs)), origin)


def select(mask: Array, chosen: Value, other: Value) -> Value:
    origin = first_origin((chosen, other))
    bits = np.where(mask, bits_of(chosen), bits_of(other))
    return taint(bits, np.where(mask, undefined_of(chosen), undefined_of(other)), origin) if origin else bits


def same(first: Value, second: Value) -> bool:
    return first is second or bool((bits_of(first) == bits_of(second)).all())


def runs(keys: Array) -> list[slice]:
    """The stretches of equal neighbours in a flat array."""
    edges = [0, *(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist(), len(keys)]
    return list(map(slice, edges, edges[1:]))
