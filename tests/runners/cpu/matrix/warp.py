"""Running an MMA on plain matrices. The layouts are spelled out here, element by element, as the PTX ISA gives them."""

import numpy as np

from runners.cpu import matrix
from tests.runners.cpu.statement import instruction

NVFP4 = "m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3"
MXFP4 = "m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0"

GROUP, THREAD = np.divmod(np.arange(32), 4)


def decode(modifiers, row_words=2, accumulators=4):
    groups = ["{" + ",".join("r" * count) + "}" for count in (accumulators, 2 * row_words, row_words, accumulators)]
    scales = ", sa, {0, 0}, sb, {0, 0}" * ("block_scale" in modifiers)
    return matrix.decode(instruction(f"mma.sync.aligned.{modifiers} {', '.join(groups)}{scales}"))


def fragment(codes, bits):
    """A `[..., 16, k]` or transposed B `[..., 8, k]`."""
    halves, per_register = codes.shape[-2] // 8, 32 // bits
    registers = np.zeros((halves * codes.shape[-1] // (4 * per_register), *codes.shape[:-2], 32), np.uint32)
    for r, register in enumerate(registers):
        for i in range(per_register):
            k = (4 * (r // halves) + THREAD) * per_register + i
            register |= codes[..., GROUP + 8 * (r % halves), k].astype(np.uint32) << (bits * i)
    return registers


def accumulator(codes):
    if codes.itemsize == 2:
        return fragment(codes, 16)
    return np.array([codes[..., GROUP + 8 * (r >> 1), 2 * THREAD + (r & 1)] for r in range(4)])


def scale_register(codes, byte, thread, filler=0xFF):
    """`[..., row, count]` in the lanes and bytes that the selectors choose, and `filler` everywhere else."""
    register = np.full((*codes.shape[:-2], 32, 4), filler, np.uint8)
    for row in range(codes.shape[-2]):
        lane = 4 * (row & 7) + 2 * thread + (row >> 3) if codes.shape[-2] == 16 else 4 * row + thread
        register[..., lane, byte : byte + codes.shape[-1]] = codes[..., row, :]
    return register.view(np.uint32)[..., 0]


def operands(form, a, b, c, scales=(), selectors=(0, 0, 0, 0), filler=0xFF):
    registers = [scale_register(codes, *selectors[2 * i : 2 * i + 2], filler) for i, codes in enumerate(scales)]
    fragments = [fragment(codes, form.element_bits) for codes in (a, b)]
    return *fragments, accumulator(c), registers, selectors if scales else ()


def run(form, *matrices, **options):
    with np.errstate(all="ignore"):
        return form.compute(*operands(form, *matrices, **options))
