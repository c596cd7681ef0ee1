"""The patch files, and a TileLang checkout with some of them applied."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.model.errors import UsageError
from conformance.subjects import git, pip

TILELANG = "0.1.16"
_SUBMODULES = "3rdparty"


@dataclass(frozen=True)
class Patch:
    name: str
    repair: str = ""
    """The patched pass for the same fault, which the expectations name. With none, only the patch's test shows it."""

    @property
    def path(self) -> Path:
        return Path(__file__).with_name(f"{self.name}.patch")

    @property
    def tests(self) -> list[str]:
        """The test files that it adds."""
        return re.findall(r"^\+\+\+ b/(testing/.*)$", self.path.read_text(encoding="utf-8"), re.MULTILINE)


SERIES = (
    Patch("1-fence-refills", "release-fence"),
    Patch("2-release-after-last-use", "stage-barriers"),
    Patch("3-honour-k-start", "k-start"),
    Patch("4-honour-scale-granularity"),
    Patch("5-whole-warpgroups"),
    Patch("6-stream-global-a"),
    Patch("7-keep-fragment-copies", "fragment-copies"),
    Patch("8-gather-transposed-operands", "transposed-operands"),
)


def check_out(patches: Sequence[Patch], folder: Path) -> None:
    """Make `folder` a copy of the source distribution with `patches` applied."""
    sources = pip.sources(TILELANG)
    shutil.copytree(sources, folder, ignore=lambda parent, _: [_SUBMODULES] * (Path(parent) == sources))
    (folder / _SUBMODULES).symlink_to(sources / _SUBMODULES)
    for patch in patches:
        try:
            # With no repository of its own, git would take the paths as relative to any that lies above.
            git.run(folder, "--git-dir=none", "apply", str(patch.path))
        except git.GitError as error:
            raise UsageError(f"{patch.path.name} does not apply: {error}") from error
