"""Conversions."""

from collections.abc import Sequence

import numpy as np

from runners.cpu.alu.integer import numpy_type
from runners.cpu.alu.operation import UNSIGNED, Bits, Compute
from runners.cpu.alu.packed import element, for_each_element, join, spoiled
from runners.cpu.alu.registry import INTEGERS, ROUNDINGS, Form, Recipe, handles, require, width
from runners.cpu.alu.rounding import exactly_in_f64, reader, sum_to_odd, writer
from runners.cpu.alu.undefined import routed
from runners.formats import FORMATS, TO_INTEGER, Format

_INTEGERS = ("u8", "s8", *INTEGERS)
_FLOATS = ("f16", "bf16", "f32", "f64")
_NARROW_PAIRS = ("e2m1x2", "e2m3x2", "e3m2x2", "e4m3x2", "e5m2x2", "ue8m0x2")
_PAIRS = ("f16x2", "bf16x2", *_NARROW_PAIRS)
_TO_WHOLE = {f"{rounding}i": TO_INTEGER[rounding] for rounding in ROUNDINGS}


@handles("cvt", _INTEGERS)
def integer_to_integer(form: Form) -> Recipe:
    """From any integer; `.sat`."""
    result, source = form.type(), form.take(_INTEGERS)
    view, unsigned = numpy_type(source), UNSIGNED[width(result)]
    if form.flag("sat"):
        have, want = np.iinfo(view), np.iinfo(numpy_type(result))
        low, high = view(max(have.min, want.min)), view(min(have.max, want.max))
        return Recipe((result,), (source,), lambda a: np.clip(a.view(view), low, high).astype(unsigned))

    def compute(a: Bits) -> Bits:
        return a.view(view).astype(unsigned)

    return Recipe((result,), (source,), compute, routed(compute))


@handles("cvt", _INTEGERS)
def float_to_integer(form: Form) -> Recipe:
    """From f16, bf16, f32 or f64; `.rni`, `.rzi`, `.rmi`, `.rpi`; `.ftz`, `.sat`."""
    result, source, to_whole = form.type(), form.take(_FLOATS), _TO_WHOLE[form.take(_TO_WHOLE)]
    form.flag("sat")  # these conversions always saturate
    read, kind, bits = reader(source, source == "f32" and form.flag("ftz")), numpy_type(result), width(result)
    limits, unsigned = np.iinfo(kind), UNSIGNED[bits]
    for_nan = unsigned(1 << (bits - 1) if source == "f64" or bits == 64 else 0)

    def compute(a: Bits) -> Bits:
        whole = to_whole(read(a).astype(np.float64))
        # The largest 64-bit integers are not float64 values, so the upper bound is applied after the cast.
        fitted = np.where(whole >= float(limits.max), kind(limits.max), np.maximum(whole, limits.min).astype(kind))
        return np.where(np.isnan(whole), for_nan, fitted.view(unsigned))

    return Recipe((result,), (source,), compute)


@handles("cvt", _FLOATS)
def integer_to_float(form: Form) -> Recipe:
    """From any integer; every rounding mode; `.ftz`, `.sat`."""
    result, source, rounding = form.type(), form.take(_INTEGERS), form.take(ROUNDINGS)
    write = writer(result, rounding, ftz=result == "f32" and form.flag("ftz"), sat=form.flag("sat"))
    view = numpy_type(source)
    if width(source) < 64 or (result, rounding) == ("f64", "rn"):
        return Recipe((result,), (source,), lambda a: write(a.view(view).astype(np.float64)))
    add: Compute = exactly_in_f64(lambda a, b: a + b, np.add, rounding) if result == "f64" else sum_to_odd

    def compute(a: Bits) -> Bits:
        return write(add((a.view(view) >> 32).astype(np.float64) * 2.0**32, a.astype(np.uint32).astype(np.float64)))

    return Recipe((result,), (source,), compute)


@handles("cvt", _FLOATS)
def float_to_float(form: Form) -> Recipe:
    """From f16, bf16, f32 or f64; every rounding mode, also to whole numbers; `.ftz`, `.sat`, `.relu`, `.satfinite`."""
    result, source = form.type(), form.take(_FLOATS)
    ftz, sat = "f32" in (result, source) and form.flag("ftz"), form.flag("sat")
    to_whole = _TO_WHOLE.get(form.take(_TO_WHOLE, "")) if result == source else None
    rounding = form.take(ROUNDINGS, "rn" if width(result) >= width(source) else None)
    narrows_f32 = source == "f32" and width(result) == 16
    relu, finite = narrows_f32 and form.flag("relu"), narrows_f32 and form.flag("satfinite")
    if (result, source, ftz, sat) == ("f32", "bf16", False, False):  # a shift, which keeps a NaN's payload
        return Recipe((result,), (source,), lambda a: a.astype(np.uint32) << 16)
    if result == source and not (ftz or sat or to_whole):
        return Recipe((result,), (source,), lambda a: a)
    read = reader(source, ftz and source == "f32")
    write = writer(result, rounding, ftz=ftz and result == "f32", sat=sat, relu=relu, finite=finite)
    if source == "f64" and result != source and not sat:
        return Recipe((result,), (source,), lambda a: _keeping_nan(write(read(a)), a, FORMATS[result]))
    return Recipe((result,), (source,), lambda a: write(to_whole(read(a)) if to_whole else read(a)))


