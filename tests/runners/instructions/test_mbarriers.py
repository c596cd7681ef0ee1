import numpy as np

from tests.runners.instructions.probe import Probe, init_barrier, wait

SOURCE = np.arange(256, dtype=np.uint32) * 7 + 1


def steps(name, count, *operations):
    """One thread runs the operations. After each, it records which parities a wait would pass."""
    lines = []
    for i, operation in enumerate((f"init.shared.b64 [%barrier], {count}", *operations)):
        lines.append(f"mbarrier.{operation};")
        for parity in (0, 1):
            lines.append(f"mbarrier.test_wait.parity.shared.b64 %p0, [%barrier], {parity};")
            lines.append(f"selp.u32 %r1, 1, 0, %p0;\nst.global.b32 [%result+{8 * i + 4 * parity}], %r1;")
    return Probe(f"mbarrier-{name}", "\n".join(lines), SOURCE, 8 * len(operations) + 8, threads=1)


ARRIVE = "arrive.shared.b64 _, [%barrier]"
EXPECT = "expect_tx.relaxed.cta.shared.b64 [%barrier], {}"
COMPLETE = "complete_tx.relaxed.cta.shared.b64 [%barrier], {}"

TOKENS = """\
mbarrier.init.shared.b64 [%barrier], 2;
mbarrier.arrive.shared.b64 %rd1, [%barrier];
mbarrier.test_wait.shared.b64 %p0, [%barrier], %rd1;
mbarrier.arrive.shared.b64 %rd2, [%barrier];
mbarrier.test_wait.shared.b64 %p1, [%barrier], %rd1;
mbarrier.try_wait.shared.b64 %p2, [%barrier], %rd2;
mbarrier.arrive.shared.b64 %rd3, [%barrier];
mbarrier.test_wait.shared.b64 %p3, [%barrier], %rd3;
""" + "\n".join(f"selp.u32 %r1, 1, 0, %p{i};\nst.global.b32 [%result+{4 * i}], %r1;" for i in range(4))

# Warp 0 hands five rows to warp 1 through one slot, with a "full" and an "empty" barrier.
HAND_OVER = f"""\
{init_barrier(32)}{init_barrier(32, 8)}
and.b32 %r2, %thread, 31;
setp.lt.u32 %p0, %thread, 32;
mov.u32 %r3, 0;
step:
and.b32 %r4, %r3, 1;
mad.lo.u32 %r5, %r3, 32, %r2;
@!%p0 bra consume;
xor.b32 %r4, %r4, 1;{wait("%r4", 8)}
mad.wide.u32 %rd1, %r5, 4, %source;
ld.global.b32 %r6, [%rd1];
mad.lo.u32 %r7, %r2, 4, %tile;
st.shared.b32 [%r7], %r6;
mbarrier.arrive.shared.b64 _, [%barrier];
bra next;
consume:{wait("%r4")}
xor.b32 %r7, %r2, 21;
mad.lo.u32 %r7, %r7, 4, %tile;
ld.shared.b32 %r6, [%r7];
mad.wide.u32 %rd1, %r5, 4, %result;
st.global.b32 [%rd1], %r6;
mbarrier.arrive.shared.b64 _, [%barrier+8];
next:
add.u32 %r3, %r3, 1;
setp.lt.u32 %p1, %r3, 5;
@%p1 bra step;
"""

PROBES = [
    steps("phases", 2, *[ARRIVE] * 6),
    steps("counted-arrivals", 5, f"{ARRIVE}, 3", f"{ARRIVE}, 2", f"{ARRIVE}, 4", ARRIVE),
    steps("transactions", 1, EXPECT.format(48), ARRIVE, COMPLETE.format(16), COMPLETE.format(32), ARRIVE),
    steps("early-completion", 1, COMPLETE.format(16), "arrive.expect_tx.shared.b64 _, [%barrier], 16", ARRIVE),
    steps("dropping-out", 3, "arrive_drop.shared.b64 _, [%barrier]", *[ARRIVE] * 6),
    Probe("mbarrier-tokens", TOKENS, SOURCE, 16, threads=1),
    Probe("mbarrier-hand-over", HAND_OVER, SOURCE, 640, threads=64),
]


def test_cpu_agrees_with_hardware(probe, differences):
    assert differences(probe) == ""
