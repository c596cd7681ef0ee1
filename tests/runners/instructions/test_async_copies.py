import numpy as np

from tests.runners.instructions.probe import Probe, dump_tile, fill_tile, init_barrier, mark_tile, wait

SOURCE = np.arange(1024, dtype=np.uint16)

# Lane i copies from slot 31 - i of `source` to slot i of the tile.
SLOTS = """\
sub.u32 %r2, 31, %thread;
mad.wide.u32 %rd1, %r2, 16, %source;
mad.lo.u32 %r3, %thread, 16, %tile;
"""
WAIT_ALL = "\ncp.async.wait_all;\nbar.sync 0;"


def copy(name, body):
    return Probe(name, mark_tile(1024) + SLOTS + body + dump_tile(1024), SOURCE, 1024)


def bulk_store(name, instruction):
    """Two stores to `result` that overlap, one after the other."""
    finish = "@%first cp.async.bulk.commit_group;\n@%first cp.async.bulk.wait_group 0;\n"
    stores = [
        f"@%first {instruction} [%result+{to}], [%tile+{at}], 272;\n{finish}" for to, at in ((16, 32), (128, 512))
    ]
    return Probe(name, fill_tile(1024) + "".join(stores), SOURCE | 0x3800, 512)


PROBES = [
    *(
        copy(f"cp.async.{cache}-{size}", f"cp.async.{cache}.shared.global [%r3], [%rd1], {size};{WAIT_ALL}")
        for cache, size in (("ca", 4), ("ca", 8), ("ca", 16), ("cg", 16))
    ),
    copy(
        "cp.async-source-size",
        f"and.b32 %r4, %thread, 16;\ncp.async.cg.shared.global [%r3], [%rd1], 16, %r4;\n"
        f"rem.u32 %r4, %thread, 17;\ncp.async.ca.shared.global [%r3+512], [%rd1+512], 16, %r4;{WAIT_ALL}",
    ),
    copy(
        "cp.async-ignored-source",
        f"setp.gt.u32 %p0, %thread, 20;\ncp.async.ca.shared.global [%r3], [%rd1], 8, %p0;{WAIT_ALL}",
    ),
    copy(
        "cp.async-groups",
        "cp.async.cg.shared.global.L2::128B [%r3], [%rd1], 16;\ncp.async.commit_group;\n"
        "cp.async.cg.shared.global [%r3+512], [%rd1+1024], 16;\ncp.async.commit_group;\n"
        "cp.async.wait_group 1;\nld.shared.b32 %r4, [%r3];\nst.shared.b32 [%r3+4], %r4;\n"
        "cp.async.wait_group 0;\nbar.sync 0;",
    ),
    copy(
        "cp.async-arrives",
        init_barrier(32) + "cp.async.cg.shared.global [%r3], [%rd1], 16;\n"
        "cp.async.mbarrier.arrive.noinc.shared.b64 [%barrier];" + wait(),
    ),
    copy(
        "cp.async-holds-the-phase",
        init_barrier(32) + "cp.async.cg.shared.global [%r3], [%rd1], 16;\n"
        "cp.async.mbarrier.arrive.shared.b64 [%barrier];\nmbarrier.arrive.shared.b64 _, [%barrier];" + wait(),
    ),
    copy(
        "bulk-load",
        init_barrier(1) + "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%barrier], 400;\n"
        "@%first cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes "
        "[%tile+48], [%source+16], 400, [%barrier];" + wait(),
    ),
    bulk_store("bulk-store", "cp.async.bulk.global.shared::cta.bulk_group"),
    *(
        bulk_store(f"bulk-{operation}", f"cp.reduce.async.bulk.global.shared::cta.bulk_group.{operation}")
        for operation in ("add.f32", "add.noftz.f16", "max.u32")
    ),
]


def test_cpu_agrees_with_hardware(probe, differences):
    assert differences(probe) == ""
