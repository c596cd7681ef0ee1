"""Integer expressions as NumPy arrays, for many threads and iterations at once."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from passes.ir.ops import ELECT
from passes.ir.tree import Node, op_name, tirx

Values = NDArray[np.int64]
THREAD = "thread"
"""The key under which `evaluate` finds each thread's number in its block."""

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "FloorDiv": np.floor_divide,
    "FloorMod": np.mod,
    "Div": lambda a, b: (a - np.fmod(a, b)) // b,
    "Mod": np.fmod,
    "Min": np.minimum,
    "Max": np.maximum,
    "EQ": np.equal,
    "NE": np.not_equal,
    "LT": np.less,
    "LE": np.less_equal,
    "GT": np.greater,
    "GE": np.greater_equal,
    "And": np.logical_and,
    "Or": np.logical_or,
    "tirx.shift_left": np.left_shift,
    "tirx.shift_right": np.right_shift,
    "tirx.bitwise_and": np.bitwise_and,
    "tirx.bitwise_or": np.bitwise_or,
    "tirx.bitwise_xor": np.bitwise_xor,
    "tirx.if_then_else": np.where,
    "tirx.likely": np.asarray,
}


def evaluate(expr: Node, given: Mapping[Any, Values]) -> Values | None:
    """None if `expr` depends on more than `given`, or is no plain arithmetic."""
    try:
        with np.errstate(divide="ignore"):
            return _value(expr, given)
    except KeyError:
        return None


def _value(expr: Node, given: Mapping[Any, Values]) -> Values:
    if isinstance(expr, tirx.IntImm):
        return np.asarray(expr.value, np.int64)
    if isinstance(expr, tirx.Var):
        return given[expr]
    if isinstance(expr, tirx.Cast) and expr.dtype.bits >= 32:
        return _value(expr.value, given)
    if isinstance(expr, tirx.Not):
        return np.asarray(_value(expr.a, given) == 0, np.int64)
    if (name := op_name(expr)) == ELECT:  # the first of each so many threads, or of the block for 0
        return np.asarray(given[THREAD] % (int(expr.args[0]) or 1 << 30) == 0, np.int64)
    operation = _OPERATIONS[name or type(expr).__name__]
    operands = expr.args if name else (expr.a, expr.b)
    return np.asarray(operation(*(_value(operand, given) for operand in operands)), np.int64)


def is_arithmetic(call: Node) -> bool:
    return op_name(call) in _OPERATIONS


def terms(expr: Node, factor: int = 1) -> Iterator[tuple[int, Node]]:
    """`expr` as a sum, each term with its factor."""
    if isinstance(expr, tirx.Add | tirx.Sub):
        yield from terms(expr.a, factor)
        yield from terms(expr.b, factor if isinstance(expr, tirx.Add) else -factor)
    elif isinstance(expr, tirx.Mul) and isinstance(expr.b, tirx.IntImm):
        yield from terms(expr.a, factor * expr.b.value)
    elif isinstance(expr, tirx.Cast) and expr.dtype.bits >= 32 and "int" in str(expr.value.dtype):
        yield from terms(expr.value, factor)
    else:
        yield factor, expr
