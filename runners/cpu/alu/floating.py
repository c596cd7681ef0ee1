"""Correctly rounded floating-point arithmetic."""

import functools
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from runners.cpu.alu.operation import Bits, Compute
from runners.cpu.alu.packed import element, for_each_element
from runners.cpu.alu.registry import HALVES, ROUNDINGS, Form, Recipe, handles, require
from runners.cpu.alu.rounding import exactly_in_f64, rational_root, reader, sum_to_odd, writer
from runners.cpu.alu.undefined import routed
from runners.formats import FORMATS

# For each opcode: its NumPy function where one rounds correctly to nearest, and its value in rationals.
_OPERATIONS: dict[str, tuple[Compute | None, Callable[..., Fraction]]] = {
    "add": (np.add, lambda a, b: a + b),
    "sub": (np.subtract, lambda a, b: a - b),
    "mul": (np.multiply, lambda a, b: a * b),
    "fma": (None, lambda a, b, c: a * b + c),
    "div": (np.divide, lambda a, b: a / b),
    "rcp": (np.reciprocal, lambda a: 1 / a),
    "sqrt": (np.sqrt, rational_root),
}


def _in_float64(opcode: str, rounding: str) -> Compute:
    """The operation on narrower values, with a float64 result that rounds as the exact one would."""
    sums: dict[str, Compute] = {
        "add": lambda a, b: sum_to_odd(a, b, rounding),
        "sub": lambda a, b: sum_to_odd(a, -b, rounding),
        "fma": lambda a, b, c: sum_to_odd(a * b, c, rounding),
    }
    function = sums.get(opcode) or _OPERATIONS[opcode][0]
    assert function
    return lambda *values: function(*[value.astype(np.float64, copy=False) for value in values])


def _function(opcode: str, kinds: tuple[str, ...], rounding: str, ftz: bool) -> Compute:
    native, exact = _OPERATIONS[opcode]
    if native and rounding == "rn" and not ftz and set(kinds) in ({"f32"}, {"f64"}):
        return native
    in_float64 = _in_float64(opcode, rounding)
    if kinds[0] != "f64":
        return in_float64

    def special_fma(a: Any, b: Any, c: Any) -> Any:
        return c if np.isinf(c) and np.isfinite(a) and np.isfinite(b) else in_float64(a, b, c)

    return exactly_in_f64(exact, special_fma if opcode == "fma" else in_float64, rounding)


def on_codes(function: Compute, reads: list[Compute], write: Compute) -> Compute:
    """`function` on values, as a function on registers."""
    if len(reads) == 2:
        read_a, read_b = reads
        return lambda a, b: write(function(read_a(a), read_b(b)))
    return lambda *codes: write(function(*[read(each) for read, each in zip(reads, codes, strict=True)]))


@handles("add sub mul fma", ("f32", "f32x2", "f64", *HALVES))
@handles("mad div rcp sqrt", ("f32", "f64"))
def arithmetic(form: Form) -> Recipe:
    """Every rounding mode; `.ftz`, `.sat`, `.relu`; f32 sums of f16 or bf16 operands."""
    opcode = "fma" if form.opcode == "mad" else form.opcode
    packed = form.type()
    kind = element(packed)
    modes = ("rn",) if packed in HALVES else ROUNDINGS
    rounding = form.take(modes, "rn" if opcode in ("add", "sub", "mul") else None)
    ftz = kind in ("f32", "f16") and form.flag("ftz")
    sat = packed in ("f32", "f16", "f16x2") and form.flag("sat")
    relu = packed in HALVES and opcode == "fma" and form.flag("relu")
    operands = _OPERATIONS[opcode][1].__code__.co_argcount
    narrow = form.take(("f16", "bf16"), kind) if packed == "f32" and opcode in ("add", "sub", "fma") else kind
    kinds = (narrow,) * (operands - 1) + (kind,)
    compute = on_codes(
        _function(opcode, kinds, rounding, ftz),
        [reader(each, ftz) for each in kinds],
        writer(kind, rounding, ftz=ftz, sat=sat, relu=relu),
    )
    return for_each_element(packed, Recipe((kind,), kinds, compute))


@handles("abs neg", ("f32", "f64", *HALVES))
def sign(form: Form) -> Recipe:
    """`.ftz`."""
    packed = form.type()
    kind = element(packed)
    read = reader(kind, kind in ("f32", "f16") and form.flag("ftz"))
    compute = on_codes(np.abs if form.opcode == "abs" else np.negative, [read], writer(kind))
    return for_each_element(packed, Recipe((kind,), (kind,), compute))


@handles("copysign", ("f32", "f64"))
def copy_sign(form: Form) -> Recipe:
    kind = form.type()
    magnitude = FORMATS[kind].storage(FORMATS[kind].nan_code)

    def compute(a: Bits, b: Bits) -> Bits:
        return a & ~magnitude | b & magnitude

    return Recipe((kind,), (kind, kind), compute, routed(compute))


@handles("min max", ("f32", "f64", *HALVES))
def extreme(form: Form) -> Recipe:
    """`.ftz`, `.NaN`, `.xorsign.abs`; three f32 operands with `.abs`."""
    packed = form.type()
    kind, smaller = element(packed), form.opcode == "min"
    keeps_nan, xor_sign, magnitudes = form.flag("NaN"), form.flag("xorsign"), form.flag("abs")
    require((form.sources == 2 and xor_sign == magnitudes) or (form.sources == 3 and packed == "f32" and not xor_sign))
    choose = ((np.fmax, np.fmin), (np.maximum, np.minimum))[keeps_nan][smaller]

    def of_two(a: Any, b: Any) -> Any:
        chosen = choose(a, b)
        if chosen.all():
            return chosen
        # NumPy does not order the two zeros. Equal values differ in nothing but the sign.
        return np.where(a == b, np.where(np.signbit(a) == smaller, a, b), chosen)

    def function(*values: Any) -> Any:
        result = functools.reduce(of_two, map(np.abs, values) if magnitudes else values)
        return np.where(np.signbit(values[0]) != np.signbit(values[1]), -result, result) if xor_sign else result

    read = reader(kind, kind in ("f32", "f16") and form.flag("ftz"))
    compute = on_codes(function, [read] * form.sources, writer(kind))
    return for_each_element(packed, Recipe((kind,), (kind,) * form.sources, compute))
