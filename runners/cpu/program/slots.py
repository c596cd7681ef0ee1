"""The register file's plan. Constants and special registers have slots too, so every operand is an index."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from runners.cpu.alu import ONES, UNSIGNED
from runners.cpu.special import SPECIALS
from runners.cpu.values import Origin, Tainted, Value

if TYPE_CHECKING:
    from runners.cpu.wave import Wave

SINK = 0  # written, never read


class Slots:
    def __init__(self) -> None:
        self.widths = [32]
        self._initial: list[Value] = [np.uint32(0)]
        self._index: dict[Hashable, int] = {}
        self._names: dict[int, str] = {}
        self._specials: dict[int, str] = {}

    def _add(self, bits: int, value: int = 0) -> int:
        self.widths.append(bits)
        self._initial.append(UNSIGNED[bits](value))
        return len(self.widths) - 1

    def register(self, name: str, bits: int) -> int:
        slot = self._add(bits)
        self._names[slot] = name
        return slot

    def constant(self, value: int, bits: int) -> int:
        key = (value & (1 << bits) - 1, bits)
        if key not in self._index:
            self._index[key] = self._add(bits, key[0])
        return self._index[key]

    def special(self, name: str, bits: int) -> int:
        if (name, bits) not in self._index:
            self._index[name, bits] = slot = self._add(bits)
            self._specials[slot] = name
        return self._index[name, bits]

    def initial(self, wave: "Wave", live: list[int]) -> list[Value]:
        """The registers of all the wave's warps. Those in `live` may be read before they are written."""
        registers = self._initial.copy()
        for slot, name in self._specials.items():
            registers[slot] = np.asarray(SPECIALS[name](wave)).astype(UNSIGNED[self.widths[slot]])[()]
        for slot in live if wave.sanitiser else ():
            if slot in self._names:
                origin = Origin(f"register {self._names[slot].partition('#')[0]}, which was never written", "register")
                registers[slot] = Tainted(registers[slot], ONES[self.widths[slot]], origin)
        return registers
