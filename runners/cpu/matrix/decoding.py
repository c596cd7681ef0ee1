"""Which `mma` instructions are modelled, and their operands."""

import functools
import re
from dataclasses import dataclass

from runners.cpu.alu.binding import flatten, slot
from runners.cpu.alu.operation import Slot
from runners.cpu.alu.registry import NotModelled
from runners.cpu.matrix.form import Form
from runners.formats import FORMATS
from runners.ptx import Instruction

_IN_A_BYTE = ("e4m3", "e5m2", "e3m2", "e2m3", "e2m1")

# Kind, element types, their bits in a register, values of k, accumulators.
_UNSCALED = (
    ("", ("f16",), 16, (8, 16), ("f32", "f16")),
    ("", ("bf16",), 16, (8, 16), ("f32",)),
    ("", ("tf32",), 32, (4, 8), ("f32",)),
    ("", ("e4m3", "e5m2"), 8, (16, 32), ("f32", "f16")),
    ("f8f6f4", _IN_A_BYTE, 8, (32,), ("f32", "f16")),
    ("", ("s8", "u8"), 8, (16, 32), ("s32",)),
    ("", ("s4", "u4"), 4, (32, 64), ("s32",)),
)
# Kind, element types, k, scales along k, their type, and whether `scale_vec` may be left out.
_SCALED = (
    ("mxf4nvf4", ("e2m1",), 64, 4, "ue4m3", False),
    ("mxf4nvf4", ("e2m1",), 64, 4, "ue8m0", False),
    ("mxf4nvf4", ("e2m1",), 64, 2, "ue8m0", False),
    ("mxf4", ("e2m1",), 64, 2, "ue8m0", True),
    ("mxf8f6f4", _IN_A_BYTE, 32, 1, "ue8m0", True),
)


@dataclass(frozen=True)
class Mma:
    """One instruction. Its slots are in the order that `form.compute` takes them."""

    form: Form
    d: tuple[Slot, ...]
    a: tuple[Slot, ...]
    b: tuple[Slot, ...]
    c: tuple[Slot, ...]
    scales: tuple[Slot, ...] = ()
    selectors: tuple[Slot, ...] = ()


def decode(instruction: Instruction) -> Mma | None:
    """The MMA, or None unless this is an `mma.sync` whose every modifier is modelled."""
    form = _form(instruction.modifiers) if instruction.opcode == "mma" else None
    if form is None:
        return None
    row_words, accumulators = form.k * form.element_bits // 128, 2 if form.accumulator == "f16" else 4
    sizes = [accumulators, 2 * row_words, row_words, accumulators] + [1, 2, 1, 2] * bool(form.scale_format)
    operands = [flatten([operand]) for operand in instruction.operands]
    if list(map(len, operands)) != sizes:
        return None
    accumulator = "f32" if form.accumulator == "f32" else "b32"
    kinds = (accumulator, "b32", "b32", accumulator, "b32", "u16", "b32", "u16")
    try:
        d, a, b, c, *rest = (
            tuple(slot(item, kind) for item in items) for items, kind in zip(operands, kinds, strict=False)
        )
    except NotModelled:
        return None
    return Mma(form, d, a, b, c, rest[0] + rest[2], rest[1] + rest[3]) if rest else Mma(form, d, a, b, c)


@functools.cache
def _form(modifiers: tuple[str, ...]) -> Form | None:
    types = [word for word in modifiers if word in FORMATS or re.fullmatch(r"[su]\d+", word)]
    layouts = [word for word in modifiers if word in ("row", "col")]
    if len(types) < 4 or types[0] != types[3] or layouts != ["row", "col"]:
        return None
    accumulator, a, b, _, *scale = types
    rest = set(modifiers) - {*types, *layouts, "sync", "aligned"}
    saturates = accumulator == "s32" and "satfinite" in rest
    for kind, elements, bits, depths, accumulators in _UNSCALED:
        for k in depths:
            words = {f"m16n8k{k}", kind and f"kind::{kind}", "satfinite" * saturates} - {""}
            if rest == words and a in elements and b in elements and accumulator in accumulators and not scale:
                return Form(k, a, b, bits, accumulator, saturates=saturates)
    for kind, elements, k, count, scale_type, is_default in _SCALED:
        words = {f"m16n8k{k}", f"kind::{kind}", "block_scale"}
        named = rest == words | {f"scale_vec::{count}X"} or (is_default and rest == words)
        if named and a in elements and b in elements and accumulator == "f32" and scale == [scale_type]:
            return Form(k, a, b, 256 // k, accumulator, FORMATS[scale_type], count)
    return None


def supported() -> list[tuple[str, str, str]]:
    """Opcode, family and the forms that are modelled."""
    scaled = [
        f"m16n8k{k} `.kind::{kind}.block_scale` {count}X: {', '.join(elements)} with {scale} scales"
        for kind, elements, k, count, scale, _ in _SCALED
    ]
    unscaled = [
        f"{', '.join(f'm16n8k{k}' for k in depths)}{kind and f' `.kind::{kind}`'}: "
        f"{', '.join(elements)} into {' or '.join(accumulators)}"
        for kind, elements, _, depths, accumulators in _UNSCALED
    ]
    return [("mma", "matrix", forms) for forms in scaled + unscaled]
