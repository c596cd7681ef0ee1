import ml_dtypes
import numpy as np
import pytest

from conformance.cases.attention import attention_case, cases
from conformance.reference.attention import Attention, SecondProduct, operand_values, stored_rows
from conformance.reference.softmax import quantised

PLAIN = Attention("plain", heads=1, queries=100, keys=555, dim=128)
CAUSAL = Attention("causal", heads=1, queries=300, keys=300, dim=64, causal=True)
F32 = np.float32


def float32_kernel(problem, inputs, mistake=None):
    """The kernel's steps in float32, with ml_dtypes' conversions, an exp2 that is up to 2 ulp off, and one mistake."""
    noise = np.random.default_rng(0)

    def exp2(x):
        ulps = noise.integers(-1, 2, x.shape) * 2.0**-23 * (4096 if mistake == "half-precision exp2" else 1)
        return (np.exp2(x.astype(np.float64)) * (1 + ulps)).astype(F32)

    def rounded(x, dtype, largest):
        return np.fmin(x, largest).astype(dtype).astype(F32)

    scores = np.concatenate([problem.scores(inputs, 0, block) for block in range(problem.blocks)]).astype(F32)
    if mistake != "keys not swapped":
        scores = scores[:, stored_rows(scores.shape[1])]
    query, key = np.indices(scores.shape)
    last = (query if problem.causal else problem.keys - 1) + (mistake == "one key too many")
    scores[key > last] = -np.inf
    v, c = operand_values(inputs, "V", 0).T.astype(F32), F32(np.log2(np.e) / np.sqrt(problem.dim))
    top, total, out = np.full((len(scores), 1), -1e30, F32), F32(0), F32(0)
    for tile in range(problem.tiles)[:: 1 if mistake == "first tile first" else -1]:
        keys = slice(128 * tile, 128 * tile + 128)
        old, top = top, np.maximum(top, scores[:, keys].max(axis=1, keepdims=True))
        rescale = exp2((old - top) * c)
        groups = (2688 * exp2((scores[:, keys] - top) * c)).reshape(-1, 8, 16)
        scale = groups.max(axis=2, keepdims=True) * F32(1 / 6)
        stored = rounded(scale, ml_dtypes.float8_e4m3fn, 448)
        with np.errstate(all="ignore"):
            ratios = groups * (1 / (stored if mistake == "divides by the rounded scale" else scale))
        p = rounded(ratios, ml_dtypes.float4_e2m1fn, 6) * stored
        p = groups if mistake == "P not quantised" else p
        total = total * rescale + (p if mistake == "sums quantised P" else groups).sum(axis=(1, 2))[:, None]
        out = out * (1 if mistake == "output not rescaled" else rescale) + p.reshape(-1, 128) @ v[keys]
    return (out * (1 / total)).astype(ml_dtypes.bfloat16).astype(np.float64)


@pytest.fixture(scope="module", params=[PLAIN, CAUSAL], ids=lambda problem: problem.seed)
def share_outside(request):
    data = attention_case(request.param).data()
    expected, tolerance = data.expected["O"][0], data.tolerance

    def share(mistake):
        error = np.abs(float32_kernel(request.param, data.inputs, mistake) - expected)
        return np.mean(error > tolerance.atol[0] + tolerance.rtol * np.abs(expected))

    return share


def test_a_right_float32_kernel_is_within_the_bound(share_outside):
    assert share_outside(None) == 0


@pytest.mark.parametrize(
    "mistake",
    [
        "keys not swapped",
        "one key too many",
        "first tile first",
        "output not rescaled",
        "divides by the rounded scale",
        "P not quantised",
        "sums quantised P",
        "half-precision exp2",
    ],
)
def test_planted_mistakes_exceed_the_bound(share_outside, mistake):
    assert share_outside(mistake) > 0.002


@pytest.mark.parametrize("case", cases(), ids=lambda case: case.id)
def test_products_are_exact_and_bounds_are_narrow(case):
    data = case.data()
    if data.tolerance is None:
        assert data.exact
        return
    assert case.data.args[0].is_exact(data.inputs)  # the bound takes the scores to be exact
    typical = np.sqrt((data.expected["O"] ** 2).mean(axis=1, keepdims=True))
    assert np.quantile(data.tolerance.atol / typical, 0.99) < 1e-3
    assert (data.tolerance.atol / typical).max() < 0.02


def test_the_second_product_survives_quantisation_with_a_wide_margin():
    problem = SecondProduct("pv", heads=1, queries=128, keys=256, dim=64)
    p, wanted = 2688 * problem.inputs()["P"][0].astype(np.float64), problem.probabilities()[0]
    assert not wanted.reshape(-1, 16).any(axis=1).all()
    assert np.array_equal(quantised(p, 0.99), wanted)
    assert np.array_equal(quantised(p, 1.01), wanted)


@pytest.mark.parametrize("problem", [PLAIN, CAUSAL], ids=lambda problem: problem.seed)
def test_it_is_close_to_unquantised_attention_in_torch(problem):
    import torch

    inputs = problem.inputs()
    key = np.arange(problem.keys)
    row = key // 32 * 32 + key % 8 // 2 * 8 + key % 32 // 8 * 2 + key % 2
    q, k, v = (torch.from_numpy(operand_values(inputs, name, 0)) for name in "QKV")
    bias = np.repeat(inputs["Bias"][0], 128, axis=0)[: problem.queries, row] / np.sqrt(problem.dim)
    if problem.causal:
        bias[np.triu_indices(problem.keys, 1)] = -np.inf
    plain = torch.nn.functional.scaled_dot_product_attention(q, k[row], v.T[key], torch.from_numpy(bias)).numpy()
    assert np.linalg.norm(problem.reference(inputs)["O"][0] - plain) < 0.08 * np.linalg.norm(plain)


@pytest.mark.parametrize(("sizes", "message"), [((1, 8, 8, 96), "64 or 128"), ((1, 8, 9, 64, True), "as many queries")])
def test_sizes_that_the_kernel_cannot_take_are_refused(sizes, message):
    with pytest.raises(ValueError, match=message):
        Attention("bad", *sizes)
