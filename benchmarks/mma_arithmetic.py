"""Warp MMAs a second of CPU time for the arithmetic alone, on one core: `python -m benchmarks.mma_arithmetic`."""

import functools
import math
import time
import timeit

import numpy as np

from runners.cpu.matrix import Form
from runners.formats import F16, UE4M3

NVFP4 = Form(64, "e2m1", "e2m1", 4, "f32", UE4M3, 4)
DENSE = Form(16, "f16", "f16", 16, "f32")

# The batch axes of A and of B.
BATCHES = {"4 x 8 tiles of 16 warps": ((4, 1, 16), (1, 8, 16)), "256 unrelated": ((256,), (256,))}
# UE4M3 codes, chosen to reach each path.
SCALES = {"exact sums": range(0x38, 0x48), "rounded sums": range(0x08, 0x70), "truncated terms": range(0x01, 0x7F)}


def rate(codes: range | None, a_batch: tuple[int, ...], b_batch: tuple[int, ...]) -> float:
    """The best of three rounds: of the NVFP4 MMA with these scales, or of the dense one."""
    rng, batch = np.random.default_rng(0), np.broadcast_shapes(a_batch, b_batch)
    a, b = (F16.encode(rng.normal(size=(*shape, 64))).view(np.uint32) for shape in ((4, *a_batch), (2, *b_batch)))
    c = np.zeros((4, *batch, 32), np.uint32)
    call = functools.partial(DENSE.compute, a, b, c)
    if codes:
        scales = [rng.choice(np.array(codes, np.uint8), (*each, 128)).view(np.uint32) for each in (a_batch, b_batch)]
        call = functools.partial(NVFP4.compute, a, b, c, scales, (0, 0, 0, 0))
    with np.errstate(all="ignore"):
        return math.prod(batch) / min(timeit.repeat(call, timer=time.process_time, number=5, repeat=3)) * 5


def main() -> None:
    print("| MMA |", " | ".join(BATCHES), "|\n|---|---|---|")
    for name, codes in [*((f"NVFP4, {name}", codes) for name, codes in SCALES.items()), ("f16, m16n8k16", None)]:
        print(f"| {name} |", " | ".join(f"{rate(codes, *batch):,.0f}" for batch in BATCHES.values()), "|")


if __name__ == "__main__":
    main()
