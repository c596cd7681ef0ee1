"""Two values in one register: the `x2` types."""

from collections.abc import Sequence

from runners.cpu.alu.operation import UNSIGNED, Bits
from runners.cpu.alu.registry import Recipe, width


def split(value: Bits, kind: str) -> tuple[Bits, Bits]:
    """The low and high elements of a value of the `x2` type `kind`."""
    half = width(kind) // 2
    if half == 4:
        return value & 15, value >> 4
    return value.astype(UNSIGNED[half]), (value >> half).astype(UNSIGNED[half])


def join(low: Bits, high: Bits, kind: str) -> Bits:
    whole = UNSIGNED[width(kind)]
    return low.astype(whole) | high.astype(whole) << whole(width(kind) // 2)


def spoiled(masks: Sequence[Bits], kind: str) -> Bits:
    """The mask of one element of `kind` that depends on all of `masks`."""
    tainted = masks[0] != 0
    for mask in masks[1:]:
        tainted = tainted | (mask != 0)
    return tainted * UNSIGNED[width(kind)]((1 << width(kind) // 2) - 1)


def element(kind: str) -> str:
    return kind.removesuffix("x2")


def for_each_element(kind: str, scalar: Recipe) -> Recipe:
    """`scalar` itself, or if `kind` is an `x2` type, `scalar` applied to both halves. Predicates serve both."""
    if not kind.endswith("x2"):
        return scalar
    result = scalar.destinations[0] + "x2"
    kinds = tuple(source if source == "pred" else source + "x2" for source in scalar.sources)

    def halves(values: Sequence[Bits]) -> list[tuple[Bits, ...]]:
        pairs = [(v, v) if kind == "pred" else split(v, kind) for v, kind in zip(values, kinds, strict=True)]
        return list(zip(*pairs, strict=True))

    def compute(*values: Bits) -> Bits:
        low, high = halves(values)
        return join(scalar.compute(*low), scalar.compute(*high), result)

    def rule(values: Sequence[Bits], masks: Sequence[Bits]) -> Sequence[Bits]:
        low, high = halves(masks)
        return [join(spoiled(low, result), spoiled(high, result), result)]

    return Recipe((result,), kinds, compute, rule)
