"""Joining a recipe to one instruction's operands."""

from collections.abc import Callable, Sequence

import numpy as np

from runners.cpu.alu.operation import CARRY, ONES, SIGNED, UNSIGNED, Bits, Compute, Operation, Slot
from runners.cpu.alu.registry import NotModelled, is_known, recipe, require, width
from runners.formats import F32, F64, FORMATS
from runners.ptx import Group, Instruction, Name, Number, Operand


def decode(instruction: Instruction, register_type: Callable[[str], str | None] | None = None) -> Operation | None:
    """The operation, or None unless this is a register-to-register instruction whose every modifier is modelled.

    `register_type` gives declared types, because the registers of a `cvt` may be wider than its types.
    """
    if not (is_known(instruction.opcode) and instruction.operands):
        return None
    targets, inputs = flatten(instruction.operands[:1]), flatten(instruction.operands[1:])
    found = recipe(instruction.opcode, instruction.modifiers, len(targets), len(inputs))
    if found is None:
        return None
    try:
        sources = tuple(map(slot, [*inputs, CARRY], found.sources))
        destinations = tuple(map(slot, [*targets, CARRY], found.destinations))
        require(all(each.name for each in destinations))
        operation = Operation(sources, destinations, found.compute, found.rule)
        if any(map(_is_negated, inputs)):
            operation = _negating(operation, inputs)
        if instruction.opcode == "cvt" and register_type:
            operation = _in_declared_registers(operation, found.destinations[0], register_type)
    except NotModelled:
        return None
    return operation


def flatten(operands: Sequence[Operand]) -> list[Operand]:
    return [item for operand in operands for item in (operand.items if isinstance(operand, Group) else (operand,))]


def slot(operand: Operand, kind: str) -> Slot:
    """The slot for an operand of this PTX type. Raises NotModelled for an address or a group."""
    if isinstance(operand, Name):
        require(kind == "pred" or not operand.negated)
        return Slot(Name(operand.name) if operand.negated else operand, width(kind))
    if isinstance(operand, Number):
        return Slot(None, width(kind), immediate(operand, kind))
    raise NotModelled


def immediate(number: Number, kind: str) -> Bits:
    """The bits that an immediate has as an operand of this PTX type."""
    bits = width(kind)
    if bits == 1:
        return np.bool_(number.value)
    if number.float_bits and number.float_bits != bits:
        value = (F32 if number.float_bits == 32 else F64).decode(number.value)
        return UNSIGNED[bits](FORMATS.get(kind, F64 if bits == 64 else F32).encode(value))
    if not number.float_bits and kind in ("f32", "f64"):
        return UNSIGNED[bits](FORMATS[kind].encode(float(number.value)))
    return UNSIGNED[bits](number.value & ((1 << bits) - 1))


def _is_negated(operand: Operand) -> bool:
    return isinstance(operand, Name) and operand.negated


def _negating(inner: Operation, inputs: Sequence[Operand]) -> Operation:
    flips = [_is_negated(operand) for operand in inputs]

    def flipped(values: Sequence[Bits]) -> list[Bits]:
        return [~value if flip else value for value, flip in zip(values, flips, strict=True)]

    return Operation(
        inner.sources,
        inner.destinations,
        lambda *values: inner.compute(*flipped(values)),
        lambda values, masks: inner.undefined(flipped(values), masks),
    )


def _in_declared_registers(inner: Operation, kind: str, register_type: Callable[[str], str | None]) -> Operation:
    """Wider sources are truncated. A wider destination is sign-extended for a signed type, else zero-extended."""

    def declared(each: Slot) -> Slot:
        register = register_type(each.name.name) if each.name else None
        bits = width(register) if register else each.bits
        require(bits >= each.bits and bits in ONES)
        return each if bits == each.bits else each._replace(bits=bits)

    sources, (destination,) = tuple(map(declared, inner.sources)), map(declared, inner.destinations)
    if all(new is old for new, old in zip((*sources, destination), inner.sources + inner.destinations, strict=True)):
        return inner
    narrow_types = [UNSIGNED[each.bits] for each in inner.sources]
    result_type = (SIGNED if kind[0] == "s" else UNSIGNED)[inner.destinations[0].bits]
    wide_type = UNSIGNED[destination.bits]

    def narrowed(values: Sequence[Bits]) -> list[Bits]:
        return [value.astype(narrow) for value, narrow in zip(values, narrow_types, strict=True)]

    extend: Compute = lambda result: result.view(result_type).astype(wide_type)  # noqa: E731
    return Operation(
        sources,
        (destination,),
        lambda *values: extend(inner.compute(*narrowed(values))),
        lambda values, masks: [extend(inner.undefined(narrowed(values), narrowed(masks))[0])],
    )
