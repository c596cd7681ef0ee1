"""Bit equality with MMA-Sim's model of the RTX Blackwell tensor core, on seeded inputs."""

import sys
from unittest import mock

import numpy as np
import pytest
import torch

from runners.formats import F32, FORMATS, pack_nibbles
from tests.runners.cpu.matrix.warp import MXFP4, NVFP4, accumulator, decode, run

# That module serves only f64, and compiles C++ when it is imported.
sys.modules.setdefault("mmasim.arithmetic.fma", mock.Mock())
from mmasim.nv_ptx import sim  # noqa: E402

WARPS = 12
TORCH = {
    "f32": torch.float32,
    "tf32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "e4m3": torch.float8_e4m3fn,
    "ue4m3": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    "ue8m0": torch.float8_e8m0fnu,
}


def draw(rng, kind, shape, centre=0):
    """Codes whose spread of exponents, share of zeros and number of digits differ from warp to warp."""
    format, per_warp = FORMATS[kind], (WARPS, 1, 1)
    spread, density = rng.choice([0, 1, 4, 12, 60], per_warp), rng.choice([1, 1, 0.5, 0.05], per_warp)
    shape, digits = (WARPS, *shape), rng.choice([2.0, 2.0**24], per_warp)
    values = np.rint(rng.normal(0, 2, shape) * digits) / digits * 2.0 ** np.rint(centre + rng.normal(0, spread, shape))
    codes = format.encode(values * (rng.random(shape) < density), saturate=True)
    codes[-1].flat[:2] = format.encode([np.nan, np.inf])
    return codes


def tensor(codes, kind):
    return torch.from_numpy(np.ascontiguousarray(codes).view(np.uint8)).view(TORCH.get(kind, torch.uint8))


def reference(model, rows, columns, c):
    """`rows` and `columns` each hold the elements and perhaps the scales."""
    a, *alpha = (each[:, :, None].expand(-1, -1, 8, -1) for each in rows)
    b, *beta = (each[:, None].expand(-1, 16, -1, -1) for each in columns)
    return model.dpa(a, b, c, *alpha, *beta).contiguous().view(torch.uint8).numpy().view(f"u{c.element_size()}")


def assert_equal_together_and_alone(form, wanted, a, b, c, scales=()):
    """A batch takes the path that its hardest warp needs, so single warps reach the shortcuts."""
    np.testing.assert_array_equal(run(form, a, b, c, scales)[0], accumulator(wanted))
    for i in range(WARPS):
        alone, _ = run(form, a[i], b[i], c[i], [each[i] for each in scales])
        np.testing.assert_array_equal(alone, accumulator(wanted[i]))


def in_bytes(codes, kind):
    return codes << 2 if kind == "e2m1" else codes


@pytest.mark.parametrize("centre", [0, -66, 60])
@pytest.mark.parametrize(
    "modifiers",
    [
        NVFP4,
        MXFP4,
        NVFP4.replace("ue4m3", "ue8m0"),
        "m16n8k32.row.col.kind::mxf8f6f4.block_scale.scale_vec::1X.f32.e4m3.e2m1.f32.ue8m0",
        "m16n8k32.row.col.kind::mxf8f6f4.block_scale.f32.e3m2.e5m2.f32.ue8m0",
    ],
)
def test_block_scaled(modifiers, centre):
    form, rng = decode(modifiers).form, np.random.default_rng(100 + centre)
    scale, kind = form.scale_format.name, modifiers.split(".")[3]
    centre = centre // 10 if scale == "ue4m3" else centre
    a, b = draw(rng, form.a_type, (16, form.k)), draw(rng, form.b_type, (8, form.k))
    c = draw(rng, "f32", (16, 8), 2 * centre)
    scales = [draw(rng, scale, (rows, form.scale_count), centre) for rows in (16, 8)]
    if form.k == 32:
        a, b = in_bytes(a, form.a_type), in_bytes(b, form.b_type)
    stored = [pack_nibbles(each) if form.k == 64 else each for each in (a, b)]
    name = f"m16n8k{form.k}.{kind}.block{form.k // form.scale_count}.f32.{form.a_type}.{form.b_type}.f32.{scale}"
    rows, columns = (
        [tensor(codes, kind), tensor(factors, scale)]
        for codes, kind, factors in zip(stored, (form.a_type, form.b_type), scales, strict=True)
    )
    wanted = reference(sim.MMABlockScale("RTX Blackwell", name), rows, columns, tensor(c, "f32"))
    assert np.count_nonzero(np.isfinite(F32.decode(wanted)) & (wanted != c)) > 100
    assert_equal_together_and_alone(form, wanted, a, b, c, scales)


@pytest.mark.parametrize("tiny", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "m16n8k16.f32.f16.f16.f32",
        "m16n8k16.f16.f16.f16.f16",
        "m16n8k8.f16.f16.f16.f16",
        "m16n8k16.f32.bf16.bf16.f32",
        "m16n8k8.f32.bf16.bf16.f32",
        "m16n8k8.f32.tf32.tf32.f32",
        "m16n8k32.f32.e4m3.e5m2.f32",
        "m16n8k16.f16.e4m3.e4m3.f16",
        "m16n8k32.kind::f8f6f4.f32.e2m1.e2m3.f32",
    ],
)
def test_dense(name, tiny):
    shape, *_, result, a_type, b_type, _ = name.split(".")
    k, rng = int(shape[6:]), np.random.default_rng(7)
    row_words = k * max(FORMATS[a_type].bits, 8) // 128
    form = decode(name.replace(".", ".row.col.", 1), row_words, FORMATS[result].bits // 8).form
    centre = max(FORMATS[a_type].min_exponent, FORMATS[result].min_exponent // 2 - 5) if tiny else 0
    a, b = (in_bytes(draw(rng, kind, (rows, k), centre), kind) for kind, rows in ((a_type, 16), (b_type, 8)))
    c = draw(rng, result, (16, 8), 2 * centre)
    wanted = reference(sim.MMA("RTX Blackwell", name), [tensor(a, a_type)], [tensor(b, b_type)], tensor(c, result))
    assert_equal_together_and_alone(form, wanted, a, b, c)
