"""Approximate functions. Each gives the true value rounded to nearest, which is within the bound that PTX states."""

from typing import Any

import numpy as np

from runners.cpu.alu.floating import on_codes
from runners.cpu.alu.operation import Compute
from runners.cpu.alu.packed import element, for_each_element
from runners.cpu.alu.registry import HALVES, Form, Recipe, handles
from runners.cpu.alu.rounding import reader, writer

_FUNCTIONS: dict[str, Compute] = {
    "ex2": np.exp2,
    "lg2": np.log2,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "rsqrt": lambda a: 1 / np.sqrt(a),
}


@handles("ex2 tanh", ("f32", *HALVES))
@handles("rcp rsqrt", ("f32", "f64"))
@handles("lg2 sin cos sqrt", ("f32",))
def function(form: Form) -> Recipe:
    """`.approx`; `.ftz`."""
    form.take(("approx",))
    packed, ftz, exact = form.type(), form.flag("ftz"), _FUNCTIONS[form.opcode]
    kind = element(packed)
    compute = on_codes(lambda a: exact(a.astype(np.float64)), [reader(kind, ftz)], writer(kind, ftz=ftz))
    if kind == "f64" and ftz:  # these forms read and write only the upper word
        return Recipe((kind,), (kind,), lambda a: compute(a >> 32 << 32) >> 32 << 32)
    return for_each_element(packed, Recipe((kind,), (kind,), compute))


@handles("div", ("f32",))
def divide(form: Form) -> Recipe:
    """`.approx`, `.full`; `.ftz`."""
    kind, ftz = form.type(), form.flag("ftz")

    def by_reciprocal(a: Any, b: Any) -> Any:
        # The reciprocal of a divisor above 2^126 is flushed to zero.
        return a / np.where(np.abs(b) > 2.0**126, b * np.inf, b)

    quotient: Compute = by_reciprocal if form.take(("approx", "full")) == "approx" else np.divide
    return Recipe((kind,), (kind, kind), on_codes(quotient, [reader(kind, ftz)] * 2, writer(kind, ftz=ftz)))
