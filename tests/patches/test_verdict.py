from dataclasses import replace
from types import SimpleNamespace

import pytest

from conformance.judging import expectations
from conformance.judging.expectations import Known
from conformance.model.result import Result, Verdict
from conformance.tools.gate.comparison import Change, Decision, Delta, Harm, Regression
from patches.series import SERIES, TILELANG, Patch
from patches.verdict import weigh
from runners.findings import Finding, Kind

PATCH, RACE = SERIES[1], Finding(Kind.RACE, "on sa", "shared1")
KNOWN = {"case": [Known(RACE.key, f"Repaired by the {PATCH.repair} pass.")]}
FAULTY = Result("case", Verdict.FAIL, (RACE,), built=True, executed=True)
CLEAN = replace(FAULTY, verdict=Verdict.PASS, findings=())
FIXED = Delta(FAULTY, CLEAN, Change.IMPROVED)
TEST = Delta(replace(FAULTY, case="test"), replace(CLEAN, case="test"), Change.IMPROVED, test=True)
SPILLS = (Regression(Harm.MORE_SPILLS, Finding(Kind.SPILL, "spill stores rose")),)
HIDDEN = Delta(replace(FAULTY, executed=False), replace(CLEAN, executed=False), Change.CHANGED)


def outcome(*deltas, applied=(PATCH,)):
    return weigh(applied, SimpleNamespace(deltas=deltas, decision=Decision.PASS), KNOWN)


def complaints(*deltas, applied=(PATCH,)):
    return outcome(*deltas, applied=applied).complaints


def test_a_fix_with_its_test_is_accepted():
    assert complaints(FIXED, TEST) == ()


@pytest.mark.parametrize(
    ("deltas", "complaint"),
    [
        ((replace(FIXED, head=FAULTY), TEST), f"case still has the fault of {PATCH.name}"),
        ((replace(FIXED, head=replace(CLEAN, executed=False)), TEST), f"case still has the fault of {PATCH.name}"),
        ((replace(FIXED, regressions=SPILLS), TEST), "case regresses: spill stores rose"),
        ((FIXED, replace(TEST, base=TEST.head)), "test passes without the patch"),
        ((FIXED, replace(TEST, head=TEST.base)), "test fails with the patch"),
        ((FIXED,), "no test of the patch ran"),
        ((TEST,), "no case that was judged shows the fault"),
        ((HIDDEN, TEST), "no case that was judged shows the fault"),
    ],
)
def test_what_falls_short_is_named(deltas, complaint):
    assert complaints(*deltas) == (complaint,)


@pytest.mark.parametrize(("test", "accepted"), [(TEST, True), (replace(TEST, base=TEST.head), False)])
def test_a_fault_that_no_case_lists_is_shown_by_the_test_alone(test, accepted):
    assert bool(complaints(FIXED, test, applied=[Patch("other")])) != accepted


def test_a_later_patch_must_not_bring_a_fault_back():
    (complaint,) = complaints(replace(FIXED, head=FAULTY), TEST, applied=[PATCH, Patch("other")])
    assert complaint == f"case still has the fault of {PATCH.name}"


def test_a_case_that_ends_early_is_not_counted_as_repaired_and_must_run_after_the_last_patch():
    early = outcome(FIXED, HIDDEN, TEST)
    assert early.account.startswith("gone from 1 of 2 cases; hidden by another fault in 1;")
    assert early.complaints == ()
    assert "case ends early, which hides it" in complaints(FIXED, HIDDEN, TEST, applied=SERIES)


@pytest.mark.parametrize("patch", SERIES, ids=lambda patch: patch.name)
def test_each_patch_has_a_test_and_cases_with_its_fault(patch):
    reasons = {entry.reason for known in expectations.load(TILELANG, "stock").values() for entry in known}
    assert len(patch.tests) == 1
    assert not patch.repair or any(f"Repaired by the {patch.repair} pass" in reason for reason in reasons)
