"""Instructions that do the work of several of Hopper's."""

from runners.gpu.hopper.writer import Unsupported, Writer, items, replaces, text, vector
from runners.ptx import Address, Instruction


@replaces(r"(add|sub|mul|fma)\..*f32x2")
def packed_arithmetic(out: Writer, instruction: Instruction) -> bool:
    result, *sources = map(text, instruction.operands)
    halves = [out.halves(out.value("mov.b64", source, kind="b64"), 64) for source in sources]
    form = instruction.form.replace("f32x2", "f32")
    out.emit("mov.b64", result, vector([out.value(form, *operands) for operands in zip(*halves, strict=True)]))
    return True


@replaces(r"(min|max)\..*f32")
def three_way_extreme(out: Writer, instruction: Instruction) -> bool:
    if len(instruction.operands) != 4:
        return False
    result, *sources = map(text, instruction.operands)
    if "abs" in instruction.modifiers:
        sources = [out.value("abs.f32", source) for source in sources]
    form = instruction.form.replace(".abs", "")
    out.emit(form, result, out.value(form, *sources[:2]), sources[2])
    return True


@replaces(r"(add|sub|fma)\.(.*\.)?f32\.b?f16")
def mixed_precision(out: Writer, instruction: Instruction) -> bool:
    """Every source but the last is 16 bits wide, and widens exactly."""
    result, *narrow, last = map(text, instruction.operands)
    kind = "bf16" if "bf16" in instruction.modifiers else "f16"
    widened = [out.value(f"cvt.f32.{kind}", source) for source in narrow]
    out.emit(instruction.form.replace(f".{kind}", ""), result, *widened, last)
    return True


@replaces(r"(ld|st)\.(.*\.)?(v8\.[bsuf]32|v4\.[bsuf]64)")
def wide_access(out: Writer, instruction: Instruction) -> bool:
    """A 256-bit access as two of 128 bits, which still fault unless the address is a multiple of 32."""
    loads = instruction.opcode == "ld"
    first, second, *policy = instruction.operands
    address, values = (second, first) if loads else (first, second)
    if not isinstance(address, Address):
        raise Unsupported
    names = [text(item) for item in items(values)]
    half, kind = len(names) // 2, "b32" if len(names) == 8 else "b64"
    if "_" in names and not loads:
        raise Unsupported
    names = [out.fresh(kind) if name == "_" else name for name in names]
    kept = [word for word in instruction.modifiers if not word.startswith("L2::evict")]
    form = ".".join([instruction.opcode, *kept]).replace(f".v{len(names)}", f".v{half}")
    start = out.address(address)
    stray = out.value("shr.u64", out.value("and.b64", start, 16, kind="b64"), 4, kind="b64")
    start = out.value("or.b64", start, stray, kind="b64")
    for part in range(2):
        operands = [f"[{start}+{16 * part}]", vector(names[part * half :][:half])]
        out.emit(form, *(reversed(operands) if loads else operands), *map(text, policy))
    return True


@replaces(r"st\.bulk")
def zero_fill(out: Writer, instruction: Instruction) -> bool:
    address, size, _ = instruction.operands
    if not isinstance(address, Address):
        raise Unsupported
    space = ".shared" if "shared::cta" in instruction.modifiers else ""
    at, loop = out.address(address), f"$hopper_fill_{instruction.span[0]}"
    end = out.value("add.s64", at, out.widened(size), kind="b64")
    out.statements.append(f"{loop}:")
    more = out.value("setp.lt.u64", at, end)
    out.emit(f"@{more} st{space}.b64", f"[{at}]", 0)
    out.emit("add.s64", at, at, 8)
    out.emit(f"@{more} bra", loop)
    return True
