import math

import numpy as np

from runners.bundle import TensorMap
from tests.runners.instructions.probe import Probe, dump_tile, fill_tile, init_barrier, mark_tile, wait

U8, U16, F16, F32, BF16, FP4 = 0, 1, 6, 7, 9, 13
BITS = {U8: 8, U16: 16, F16: 16, F32: 32, BF16: 16, FP4: 4}
SWIZZLES = {0: 0, 32: 1, 64: 2, 128: 3}

# The two bytes of each element give its index, in values that are ordinary numbers in every float type.
SOURCE = np.arange(4096, dtype=np.uint16) | 0x3000
THREADS, TILE = 128, 2048


def tensor(buffer, data_type, sizes, box, swizzle=0, steps=None, pitch=None, **options):
    strides = tuple((pitch or math.prod(sizes[: i + 1])) * BITS[data_type] // 8 for i in range(len(sizes) - 1))
    steps = steps or (1,) * len(sizes)
    return TensorMap(buffer, data_type, sizes, strides, box, steps, swizzle=SWIZZLES[swizzle], **options)


def place(start):
    return f"[%map, {{{', '.join(map(str, start))}}}]"


def load(name, data_type, sizes, box, start, at=0, **options):
    tensor_map = tensor("source", data_type, sizes, box, **options)
    elements = math.prod(-(-extent // step) for extent, step in zip(box, tensor_map.element_strides, strict=True))
    body = (
        f"@%first mbarrier.arrive.expect_tx.shared.b64 _, [%barrier], {elements * BITS[data_type] // 8};\n"
        f"@%first cp.async.bulk.tensor.{len(sizes)}d.shared::cta.global.mbarrier::complete_tx::bytes "
        f"[%tile+{at}], {place(start)}, [%barrier];"
    )
    body = mark_tile(TILE, THREADS) + init_barrier(1) + body + wait() + dump_tile(TILE, THREADS)
    return Probe(f"tensor-load-{name}", body, SOURCE, TILE, THREADS, tensor_map=tensor_map)


def store(name, data_type, sizes, box, start, at=0, reduction="", **options):
    opcode = f"cp{'.reduce' * bool(reduction)}.async.bulk.tensor.{len(sizes)}d.global.shared::cta{reduction}.bulk_group"
    once = f"@%first {opcode} {place(start)}, [%tile+{at}];\n"
    once += "@%first cp.async.bulk.commit_group;\n@%first cp.async.bulk.wait_group 0;\n"
    body = fill_tile(TILE, THREADS) + once * (2 if reduction else 1)
    tensor_map = tensor("result", data_type, sizes, box, **options)
    nbytes = sizes[-1] * tensor_map.strides[-1]
    return Probe(f"tensor-store-{name}", body, SOURCE, nbytes, THREADS, tensor_map=tensor_map)


PROBES = [
    load("plain", U16, (96, 32), (24, 10), (8, 3)),
    *(load(f"swizzle{span}", U16, (96, 32), (span // 2, 12), (16, 5), swizzle=span) for span in (32, 64, 128)),
    *(
        load(f"swizzle{span}-offset", U16, (96, 32), (span // 2, 8), (0, 0), 384, swizzle=span)
        for span in (32, 64, 128)
    ),
    *(
        load(f"swizzle{span}-box{inner}", U8, (192, 32), (inner, 12), (16, 2), swizzle=span)
        for span, inner in ((32, 16), (64, 32), (128, 32), (128, 64), (128, 96))
    ),
    load("overhang", U16, (40, 10), (32, 8), (24, 6), swizzle=64),
    load("ragged-rows", U16, (21, 6), (32, 8), (0, 0), pitch=32),
    load("negative-start", U16, (40, 10), (32, 8), (-8, -3)),
    load("outside", U16, (40, 10), (32, 8), (64, 0)),
    *(load(f"nan-fill-{kind}", kind, (40, 10), (16, 8), (32, 6), oob_fill=1) for kind in (F16, F32, BF16)),
    load("element-strides", U16, (64, 32), (16, 7), (8, 1), steps=(1, 3)),
    load("1d", F32, (100,), (64,), (48,)),
    load("3d", U16, (32, 8, 6), (32, 3, 4), (0, 6, 1), swizzle=64),
    load("5d", U8, (32, 3, 4, 3, 4), (16, 2, 2, 3, 2), (16, 1, 3, 0, 1)),
    store("plain", U16, (48, 12), (24, 8), (8, 3)),
    *(store(f"swizzle{span}", U16, (72, 12), (span // 2, 10), (8, 1), swizzle=span) for span in (32, 64, 128)),
    store("swizzle128-offset", U16, (64, 8), (64, 8), (0, 0), 384, swizzle=128),
    store("swizzle128-box64", U16, (64, 12), (32, 12), (0, 0), swizzle=128),
    store("overhang", F32, (20, 6), (16, 8), (12, 2), swizzle=64),
    store("ragged-rows", U16, (21, 6), (32, 8), (0, 0), pitch=32),
    store("3d", U16, (16, 6, 4), (8, 4, 2), (8, 3, 1)),
    *(store(f"add-{kind}", kind, (32, 8), (16, 4), (8, 2), reduction=".add") for kind in (F32, BF16)),
    # Hopper has no packed FP4 maps. The stand-in moves the same bytes through a map of bytes.
    load("fp4", FP4, (384, 20), (128, 12), (320, 10), swizzle=64),
    store("fp4", FP4, (192, 12), (128, 8), (96, 6), swizzle=64),
]


def test_cpu_agrees_with_hardware(probe, differences):
    assert differences(probe) == ""
