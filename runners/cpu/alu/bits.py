"""Shifts, bit fields, byte permutation and bit counts.

NumPy clamps shift counts as PTX does: a count of the whole width or more shifts every bit out.
"""

import numpy as np

from runners.cpu.alu.operation import ONES, SIGNED, UNSIGNED, Bits, Compute
from runners.cpu.alu.registry import INTEGERS, UNTYPED, Form, Recipe, handles, width
from runners.cpu.alu.undefined import routed

_WORDS = ("u32", "u64", "s32", "s64")
_REVERSED_BYTE = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)


def _below(count: Bits, bits: int) -> Bits:
    """A mask of the lowest `count` bits."""
    return ~(ONES[bits] << count)


def _sign_extend(value: Bits, count: Bits, bits: int) -> Bits:
    """Copy bit `count - 1` of `value` upward; zero if `count` is. `count` is at most `bits`."""
    spare = (bits - count).astype(SIGNED[bits])
    return ((value.view(SIGNED[bits]) << spare) >> spare).view(UNSIGNED[bits])


def _bit_length(value: Bits, bits: int) -> Bits:
    for shift in (1, 2, 4, 8, 16, 32)[: bits.bit_length() - 1]:
        value = value | value >> shift
    return np.bitwise_count(value).astype(np.uint32)


@handles("shl", UNTYPED)
@handles("shr", UNTYPED + INTEGERS)
def shift(form: Form) -> Recipe:
    kind = form.type()
    bits, direction = width(kind), np.left_shift if form.opcode == "shl" else np.right_shift
    view, unsigned = (SIGNED if kind[0] == "s" else UNSIGNED)[bits], UNSIGNED[bits]

    def clamped(a: Bits, count: Bits) -> Bits:
        return direction(a.view(view), np.minimum(count, bits).astype(view)).view(unsigned)

    compute: Compute = direction if view in (np.uint32, np.uint64) else clamped
    return Recipe((kind,), (kind, "u32"), compute, routed(compute, 1))


@handles("shf", ("b32",))
def funnel_shift(form: Form) -> Recipe:
    """`.l`, `.r`; `.wrap`, `.clamp`."""
    left, wrap = form.take(("l", "r")) == "l", form.take(("wrap", "clamp")) == "wrap"

    def compute(low: Bits, high: Bits, count: Bits) -> Bits:
        count = count & 31 if wrap else np.minimum(count, 32)
        return high << count | low >> (32 - count) if left else low >> count | high << (32 - count)

    return Recipe((form.type(),), ("b32",) * 3, compute, routed(compute, 2))


@handles("bfe", _WORDS)
def extract(form: Form) -> Recipe:
    kind = form.type()
    bits = width(kind)

    def unsigned(a: Bits, start: Bits, length: Bits) -> Bits:
        return a >> (start & 255) & _below(length & 255, bits)

    def signed(a: Bits, start: Bits, length: Bits) -> Bits:
        field = a.view(SIGNED[bits]) >> (start & 255).astype(SIGNED[bits])
        return _sign_extend(field, np.minimum(length & 255, bits), bits)

    compute = signed if kind[0] == "s" else unsigned
    return Recipe((kind,), (kind, "u32", "u32"), compute, routed(compute, 1, 2))


@handles("bfi", ("b32", "b64"))
def insert(form: Form) -> Recipe:
    kind = form.type()
    bits = width(kind)

    def compute(field: Bits, into: Bits, start: Bits, length: Bits) -> Bits:
        start = start & 255
        mask = _below(length & 255, bits) << start
        return into & ~mask | field << start & mask

    return Recipe((kind,), (kind, kind, "u32", "u32"), compute, routed(compute, 2, 3))


@handles("szext", ("u32", "s32"))
def extend(form: Form) -> Recipe:
    """`.wrap`, `.clamp`."""
    kind, wrap = form.type(), form.take(("wrap", "clamp")) == "wrap"

    def compute(a: Bits, count: Bits) -> Bits:
        count = count & 31 if wrap else np.minimum(count, 32)
        return _sign_extend(a, count, 32) if kind == "s32" else a & _below(count, 32)

    return Recipe((kind,), (kind, "u32"), compute, routed(compute, 1))


@handles("bmsk", ("b32",))
def bit_mask(form: Form) -> Recipe:
    """`.wrap`, `.clamp`."""
    keep = np.uint32(31) if form.take(("wrap", "clamp")) == "wrap" else ONES[32]
    return Recipe((form.type(),), ("u32", "u32"), lambda start, length: _below(length & keep, 32) << (start & keep))


# The generic selector that each mode stands for, by the low two bits of its operand.
_PERMUTE_MODES = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


@handles("prmt", ("b32",))
def permute(form: Form) -> Recipe:
    """The generic form and all six modes."""
    mode = form.take(_PERMUTE_MODES, "")
    selectors = np.array(_PERMUTE_MODES.get(mode, ()), np.uint32)

    def compute(a: Bits, b: Bits, selector: Bits) -> Bits:
        if mode:
            selector = selectors[selector & 3]
        if selector.ndim == 0:
            return _permute_uniformly(a, b, int(selector))
        pool, result = a.astype(np.uint64) | b.astype(np.uint64) << 32, np.uint32(0)
        for position in range(4):
            nibble = selector >> (4 * position)
            byte = (pool >> ((nibble & 7) << 3)).astype(np.uint32) & 255
            result = result | np.where(nibble & 8, (byte >> 7) * 255, byte) << (8 * position)
        return result

    return Recipe((form.type(),), ("b32",) * 3, compute, routed(compute, 2))


def _permute_uniformly(a: Bits, b: Bits, selector: int) -> Bits:
    result = np.uint32(0)
    for position in range(4):
        nibble = selector >> (4 * position)
        word, start = b if nibble & 4 else a, 8 * (nibble & 3)
        byte = (word >> (start + 7) & 1) * 255 if nibble & 8 else word >> start & 255
        result = result | byte << (8 * position)
    return result


@handles("brev", ("b32", "b64"))
def reverse(form: Form) -> Recipe:
    kind = form.type()

    def compute(a: Bits) -> Bits:
        flat = np.ascontiguousarray(a).byteswap()
        return _REVERSED_BYTE[flat.view(np.uint8)].view(a.dtype).reshape(a.shape)

    return Recipe((kind,), (kind,), compute, routed(compute))


@handles("popc", ("b32", "b64"))
def count_ones(form: Form) -> Recipe:
    return Recipe(("u32",), (form.type(),), lambda a: np.bitwise_count(a).astype(np.uint32))


@handles("clz", ("b32", "b64"))
def count_leading_zeros(form: Form) -> Recipe:
    kind = form.type()
    return Recipe(("u32",), (kind,), lambda a: width(kind) - _bit_length(a, width(kind)))


@handles("bfind", _WORDS)
def find_highest(form: Form) -> Recipe:
    """`.shiftamt`."""
    kind, as_shift = form.type(), form.flag("shiftamt")
    bits = width(kind)

    def compute(a: Bits) -> Bits:
        length = _bit_length(np.where(a >> (bits - 1), ~a, a) if kind[0] == "s" else a, bits)
        return np.where(length == 0, ONES[32], bits - length if as_shift else length - 1)

    return Recipe(("u32",), (kind,), compute)
