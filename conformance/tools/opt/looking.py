"""Lowering one kernel up to a pass, and the ways to show what came of it."""

import difflib
import itertools
from dataclasses import dataclass, replace

from conformance.cases import lenses
from conformance.compiling.lowered import Lowered
from conformance.compiling.workbench import Workbench
from conformance.model.case import Case
from conformance.model.errors import UsageError
from conformance.model.pipeline import EVERY, LAST, Lens, Probe, Stage, find, short
from conformance.model.settings import Passes, Settings
from passes.catalogue import FORMER_NAMES, unknown_pass
from runners.findings import Finding

_EMITTER_WORKS_IN = ("LayoutInference", "LowerTileOp")


class LoweringFailed(Exception):
    def __init__(self, finding: Finding, label: str) -> None:
        self.finding, self.label = finding, label


@dataclass(frozen=True)
class Kernel:
    """One kernel under one TileLang."""

    bench: Workbench
    case: Case
    settings: Settings
    start: Probe  # says from where

    def stage(self, lens: Lens, save: bool = False) -> Stage:
        lowered = self._checked(lens, self._lower(lens, text=(lens.after,), save=(lens.after,) * save))
        return lowered.stages[-1]

    def cuda(self, lens: Lens) -> str:
        return self._checked(lens, self._lower(lens)).cuda

    def diff(self, lens: Lens, name: str) -> str:
        """What the pass `name` makes of the IR at the lens's point."""
        new, old = self.stage(lens), self.stage(lenses.without(lens, name))
        off, on = (f"after {new.label}, {word} {name}" for word in ("without", "with"))
        return "\n".join(difflib.unified_diff(old.text.splitlines(), new.text.splitlines(), off, on, lineterm=""))

    def listing(self, lens: Lens) -> tuple[str, LoweringFailed | None]:
        """The passes that ran, and why no more did."""
        lowered = self._lower(lens, text=(EVERY,))
        emitter = lens.patched and "emitter" in lenses.switched_on(lens.only)
        rows = [lowered.stages[0].label] if lowered.stages else []
        for before, stage in itertools.pairwise(lowered.stages):
            notes = ["changed"] * (stage.text != before.text)
            notes += ["with emitter"] * (emitter and short(stage.label) in _EMITTER_WORKS_IN)
            rows.append(f"{stage.label:<56} {', '.join(notes)}".rstrip())
        try:
            self._checked(lens, lowered)
        except LoweringFailed as failure:
            return "\n".join(rows), failure
        return "\n".join(rows), None

    def _lower(self, lens: Lens, text: tuple[str, ...] = (), save: tuple[str, ...] = ()) -> Lowered:
        probe = replace(self.start, text=text, save=save, stop_after=lens.after, skip=lens.skip)
        settings = replace(self.settings, passes=Passes.PATCHED if lens.patched else Passes.STOCK, only=lens.only)
        return self.bench.lower(self.case, settings, probe)

    def _checked(self, lens: Lens, lowered: Lowered) -> Lowered:
        failure, saved = lowered.failure, self.start.resume
        if lowered.error:
            raise UsageError(lowered.error)
        if failure and failure.identity == "resume":
            wanted = self.start.resume_at
            raise UsageError(_not_run(wanted, lowered) if wanted and lowered.stages else failure.message)
        if failure:
            raise LoweringFailed(failure, lowered.failed_in)
        if not lowered.stages:
            raise UsageError(f"{self.case.id} is no TileLang kernel, so it has no passes")
        if lens.after != LAST and not find(lens.after, lowered.stages):
            since = f"going on after {saved.after}: " if saved else ""
            raise UsageError(since + _not_run(lens.after, lowered))
        return lowered


def _not_run(name: str, lowered: Lowered) -> str:
    ran = [short(stage.label) for stage in lowered.stages]
    if (ours := lenses.owner(name)) and name in lenses.labels(ours):
        names = "/".join([ours, *(former for former in FORMER_NAMES if lenses.owner(former) == ours)])
        return f"{names} does not run here: it is switched off, or the pass of TileLang's that it follows is"
    return unknown_pass(name, [*ran, *lenses.OURS])
