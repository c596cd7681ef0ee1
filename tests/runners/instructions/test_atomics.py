import numpy as np

from tests.runners.instructions.lanewise import lanewise
from tests.runners.instructions.probe import Probe
from tests.runners.instructions.values import random_bits

FORMS = {
    "b32": ["and.b32", "or.b32", "xor.b32", "exch.b32", "add.u32", "inc.u32", "dec.u32", "min.s32", "max.u32"],
    "b64": ["add.u64", "min.u64", "max.s64", "exch.b64"],
    "f32": ["add.f32"],
    "f64": ["add.f64"],
    "f16": ["add.noftz.f16"],
    "f16x2": ["add.noftz.f16x2"],
    "bf16x2": ["add.noftz.bf16x2"],
}
MOVED_AS = {"f16": "b16", "f16x2": "b32", "bf16x2": "b32"}


def on_own_word(space, kind, statement):
    """Store an operand, run `statement` on it, and read it back."""
    moved, own = MOVED_AS.get(kind, kind), f"[%own_{space}]"
    return f"st.{space}.{moved} {own}, {kind}; {statement.format(own)}; ld.{space}.{moved} {kind}, {own}"


def uncontended(space):
    templates = [
        on_own_word(space, kind, f"atom.{space}.{form} {kind}, {{}}, {kind}")
        for kind, forms in FORMS.items()
        for form in forms
    ]
    templates.append(on_own_word(space, "b32", f"atom.{space}.cas.b32 b32, {{}}, b32, b32"))
    templates.append(on_own_word(space, "f32", f"red.{space}.add.f32 {{}}, f32"))
    return lanewise(f"atomics-in-{space}", *templates, lanes=160)


CONTENDED = """\
mad.wide.u32 %rd0, %thread, 4, %source;
ld.global.b32 %r1, [%rd0];
and.b32 %r2, %r1, 3;
mad.wide.u32 %rd1, %r2, 4, %result;
red.global.add.u32 [%rd1], %r1;
red.global.max.s32 [%rd1+16], %r1;
atom.global.xor.b32 %r3, [%rd1+32], %r1;
atom.global.inc.u32 %r3, [%rd1+48], 10;
red.global.add.f32 [%rd1+64], 0f3F000000;
"""

PROBES = [
    uncontended("global"),
    uncontended("shared"),
    Probe("contended-atomics", CONTENDED, random_bits("atomics", 192, np.uint32), 80, threads=64, blocks=3),
]


def test_cpu_agrees_with_hardware(probe, differences):
    assert differences(probe) == ""
