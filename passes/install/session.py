"""The `patched()` context manager, in this process and in those that compile for it."""

import importlib
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from passes.catalogue import select
from passes.install.caches import separate_caches
from passes.install.launches import hook_launches
from passes.install.pipeline import hook_gemm, hook_pipeline
from passes.install.probe import require_fit
from passes.install.replace import replaced
from passes.install.selection import OPEN, Selection, current

_WORKER = "_compile_in_process"

_lock = threading.Lock()
_installed = ExitStack()


@contextmanager
def patched(only: Iterable[str] | None = None) -> Iterator[None]:
    """Lower SM120 kernels with the passes inside this block, and leave TileLang as it was on the way out.

    `only` names the passes to switch on; the default is all. Blocks nest, and the innermost selection holds for
    every thread of the process. No cache entry is shared with stock or with another selection.
    Raises `ValueError` for an unknown name and `UnsupportedTileLang` for a TileLang that the passes do not fit.
    """
    selection = Selection(select(only))
    with _lock:
        require_fit(selection)
        if not OPEN:
            with ExitStack() as undo:
                separate_caches(undo)
                hook_pipeline(undo)
                hook_gemm(undo)
                hook_launches(undo)
                _hook_workers(undo)
                _installed.push(undo.pop_all())
        OPEN.append(selection)
    try:
        yield
    finally:
        with _lock:
            OPEN.remove(selection)
            if not OPEN:
                _installed.close()


def _hook_workers(undo: ExitStack) -> None:
    jit = importlib.import_module("tilelang.jit")
    if hasattr(jit, _WORKER):
        undo.enter_context(replaced(jit, _WORKER, _PatchedWorker(getattr(jit, _WORKER))))


class _PatchedWorker:
    """Stands in for the function that `par_compile` sends to fresh processes, which start out as stock."""

    def __init__(self, stock: Callable[..., str]) -> None:
        self.stock = stock

    def __call__(self, *args: Any) -> str:
        return self.stock(*args)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (_compile_patched, current().names)


def _compile_patched(names: tuple[str, ...], *args: Any) -> Any:
    with patched(names):
        return getattr(importlib.import_module("tilelang.jit"), _WORKER)(*args)
