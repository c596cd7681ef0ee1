"""Moves, selection and Boolean logic."""

from collections.abc import Sequence

import numpy as np

from runners.cpu.alu.operation import UNSIGNED, Bits, Compute
from runners.cpu.alu.registry import INTEGERS, UNTYPED, Form, Recipe, handles, require, width
from runners.cpu.alu.rounding import reader
from runners.cpu.alu.undefined import bitwise, routed

BOOLEAN: dict[str, Compute] = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
_VALUES = (*UNTYPED, *INTEGERS, "f32", "f64")


def copy(value: Bits) -> Bits:
    return value


def _union(values: Sequence[Bits], masks: Sequence[Bits]) -> Sequence[Bits]:
    return [masks[0] | masks[-1]]


@handles("mov", ("pred", *_VALUES))
def move(form: Form) -> Recipe:
    """Also packs and unpacks two or four parts."""
    kind = form.type()
    parts = form.destinations * form.sources
    if parts == 1:
        return Recipe((kind,), (kind,), copy, _union)
    require(kind in UNTYPED and parts in (2, 4) and width(kind) >= 8 * parts)
    step = width(kind) // parts
    whole, part, kinds = UNSIGNED[width(kind)], UNSIGNED[step], (f"b{step}",) * parts

    def pack(*values: Bits) -> Bits:
        packed = values[0].astype(whole)
        for i in range(1, parts):
            packed = packed | values[i].astype(whole) << whole(i * step)
        return packed

    def unpack(value: Bits) -> tuple[Bits, ...]:
        return value.astype(part), *((value >> (i * step)).astype(part) for i in range(1, parts))

    if form.sources > 1:
        return Recipe((kind,), kinds, pack, routed(pack))
    return Recipe(kinds, (kind,), unpack, routed(unpack))


@handles("selp", _VALUES)
def select(form: Form) -> Recipe:
    kind = form.type()

    def compute(a: Bits, b: Bits, choose_a: Bits) -> Bits:
        return np.where(choose_a, a, b)

    return Recipe((kind,), (kind, kind, "pred"), compute, routed(compute, 2))


@handles("slct", _VALUES)
def select_by_sign(form: Form) -> Recipe:
    """By the sign of an s32 or f32; `.ftz`."""
    kind, sign_kind = form.type(), form.take(("s32", "f32"))
    read: Compute = reader("f32", form.flag("ftz")) if sign_kind == "f32" else lambda c: c.view(np.int32)

    def compute(a: Bits, b: Bits, c: Bits) -> Bits:
        return np.where(read(c) >= 0, a, b)

    return Recipe((kind,), (kind, kind, sign_kind), compute, routed(compute, 2))


@handles("and or xor", ("pred", *UNTYPED))
def boolean(form: Form) -> Recipe:
    kind, compute = form.type(), BOOLEAN[form.opcode]
    return Recipe((kind,), (kind, kind), compute, _union if form.opcode == "xor" else bitwise(compute, 2))


@handles("not", ("pred", *UNTYPED))
def invert(form: Form) -> Recipe:
    kind = form.type()
    return Recipe((kind,), (kind,), np.invert, _union)


@handles("cnot", UNTYPED)
def is_zero(form: Form) -> Recipe:
    kind = form.type()
    return Recipe((kind,), (kind,), lambda a: (a == 0).astype(a.dtype))


@handles("lop3", ("b32",))
def lookup(form: Form) -> Recipe:
    """Without the predicate result."""

    def compute(a: Bits, b: Bits, c: Bits, table: Bits) -> Bits:
        # Each pair of rows gives 0, not c, c or 1; b and then a choose among the pairs.
        rows = int(table.flat[0])
        of_c = (c ^ c, ~c, c, c | ~c)
        r0, r1, r2, r3 = (of_c[rows >> shift & 3] for shift in (0, 2, 4, 6))
        low, high = r0 ^ ((r0 ^ r1) & b), r2 ^ ((r2 ^ r3) & b)
        return low ^ ((low ^ high) & a)

    return Recipe((form.type(),), ("b32",) * 4, compute, bitwise(compute, 3))
