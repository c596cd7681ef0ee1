import numpy as np
import pytest
import tilelang
import tilelang.language as T
import torch

import conformance
from tests.command import KERNELS

ROWS = T.dynamic("rows")


@T.prim_func
def scale_rows(X: T.Tensor((ROWS, 64), "bfloat16"), gain: T.float32, Y: T.Tensor((ROWS, 64), "bfloat16")):
    with T.Kernel(ROWS, threads=64) as row:
        for j in T.Parallel(64):
            Y[row, j] = X[row, j] * gain


@pytest.fixture
def racy(monkeypatch):
    monkeypatch.syspath_prepend(KERNELS)
    import register_a_k128

    return register_a_k128


@pytest.mark.parametrize("rows", [1, 5])
def test_out_idx_scalars_and_dynamic_shapes(rows):
    x = torch.arange(rows * 64).reshape(rows, 64).to(torch.bfloat16)
    assert torch.equal(conformance.simulate(scale_rows, out_idx=[-1])(x, 0.5), x / 2)


def test_other_outputs_change_in_place_even_through_a_view():
    x, y = torch.ones(2, 64, dtype=torch.bfloat16), torch.zeros(64, 2, dtype=torch.bfloat16)
    assert conformance.simulate(scale_rows)(x, 3, y.T) is None
    assert torch.equal(y.T, x * 3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((np.zeros((2, 64), np.float32), 1.0), "X has dtype float32"),
        ((np.zeros((2, 63), np.uint16), 1.0), "X has shape"),
        ((np.zeros((2, 64), np.uint16), "one"), "gain must be a scalar"),
        ((np.zeros((2, 64), np.uint16),), "takes 2 arguments"),
    ],
)
def test_wrong_arguments_are_named(arguments, words):
    with pytest.raises(ValueError, match=words):
        conformance.simulate(scale_rows, out_idx=2)(*arguments)


def test_a_jit_factory_keeps_its_out_idx():
    @tilelang.jit(out_idx=[2])
    def factory():
        return scale_rows

    x = torch.ones(2, 64, dtype=torch.bfloat16)
    assert torch.equal(conformance.simulate(factory)()(x, 2.0), x * 2)


def test_an_eager_jit_function_runs_at_once():
    @tilelang.jit
    def increment(X):
        size = T.const("size")
        X: T.Tensor((size,), T.float32)
        Y = T.empty((size,), T.float32)
        with T.Kernel(1, threads=32):
            for i in T.Parallel(size):
                Y[i] = X[i] + 1
        return Y

    x = torch.arange(32.0)
    assert torch.equal(conformance.simulate(increment)(x), x + 1)


def test_a_fault_raises_and_the_patched_passes_remove_it(racy):
    inputs = racy.inputs()
    arguments = [inputs[name] for name in ("A", "B", "SA", "SB")]
    with pytest.raises(conformance.KernelFault, match="race") as raised:
        conformance.simulate(racy.kernel, out_idx=-1)(*arguments)
    assert raised.value.findings[0].buffer in ("sa", "sb")
    with conformance.patched():
        repaired = conformance.simulate(racy.kernel, out_idx=-1)
    assert np.array_equal(repaired(*arguments), racy.reference(inputs)["C"])
    assert repaired.counts["mmas"] == 8 * 16 * 8
