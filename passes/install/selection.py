"""The passes that are switched on, and the tag that keeps their kernels apart from all others."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from passes.model import Pass


@cache
def source_digest() -> str:
    """A digest of every source file in this package."""
    root = Path(__file__).parent.parent
    digest = hashlib.sha256()
    for path in sorted(root.rglob("*.py")):
        digest.update(path.relative_to(root).as_posix().encode() + b"\0" + path.read_bytes() + b"\0")
    return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Selection:
    passes: tuple[Pass, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(entry.name for entry in self.passes)

    @property
    def tag(self) -> str:
        """Differs whenever the generated code could."""
        return f"tilegate:{source_digest()}:{','.join(self.names)}"


OPEN: list[Selection] = []
"""One entry for each `patched()` block that is open, innermost last."""


def current() -> Selection:
    """The innermost selection. A compilation that outlives its block fails here, and so is never cached."""
    try:
        return OPEN[-1]
    except IndexError:
        raise RuntimeError("patched() was left while another thread was still compiling under it") from None
