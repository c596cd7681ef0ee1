"""Conversions to and from E2M1 and UE8M0 pairs, bit for bit. The first source goes to the high half."""

from runners.gpu.hopper.writer import Unsupported, Writer, replaces, text
from runners.ptx import Instruction

_INFINITY = 0x7F800000
_ONE = 0x3F800000
_SIX = 0x40C00000


@replaces(r"cvt\..*e2m1x2")
def e2m1(out: Writer, instruction: Instruction) -> bool:
    to, source = _types(instruction)
    result, relu = text(instruction.operands[0]), "relu" in instruction.modifiers
    if to == "e2m1x2" and "rn" in instruction.modifiers:
        high, low = (_to_e2m1(out, value, relu) for value in _sources(out, instruction, source))
        out.emit("cvt.u8.u32", result, out.value("mad.lo.u32", high, 16, low))
    elif to == "f16x2":
        codes = out.value("cvt.u32.u8", text(instruction.operands[1]))
        spread = out.value("mad.lo.u32", out.value("shr.u32", codes, 4), 1 << 16, out.value("and.b32", codes, 15))
        magnitudes = out.value("shl.b32", out.value("and.b32", spread, 0x00070007), 9)
        signs = out.value("shl.b32", out.value("and.b32", spread, 0x00080008), 12)
        small = out.value("or.b32", magnitudes, signs)  # each half is 2^-14 of its value
        values = out.value("mul.rn.f16x2", small, out.value("mov.b32", 0x74007400))
        out.emit("mov.b32", result, out.value("max.f16x2", values, out.value("mov.b32", 0)) if relu else values)
    else:
        raise Unsupported
    return True


@replaces(r"cvt\..*ue8m0x2")
def ue8m0(out: Writer, instruction: Instruction) -> bool:
    to, source = _types(instruction)
    result = text(instruction.operands[0])
    if to == "ue8m0x2":
        high, low = (_to_ue8m0(out, value, instruction) for value in _sources(out, instruction, source))
        out.emit("cvt.u16.u32", result, out.value("mad.lo.u32", high, 1 << 8, low))
    elif to == "bf16x2":
        codes = out.value("cvt.u32.u16", text(instruction.operands[1]))
        high, low = (_from_ue8m0(out, out.value("bfe.u32", codes, start, 8)) for start in (8, 0))
        out.emit("mad.lo.u32", result, high, 1 << 16, low)
    else:
        raise Unsupported
    return True


def _types(instruction: Instruction) -> tuple[str, str]:
    types = [word for word in instruction.modifiers if word == "f32" or word.endswith("x2")]
    if len(types) != 2 or set(instruction.modifiers) - {*types, "rn", "rz", "rp", "relu", "satfinite"}:
        raise Unsupported
    return types[0], types[1]


def _sources(out: Writer, instruction: Instruction, source: str) -> list[str]:
    """The two values to narrow as f32 bits, high first."""
    if source == "f32":
        return [out.value("mov.f32", text(operand)) for operand in instruction.operands[1:]]
    if source not in ("f16x2", "bf16x2"):
        raise Unsupported
    low, high = out.halves(text(instruction.operands[1]), 32)
    return [out.value(f"cvt.f32.{source[:-2]}", half) for half in (high, low)]


def _to_e2m1(out: Writer, bits: str, relu: bool) -> str:
    """Adding 2^23 steps of the value's binade rounds it to even and leaves the count of steps in the low bits."""
    clamped = out.value("min.u32", out.value("and.b32", bits, 0x7FFFFFFF), _SIX)  # NaN too
    binade = out.value("max.u32", out.value("and.b32", clamped, _INFINITY), _ONE)
    steps = out.value("and.b32", out.value("add.rn.f32", clamped, out.value("add.u32", binade, 22 << 23)), 7)
    code = out.value("add.u32", steps, out.value("shr.u32", out.value("sub.u32", binade, _ONE), 22))
    negative = out.value("setp.le.u32", out.value("xor.b32", bits, 0x80000000), _INFINITY)  # NaN is not
    return out.value("selp.b32", 0 if relu else out.value("or.b32", code, 8), code, negative)


def _to_ue8m0(out: Writer, bits: str, instruction: Instruction) -> str:
    magnitude = out.value("and.b32", bits, 0x7FFFFFFF)
    rounded = out.value("add.u32", magnitude, 0x7FFFFF if "rp" in instruction.modifiers else 0)
    largest = 0xFE if "satfinite" in instruction.modifiers else 0xFF
    code = out.value("min.u32", out.value("shr.u32", rounded, 23), largest)
    code = out.value("selp.b32", 0, code, out.value("setp.le.u32", magnitude, 0x00400000))  # code 0 is 2^-127
    return out.value("selp.b32", 0xFF, code, out.value("setp.gt.u32", magnitude, _INFINITY))


def _from_ue8m0(out: Writer, code: str) -> str:
    bits = out.value("max.u32", out.value("shl.b32", code, 7), 0x0040)  # 2^-127 is subnormal in bf16
    return out.value("selp.b32", 0x7FFF, bits, out.value("setp.eq.u32", code, 0xFF))
