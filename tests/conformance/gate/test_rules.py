from dataclasses import replace

import pytest

from conformance.gate.rules import weigh
from tests.conformance.gate.samples import comparison, ran, stopped, unbuilt

NEW = {"code": "new"}

REGRESSIONS = {
    "a new finding": (ran(), ran("race:a", **NEW), "new-finding"),
    "a new quality finding": (ran(), ran("k-atom-loop", **NEW), "new-finding"),
    "another race beside an old one": (ran("race:a"), ran("race:a", "race:b", **NEW), "new-finding"),
    "another race in place of an old one": (ran("race:a"), ran("race:b", **NEW), "new-finding"),
    "a second finding with the same key": (ran("race:a"), ran("race:a", "race:a", **NEW), "new-finding"),
    "a mismatch once an old race is gone": (ran("race:a"), ran("mismatch", **NEW), "new-finding"),
    "a finding behind an old stop": (stopped("misaligned"), ran("mismatch", **NEW), "new-finding"),
    "a mismatch that grows": (
        ran("mismatch", wrong_elements=4),
        ran("mismatch", wrong_elements=900, **NEW),
        "more-wrong",
    ),
    "a first spill": (ran(spill_store_bytes=0), ran("spill", spill_store_bytes=4, **NEW), "more-spills"),
    "a larger spill": (ran("spill", spill_store_bytes=20), ran("spill", spill_store_bytes=24, **NEW), "more-spills"),
    "a stack frame": (ran(spill_store_bytes=0), ran("spill", spill_store_bytes=0, **NEW), "new-finding"),
    "a new refusal": (ran(), unbuilt("rejected"), "no-longer-compiles"),
    "a refusal of a wrong kernel": (ran("mismatch"), unbuilt("rejected"), "no-longer-compiles"),
    "a hang of the compiler, where the kernel hung": (stopped("timeout"), unbuilt("timeout"), "no-longer-compiles"),
    "a crash in place of a refusal": (unbuilt("rejected"), unbuilt("crash"), "new-finding"),
    "a crash in place of acceptance": (stopped("not-rejected"), unbuilt("crash"), "no-longer-compiles"),
    "an unknown instruction": (ran(), stopped("unsupported", **NEW), "no-longer-judged"),
    "a failure of tilegate": (ran(), unbuilt("unsupported"), "no-longer-judged"),
    "an old fault that now stops the run": (ran("out-of-bounds"), stopped("out-of-bounds", **NEW), "no-longer-judged"),
    "outputs no longer compared": (ran(), replace(ran(**NEW), compared=False), "no-longer-judged"),
    "a due refusal lost": (unbuilt(), stopped("not-rejected", **NEW), "refusal-lost"),
    "a refusal lost for a wrong result": (unbuilt("rejected"), ran("mismatch", **NEW), "refusal-lost"),
    "a refusal lost for an unknown result": (unbuilt("rejected"), stopped("unsupported", **NEW), "refusal-lost"),
}
OTHERS = {
    "nothing": (ran(), ran(), "same"),
    "an old fault": (ran("race:a"), ran("race:a"), "same"),
    "an old refusal": (unbuilt("rejected"), unbuilt("rejected"), "same"),
    "other code": (ran("race:a", registers=90), ran("race:a", registers=200, **NEW), "changed"),
    "a snapshot": (ran(), ran("snapshot", **NEW), "changed"),
    "the luck of a race": (
        ran("race", "mismatch", wrong_elements=4),
        ran("race", "mismatch", wrong_elements=9, **NEW),
        "changed",
    ),
    "an old race that now spoils the output": (ran("race:a"), ran("race:a", "mismatch", **NEW), "changed"),
    "an old race that now spares the output": (ran("race:a", "mismatch"), ran("race:a", **NEW), "changed"),
    "a fix": (ran("race:a", "race:b"), ran("race:a", **NEW), "improved"),
    "a smaller spill": (ran("spill", spill_store_bytes=24), ran("spill", spill_store_bytes=4, **NEW), "improved"),
    "a new feature, right but loose": (unbuilt("rejected"), ran("spill", spill_store_bytes=8, **NEW), "improved"),
    "a refusal in place of a crash": (unbuilt("crash"), unbuilt("rejected"), "improved"),
    "a due refusal": (stopped("not-rejected"), unbuilt(), "improved"),
    "a due refusal in other words": (stopped("not-rejected"), unbuilt("rejected"), "improved"),
}


@pytest.mark.parametrize("name", REGRESSIONS)
def test_regression(name):
    base, head, harm = REGRESSIONS[name]
    delta = weigh(base, head)
    assert (delta.change, [regression.harm for regression in delta.regressions]) == ("regressed", [harm])
    assert comparison(delta).decision.exit_status == 1


@pytest.mark.parametrize("name", OTHERS)
def test_no_regression(name):
    base, head, change = OTHERS[name]
    assert weigh(base, head).change == change
    assert comparison(weigh(base, head)).decision.exit_status == 0


@pytest.mark.parametrize(
    ("base", "head"),
    [
        (stopped("unsupported"), stopped("unsupported", **NEW)),
        (unbuilt("unsupported"), unbuilt("unsupported")),
        (unbuilt("rejected"), replace(stopped(**NEW), runner="none")),
    ],
)
def test_new_code_that_nothing_vouches_for_is_no_pass(base, head):
    assert comparison(weigh(ran(), ran()), weigh(base, head)).decision.exit_status == 3


def test_unchanged_code_that_cannot_be_judged_does_not_block():
    unchanged = weigh(stopped("unsupported"), stopped("unsupported"))
    assert comparison(weigh(ran(), ran()), unchanged).decision == "pass"


def test_a_run_that_judged_nothing_is_no_pass():
    assert comparison().decision == "incomplete"
    assert comparison(weigh(unbuilt("crash:nvcc"), unbuilt("crash:nvcc"))).decision == "incomplete"


def test_a_finding_hidden_by_a_new_stop_is_no_gain():
    assert weigh(ran("mismatch"), stopped("deadlock", **NEW)).gains == ()


@pytest.mark.parametrize(
    ("result", "limit"),
    [
        (ran("mismatch"), "mismatch"),
        (stopped("spill", "misaligned"), "misaligned"),
        (unbuilt("rejected"), "rejected"),
        (ran("race", "spill"), "race"),
        (ran("spill"), ""),
        (unbuilt(), ""),
        (stopped("not-rejected"), ""),
    ],
)
def test_old_faults_that_limit_the_judgement(result, limit):
    assert weigh(result, result).limit == limit
