"""What an instruction reads and writes, and where control can go after it."""

from collections.abc import Iterable

from runners.ptx.syntax import Address, Function, Group, Instruction, Name, Operand

# Their first operand is a source or a label. Any other instruction writes its first operand, unless that is an address.
_NO_RESULT = frozenset({"bra", "brx", "nanosleep", "pmevent", "stackrestore"})


def names(operands: Iterable[Operand]) -> list[str]:
    """Every register, variable and label in `operands`, addresses included."""
    found: list[str] = []
    for operand in operands:
        if isinstance(operand, Name):
            found.append(operand.name)
        elif isinstance(operand, Group):
            found += names(operand.items)
        elif isinstance(operand, Address):
            found += [operand.base, *names(operand.coordinates)] if operand.base else []
    return found


def _has_result(instruction: Instruction) -> bool:
    if not instruction.operands or instruction.opcode in _NO_RESULT:
        return False
    if instruction.opcode in ("bar", "barrier"):
        return "red" in instruction.modifiers
    if instruction.opcode == "call":
        return isinstance(instruction.operands[0], Group)
    return not isinstance(instruction.operands[0], Address)


def written(instruction: Instruction) -> list[str]:
    return names(instruction.operands[:1]) if _has_result(instruction) else []


def sources(instruction: Instruction) -> tuple[Operand, ...]:
    """The operands that are read. The guard is not among them."""
    return instruction.operands[1:] if _has_result(instruction) else instruction.operands


def targets(function: Function, index: int) -> list[int]:
    """Where control goes if instruction `index` takes effect. `len(function.instructions)` is the function's end."""
    instruction = function.instructions[index]
    if instruction.opcode == "bra":
        return [function.labels[label] for label in names(instruction.operands)]
    if instruction.opcode == "brx":
        return [function.labels[label] for label in function.branch_targets[names(instruction.operands)[-1]]]
    if instruction.opcode in ("ret", "exit"):
        return [len(function.instructions)]
    return [] if instruction.opcode == "trap" else [index + 1]


def successors(function: Function, index: int) -> list[int]:
    """`targets`, and the next instruction if a guard may skip this one."""
    found = targets(function, index)
    return [*found, index + 1] if function.instructions[index].guard and index + 1 not in found else found


def predecessors(function: Function) -> list[list[int]]:
    """The inverse of `successors`, for each instruction and for the function's end."""
    found: list[list[int]] = [[] for _ in range(len(function.instructions) + 1)]
    for index in range(len(function.instructions)):
        for following in successors(function, index):
            found[following].append(index)
    return found
