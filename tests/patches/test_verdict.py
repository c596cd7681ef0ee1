from dataclasses import replace
from types import SimpleNamespace

import pytest

from conformance.judging import expectations
from conformance.judging.expectations import Known
from conformance.model.result import Result, Verdict
from conformance.tools.gate.comparison import Change, Decision, Delta, Harm, Regression
from patches.series import SERIES, TILELANG
from patches.verdict import weigh
from runners.findings import Finding, Kind

PATCH, RACE = SERIES[1], Finding(Kind.RACE, "on sa", "shared1")
KNOWN = {"case": [Known(RACE.key, f"Repaired by the {PATCH.repair} pass.")]}
FAULTY = Result("case", Verdict.FAIL, (RACE,), built=True, executed=True)
CLEAN = replace(FAULTY, verdict=Verdict.PASS, findings=())
FIXED = Delta(FAULTY, CLEAN, Change.IMPROVED)
TEST = Delta(replace(FAULTY, case="test"), replace(CLEAN, case="test"), Change.IMPROVED, test=True)
SPILLS = (Regression(Harm.MORE_SPILLS, Finding(Kind.SPILL, "spill stores rose")),)


def complaints(*deltas):
    return weigh(PATCH, SimpleNamespace(deltas=deltas, decision=Decision.PASS), KNOWN).complaints


def test_a_fix_with_its_test_is_accepted():
    assert complaints(FIXED, TEST) == ()


@pytest.mark.parametrize(
    ("deltas", "complaint"),
    [
        ((replace(FIXED, head=FAULTY), TEST), "case still has the fault"),
        ((replace(FIXED, head=replace(CLEAN, executed=False)), TEST), "case still has the fault"),
        ((replace(FIXED, regressions=SPILLS), TEST), "case regresses: spill stores rose"),
        ((FIXED, replace(TEST, base=TEST.head)), "test passes without the patch"),
        ((FIXED, replace(TEST, head=TEST.base)), "test fails with the patch"),
        ((FIXED,), "no test of the patch ran"),
        ((TEST,), "no case that was judged has the fault"),
    ],
)
def test_what_falls_short_is_named(deltas, complaint):
    assert complaints(*deltas) == (complaint,)


@pytest.mark.parametrize("patch", SERIES, ids=lambda patch: patch.name)
def test_each_patch_has_a_test_and_cases_with_its_fault(patch):
    reasons = {entry.reason for known in expectations.load(TILELANG, "stock").values() for entry in known}
    assert len(patch.tests) == 1
    assert any(f"Repaired by the {patch.repair} pass" in reason for reason in reasons)
