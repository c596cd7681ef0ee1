"""Bounds, alignment and state spaces."""

from dataclasses import replace

import pytest

from runners import cpu
from runners.bundle import SharedBuffer
from tests.runners.cpu.kernel import bundle, clean, execute, kinds, memory, only


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("ld.global.u32 %r0, [%mine+3844];", "read at byte 4,096 of In, which has 4,096 bytes"),
        ("st.global.u32 [%result+-4], 1;", "write at byte -4 of Out"),
        ("mov.u64 %d0, 0; ld.global.u32 %r0, [%d0];", "address 0x0, which is in no global buffer"),
        ("st.shared.u32 [%own+1796], 1;", "byte 2,048 of tile"),
        ("@%first st.shared.u32 [bars+32], 1;", "byte 32 of bars"),
        (".local .u32 spot[2]; st.local.u32 [spot+8], 1;", "byte 8 of spot"),
        ("cvt.u64.u32 %d0, %own; cvta.shared.u64 %d0, %d0; ld.global.u32 %r0, [%d0];", "no global buffer"),
    ],
)
@pytest.mark.parametrize("sanitise", [True, False])
def test_out_of_bounds(body, text, sanitise):
    assert text in only(body, "out-of-bounds", sanitise=sanitise).message
    assert not execute(body).finished


def test_inactive_lanes_access_nothing():
    clean("@%low ld.global.u32 %r0, [%mine+3968];")


@pytest.mark.parametrize(
    "body",
    [
        "ld.global.u32 %r0, [%mine+2];",
        "ld.global.v2.u32 {%r0, %r1}, [%mine];",
        "st.shared.u16 [%own+1], 1;",
        "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%own];",
        "cp.async.cg.shared.global [%s], [%in+8], 16;",
        "@%first cp.async.bulk.global.shared::cta.bulk_group [%out], [%s], 24;",
    ],
)
def test_misaligned(body):
    only(body, "misaligned")


def test_generic_addresses_reach_every_space_at_once():
    body = """
cvt.u64.u32 %d0, %own; cvta.shared.u64 %d0, %d0; st.u32 [%d0], 7; selp.u64 %d0, %d0, %mine, %low;
ld.u32 %r0, [%d0]; st.u32 [%result], %r0;"""
    assert clean(body)[30:34].tolist() == [7, 7, 32, 33]


def test_narrow_accesses_truncate_and_extend():
    body = "mov.u32 %r0, 0x1F0; st.shared.u8 [%own], %r0; ld.shared.s8 %r0, [%own]; st.global.u32 [%result], %r0;"
    assert clean(body)[0] == 0xFFFFFFF0


def test_module_variables_have_their_initial_values():
    module = ".const .align 4 .u32 table[3] = {5, 6, 7};"
    assert clean("ld.const.u32 %r0, [table+8]; st.global.u32 [%result], %r0;", module=module)[0] == 7


def pair(*lines):
    return [SharedBuffer("a", "tile", 0, 256, lines), SharedBuffer("b", "tile", 256, 256, (1,))]


FILL = "st.shared.u32 [%own+256], 1;\nst.shared.u32 [%own], 1; bar.sync 0;\n"


@pytest.mark.parametrize("offset", [4, 256])
def test_overrunning_a_named_buffer_into_its_neighbour(offset):
    read = f"ld.shared.u32 %r0, [%own+{offset}];"
    assert (
        "of a, which has 256"
        in only(FILL + read + "st.global.u32 [%result], %r0;", "out-of-bounds", buffers=pair(2, 3)).message
    )
    assert kinds(FILL + read, buffers=pair(2, 3)) == []
    assert only(FILL + f"st.shared.u32 [%own+{offset}], 2;", "out-of-bounds", buffers=pair(2, 3)).buffer == "a"


@pytest.mark.parametrize(
    ("line", "expected"), [("x = a[t + 1] + b[t];", ["out-of-bounds"]), ("x = c ? a[t] : b[t];", [])]
)
def test_an_instruction_keeps_to_one_of_the_buffers_on_its_line(line, expected):
    buffers = [SharedBuffer("a", "tile", 0, 256, (2, 3)), SharedBuffer("b", "tile", 256, 256, (1, 3))]
    both = bundle(FILL + "ld.shared.u32 %r0, [%own+4]; st.global.u32 [%result], %r0;", buffers=buffers)
    assert [finding.kind for finding in cpu.run(replace(both, cuda=f"\n\n{line}"), memory()).findings] == expected


def test_an_access_that_was_moved_under_another_line_is_no_fault():
    both = "ld.shared.u32 %r0, [%own]; ld.shared.u32 %r1, [%own+256]; add.u32 %r0, %r0, %r1;"
    clean(FILL + both + "st.global.u32 [%result], %r0;", buffers=pair(2, 3))


@pytest.mark.parametrize(
    ("stride", "load", "conflicts"),
    [
        (4, "ld.shared.u32 %r0", 0),
        (0, "ld.shared.u32 %r0", 0),
        (8, "ld.shared.u32 %r0", 1),
        (128, "ld.shared.u32 %r0", 31),
        (16, "ld.shared.v4.u32 {%r0, %r1, %r2, %r3}", 0),
        (32, "ld.shared.v4.u32 {%r0, %r1, %r2, %r3}", 4),
        (16, "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r0, %r1, %r2, %r3}", 0),
        (128, "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r0, %r1}", 14),
    ],
)
def test_bank_conflicts(stride, load, conflicts):
    counts = execute(f"mad.lo.u32 %r4, %t, {stride}, %s; {load}, [%r4];", threads=32, blocks=2, shared=4096).counts
    assert (counts["shared_loads"], counts["bank_conflicts"]) == (2, 2 * conflicts)
