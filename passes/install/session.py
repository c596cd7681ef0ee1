"""The `patched()` context manager."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from passes.catalogue import select
from passes.install.caches import separate_caches
from passes.install.pipeline import hook_gemm, hook_pipeline
from passes.install.probe import require_fit
from passes.install.selection import OPEN, Selection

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
                _installed.push(undo.pop_all())
        OPEN.append(selection)
    try:
        yield
    finally:
        with _lock:
            OPEN.remove(selection)
            if not OPEN:
                _installed.close()
