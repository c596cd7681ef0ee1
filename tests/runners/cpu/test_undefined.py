"""Undefined data is a fault only where it reaches an output, an address or a branch."""

import pytest

from runners.bundle import SharedBuffer
from tests.runners.cpu.kernel import clean, kinds, only

UNWRITTEN = "ld.shared.u32 %r0, [%own];\n"
STORE = "st.global.u32 [%result], %r0;"


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("", "register %r0, which was never written"),
        ("@%low mov.u32 %r0, 1;", "register %r0"),
        ("@%first bra END; mov.u32 %r0, 1; END:", "register %r0"),
        (UNWRITTEN, "bytes of tile that nothing had written, read at CUDA line 1"),
        ("ld.global.u32 %r0, [%result+1024];", "bytes of Out"),
        (".local .u32 spot[2]; st.local.u32 [spot], 1; ld.local.u32 %r0, [spot+4];", "local memory"),
        ("st.shared.u32 [%own], %r5; bar.sync 0; ld.shared.u32 %r0, [%other];", "register %r5"),
        ("st.shared.u16 [%own], 1;" + UNWRITTEN, "bytes of tile"),
        ("setp.gt.u32 %p0, %t, 15; @%p0 ret; shfl.sync.bfly.b32 %r0, %t, 16, 31, 0xffff;", "a shuffle"),
    ],
)
def test_sources_that_reach_an_output(source, text):
    assert text in only(source + STORE, "uninitialised").message


@pytest.mark.parametrize(
    ("use", "text"),
    [
        ("mad.wide.u32 %d0, %r0, 4, %in; ld.global.u32 %r1, [%d0];", "an address"),
        ("cvt.u64.u32 %d0, %r0; ld.global.u32 %r1, [%d0];", "an address"),
        ("setp.eq.u32 %p0, %r0, 1; @%p0 bra END; END:", "a branch"),
        ("setp.eq.u32 %p0, %r0, 1; @%p0 st.global.u32 [%result], 1;", "a branch"),
        ("red.global.add.u32 [%flag], %r0;", "Flag"),
        ("red.global.add.u32 [%out], 1;", "Out"),
        ("setp.eq.u32 %p0, %r0, 1; vote.sync.ballot.b32 %r0, %p0, -1;" + STORE, "Out"),
    ],
)
def test_uses(use, text):
    assert f"reaches {text}" in only(UNWRITTEN + use, "uninitialised").message


@pytest.mark.parametrize(
    "use",
    [
        "mov.u32 %r0, 1;",
        "setp.lt.u32 %p0, %t, 999; selp.u32 %r0, 1, %r0, %p0;",
        "and.b32 %r0, %r0, 0;",
        "shl.b32 %r0, %r0, 16; and.b32 %r0, %r0, 0xffff;",
        "prmt.b32 %r0, %r0, %t, 0x7654;",
        "@%first mov.u32 %r0, 1; shfl.sync.idx.b32 %r0, %r0, 0, 31, -1;",
        STORE + "mov.u32 %r0, 1;",
    ],
)
def test_data_that_is_never_selected_is_no_fault(use):
    clean(UNWRITTEN + use + STORE, threads=32)


def test_an_output_may_be_built_nibble_by_nibble():
    nibble = "ld.global.u8 %r0, [%result]; and.b32 %r0, %r0, {}; or.b32 %r0, %r0, {}; st.global.u8 [%result], %r0;"
    assert clean(nibble.format(0xF0, 1) + nibble.format(0x0F, 0x20))[0] == 0xFFFFFF21
    assert kinds(nibble.format(0xF0, 1)) == ["uninitialised"]


@pytest.mark.parametrize(("selector", "expected"), [(0, []), (1, ["uninitialised"])])
def test_only_the_selected_scale_lanes_count(selector, expected):
    body = f"""
and.b32 %r1, %t, 3; setp.eq.u32 %p0, %r1, 0; @%p0 mov.u32 %r2, 0x38383838;
mov.u32 %r3, 0x38383838; mov.u32 %r4, 0x22222222; mov.u32 %r5, 0;
mma.sync.aligned.m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3
  {{%r0, %r6, %r7, %r8}}, {{%r4, %r4, %r4, %r4}}, {{%r4, %r4}}, {{%r5, %r5, %r5, %r5}},
  %r3, {{0, 0}}, %r2, {{0, {selector}}};
{STORE}"""
    assert kinds(body) == expected


def test_what_another_buffer_left_behind_is_undefined():
    buffers = [SharedBuffer("a", "tile", 0, 256, (1,)), SharedBuffer("staged", "tile", 0, 256, (2, 3))]
    body = "st.shared.u32 [%own], 1;\n{} st.shared.u32 [%own], 2;\n" + UNWRITTEN + STORE
    assert kinds(body.format(""), buffers=buffers) == []
    assert "staged that still hold a" in only(body.format("@%low"), "uninitialised", buffers=buffers).message
