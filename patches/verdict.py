"""What the gate's comparison says of one patch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from conformance.judging.expectations import Known
from conformance.model.result import Verdict
from conformance.reports.text import first_line
from conformance.tools.gate import fences
from conformance.tools.gate.comparison import Comparison, Decision, Delta
from patches.series import SERIES, Patch


@dataclass(frozen=True)
class Outcome:
    account: str
    complaints: tuple[str, ...]


@dataclass(frozen=True)
class _Cases:
    """Those that are known to have one patch's fault."""

    gone: list[str]
    left: list[str]
    hidden: list[str]  # another fault ends the run on both sides


def weigh(applied: Sequence[Patch], comparison: Comparison, known: Mapping[str, Sequence[Known]]) -> Outcome:
    """No fault of an applied patch may be left, and nothing may regress. After the last patch none may be hidden."""
    cases = {patch: _sort(patch, comparison, known) for patch in applied}
    own, is_whole = cases[applied[-1]], applied[-1] == SERIES[-1]
    faulty = len(own.gone + own.left + own.hidden)
    tests = [delta for delta in comparison.deltas if delta.test]
    regressed = [delta for delta in comparison.deltas if delta.blocking]
    complaints = [
        *(f"{case} still has the fault of {patch.name}" for patch in applied for case in cases[patch].left),
        *(f"{case} ends early, which hides it" for each in cases.values() for case in each.hidden if is_whole),
        *(f"{each.case} regresses: {first_line(each.blocking[0].finding.message)}" for each in regressed),
        *(f"{each.case} passes without the patch" for each in tests if each.base.verdict != Verdict.FAIL),
        *(f"{each.case} fails with the patch" for each in tests if each.head.verdict != Verdict.PASS),
        *(["no case that was judged shows the fault"] if applied[-1].repair and not own.gone + own.left else []),
        *(["no test of the patch ran"] if not tests else []),
        *([f"the gate's verdict is {comparison.decision}"] if comparison.decision != Decision.PASS else []),
    ]
    repaired = sum((each.base.verdict, each.head.verdict) == (Verdict.FAIL, Verdict.PASS) for each in tests)
    account = [
        *([f"gone from {len(own.gone)} of {faulty} cases"] if faulty else []),
        *([f"hidden by another fault in {len(own.hidden)}"] if own.hidden else []),
        f"{repaired} of its {len(tests)} tests turn from failing to passing",
        f"{len(regressed)} of {len(comparison.deltas)} cases and tests regress",
    ]
    return Outcome("; ".join(account), tuple(complaints))


def _sort(patch: Patch, comparison: Comparison, known: Mapping[str, Sequence[Known]]) -> _Cases:
    cases, mark = _Cases([], [], []), f"Repaired by the {patch.repair} pass"
    for delta in comparison.deltas:
        if keys := {entry.key for entry in known.get(delta.case, ()) if mark in entry.reason}:
            _pile(cases, delta, keys).append(delta.case)
    return cases


def _pile(cases: _Cases, delta: Delta, keys: set[str]) -> list[str]:
    if keys & {*(finding.key for finding in delta.head.findings), *fences.unfenced(delta.head)}:
        return cases.left
    if delta.head.executed:
        return cases.gone
    return cases.left if delta.base.executed else cases.hidden
