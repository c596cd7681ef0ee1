"""The operations of `atom`, `red` and `redux`."""

import numpy as np

from runners.cpu.alu.operation import Compute
from runners.cpu.alu.registry import recipe

_ONLY_ATOMIC: dict[str, Compute] = {
    "exch": lambda old, operand: operand,
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
}


def combiner(operation: str, kind: str, *, ftz: bool = False) -> Compute | None:
    """The new value as a function of the old one and the operand, on raw bits; None if that is not modelled.

    An f32 `add` flushes subnormals in global memory and not in shared memory, so the caller passes `ftz`.
    """
    if operation in _ONLY_ATOMIC:
        return _ONLY_ATOMIC[operation]
    if operation not in ("add", "min", "max", "and", "or", "xor"):
        return None
    found = recipe(operation, ("ftz", kind) if ftz and kind == "f32" else (kind,), 1, 2)
    return found.compute if found else None
