"""Register-to-register instructions as pure NumPy functions. Importing a family registers its handlers."""

from runners.cpu.alu import approximate, bits, carry, compare, convert, floating, integer, logic
from runners.cpu.alu.binding import decode, immediate
from runners.cpu.alu.combine import combiner
from runners.cpu.alu.operation import CARRY, ONES, UNSIGNED, Operation, Slot
from runners.cpu.alu.registry import supported

FAMILIES = (approximate, bits, carry, compare, convert, floating, integer, logic)

__all__ = ["CARRY", "ONES", "UNSIGNED", "Operation", "Slot", "combiner", "decode", "immediate", "supported"]