def _keeping_nan(codes: Bits, f64: Bits, format: Format) -> Bits:
    """An f64 NaN keeps its sign and the top of its payload, and becomes quiet."""
    payload = f64 >> (52 - format.mantissa_bits) & format.nan_code | 1 << (format.mantissa_bits - 1)
    nan = f64 >> 63 << (format.bits - 1) | (format.largest_code + 1) | payload
    return np.where(np.isnan(f64.view(np.float64)), nan.astype(format.storage), codes)


@handles("cvt", ("tf32",))
def to_tf32(form: Form) -> Recipe:
    """From f32; `.rna`, `.rn`, `.rz`; `.relu`, `.satfinite`."""
    result, source, rounding = form.type(), form.take(("f32",)), form.take(("rna", "rn", "rz"))
    finite = form.flag("satfinite")

    def ties_away(a: Bits) -> Bits:
        # Integer arithmetic on the code, so a NaN is only truncated.
        codes = (a + np.isfinite(a.view(np.float32)) * np.uint32(0x1000)) & 0xFFFFE000
        return codes - ~np.isfinite(codes.view(np.float32)) * np.uint32(0x2000) if finite else codes

    if rounding == "rna":
        return Recipe((result,), (source,), ties_away)
    write = writer(result, rounding, relu=form.flag("relu"), finite=finite)
    return Recipe((result,), (source,), lambda a: write(a.view(np.float32)))


@handles("cvt", _PAIRS)
def to_pair(form: Form) -> Recipe:
    """From two f32, or between a 16-bit pair and a narrower one; `.relu`, `.satfinite`; not `.rs`."""
    result, source = form.type(), form.take(("f32", *_PAIRS))
    require(source == "f32" or (result in _NARROW_PAIRS) != (source in _NARROW_PAIRS))
    rounding = form.take(("rz", "rp") if result == "ue8m0x2" else ("rn",) if result in _NARROW_PAIRS else ("rn", "rz"))
    finite = form.flag("satfinite")
    require(finite or result not in _NARROW_PAIRS or result == "ue8m0x2")
    read, write = reader(element(source)), writer(element(result), rounding, relu=form.flag("relu"), finite=finite)
    if source != "f32":
        if source in _NARROW_PAIRS:
            require(FORMATS[element(source)].largest <= FORMATS[element(result)].largest)
        return for_each_element(result, Recipe((element(result),), (element(source),), lambda a: write(read(a))))

    def rule(values: Sequence[Bits], masks: Sequence[Bits]) -> Sequence[Bits]:
        return [join(spoiled(masks[1:], result), spoiled(masks[:1], result), result)]

    return Recipe((result,), ("f32", "f32"), lambda high, low: join(write(read(low)), write(read(high)), result), rule)


@handles("cvt", ("u16", "s16", "u8", "s8", "u4", "s4", "u2", "s2"))
def pack_integers(form: Form) -> Recipe:
    """`.pack.sat` from two s32."""
    require(form.flag("pack") and form.flag("sat"))
    part, source = form.type(), form.take(("s32",))
    bits = width(part)
    low, high = (-(1 << (bits - 1)), (1 << (bits - 1)) - 1) if part[0] == "s" else (0, (1 << bits) - 1)
    carried = () if bits == 16 else (form.take(("b32",)),)

    def pack(a: Bits, b: Bits, *c: Bits) -> Bits:
        pair = (a & ((1 << bits) - 1)) << bits | b & ((1 << bits) - 1)
        return pair | c[0] << (2 * bits) if c else pair

    def compute(a: Bits, b: Bits, *c: Bits) -> Bits:
        return pack(*(np.clip(each.view(np.int32), low, high).view(np.uint32) for each in (a, b)), *c)

    def rule(values: Sequence[Bits], masks: Sequence[Bits]) -> Sequence[Bits]:
        return [pack(*((mask != 0) * np.uint32(0xFFFF) for mask in masks[:2]), *masks[2:])]

    return Recipe(("b32",), (source, source, *carried), compute, rule)
