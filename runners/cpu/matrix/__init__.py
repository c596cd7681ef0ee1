"""`mma.sync` as pure NumPy functions on the fragments of many warps at once."""

import numpy as np

from runners.cpu.matrix.decoding import Mma, decode, supported
from runners.cpu.matrix.form import Form
from runners.cpu.matrix.scales import BadSelector

__all__ = ["BadSelector", "Form", "Mma", "decode", "supported"]

# Once glibc has freed a block this large, it serves smaller ones from a heap that it keeps. Until then it maps and
# unmaps every large temporary, and the page faults cost several times the arithmetic.
np.empty(31 << 20, np.uint8)
