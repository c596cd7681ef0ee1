"""Runs the selected steps inside TileLang's own CUDA pipeline, which stays in charge of the order of its passes."""

import ast
import importlib
import inspect
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar
from functools import wraps
from pkgutil import resolve_name
from typing import Any

from passes.catalogue import PASSES
from passes.install.replace import replaced
from passes.install.selection import Selection, current
from passes.model import PIPELINE

PIPELINE_MODULE = "tilelang.cuda.pipeline"
GEMM_ENTRY = "cuda.mma_sm120"
GEMM_METHODS = {
    "infer_layout": ("self", "target", "thread_nums"),
    "lower": ("self", "layout_map", "target", "thread_bounds", "thread_index", "mbar_phase_expr"),
}
_PASS_MODULES = ("tilelang.transform", "tilelang.cuda.transform")

# Set while this thread lowers for an SM120 part. Other backends and parts share the pass factories.
_lowering: ContextVar[tuple[Selection, Any] | None] = ContextVar("lowering", default=None)


def pass_calls() -> dict[str, list[str]]:
    """For each TileLang pass that the CUDA pipeline's source calls, the module named at every call."""
    source = inspect.getsource(importlib.import_module(PIPELINE_MODULE))
    calls = defaultdict(list)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            module = ast.unparse(node.func.value)
            if module in _PASS_MODULES:
                calls[node.func.attr].append(module)
    return dict(calls)


def hook_pipeline(undo: ExitStack) -> None:
    """Hook every anchor in the catalogue that exists; the probe has vouched for those of the selected passes."""
    pipeline = importlib.import_module(PIPELINE_MODULE).CUDA_PIPELINE
    undo.enter_context(replaced(pipeline, "_lower", _hooked_pipeline(pipeline._lower)))
    calls = pass_calls()
    for anchor in sorted({step.anchor for entry in PASSES for step in entry.steps} & calls.keys()):
        module = importlib.import_module(calls[anchor][0])
        if hasattr(module, anchor):
            undo.enter_context(replaced(module, anchor, _hooked_factory(anchor, getattr(module, anchor))))


def hook_gemm(undo: ExitStack) -> None:
    """Let the selection choose what lowers SM120 block-scaled GEMMs. TileLang's registry keeps its own class."""
    entries = importlib.import_module("tilelang.tileop.gemm.registry")._GEMM_IMPLS
    stock = next(entry.impl_class for entry in entries if entry.name == GEMM_ENTRY)
    for name in GEMM_METHODS:
        undo.enter_context(replaced(stock, name, _hooked_method(name, getattr(stock, name))))
    check = getattr(stock, "__post_init__", lambda self: None)  # it refuses some of the emitter's formats
    undo.enter_context(replaced(stock, "__post_init__", lambda self: None if _our_gemm() else check(self)))


def _our_gemm() -> str | None:
    lowering = _lowering.get()
    selection = lowering[0] if lowering else current()
    return next((entry.gemm for entry in selection.passes if entry.gemm), None)


def _hooked_method(name: str, stock: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(stock)
    def hooked(self: Any, *args: Any, **kwargs: Any) -> Any:
        if (ours := _our_gemm()) is None:
            return stock(self, *args, **kwargs)
        return getattr(resolve_name(ours)(self.gemm_node), name)(*args, **kwargs)

    return hooked


def _hooked_pipeline(lower: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    is_sm120 = resolve_name("tilelang.cuda.target:target_is_sm120")

    def hooked(module: Any, target: Any) -> Any:
        token = _lowering.set((current(), target) if is_sm120(target) else None)
        try:
            return _run_steps("after", PIPELINE, lower(_run_steps("before", PIPELINE, module), target))
        finally:
            _lowering.reset(token)

    return hooked


def _hooked_factory(anchor: str, factory: Callable[..., Any]) -> Callable[..., Any]:
    def hooked(*args: Any, **kwargs: Any) -> Any:
        stock = factory(*args, **kwargs)
        if _lowering.get() is None:
            return stock
        return lambda module: _run_steps("after", anchor, stock(_run_steps("before", anchor, module)))

    return hooked


def _run_steps(side: str, anchor: str, module: Any) -> Any:
    lowering = _lowering.get()
    if lowering is None:
        return module
    selection, target = lowering
    token = _lowering.set(None)  # A step may itself call one of the hooked passes.
    try:
        for entry in selection.passes:
            for step in entry.steps:
                if (step.side, step.anchor) == (side, anchor):
                    module = _run_as_pass(entry.label(step), resolve_name(step.rewrite), module, target)
    finally:
        _lowering.reset(token)
    return module


def _run_as_pass(name: str, rewrite: Callable[[Any, Any], Any], module: Any, target: Any) -> Any:
    """Through TVM, so that instruments see it. An error would lose its type on the way, and so is kept aside."""
    from tilelang import tvm

    raised: list[BaseException] = []

    def transform(given: Any, _context: Any) -> Any:
        try:
            functions = {
                key: rewrite(function, target) if isinstance(function, tvm.tirx.PrimFunc) else function
                for key, function in given.functions.items()
            }
        except BaseException as error:
            raised.append(error)
            raise
        return tvm.IRModule(functions, attrs=given.attrs, global_infos=given.global_infos)

    try:
        return tvm.transform.module_pass(transform, opt_level=0, name=name)(module)
    except BaseException:
        if not raised:
            raise
    raise raised.pop()
