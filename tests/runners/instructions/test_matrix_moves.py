import numpy as np

from tests.runners.instructions.lanewise import lanewise
from tests.runners.instructions.probe import Probe, dump_tile, fill_tile, mark_tile

SOURCE = np.arange(512, dtype=np.uint16)

# Each lane names another 16-byte row of the tile, in no simple order.
ROW = "mad.lo.u32 %r2, %thread, 11, 5;\nand.b32 %r2, %r2, 63;\nmad.lo.u32 %r2, %r2, 16, %tile;\n"


def registers(count):
    return "{" + ", ".join(f"%r{10 + i}" for i in range(count)) + "}"


def load(count, transposed):
    body = fill_tile(1024) + ROW
    body += f"ldmatrix.sync.aligned.m8n8.x{count}{transposed}.shared.b16 {registers(count)}, [%r2];\n"
    body += "mad.wide.u32 %rd1, %thread, 4, %result;\n"
    body += "\n".join(f"st.global.b32 [%rd1+{128 * i}], %r{10 + i};" for i in range(count))
    return Probe(f"ldmatrix.x{count}{transposed}", body, SOURCE, 128 * count)


def store(count, transposed):
    body = mark_tile(1024) + ROW + "mad.wide.u32 %rd1, %thread, 4, %source;\n"
    body += "".join(f"ld.global.b32 %r{10 + i}, [%rd1+{128 * i}];\n" for i in range(count))
    body += f"stmatrix.sync.aligned.m8n8.x{count}{transposed}.shared.b16 [%r2], {registers(count)};\nbar.sync 0;"
    return Probe(f"stmatrix.x{count}{transposed}", body + dump_tile(1024), SOURCE, 1024)


PROBES = [
    *(move(count, transposed) for move in (load, store) for count in (1, 2, 4) for transposed in ("", ".trans")),
    lanewise("movmatrix", "movmatrix.sync.aligned.m8n8.trans.b16 b32, any_b32", lanes=32),
]


def test_cpu_agrees_with_hardware(probe, differences):
    assert differences(probe) == ""
