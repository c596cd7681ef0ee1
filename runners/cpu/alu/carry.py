"""Extended-precision integer arithmetic.

As on the hardware, a subtraction adds the complement, so the flag it leaves means "no borrow".
"""

import numpy as np

from runners.cpu.alu.integer import high_product
from runners.cpu.alu.operation import Bits, Compute
from runners.cpu.alu.registry import Form, Recipe, handles, require


@handles("add addc sub subc mad madc", ("u32", "s32", "u64", "s64"))
def with_carry(form: Form) -> Recipe:
    """`.cc` and the carry chain."""
    kind, reads_carry, writes_carry = form.type(), form.opcode.endswith("c"), form.flag("cc")
    require(reads_carry or writes_carry)
    subtracts, multiplies = form.opcode.startswith("sub"), form.opcode.startswith("mad")
    product: Compute = high_product(kind) if multiplies and form.take(("lo", "hi")) == "hi" else np.multiply

    def compute(*values: Bits) -> Bits:
        a, b = (product(*values[:2]), values[2]) if multiplies else values[:2]
        partial = a + (~b if subtracts else b)
        total = partial + (values[-1] if reads_carry else np.bool_(subtracts))
        return (total, (partial < a) | (total < partial)) if writes_carry else total

    sources = (kind,) * (2 + multiplies) + ("carry",) * reads_carry
    return Recipe((kind,) + ("carry",) * writes_carry, sources, compute)
