"""Register-to-register instructions, which `runners.cpu.alu` computes."""

from runners.cpu import alu
from runners.cpu.group import Group
from runners.cpu.limits import ARITHMETIC, FUSED, ROUNDED, Cost
from runners.cpu.program.decoder import Decoder
from runners.cpu.program.node import Step
from runners.cpu.report import Unsupported
from runners.cpu.values import Tainted, bits_of, first_origin, taint, undefined_of
from runners.ptx import Instruction

_FLOATS = frozenset(("f16", "f16x2", "bf16", "bf16x2", "f32", "f32x2", "f64"))


def arithmetic(decoder: Decoder) -> None:
    operation = alu.decode(decoder.instruction, decoder.frame.function.register_type)
    if operation is None:
        raise Unsupported("the instruction or one of its modifiers is unknown")
    decoder.modifiers.clear()
    sources = [decoder.slot_source(slot) for slot in operation.sources]
    destinations = [decoder.destination(slot.name) for slot in operation.destinations]
    decoder.emit(_step(operation, sources, destinations), _cost(decoder.instruction), pure=True)


def _cost(instruction: Instruction) -> Cost:
    if instruction.opcode in ("mov", "selp") or _FLOATS.isdisjoint(instruction.modifiers):
        return ARITHMETIC
    return FUSED if instruction.opcode in ("fma", "mad") else ROUNDED


def _step(operation: alu.Operation, sources: list[int], destinations: list[int]) -> Step:
    compute = operation.compute

    def general(group: Group) -> None:
        values = [group.registers[slot] for slot in sources]
        origin = first_origin(values)
        bits = [bits_of(value) for value in values] if origin else values
        results = compute(*bits) if len(destinations) > 1 else [compute(*bits)]
        if origin:
            masks = operation.undefined(bits, [undefined_of(value) for value in values])
            results = [taint(result, mask, origin) for result, mask in zip(results, masks, strict=True)]
        for slot, result in zip(destinations, results, strict=True):
            group.write(slot, result)

    if len(destinations) > 1 or len(sources) not in (1, 2):
        return general
    first, second, destination = sources[0], sources[-1], destinations[0]

    def unary(group: Group) -> None:
        registers = group.registers
        value = registers[first]
        if type(value) is Tainted:
            general(group)
        elif group.preserved:
            group.write(destination, compute(value))
        else:
            registers[destination] = compute(value)

    def binary(group: Group) -> None:
        registers = group.registers
        left, right = registers[first], registers[second]
        if type(left) is Tainted or type(right) is Tainted:
            general(group)
        elif group.preserved:
            group.write(destination, compute(left, right))
        else:
            registers[destination] = compute(left, right)

    return unary if len(sources) == 1 else binary
