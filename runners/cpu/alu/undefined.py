"""Rules for which bits of a result depend on undefined bits. Each may overstate, but never understates."""

import itertools
from collections.abc import Sequence

import numpy as np

from runners.cpu.alu.operation import Bits, Compute, UndefinedRule


def routed(compute: Compute, *controls: int) -> UndefinedRule:
    """For operations that only move bits, as the sources at the positions `controls` direct: move the masks alike."""

    def rule(values: Sequence[Bits], masks: Sequence[Bits]) -> Sequence[Bits]:
        moved = compute(*(values[i] if i in controls else mask for i, mask in enumerate(masks)))
        if isinstance(moved, tuple):
            return moved
        for i in controls:
            moved = moved | (masks[i] != 0) * ~moved.dtype.type(0)
        return [moved]

    return rule


def bitwise(compute: Compute, operands: int) -> UndefinedRule:
    """For logic on the first `operands` sources: a bit is undefined if some choice of undefined bits changes it."""

    def rule(values: Sequence[Bits], masks: Sequence[Bits]) -> Sequence[Bits]:
        choices = [(values[i] & ~masks[i], values[i] | masks[i]) for i in range(operands)]
        first, *others = (compute(*choice, *values[operands:]) for choice in itertools.product(*choices))
        changed = first ^ first
        for other in others:
            changed = changed | (first ^ other)
        return [changed]

    return rule


def upward(values: Sequence[Bits], masks: Sequence[Bits]) -> Sequence[Bits]:
    """For wrapping sums and products: an undefined bit spoils itself and every higher bit."""
    union = masks[0]
    for mask in masks[1:]:
        union = union | mask
    return [union | np.negative(union)]
