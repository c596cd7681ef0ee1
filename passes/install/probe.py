"""Decides from its structure, not its version, whether the TileLang in this process can take the passes."""

import importlib
import inspect
from collections.abc import Iterator
from pkgutil import resolve_name

from passes.errors import UnsupportedTileLang
from passes.install.caches import KEY_METHODS, MEMOS
from passes.install.pipeline import GEMM_ENTRY, GEMM_METHODS, PIPELINE_MODULE, pass_calls
from passes.install.selection import Selection
from passes.model import PIPELINE

_NAMES = (
    f"{PIPELINE_MODULE}:CUDA_PIPELINE._lower",
    "tilelang.cuda.target:target_is_sm120",
    "tilelang.jit.adapter.wrapper:TLCUDASourceWrapper.get_kernel_launch_code",
    "tilelang.tileop.gemm.registry:_GEMM_IMPLS",
    "tilelang.tileop.gemm_blockscaled:GemmBlockScaled",
    *(f"{owner}.{name}" for owner, name in KEY_METHODS),
    *(owner for owner, _ in MEMOS),
)
_GEMM_FIELDS = ("aRegion", "bRegion", "cRegion", "sfaRegion", "sfbRegion", "sfKStart", "transA", "transB", "clearAccum")


def require_fit(selection: Selection) -> None:
    """Raise `UnsupportedTileLang` with the reasons unless `selection` can be installed. Changes nothing."""
    try:
        tilelang = importlib.import_module("tilelang")
    except ImportError as error:
        raise UnsupportedTileLang(f"TileLang cannot be imported: {error}") from error
    reasons = [f"it has no {name.replace(':', '.')}" for name in _NAMES if not _exists(name)]
    reasons = reasons or [*_gemm_misfits(), *_memo_misfits(), *_pass_misfits(selection)]
    if reasons:
        version = getattr(tilelang, "__version__", "of unknown version")
        raise UnsupportedTileLang(
            f"the passes do not fit TileLang {version}, so nothing was changed: {'; '.join(dict.fromkeys(reasons))}. "
            "They fit TileLang 0.1.15 and 0.1.16."
        )


def _exists(name: str) -> bool:
    try:
        resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


def _gemm_misfits() -> Iterator[str]:
    entries = resolve_name("tilelang.tileop.gemm.registry:_GEMM_IMPLS")
    if GEMM_ENTRY not in {entry.name for entry in entries}:
        yield f"it registers no GEMM implementation called {GEMM_ENTRY}"
    operator = resolve_name("tilelang.tileop.gemm_blockscaled:GemmBlockScaled")
    for field in _GEMM_FIELDS:
        if not hasattr(operator, field):
            yield f"GemmBlockScaled has no field {field}"
    for name, expected in GEMM_METHODS.items():
        method = getattr(operator, name, None)
        if method is None or tuple(inspect.signature(method).parameters) != expected:
            yield f"GemmBlockScaled.{name} does not take ({', '.join(expected[1:])})"


def _memo_misfits() -> Iterator[str]:
    for path, name in MEMOS:
        owner = resolve_name(path)
        if not any(name in member.__code__.co_names for member in vars(owner).values() if inspect.isfunction(member)):
            yield f"{owner.__name__} no longer keeps its kernels in {name}"


def _pass_misfits(selection: Selection) -> Iterator[str]:
    try:
        calls = pass_calls()
    except OSError:
        yield f"the source of {PIPELINE_MODULE} cannot be read"
        return
    operators = set(resolve_name("tilelang:tvm.ir.Op").list_op_names())
    for entry in selection.passes:
        for anchor in {step.anchor for step in entry.steps} - {PIPELINE}:
            modules = calls.get(anchor, [])
            if len(modules) != 1:
                yield f"its CUDA pipeline calls {anchor} {len(modules)} times, and {entry.name} needs exactly one call"
            elif not _exists(f"{modules[0]}:{anchor}"):
                yield f"it has no {modules[0]}.{anchor}"
        for operator in sorted(set(entry.ops) - operators):
            yield f"it has no operator {operator}, which {entry.name} needs"
        for path in filter(None, [entry.gemm, *(step.rewrite for step in entry.steps)]):
            try:
                resolve_name(path)
            except (ImportError, AttributeError) as error:
                yield f"{entry.name} cannot be loaded ({error})"
