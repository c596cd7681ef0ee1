import ml_dtypes
import numpy as np
import pytest

from conformance.reference.nvfp4 import E2M1, UE4M3, bfloat16_bits, nearest, scaled, sums_exactly
from conformance.reference.seeded import random_bytes, random_scales
from conformance.reference.storage import kmajor_offsets, scale_bytes, scale_words, unpack_nibbles

CODES = np.arange(127, dtype=np.uint8)
# Every finite bfloat16 with the bits below it just under, at and just over a tie.
AROUND_TIES = (np.arange(0x7F7F, dtype=np.uint32)[:, None] << 16 | np.uint32([0, 0x7FFF, 0x8000, 0x8001])).view("f4")


def test_decoding_agrees_with_ml_dtypes():
    assert E2M1.tobytes() == CODES[:16].view(ml_dtypes.float4_e2m1fn).astype(np.float64).tobytes()
    assert np.array_equal(UE4M3, CODES.view(ml_dtypes.float8_e4m3fn).astype(np.float64))
    assert np.array_equal(bfloat16_bits(-AROUND_TIES), (-AROUND_TIES).astype(ml_dtypes.bfloat16).view(np.uint16))


def test_decoding_agrees_with_torch():
    import torch

    # torch cannot cast from float4_e2m1fn_x2; its ONNX exporter holds its unpacker.
    from torch.onnx._internal.exporter._type_casting import unpack_float4x2_as_uint8

    assert np.array_equal(UE4M3, torch.from_numpy(CODES).view(torch.float8_e4m3fn).double().numpy())
    rounded = torch.from_numpy(AROUND_TIES).bfloat16().view(torch.uint16)
    assert np.array_equal(bfloat16_bits(AROUND_TIES), rounded.numpy())
    packed = random_bytes("packed", 4, 64)
    theirs = unpack_float4x2_as_uint8(torch.from_numpy(packed).view(torch.float4_e2m1fn_x2))
    assert np.array_equal(unpack_nibbles(packed), theirs)


@pytest.mark.parametrize(("table", "dtype"), [(E2M1[:8], ml_dtypes.float4_e2m1fn), (UE4M3, ml_dtypes.float8_e4m3fn)])
def test_rounding_agrees_with_ml_dtypes(table, dtype):
    ties = ((table[:-1] + table[1:]) / 2).astype(np.float32)
    values = np.concatenate([table, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    assert np.array_equal(nearest(table, values), values.astype(dtype).astype(np.float64))
    assert nearest(table, np.array([1e9])) == table[-1]


def test_a_scale_covers_sixteen_elements_and_a_word_four_scales():
    scales = scale_bytes(np.uint32([[0x48403830]]))
    assert scaled(np.full((1, 64), 2), scales).tolist() == [[0.5] * 16 + [1] * 16 + [2] * 16 + [4] * 16]
    assert scale_words(scales) == 0x48403830


def test_kmajor_offsets():
    offsets = kmajor_offsets(rows=192, words=2, tile_rows=96)
    assert sorted(offsets.flat) == list(range(384))
    assert [offsets[0, 0], offsets[32, 0], offsets[1, 0], offsets[0, 1], offsets[96, 0]] == [0, 1, 3, 96, 192]


def test_the_exactness_condition_is_sharp_and_ignores_signs():
    a = np.array([[4096, 1]]) / 1024
    assert sums_exactly(a, np.array([[4095.0, 4096]]))
    assert not sums_exactly(a, np.array([[4096.0, -1]]))
    assert sums_exactly(a * 64, np.zeros((1, 2)))


@pytest.mark.parametrize("k", [2048, 8192])
def test_seeded_data_is_exact_at_the_longest_k_of_each_kind(k):
    a, b = (scaled(unpack_nibbles(random_bytes(side, 64, k // 2)), random_scales(side, 64, k // 16)) for side in "ab")
    assert sums_exactly(a, b)
    forwards = np.cumsum((a[:, None] * b[:4]).astype(np.float32), axis=-1, dtype=np.float32)[..., -1]
    assert np.array_equal(forwards, a @ b[:4].T)
