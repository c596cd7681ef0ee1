"""A decoded register-to-register instruction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from runners.ptx import Name

# Raw bits: a NumPy array or scalar of `UNSIGNED[width]`. NumPy's stubs cannot say "either" usefully.
Bits = Any
Compute = Callable[..., Any]
UndefinedRule = Callable[[Sequence[Bits], Sequence[Bits]], Sequence[Bits]]

UNSIGNED: dict[int, Any] = {1: np.bool_, 8: np.uint8, 16: np.uint16, 32: np.uint32, 64: np.uint64}
SIGNED: dict[int, Any] = {8: np.int8, 16: np.int16, 32: np.int32, 64: np.int64}
ONES: dict[int, Bits] = {bits: kind((1 << bits) - 1) for bits, kind in UNSIGNED.items()}

# The condition code of `add.cc`, `addc` and their kin, as a predicate register that no PTX declares.
CARRY = Name("%cc.carry")


class Slot(NamedTuple):
    """A source or destination. `bits` is 1 for a predicate.

    `name` is a register, special register, variable (with its offset), `CARRY` or the sink `_`, and is never negated.
    An immediate has no name, and `value` holds its bits.
    """

    name: Name | None
    bits: int
    value: Bits = None


@dataclass(frozen=True)
class Operation:
    """`compute(*sources)` gives the destination's bits, or a tuple of them if there are several destinations.

    Arguments have exactly the type `UNSIGNED[slot.bits]` and any shapes that broadcast. They are never modified, but a
    result may be one of them or a view of it. Call under `np.errstate(all="ignore")`. The guard is the caller's job.
    """

    sources: tuple[Slot, ...]
    destinations: tuple[Slot, ...]
    compute: Compute
    rule: UndefinedRule | None = None

    def undefined(self, values: Sequence[Bits], masks: Sequence[Bits]) -> Sequence[Bits]:
        """For each destination, the bits that may depend on the source bits set in `masks`.

        A mask has its value's type, and is zero for a defined source.
        """
        if self.rule:
            return self.rule(values, masks)
        tainted = np.False_
        for mask in masks:
            tainted = tainted | (mask != 0)
        return [tainted * ONES[slot.bits] for slot in self.destinations]
