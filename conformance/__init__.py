"""tilegate's Python API. Everything that this module does not export is internal.

Names load on first use, so that importing the package needs neither TileLang nor the command line's dependencies.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from conformance.simulation import KernelFault, simulate
    from passes import UnsupportedTileLang, patched

__all__ = ["KernelFault", "UnsupportedTileLang", "patched", "simulate"]

_HOMES = {
    "KernelFault": "conformance.simulation",
    "simulate": "conformance.simulation",
    "UnsupportedTileLang": "passes",
    "patched": "passes",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
