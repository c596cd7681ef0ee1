"""A kernel's parameters and host program, with sizes still symbolic."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

# A number, a symbol's name, or [operator, operand, ...].
Expr = Any
Scalar = int | float


@dataclass(frozen=True)
class Parameter:
    name: str
    dtype: str
    shape: tuple[Expr, ...] | None = None  # None for a scalar
    strides: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Plan:
    """`steps` are lists that start with their kind:

    ["let", name, value]                    ["if", condition, steps, steps]
    ["allocate", name, dtype, shape]        ["for", name, start, count, steps]
    ["map", name, pointer, arguments]       ["launch", entry, [[dtype, value], ...], {launch parameter: value}]
    """

    parameters: tuple[Parameter, ...]
    steps: tuple[Any, ...]


def _truncated(a: Any, b: Any) -> Any:
    if isinstance(a, float) or isinstance(b, float):
        return a / b
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": _truncated,
    "Mod": lambda a, b: a - b * _truncated(a, b),
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "Min": min,
    "Max": max,
    "EQ": operator.eq,
    "NE": operator.ne,
    "LT": operator.lt,
    "LE": operator.le,
    "GT": operator.gt,
    "GE": operator.ge,
    "And": lambda a, b: bool(a and b),
    "Or": lambda a, b: bool(a or b),
    "Not": operator.not_,
    "if_then_else": lambda condition, a, b: a if condition else b,
    "shift_left": operator.lshift,
    "shift_right": operator.rshift,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "int": int,
    "float": float,
    "handle_add_byte_offset": lambda pointer, offset: type(pointer)(pointer.buffer, pointer.offset + offset),
}


def evaluate(expr: Expr, values: Mapping[str, Any]) -> Any:
    if isinstance(expr, str):
        return values[expr]
    if isinstance(expr, list):
        return OPERATORS[expr[0]](*(evaluate(operand, values) for operand in expr[1:]))
    return expr


def symbols(expr: Expr) -> set[str]:
    if isinstance(expr, list):
        return set().union(*map(symbols, expr[1:]))
    return {expr} if isinstance(expr, str) else set()
