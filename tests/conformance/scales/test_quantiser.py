import numpy as np
import pytest

from conformance.reference.nvfp4 import E2M1, UE4M3, nearest, scaled
from conformance.reference.seeded import random_bytes, random_scales
from conformance.reference.storage import unpack_nibbles
from conformance.scales import NVFP4, ScaleError, dequantise_nvfp4, quantise_nvfp4

WEIGHTS = np.random.default_rng(0).normal(size=(48, 128)).astype(np.float32)


@pytest.mark.parametrize("size", [1e-30, 0.02, 1, 1e30])
def test_scales_and_elements_are_the_nearest_codes(size):
    weights = WEIGHTS.astype(np.float64) * size
    result = quantise_nvfp4(weights)
    groups = np.abs(weights.reshape(48, 8, 16)) / result.tensor_scale
    scales = nearest(UE4M3, groups.max(axis=2, keepdims=True) / 6)
    expected = np.sign(weights) * (nearest(E2M1[:8], groups / scales) * scales).reshape(weights.shape)
    assert result.scales.max() == 0x7E
    assert np.array_equal(scaled(unpack_nibbles(result.packed), result.scales), expected)
    assert np.linalg.norm(dequantise_nvfp4(result) - weights) < 0.11 * np.linalg.norm(weights)


def test_values_that_nvfp4_holds_come_back_unchanged():
    packed = random_bytes("packed", 8, 32)
    packed[:, ::8] |= 7  # a 6 in every group
    matrix = NVFP4(packed, random_scales("scales", 8, 4))
    again = quantise_nvfp4(dequantise_nvfp4(matrix), tensor_scale=1)
    assert np.array_equal(again.packed, matrix.packed)
    assert np.array_equal(again.scales, matrix.scales)


def test_ties_saturation_and_underflow():
    weights = np.zeros((4, 16), np.float32)
    weights[0, :8] = 6, 0.25, 0.75, 1.25, 1.75, 2.5, 3.5, -5
    weights[1, 0], weights[2, 0] = -1e9, 1e-9
    values = dequantise_nvfp4(quantise_nvfp4(weights, tensor_scale=1.0))
    assert values[0, :8].tolist() == [6, 0, 1, 1, 2, 2, 4, -4]
    assert values[1:, 0].tolist() == [-2688, 0, 0]


@pytest.mark.parametrize("value", [0, 1e-45, np.finfo(np.float32).max])
def test_extremes_stay_finite(value):
    values = dequantise_nvfp4(quantise_nvfp4(np.full((1, 16), value, np.float32)))
    assert values == pytest.approx(float(value), rel=1e-6, abs=1e-44)


def test_a_bfloat16_parameter_gives_tensors():
    import torch

    weights = torch.nn.Parameter(torch.from_numpy(WEIGHTS).bfloat16()).T
    result, expected = quantise_nvfp4(weights), quantise_nvfp4(weights.detach().float().numpy())
    assert np.array_equal(result.packed.numpy(), expected.packed)
    typed = NVFP4(result.packed.view(torch.float4_e2m1fn_x2), result.scales.view(torch.float8_e4m3fn), 0.5)
    assert np.array_equal(
        dequantise_nvfp4(typed).numpy(), dequantise_nvfp4(NVFP4(expected.packed, expected.scales, 0.5))
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: quantise_nvfp4(WEIGHTS[0]), "rank 2"),
        (lambda: quantise_nvfp4(WEIGHTS.astype(np.int32)), "not int32"),
        (lambda: quantise_nvfp4(WEIGHTS[:, :24]), "K = 24, which is not a multiple of 16"),
        (lambda: quantise_nvfp4(np.full((1, 16), np.nan)), r"weights\[0, 0\] is nan"),
        (lambda: quantise_nvfp4(np.full((1, 16), 1e300)), "finite in float32"),
        (lambda: quantise_nvfp4(WEIGHTS, tensor_scale=0), "tensor_scale must be a positive number"),
        (lambda: dequantise_nvfp4(WEIGHTS), "expected NVFP4"),
        (lambda: dequantise_nvfp4(NVFP4(random_bytes("", 2, 8), random_bytes("", 2, 2))), r"\(2, 16\), not \(2, 8\)"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ScaleError, match=message):
        call()
