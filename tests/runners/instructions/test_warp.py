import numpy as np

from tests.runners.instructions.lanewise import lanewise
from tests.runners.instructions.probe import Probe
from tests.runners.instructions.values import random_bits

SOURCE = random_bits("warp", 96, np.uint32)
OWN_WORD = "mad.wide.u32 %rd0, %thread, 4, %source;\nld.global.b32 %r1, [%rd0];\n"

# A warp and a half. Lanes loop different numbers of times, split into two sides that each shuffle and vote among
# themselves, and meet again after one lane in four has left.
DIVERGENCE = f"""\
{OWN_WORD}mad.wide.u32 %rd1, %thread, 16, %result;
setp.lt.u32 %p0, %thread, 32;
selp.b32 %r9, -1, 0xFFFF, %p0;
and.b32 %r2, %r1, 7;
again:
mad.lo.u32 %r1, %r1, 5, %r2;
sub.u32 %r2, %r2, 1;
setp.ge.s32 %p0, %r2, 0;
@%p0 bra again;
and.b32 %r3, %thread, 1;
setp.eq.u32 %p1, %r3, 1;
setp.lt.s32 %p2, %r1, 0;
@%p1 bra odd;
and.b32 %r8, %r9, 0x55555555;
shfl.sync.bfly.b32 %r4, %r1, 2, 31, %r8;
vote.sync.ballot.b32 %r5, %p2, %r8;
bra joined;
odd:
and.b32 %r8, %r9, 0xAAAAAAAA;
shfl.sync.idx.b32 %r4, %r1, 5, 31, %r8;
elect.sync %r5|%p3, %r8;
joined:
st.global.v2.b32 [%rd1], {{%r4, %r5}};
and.b32 %r3, %thread, 3;
setp.eq.u32 %p1, %r3, 3;
@%p1 exit;
and.b32 %r8, %r9, 0x77777777;
vote.sync.ballot.b32 %r4, %p2, %r8;
redux.sync.add.u32 %r5, %r1, %r8;
st.global.v2.b32 [%rd1+8], {{%r4, %r5}};
"""

# Warp 0 passes its words to warp 1, which passes their sums with its own to warp 2. No warp waits for a later one.
NAMED_BARRIERS = f"""\
{OWN_WORD}shr.u32 %r2, %thread, 5;
mad.lo.u32 %r3, %thread, 4, %tile;
setp.eq.u32 %p0, %r2, 0;
@%p0 bra pass_on;
bar.sync %r2, 64;
ld.shared.b32 %r4, [%r3+-128];
add.u32 %r1, %r1, %r4;
pass_on:
st.shared.b32 [%r3], %r1;
add.u32 %r2, %r2, 1;
setp.lt.u32 %p1, %r2, 3;
@%p1 bar.arrive %r2, 64;
mad.wide.u32 %rd1, %thread, 4, %result;
st.global.b32 [%rd1], %r1;
"""

PROBES = [
    lanewise(
        "shuffles",
        "shfl.sync.<idx,down,bfly>.b32 T|pred, any_b32, <small,5>, <0x1F,0x181F,0x1007>, -1",
        "shfl.sync.up.b32 T|pred, any_b32, <small,1>, <0,0x1800,0x1003>, -1",
        lanes=64,
    ),
    lanewise(
        "votes",
        "vote.sync.ballot.b32 T, <,!>pred, -1",
        *(f"setp.lt.u32 %p0, %thread, 48; vote.sync.{mode}.pred T, <,!>%p0, -1" for mode in ("all", "any", "uni")),
        "elect.sync u32|pred, -1",
        "activemask.b32 T",
        lanes=96,
    ),
    Probe("divergence", DIVERGENCE, SOURCE, 48 * 16, threads=48),
    Probe("named-barriers", NAMED_BARRIERS, SOURCE, 96 * 4, threads=96),
    lanewise(
        "special-registers",
        "add.u32 T, small, 0",
        "mov.u32 T, %<laneid,tid.x,tid.y,ntid.x,ctaid.x,nctaid.x,nctaid.z>",
        "mov.u32 T, %lanemask_<eq,lt,le,gt,ge>",
        lanes=512,
    ),
    lanewise(
        "warp-reductions",
        "redux.sync.<add,min,max>.<u32,s32> T, any_b32, -1",
        "redux.sync.<and,or,xor>.b32 T, small, -1",
        lanes=64,
    ),
    lanewise("matches", "match.any.sync.b32 b32, small, -1", "match.all.sync.b32 b32|pred, <small,3>, -1", lanes=64),
    lanewise("barrier-reductions", "bar.red.popc.u32 T, 0, <,!>pred", "bar.red.<and,or>.pred T, 1, 64, pred", lanes=64),
]


def test_cpu_agrees_with_hardware(probe, differences):
    assert differences(probe) == ""
