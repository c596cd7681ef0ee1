"""The one PTX reader."""

from runners.ptx.reader import PtxError, read
from runners.ptx.syntax import Address, Function, Group, Instruction, Module, Name, Number, Operand, Variable

__all__ = [
    "Address",
    "Function",
    "Group",
    "Instruction",
    "Module",
    "Name",
    "Number",
    "Operand",
    "PtxError",
    "Variable",
    "read",
]
