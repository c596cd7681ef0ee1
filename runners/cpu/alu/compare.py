"""Comparisons and tests."""

from collections.abc import Sequence

import numpy as np

from runners.cpu.alu.integer import numpy_type
from runners.cpu.alu.logic import BOOLEAN
from runners.cpu.alu.operation import ONES, UNSIGNED, Bits, Compute, UndefinedRule
from runners.cpu.alu.packed import element, for_each_element, split
from runners.cpu.alu.registry import HALVES, INTEGERS, UNTYPED, Form, Recipe, handles, require, width
from runners.cpu.alu.rounding import reader
from runners.formats import FORMATS

_EQUALITY: dict[str, Compute] = {"eq": np.equal, "ne": np.not_equal}
_ORDER = _EQUALITY | {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}
_UNSIGNED_ORDER = _ORDER | {"lo": np.less, "ls": np.less_equal, "hi": np.greater, "hs": np.greater_equal}
_FLOAT_ORDER: dict[str, Compute] = _ORDER | {
    "ne": lambda a, b: (a < b) | (a > b),
    "equ": lambda a, b: ~((a < b) | (a > b)),
    "neu": np.not_equal,
    "ltu": lambda a, b: ~(a >= b),
    "leu": lambda a, b: ~(a > b),
    "gtu": lambda a, b: ~(a <= b),
    "geu": lambda a, b: ~(a < b),
    "num": lambda a, b: ~(np.isnan(a) | np.isnan(b)),
    "nan": lambda a, b: np.isnan(a) | np.isnan(b),
}
_COMPARABLE = (*UNTYPED, *INTEGERS, "f32", "f64", *HALVES)


def _comparison(form: Form, kind: str) -> Compute:
    if kind in FORMATS:
        test, read = _FLOAT_ORDER[form.take(_FLOAT_ORDER)], reader(kind, kind in ("f32", "f16") and form.flag("ftz"))
        return lambda a, b: test(read(a), read(b))
    tests = {"b": _EQUALITY, "u": _UNSIGNED_ORDER, "s": _ORDER}[kind[0]]
    name, view = form.take(tests), numpy_type(kind)
    test = tests[name]
    return test if kind[0] != "s" or name in _EQUALITY else lambda a, b: test(a.view(view), b.view(view))


def _decided_by_defined_bits(values: Sequence[Bits], masks: Sequence[Bits]) -> Sequence[Bits]:
    """Two integers that differ in a defined bit are unequal, whatever their other bits."""
    unknown = masks[0] | masks[1]
    return [(unknown != 0) & ((values[0] ^ values[1]) & ~unknown == 0)]


def _decided_by_predicate(deciding: bool, results: int) -> UndefinedRule:
    """`and` with false and `or` with true do not depend on the comparison."""
    return lambda values, masks: [masks[2] | ((masks[0] | masks[1]) != 0) & (values[2] != deciding)] * results


@handles("setp", _COMPARABLE)
def set_predicate(form: Form) -> Recipe:
    """Every comparison; `.and`, `.or`, `.xor`; two results; `.ftz`."""
    kind, boolean = form.type(), form.take(BOOLEAN, "")
    on_equality = element(kind) not in FORMATS and any(name in form.rest for name in _EQUALITY)
    test, results = _comparison(form, element(kind)), form.destinations
    require(results == 2 or (results == 1 and kind == element(kind)))
    if not boolean and results == 1:
        return Recipe(("pred",), (kind, kind), test, _decided_by_defined_bits if on_equality else None)

    def compute(a: Bits, b: Bits, *other: Bits) -> Bits:
        if kind == element(kind):
            outcome = test(a, b)
            outcomes = [outcome, ~outcome][:results]
        else:
            outcomes = list(map(test, split(a, kind), split(b, kind)))
        if boolean:
            outcomes = [BOOLEAN[boolean](each, *other) for each in outcomes]
        return tuple(outcomes) if results == 2 else outcomes[0]

    rule = _decided_by_predicate(boolean == "or", results) if boolean in ("and", "or") else None
    return Recipe(("pred",) * results, (kind, kind) + ("pred",) * bool(boolean), compute, rule)


@handles("set", ("u16", "s16", "u32", "s32", "f32", *HALVES))
def set_value(form: Form) -> Recipe:
    """Every comparison; `.and`, `.or`, `.xor`; `.ftz`."""
    result, packed, boolean = element(form.type()), form.take(_COMPARABLE), form.take(BOOLEAN, "")
    kind = element(packed)
    if packed != kind and result not in FORMATS:
        result = "u16"
    test = _comparison(form, kind)
    true = UNSIGNED[width(result)](FORMATS[result].encode(1.0)) if result in FORMATS else ONES[width(result)]

    def compute(a: Bits, b: Bits, *other: Bits) -> Bits:
        return (BOOLEAN[boolean](test(a, b), *other) if boolean else test(a, b)) * true

    return for_each_element(packed, Recipe((result,), (kind, kind) + ("pred",) * bool(boolean), compute))


@handles("testp", ("f32", "f64"))
def classify(form: Form) -> Recipe:
    """Every class. Zero counts as normal."""
    kind = form.type()
    read, smallest_normal = reader(kind), 2.0 ** FORMATS[kind].min_exponent
    classes: dict[str, Compute] = {
        "finite": np.isfinite,
        "infinite": np.isinf,
        "number": lambda a: ~np.isnan(a),
        "notanumber": np.isnan,
        "normal": lambda a: np.isfinite(a) & (np.abs(a) >= smallest_normal) | (a == 0),
        "subnormal": lambda a: (a != 0) & (np.abs(a) < smallest_normal),
    }
    test = classes[form.take(classes)]
    return Recipe(("pred",), (kind,), lambda a: test(read(a)))
