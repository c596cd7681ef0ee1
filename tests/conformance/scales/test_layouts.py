import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance import scales as api
from conformance.cases.gemm.case import spelt
from conformance.reference.seeded import random_bytes
from conformance.reference.storage import scale_bytes

examples = settings(max_examples=25, deadline=None, database=None, derandomize=True)
matrices = st.builds(
    lambda rows, groups: random_bytes("m", rows, groups) | 1, st.integers(1, 300), st.integers(1, 26)
)  # never zero, so that padding stands out
ORDERS = ["row-tile-first", "k-tile-first"]
SCALES = random_bytes("scales", 200, 10)


def test_the_first_scale_is_the_low_byte():
    assert api.to_scale_words(np.uint8([[1, 2, 3, 4, 5]])).tolist() == [[0x04030201, 5]]


@examples
@given(matrices)
def test_words_round_trip(scales):
    words = api.to_scale_words(scales)
    assert words.dtype == np.uint32
    assert np.array_equal(api.from_scale_words(words, scales.shape[1]), scales)
    assert np.count_nonzero(api.from_scale_words(words.view(np.int32))) == scales.size


@examples
@given(matrices, st.sampled_from([32, 96, 128, 256]), st.sampled_from([None, 64, 192, 256]))
def test_chunk_kmajor_round_trips(scales, tile_rows, block_k):
    words = api.to_chunk_kmajor(scales, tile_rows=tile_rows, block_k=block_k)
    assert len(words) % tile_rows == 0
    assert np.count_nonzero(words.view(np.uint8)) == scales.size
    assert np.array_equal(api.from_chunk_kmajor(words, *scales.shape, tile_rows=tile_rows, block_k=block_k), scales)


@examples
@given(matrices, st.sampled_from(ORDERS))
def test_interleaved_follows_its_formula_and_round_trips(scales, order):
    stored = api.to_interleaved(scales, order=order)
    row, group = np.indices(scales.shape)
    down, across = row.max() // 128 + 1, group.max() // 4 + 1
    atom = row // 128 * across + group // 4 if order == "row-tile-first" else group // 4 * down + row // 128
    assert stored.shape == (512 * down * across,)
    assert np.array_equal(stored[512 * atom + row % 32 * 16 + row % 128 // 32 * 4 + group % 4], scales)
    assert np.count_nonzero(stored) == scales.size
    assert np.array_equal(api.from_interleaved(stored, *scales.shape, order=order), scales)


@pytest.mark.parametrize(("staging", "block_k"), [("", 192), ("-resident", None)])
def test_chunk_kmajor_is_what_the_matrix_kernels_take(staging, block_k):
    operand = spelt(f"gemm-sha-96x64x192-row-w2-s1-kmajor{staging}", (192, 64, 576)).product("seed").a
    stored = operand.draw("seed", 576)["SA"]
    logical = scale_bytes(stored.ravel()[operand.scale_offsets()])
    assert np.array_equal(api.to_chunk_kmajor(logical, tile_rows=96, block_k=block_k), stored)


def test_strided_float8_input_keeps_its_dtype_and_is_not_aliased():
    scales = SCALES.view(ml_dtypes.float8_e4m3fn).T
    back = api.from_interleaved(api.to_interleaved(scales), *scales.shape)
    assert back.dtype == scales.dtype
    assert np.array_equal(back.view(np.uint8), SCALES.T)
    words = api.to_scale_words(SCALES)
    assert not np.shares_memory(api.from_scale_words(words), words)


def test_tensors_come_back_as_tensors():
    import torch

    tensor = torch.from_numpy(SCALES).view(torch.float8_e4m3fn).T
    for to, back in [
        (api.to_scale_words, lambda words: api.from_scale_words(words, 200)),
        (api.to_chunk_kmajor, lambda words: api.from_chunk_kmajor(words, 10, 200)),
        (api.to_interleaved, lambda stored: api.from_interleaved(stored, 10, 200)),
    ]:
        stored = to(tensor)
        assert stored.dtype == (tensor.dtype if to is api.to_interleaved else torch.uint32)
        assert stored.view(torch.uint8).numpy().tobytes() == to(SCALES.T).tobytes()
        assert torch.equal(back(stored).view(torch.uint8), tensor.view(torch.uint8))


def test_arrays_do_not_import_torch():
    code = "import sys, numpy, conformance.scales as s; s.to_interleaved(s.quantise_nvfp4(numpy.ones((1, 16))).scales)"
    subprocess.run([sys.executable, "-c", code + "; assert 'torch' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.to_scale_words([[1, 2]]), "NumPy array or a torch tensor, not list"),
        (lambda: api.to_scale_words(SCALES.astype(np.float32)), "dtype uint8 or .*, not float32"),
        (lambda: api.to_interleaved(SCALES[0]), r"rank 2, but has shape \(10,\)"),
        (lambda: api.to_interleaved(SCALES[:0]), "is empty"),
        (lambda: api.to_interleaved(SCALES, order="rows"), "'row-tile-first' or 'k-tile-first', not 'rows'"),
        (lambda: api.to_chunk_kmajor(SCALES, tile_rows=48), "tile_rows must be a positive multiple of 32"),
        (lambda: api.to_chunk_kmajor(SCALES, block_k=0), "block_k must be a positive multiple of 64"),
        (lambda: api.from_scale_words(SCALES), "dtype uint32 or int32, not uint8"),
        (lambda: api.from_scale_words(api.to_scale_words(SCALES), 8), "8 groups take 2 words a row, not 3"),
        (lambda: api.from_chunk_kmajor(api.to_scale_words(SCALES), 200, 10), r"shape \(256, 3\).*not \(200, 3\)"),
        (lambda: api.from_interleaved(np.zeros((1, 32, 4, 4), np.uint8), 128, 4), "must have rank 1"),
        (lambda: api.from_interleaved(np.zeros(512, np.uint8), 129, 4), "take 1024 interleaved bytes, not 512"),
        (lambda: api.from_interleaved(np.zeros(512, np.uint8), 128, 4.0), "groups must be a positive integer"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(api.ScaleError, match=message):
        call()
