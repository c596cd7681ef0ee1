"""`mma.sync` as pure NumPy functions on the fragments of many warps at once."""

from runners.cpu.matrix.decoding import Mma, decode, supported
from runners.cpu.matrix.form import Form
from runners.cpu.matrix.scales import BadSelector

__all__ = ["BadSelector", "Form", "Mma", "decode", "supported"]
