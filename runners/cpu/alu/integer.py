"""Integer arithmetic."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from runners.cpu.alu.operation import ONES, SIGNED, UNSIGNED, Bits, Compute
from runners.cpu.alu.packed import element, for_each_element
from runners.cpu.alu.registry import INTEGERS, Form, Recipe, handles, require, width
from runners.cpu.alu.undefined import upward


def numpy_type(kind: str) -> Any:
    """The NumPy type that reads an integer register as the PTX type does."""
    return (SIGNED if kind[0] == "s" else UNSIGNED)[width(kind)]


def _saturated(value: Bits) -> Bits:
    return np.clip(value, -(1 << 31), (1 << 31) - 1).astype(np.uint32)


def _long(value: Bits) -> Bits:
    return value.view(np.int32).astype(np.int64)


@handles("add sub", (*INTEGERS, "u16x2", "s16x2"))
def add(form: Form) -> Recipe:
    """`.sat` on s32."""
    kind, combine = form.type(), np.add if form.opcode == "add" else np.subtract
    if kind == "s32" and form.flag("sat"):
        return Recipe((kind,), (kind, kind), lambda a, b: _saturated(combine(_long(a), _long(b))))
    return for_each_element(kind, Recipe((element(kind),), (element(kind),) * 2, combine, upward))


def _wide_product(kind: str) -> Compute:
    view, wide = numpy_type(kind), UNSIGNED[2 * width(kind)]
    if kind[0] == "u":
        return lambda a, b: np.multiply(a, b, dtype=wide)
    signed_wide = SIGNED[2 * width(kind)]
    return lambda a, b: np.multiply(a.view(view), b.view(view), dtype=signed_wide).view(wide)


def high_product(kind: str) -> Compute:
    """The upper half of the full product."""
    bits = width(kind)
    if bits < 64:
        wide = _wide_product(kind)
        return lambda a, b: (wide(a, b) >> bits).astype(UNSIGNED[bits])

    def from_halves(a: Bits, b: Bits) -> Bits:
        a_low, a_high, b_low, b_high = a & ONES[32], a >> 32, b & ONES[32], b >> 32
        first = a_high * b_low + (a_low * b_low >> 32)
        second = a_low * b_high + (first & ONES[32])
        high = a_high * b_high + (first >> 32) + (second >> 32)
        return high - (a >> 63) * b - (b >> 63) * a if kind == "s64" else high

    return from_halves


def _product24(kind: str, part: str) -> Compute:
    view, shift = numpy_type(kind), 16 if part == "hi" else 0
    return lambda a, b: (np.multiply(*((x << 8).view(view) >> 8 for x in (a, b)), dtype=np.int64) >> shift).astype("u4")


@handles("mul mad", INTEGERS)
@handles("mul24 mad24", ("u32", "s32"))
def multiply(form: Form) -> Recipe:
    """`.lo`, `.hi`, `.wide`; `.hi.sat` when adding s32."""
    kind, part = form.type(), form.take(("lo", "hi", "wide"))
    result, rule = kind, None
    product: Compute
    if form.opcode.endswith("24"):
        require(part != "wide")
        product = _product24(kind, part)
    elif part == "wide":
        require(width(kind) < 64)
        result, product = f"{kind[0]}{2 * width(kind)}", _wide_product(kind)
    elif part == "hi":
        product = high_product(kind)
    else:
        product, rule = np.multiply, upward
    if form.opcode.startswith("mul"):
        return Recipe((result,), (kind, kind), product, rule)
    if (kind, part) == ("s32", "hi") and form.flag("sat"):
        return Recipe((kind,), (kind,) * 3, lambda a, b, c: _saturated(_long(product(a, b)) + _long(c)))
    return Recipe((result,), (kind, kind, result), lambda a, b, c: product(a, b) + c, rule)


@handles("div rem", INTEGERS)
def divide(form: Form) -> Recipe:
    """Toward zero. PTX leaves division by zero open; here it gives all ones."""
    kind = form.type()
    view, unsigned, ones = numpy_type(kind), UNSIGNED[width(kind)], ONES[width(kind)]

    def compute(a: Bits, b: Bits) -> Bits:
        a, b = a.view(view), b.view(view)
        result = np.fmod(a, b)
        if form.opcode == "div":
            result = (a - result) // b
        return result.view(unsigned) if b.all() else np.where(b == 0, ones, result.view(unsigned))

    return Recipe((kind,), (kind, kind), compute)


@handles("abs neg", ("s16", "s32", "s64"))
def sign(form: Form) -> Recipe:
    kind = form.type()
    if form.opcode == "neg":
        return Recipe((kind,), (kind,), np.negative, upward)
    view = numpy_type(kind)
    return Recipe((kind,), (kind,), lambda a: np.abs(a.view(view)).view(a.dtype))


@handles("min max", (*INTEGERS, "u16x2", "s16x2"))
def extreme(form: Form) -> Recipe:
    """`.relu` on s32 and s16x2."""
    kind, choose = form.type(), np.minimum if form.opcode == "min" else np.maximum
    relu, view = kind in ("s32", "s16x2") and form.flag("relu"), numpy_type(element(kind))

    def compute(a: Bits, b: Bits) -> Bits:
        chosen = choose(a.view(view), b.view(view))
        return (np.maximum(chosen, 0) if relu else chosen).view(a.dtype)

    return for_each_element(kind, Recipe((element(kind),), (element(kind),) * 2, compute))


@handles("sad", INTEGERS)
def add_distance(form: Form) -> Recipe:
    kind = form.type()
    view = numpy_type(kind)
    return Recipe((kind,), (kind,) * 3, lambda a, b, c: c + np.where(a.view(view) < b.view(view), b - a, a - b))


@handles("dp4a dp2a", ("u32", "s32"))
def dot_product(form: Form) -> Recipe:
    """Any mix of signs; `.lo` and `.hi` of dp2a."""
    a_kind, b_kind = form.type(), form.take(("u32", "s32"))
    terms = 4 if form.opcode == "dp4a" else 2
    first_byte = 2 if terms == 2 and form.take(("lo", "hi")) == "hi" else 0

    def part(value: Bits, kind: str, bits: int, index: int) -> Bits:
        return (value >> (bits * index)).astype(numpy_type(f"{kind[0]}{bits}")).astype(np.uint32)

    def factors(a: Bits, b: Bits) -> list[tuple[Bits, Bits]]:
        return [(part(a, a_kind, 32 // terms, i), part(b, b_kind, 8, first_byte + i)) for i in range(terms)]

    def compute(a: Bits, b: Bits, c: Bits) -> Bits:
        for x, y in factors(a, b):
            c = c + x * y
        return c

    def rule(values: Sequence[Bits], masks: Sequence[Bits]) -> Sequence[Bits]:
        # nvcc builds addresses with these, and leaves the bytes undefined that are unused or multiplied by zero.
        spoilt = [masks[2]]
        for (x, y), (x_mask, y_mask) in zip(factors(*values[:2]), factors(*masks[:2]), strict=True):
            spoilt.append((x_mask | y_mask) * (((x | x_mask) != 0) & ((y | y_mask) != 0)))
        return upward(values, spoilt)

    return Recipe(("b32",), ("b32",) * 3, compute, rule)
