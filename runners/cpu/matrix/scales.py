"""Which lanes and bytes of the scale registers a block-scaled MMA reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from runners.cpu.matrix.fragments import Array


class BadSelector(ValueError):
    """A byte-id or thread-id selector has a value for which PTX defines no result."""


# The lane that holds each row's scales, by thread-id.
_ROW = np.arange(16)
_LANES = {
    "a": 4 * (_ROW & 7) + (_ROW >> 3) + 2 * np.arange(2)[:, None],
    "b": 4 * np.arange(8) + np.arange(4)[:, None],
}


def select(registers: Sequence[Array], selectors: Sequence[Any], count: int) -> tuple[Array, Array]:
    """The `count` scale bytes of each row of A and of B, as uint8 `[..., 16, count]` and `[..., 8, count]`."""
    byte_a, thread_a, byte_b, thread_b = selectors
    return _of("a", registers[0], byte_a, thread_a, count), _of("b", registers[1], byte_b, thread_b, count)


def _of(operand: str, register: Array, byte: Any, thread: Any, count: int) -> Array:
    lanes = _LANES[operand]
    thread = _checked(thread, range(len(lanes)), f"thread-id-{operand}")
    byte = _checked(byte, range(0, 4, count), f"byte-id-{operand}")
    if register.shape[-1:] != (32,):
        register = np.broadcast_to(register, (*register.shape[:-1], 32))
    if isinstance(thread, int):
        words = register.take(lanes[thread], axis=-1)
    else:
        words = sum(register.take(each, axis=-1) * (thread == i) for i, each in enumerate(lanes))
    if count < 4:
        words = words >> np.uint32(8 * byte)
    return np.ascontiguousarray(words).view(np.uint8).reshape(*words.shape, 4)[..., :count]


def _checked(selector: Any, allowed: range, name: str) -> Any:
    """An int if every warp agrees, otherwise `[..., 1]`."""
    values = np.asarray(selector)
    first = int(values.flat[0])
    uniform = values.size == 1 or not np.count_nonzero(values != first)
    for value in (first,) if uniform else np.unique(values).tolist():
        if value not in allowed:
            raise BadSelector(f"{name} is {value}, but this MMA allows only {', '.join(map(str, allowed))}")
    if uniform:
        return first
    if (values != values[..., :1]).any():
        raise BadSelector(f"{name} differs between the lanes of a warp")
    return values[..., :1]
