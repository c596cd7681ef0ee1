"""The contract of `Operation`, over every form that the instruction tests hold to hardware."""

import functools
import importlib

import numpy as np
import pytest

from runners import ptx
from runners.cpu import alu
from tests.runners.cpu.statement import instruction

FAMILIES = ("integer", "bits", "floating", "conversions")
LANES = 24


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


@functools.cache
def operations(family):
    found = {}
    for probe in importlib.import_module(f"tests.runners.instructions.test_{family}").PROBES:
        (function,) = ptx.read(probe.bundle.ptx).entries
        for each in function.instructions:
            if operation := alu.decode(each, function.register_type):
                found[each.form, *(slot[1:] for slot in operation.sources + operation.destinations)] = operation
    return [(key[0], operation) for key, operation in found.items()]


def draw(rng, slot, sparse=False):
    if slot.bits == 1:
        return rng.random(LANES) < 0.4
    bits = rng.integers(0, 1 << 64, LANES, dtype=np.uint64) >> rng.choice(np.uint64([0, 0, 59]), LANES)
    if sparse:
        bits = (np.uint64(1) << rng.integers(0, slot.bits, LANES, dtype=np.uint64)) * (rng.random(LANES) < 0.5)
    return bits.astype(alu.UNSIGNED[slot.bits])


def arguments(rng, operation):
    return [draw(rng, slot) if slot.name else slot.value for slot in operation.sources]


def results(operation, values):
    computed = operation.compute(*values)
    computed = computed if len(operation.destinations) > 1 else (computed,)
    assert [each.dtype for each in computed] == [alu.UNSIGNED[slot.bits] for slot in operation.destinations]
    return computed


@pytest.mark.parametrize("family", FAMILIES)
def test_scalars_and_broadcasting_give_what_arrays_give(family):
    rng = np.random.default_rng(0)
    for form, operation in operations(family):
        values = arguments(rng, operation)
        for value in values:
            if value.ndim:
                value.flags.writeable = False
        wanted = [np.ravel(each)[0] for each in results(operation, values)]
        scalars = [np.ravel(value)[0] for value in values]
        assert list(results(operation, scalars)) == wanted, form
        for i in (i for i, value in enumerate(values) if value.ndim):
            mixed = [*scalars[:i], values[i].reshape(4, -1)[:, ::2], *scalars[i + 1 :]]
            assert [np.ravel(each)[0] for each in results(operation, mixed)] == wanted, form


@pytest.mark.parametrize("family", FAMILIES)
def test_a_bit_called_defined_never_depends_on_an_undefined_one(family):
    rng = np.random.default_rng(1)
    for form, operation in operations(family):
        for _ in range(4 if operation.rule else 1):
            values = arguments(rng, operation)
            masks = [draw(rng, slot, True) if slot.name else slot.value ^ slot.value for slot in operation.sources]
            flipped = results(operation, [value ^ mask for value, mask in zip(values, masks, strict=True)])
            undefined = operation.undefined(values, masks)
            for before, after, mask in zip(results(operation, values), flipped, undefined, strict=True):
                assert mask.dtype == before.dtype, form
                assert not ((before ^ after) & ~mask).any(), form


def test_every_opcode_in_the_table_is_held_to_hardware():
    tested = {form.partition(".")[0] for family in FAMILIES for form, _ in operations(family)}
    assert tested == {opcode for opcode, _, _ in alu.supported()}


