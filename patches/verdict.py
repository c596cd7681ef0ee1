"""What the gate's comparison says of one patch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from conformance.judging.expectations import Known
from conformance.model.result import Verdict
from conformance.reports.text import first_line
from conformance.tools.gate import fences
from conformance.tools.gate.comparison import Comparison, Decision, Delta
from patches.series import Patch


@dataclass(frozen=True)
class Outcome:
    account: str
    complaints: tuple[str, ...]


def weigh(patch: Patch, comparison: Comparison, known: Mapping[str, Sequence[Known]]) -> Outcome:
    """The fault must be gone from every case that is known to have it, with no regression anywhere."""
    keys = {
        delta.case: {
            entry.key for entry in known.get(delta.case, ()) if f"Repaired by the {patch.repair} pass" in entry.reason
        }
        for delta in comparison.deltas
    }
    faulty = [delta for delta in comparison.deltas if keys[delta.case]]
    tests = [delta for delta in comparison.deltas if delta.test]
    left = [delta.case for delta in faulty if not _is_free(delta, keys[delta.case])]
    regressed = [delta for delta in comparison.deltas if delta.blocking]
    complaints = [
        *(f"{case} still has the fault" for case in left),
        *(f"{each.case} regresses: {first_line(each.blocking[0].finding.message)}" for each in regressed),
        *(f"{each.case} passes without the patch" for each in tests if _passes_under_stock(each)),
        *(f"{each.case} fails with the patch" for each in tests if each.head.verdict != Verdict.PASS),
        *(["no case that was judged has the fault"] if not faulty else []),
        *(["no test of the patch ran"] if not tests else []),
        *([f"the gate's verdict is {comparison.decision}"] if comparison.decision != Decision.PASS else []),
    ]
    account = (
        f"gone from {len(faulty) - len(left)} of {len(faulty)} cases; "
        f"{len(regressed)} of {len(comparison.deltas)} cases and tests regress"
    )
    return Outcome(account, tuple(complaints))


def _is_free(delta: Delta, keys: set[str]) -> bool:
    found = {finding.key for finding in delta.head.findings} | fences.unfenced(delta.head).keys()
    return delta.head.executed and keys.isdisjoint(found)


def _passes_under_stock(test: Delta) -> bool:
    return test.base.verdict != Verdict.FAIL
