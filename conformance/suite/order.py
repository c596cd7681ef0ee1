"""How built cases reach pytest's workers, and results come back: files in a private, temporary folder."""

import json
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from conformance.build.builder import build_all
from conformance.build.built import Build
from conformance.case import Case
from conformance.errors import UsageError
from conformance.result import Result
from conformance.settings import Runner, Settings
from runners.plain import from_plain, to_plain


class Golden(StrEnum):
    """What to do with expectations and snapshots."""

    IGNORE = "ignore"
    COMPARE = "compare"
    UPDATE = "update"


@dataclass(frozen=True)
class Order:
    folder: Path
    settings: Settings
    golden: Golden
    ids: tuple[str, ...]

    @classmethod
    def place(
        cls, folder: Path, cases: Sequence[Case], settings: Settings, golden: Golden, builds: dict[str, Build]
    ) -> "Order":
        """Builds everything first, since nvcc is cheap only on many kernels at once."""
        if settings.runner == Runner.GPU:
            _require_gpu()
        builds |= build_all([case for case in cases if case.id not in builds], settings)
        order = cls(folder, settings, golden, tuple(case.id for case in cases))
        for index, case in enumerate(cases):
            (folder / f"{index}.case").write_bytes(pickle.dumps((case, builds[case.id])))
        (folder / "order").write_bytes(pickle.dumps(order))
        return order

    @staticmethod
    def open(folder: Path) -> "Order":
        order: Order = pickle.loads((folder / "order").read_bytes())
        return order

    def case(self, index: int) -> tuple[Case, Build]:
        case, build = pickle.loads((self.folder / f"{index}.case").read_bytes())
        return case, build

    def deliver(self, index: int, result: Result) -> None:
        partial = self.folder / f"{index}.partial"
        partial.write_text(json.dumps(to_plain(result)))
        partial.replace(self.folder / f"{index}.result")

    def result(self, index: int) -> Result | None:
        path = self.folder / f"{index}.result"
        return from_plain(Result, json.loads(path.read_text())) if path.exists() else None

    def delivered(self) -> int:
        return sum(1 for _ in self.folder.glob("*.result"))


def _require_gpu() -> None:
    from runners import gpu

    try:
        gpu.device()
    except gpu.NoDevice as error:
        raise UsageError(str(error)) from error
