"""What the arguments of `tilegate opt` ask for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.cases import catalogue, lenses
from conformance.model.case import Case
from conformance.model.errors import UsageError
from conformance.model.pipeline import LAST, Lens, Probe
from conformance.model.settings import Passes
from conformance.tools.opt import saved
from passes.catalogue import current_name, current_names, unknown_pass


@dataclass(frozen=True)
class Question:
    case: Case
    lens: Lens
    start: Probe
    focus: str  # the one pass that it is about, if any
    saved_by: str  # TileLang's version, for saved IR

    @property
    def at_focus(self) -> Lens:
        return replace(self.lens, after=lenses.end_of(self.focus)) if self.lens.after == LAST else self.lens


def question(
    argument: str, passes: Passes | None, only: Sequence[str], stop_after: str | None, to_the_end: bool
) -> Question:
    case, usual, stored = _source(argument)
    names = list(dict.fromkeys(name.strip() for value in only for name in value.split(",")))
    lens = _choice(usual, passes, names, stop_after or "")
    focus = current_name(names[0] if len(names) == 1 else stop_after or "")
    start = Probe(resume=stored.ir if stored else None)
    # TileLang's passes cannot be switched off, so on a kernel those before the one that is named still run.
    alone = len(names) == 1 and not to_the_end and (stored or focus not in lenses.OURS)
    if stored and alone and not stop_after and len(steps := lenses.labels(focus)) == 1:
        start = replace(start, resume_at=steps[0])
    if end := stop_after or (focus if alone else ""):
        lens = replace(lens, after=lenses.end_of(end))
    return Question(case, lens, start, focus, stored.tilelang if stored else "")


def _source(argument: str) -> tuple[Case, Lens, saved.SavedFile | None]:
    """The kernel, the passes that it has by default, and the saved IR that stands for it."""
    if Path(argument).suffix.lower() == ".json":
        stored = saved.read(Path(argument))
        return Case(Path(argument).stem), Lens(stored.passes == Passes.PATCHED, stored.only), stored
    case, *others = catalogue.select_with_files([argument])
    if others:
        raise UsageError(f"{argument!r} matches {len(others) + 1} cases; opt takes one, such as {case.id}")
    if case.front_end != "tilelang":
        raise UsageError(f"{case.id} is no TileLang kernel, so it has no passes")
    usual = case.file_test.lens if case.file_test else Lens(not case.path)
    return replace(case, file_test=None), usual, None


def _choice(usual: Lens, passes: Passes | None, names: Sequence[str], stop_after: str) -> Lens:
    ours = [name for name in names if current_name(name) in lenses.OURS]
    if ours != names and (len(names) > 1 or stop_after):
        other = next(name for name in names if name not in ours)
        advice = "a pass of TileLang's takes no other --only and no --stop-after"
        raise UsageError(f"--only: {unknown_pass(other, lenses.OURS)}; {advice}")
    if passes == Passes.STOCK and (ours or lenses.owner(stop_after)):
        raise UsageError(f"{(ours or [stop_after])[0]} is one of tilegate's passes, which --passes stock switches off")
    if ours:
        return replace(usual, patched=True, only=tuple(current_names(ours)))
    if passes or (lenses.owner(stop_after) and not usual.patched):
        return replace(usual, patched=passes != Passes.STOCK, only=None)
    return usual
