import importlib
import pickle
import subprocess
import sys

import pytest
import tilelang
from tilelang import tvm
from tilelang.autotuner.tuner import AutoTuneImpl, AutoTuner
from tilelang.cache.kernel_cache import KernelCache
from tilelang.cuda import pipeline
from tilelang.cuda.op.gemm.gemm_mma_sm120 import GEMM_INST_MMA_BLOCK_SCALED, GemmMMASm120BlockScaled
from tilelang.jit.adapter.wrapper import TLCUDASourceWrapper
from tilelang.tileop.gemm import registry

import passes
from passes.catalogue import FORMER_NAMES, select
from passes.install import pipeline as hooks
from passes.install import probe, selection
from passes.model import before as step_before
from tests.passes.gemms import LOAD, gemm, kernel
from tests.passes.repairs.lowering import load

jit = importlib.import_module("tilelang.jit")
SOURCE = kernel(LOAD, gemm(), m=32, n=32, k=64, tile_k=64, threads=32)


def state():
    """Everything that the passes replace."""
    owners = [tilelang.transform, tilelang.cuda.transform, pipeline.CUDA_PIPELINE, jit]
    owners += [jit.JITImpl, KernelCache, AutoTuner, AutoTuneImpl, GemmMMASm120BlockScaled, TLCUDASourceWrapper]
    return [dict(vars(owner)) for owner in owners], list(registry._GEMM_IMPLS)


def cuda(source=SOURCE, arch="sm_120a"):
    with tvm.target.Target({"kind": "cuda", "arch": arch}) as target:
        return tilelang.lower(load(source)["kernel"], target=target, enable_device_compile=False).kernel_source


def test_importing_the_package_imports_no_tilelang():
    subprocess.run([sys.executable, "-c", "import sys, passes; sys.exit('tilelang' in sys.modules)"], check=True)


def test_blocks_nest_and_stock_comes_back():
    stock, before = cuda(), state()
    with passes.patched():
        ours = cuda()
        with passes.patched(only=[]):
            assert cuda() == stock
        assert cuda() == ours != stock
    assert state() == before
    assert cuda() == stock


def test_an_instrument_sees_each_step_by_name():
    seen = []
    hooks = {"run_after_pass": lambda _, module, info: seen.append(str(info.name))}
    with (
        passes.patched(),
        tvm.transform.PassContext(instruments=[tvm.ir.instrument.pass_instrument(type("W", (), hooks))()]),
    ):
        cuda()
    ours = [name for name in seen if name.startswith("tilegate.")]
    for entry in passes.PASSES:
        assert [name for name in ours if name.split(".")[1] == entry.name] == list(map(entry.label, entry.steps))


def test_the_registry_keeps_tilelangs_own_class():
    target = tvm.target.Target({"kind": "cuda", "arch": "sm_120a"})
    with passes.patched():
        assert registry.resolve_gemm_impl(GEMM_INST_MMA_BLOCK_SCALED, target) is GemmMMASm120BlockScaled


@pytest.mark.parametrize("former", FORMER_NAMES)
def test_a_former_name_selects_the_passes_that_do_its_work(former):
    with passes.patched(only=[former]):
        assert set(selection.current().names) == set(FORMER_NAMES[former])


def test_an_exception_restores_tilelang():
    before = state()
    with pytest.raises(KeyError), passes.patched(), passes.patched(["emitter"]):
        assert state() != before
        raise KeyError
    assert state() == before


def test_other_architectures_are_left_alone():
    too_large = kernel("T.copy(big, acc)", before="big = T.alloc_shared((1024, 32), T.float32)\nT.clear(big)")
    too_large = too_large.replace("T.copy(big, acc)", "T.copy(big[step * 32, 0], acc)")
    with passes.patched(["shared-limit"]):
        assert "__global__" in cuda(too_large, "sm_90a")
        with pytest.raises(passes.Refusal):
            cuda(too_large)


