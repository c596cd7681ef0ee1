"""Register-to-register instructions as pure NumPy functions."""

from runners.cpu.alu.operation import CARRY, ONES, UNSIGNED, Operation, Slot

__all__ = ["CARRY", "ONES", "UNSIGNED", "Operation", "Slot"]