@pytest.mark.parametrize(
    ("text", "values", "masks", "wanted"),
    [
        ("and.b32 d, a, b", [0, 0xF0], [0xFF, 0], [0xF0]),
        ("or.b32 d, a, b", [0, 0xF0], [0xFF, 0], [0x0F]),
        ("and.pred d, a, !b", [0, 1], [1, 0], [0]),
        ("lop3.b32 d, a, b, c, t", [0, 0x0F, 0x03, 0xEA], [0xFF, 0, 0, 0], [0x0C]),
        ("shr.s32 d, a, b", [0, 4], [0x80000010, 0], [0xF8000001]),
        ("shl.b32 d, a, b", [0, 4], [0, 1], [0xFFFFFFFF]),
        ("prmt.b32 d, a, b, c", [0, 0, 0x5410], [0xFFFF0000, 0xFF, 0], [0x00FF0000]),
        ("bfi.b32 d, a, b, c, e", [0, 0, 4, 4], [0, 0xFF, 0, 0], [0x0F]),
        ("selp.b32 d, a, b, p", [0, 0, 1], [0, 0xFF, 0], [0]),
        ("mov.b32 {a, b}, c", [0], [0xFFFF0000], [0, 0xFFFF]),
        ("cvt.u16.u32 d, a", [0], [0xFFFF0000], [0]),
        ("add.s32 d, a, b", [0, 0], [0x100, 0], [0xFFFFFF00]),
        ("add.f16x2 d, a, b", [0, 0], [0x10000, 0], [0xFFFF0000]),
        ("cvt.rn.satfinite.e2m1x2.f32 d, a, b", [0, 0], [1, 0], [0xF0]),
        ("cvt.rn.f16x2.e2m1x2 d, a", [0], [0xF0], [0xFFFF0000]),
        ("setp.eq.u32 p, a, b", [1, 0], [0xF0, 0], [0]),
        ("setp.lt.and.u32 p, a, b, c", [0, 0, 0], [1, 0, 0], [0]),
        ("add.f32 d, a, b", [0, 0], [1, 0], [0xFFFFFFFF]),
        ("dp2a.lo.u32.u32 d, a, b, c", [0x30001, 0x0202, 0], [0, 0xFFFF0000, 0], [0]),
        ("dp2a.hi.u32.u32 d, a, b, c", [0x30001, 0x0202, 0], [0, 0xFFFF0000, 0], [0xFFFFFFFF]),
        ("dp4a.u32.u32 d, a, b, c", [0x0101, 0x0202, 0], [0, 0xFFFF0000, 0], [0]),
        ("dp4a.u32.u32 d, a, b, c", [0x0101, 0x0202, 0], [0x010000, 0x010000, 0], [0xFFFFFFFF]),
        ("dp4a.u32.u32 d, a, b, c", [0, 0, 0], [0, 0, 0x100], [0xFFFFFF00]),
    ],
)
def test_undefined_bits_spread_no_further_than_they_must(text, values, masks, wanted):
    operation = alu.decode(instruction(text))
    typed = [
        [alu.UNSIGNED[slot.bits](number) for slot, number in zip(operation.sources, numbers, strict=True)]
        for numbers in (values, masks)
    ]
    assert [int(mask) for mask in operation.undefined(*typed)] == wanted


@pytest.mark.parametrize(
    "text",
    [
        "add.novel.s32 d, a, b",
        "add.sat.u32 d, a, b",
        "add.rz.f16 d, a, b",
        "add.rn.rz.f32 d, a, b",
        "add.s32 d, a",
        "add.s32 d, a, [b]",
        "add.s32 1, a, b",
        "add.s32 d, a, !b",
        "add d, a, b",
        "mul.s32 d, a, b",
        "fma.rn.oob.f16 d, a, b, c",
        "cvt.rs.f16x2.f32 d, a, b, c",
        "cvt.f16.f32 d, a",
        "cvt.rn.e4m3x2.f32 d, a, b",
        "cvt.rn.f16x2.ue8m0x2 d, a",
        "setp.lt.b32 p, a, b",
        "mov.b128 d, {a, b}",
        "vadd.s32.s32.s32 d, a, b",
        "ld.global.b32 d, [a]",
    ],
)
def test_what_is_not_modelled_is_never_guessed(text):
    assert alu.decode(instruction(text)) is None


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("mov.s16 d, -2", 0xFFFE),
        ("mov.b32 d, 0f3F800000", 0x3F800000),
        ("mov.f32 d, 0.1", 0x3DCCCCCD),
        ("mov.f32 d, 2", 0x40000000),
        ("mov.f64 d, 0f3F800000", 0x3FF0000000000000),
        ("mov.pred d, -1", 1),
    ],
)
def test_immediates_take_the_type_of_the_instruction(text, wanted):
    assert int(alu.decode(instruction(text)).sources[0].value) == wanted


def test_only_atomic_operations_combine():
    assert alu.combiner("inc", "u32")(np.uint32([2, 3]), np.uint32(3)).tolist() == [3, 0]
    assert alu.combiner("add", "f32", ftz=True)(np.uint32(1), np.uint32(1)) == 0
    assert alu.combiner("sub", "u32") is None
