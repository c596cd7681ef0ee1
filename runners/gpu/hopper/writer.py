"""Writing the PTX that replaces an instruction, and the registry of replacements."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from runners.ptx import Address, Function, Group, Instruction, Name, Number, Operand

# How many registers of shared work stay live. More would spill; fewer would lengthen the driver's compile.
_REMEMBERED_REGISTERS = 64


class Unsupported(Exception):
    """Hopper lacks this, and nothing replaces it."""


def text(operand: Operand) -> str:
    """`operand` as it is written at its own instruction."""
    if isinstance(operand, Name):
        offset = f"+{operand.offset}" if operand.offset else ""
        return "!" * operand.negated + operand.name.partition("#")[0] + offset
    if isinstance(operand, Number):
        prefix = {0: "", 32: "0f", 64: "0d"}[operand.float_bits]
        return f"{prefix}{operand.value:0{operand.float_bits // 4}X}" if prefix else str(operand.value)
    if isinstance(operand, Group):
        return vector([text(item) for item in operand.items])
    place = text(Name(operand.base, offset=operand.offset)) if operand.base else str(operand.offset)
    return f"[{place}, {text(Group(operand.coordinates))}]" if operand.coordinates else f"[{place}]"


def vector(names: Sequence[str]) -> str:
    return "{" + ", ".join(names) + "}"


def items(operand: Operand) -> tuple[Operand, ...]:
    """The members of a vector operand. Producers write a vector of one with or without braces."""
    return operand.items if isinstance(operand, Group) else (operand,)


def _names(operands: Sequence[Operand]) -> Iterator[str]:
    return (item.name for operand in operands for item in items(operand) if isinstance(item, Name))


@dataclass
class Writer:
    """Collects the statements of one replacement, and the fresh registers of a whole function."""

    function: Function
    packed_maps: Sequence[tuple[str, int]] = ()  # parameter and offset of each packed-FP4 tensor map
    clustered: bool = False
    statements: list[str] = field(default_factory=list)
    _declared: Counter[str] = field(default_factory=Counter)
    _remembered: dict[Hashable, tuple[frozenset[str], list[str]]] = field(default_factory=dict)

    def emit(self, form: str, *operands: str | int) -> None:
        self.statements.append(f"{form} {', '.join(map(str, operands))};")

    def fresh(self, kind: str = "b32") -> str:
        self._declared[kind] += 1
        return f"%hopper_{kind}_{self._declared[kind] - 1}"

    def value(self, form: str, *operands: str | int, kind: str = "b32") -> str:
        """Emit an instruction whose result goes to a fresh register, and return that register."""
        result = self.fresh("pred" if form.startswith("setp") else kind)
        self.emit(form, result, *operands)
        return result

    def halves(self, source: str, bits: int) -> tuple[str, str]:
        """The low and high halves of a value of `bits` bits."""
        low, high = self.fresh(f"b{bits // 2}"), self.fresh(f"b{bits // 2}")
        self.emit(f"mov.b{bits}", vector([low, high]), source)
        return low, high

    def address(self, address: Address) -> str:
        """A 64-bit register that holds `address`, its coordinates aside."""
        base = self.widened(Name(address.base) if address.base else Number(0))
        return self.value("add.s64", base, address.offset, kind="b64")

    def widened(self, operand: Operand) -> str:
        """A 64-bit copy of a number, a variable's address or a register."""
        narrow = isinstance(operand, Name) and (self.function.register_type(operand.name) or "").endswith("32")
        return self.value("cvt.u64.u32" if narrow else "mov.u64", text(operand), kind="b64")

    def declarations(self) -> str:
        return "".join(f" .reg .{kind} %hopper_{kind}_<{count}>;" for kind, count in self._declared.items())

    def once(self, what: str, sources: Sequence[Operand], compute: Callable[[], list[str]]) -> list[str]:
        """The registers that `compute` fills from `sources`, reused while those are sure to be unchanged."""
        key = (what, *sources)
        entry = self._remembered.pop(key, None) or (frozenset(_names(sources)), compute())
        self._remembered[key] = entry
        while sum(len(registers) for _, registers in self._remembered.values()) > _REMEMBERED_REGISTERS:
            del self._remembered[next(iter(self._remembered))]
        return entry[1]

    def forget(self, overwritten_by: Instruction | None = None) -> None:
        """Drop the shared work that an instruction may make stale, or all of it."""
        if overwritten_by is None:
            self._remembered.clear()
        elif self._remembered:
            written = set(_names(overwritten_by.operands[:1]))
            self._remembered = {key: entry for key, entry in self._remembered.items() if not entry[0] & written}


# Emits the replacement and returns True, or returns False to keep the instruction. The caller applies its guard.
Replacement = Callable[[Writer, Instruction], bool]
REPLACEMENTS: list[tuple[re.Pattern[str], Replacement]] = []


def replaces(pattern: str) -> Callable[[Replacement], Replacement]:
    """Register a replacement for the instructions whose form starts with a match of `pattern`."""

    def register(replacement: Replacement) -> Replacement:
        REPLACEMENTS.append((re.compile(pattern), replacement))
        return replacement

    return register