def test_an_unknown_pass_is_an_error():
    with (
        pytest.raises(ValueError, match=r"unknown pass 'emiter'; the nearest passes are emitter"),
        passes.patched(["emiter"]),
    ):
        pass


def test_a_pass_brings_only_what_it_needs():
    assert [entry.name for entry in select(["k-start"])] == ["emitter", "k-start"]
    assert [entry.name for entry in select("shared-limit")] == ["shared-limit"]


def test_every_selection_has_its_own_cache_key(monkeypatch):
    function, cache = load(SOURCE)["kernel"], tilelang.cache._dispatch_map["tvm_ffi"]

    def key(only):
        with passes.patched(only):
            return cache._generate_key(function, [], args=())

    keys = [cache._generate_key(function, [], args=()), key(None), key([]), key(["emitter"]), key(["shared-limit"])]
    assert key(None) == keys[1]
    monkeypatch.setattr(selection, "source_digest", lambda: "edited")
    assert len({*keys, key(None)}) == 6


@pytest.mark.parametrize("decorated_inside", [False, True])
def test_a_jit_function_remembers_kernels_for_each_selection(monkeypatch, decorated_inside):
    monkeypatch.setattr(jit.JITImpl, "compile", lambda *_, **__: object())
    function = load(SOURCE)["kernel"]

    def factory(size):
        return function

    if decorated_inside:
        with passes.patched():
            make = tilelang.jit(factory)
            first = make(1)
    else:
        make = tilelang.jit(factory)
    stock = make(1)
    with passes.patched():
        ours = make(1)
        with passes.patched(["emitter"]):
            assert make(1) not in (stock, ours)
    assert ours is not stock
    assert make(1) is stock
    with passes.patched():
        assert make(1) is (first if decorated_inside else ours)


def test_a_compile_worker_in_another_process_gets_the_selection(monkeypatch):
    monkeypatch.setattr(jit, "_compile_in_process", lambda: selection.current().names, raising=False)
    with passes.patched(["k-start"]):
        sent = pickle.dumps(jit._compile_in_process)
    assert pickle.loads(sent)() == ("emitter", "k-start")


def _without_entry(patch):
    patch.setattr(registry, "_GEMM_IMPLS", [e for e in registry._GEMM_IMPLS if e.name != "cuda.mma_sm120"])


def _with_pipeline(edit):
    def change(patch):
        source = hooks.inspect.getsource(pipeline)
        patch.setattr(hooks.inspect, "getsource", lambda _: edit(source))

    return change


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (_without_entry, "registers no GEMM implementation called cuda.mma_sm120"),
        (lambda patch: patch.delattr(KernelCache, "_generate_key"), "has no .*KernelCache._generate_key"),
        (lambda patch: patch.setattr(tilelang.tileop.gemm.Gemm, "lower", lambda self: 0), r"lower does not take"),
        (_with_pipeline(lambda text: text.replace("LayoutInference()", "Infer()")), "calls LayoutInference 0 times"),
        (_with_pipeline(lambda text: text + "tilelang.transform.LowerTileOp()\n"), "calls LowerTileOp 2 times"),
    ],
)
def test_a_tilelang_that_does_not_fit_is_named_and_unchanged(monkeypatch, change, reason):
    change(monkeypatch)
    before = state()
    with pytest.raises(passes.UnsupportedTileLang, match=reason), passes.patched():
        pass
    assert state() == before


@pytest.mark.parametrize("anchor", ["RemoveNoOp", "HoistIfThenElse"], ids=["tirx", "s_tir"])
def test_a_step_cannot_anchor_on_a_pass_of_tvm(anchor):
    def fit(anchor):
        step = step_before(anchor, "passes.repairs.tma_copies:copy_legally")
        probe.require_fit(selection.Selection((passes.Pass("new", "", (step,)),)))

    fit("LowerTileOp")
    with pytest.raises(passes.UnsupportedTileLang, match=anchor):
        fit(anchor)
