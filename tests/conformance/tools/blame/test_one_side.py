"""The search for remedies, with a pretended compiler."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from conformance.compiling.built import Build
from conformance.compiling.lowered import Lowered
from conformance.tools.blame.lab import Trial
from conformance.tools.blame.one_side import remedies
from conformance.tools.blame.removal import is_removed
from conformance.tools.blame.switches import SWITCHES
from conformance.tools.blame.write_ups import PAGE, WRITE_UPS
from passes import PASSES
from runners.findings import Finding, Kind
from tests.command import ROOT
from tests.conformance.tools.gate.samples import ran, stopped, unbuilt
from tests.test_docs import anchors

RACE, OTHER = (Finding(Kind.RACE, "a race", f"shared{n}/read@1+write@2", name) for n, name in enumerate(("sa", "sb")))
REFILL = Finding(Kind.UNFENCED_REFILL, "no fence", "shared0/0", "sa")
NO_SPLIT = next(switch for switch in SWITCHES if switch.setting == "tl.disable_warp_specialized")
SYNC_AGAIN = next(switch for switch in SWITCHES if switch.is_default)


def answer(compiler, active, on=(), switched=None):
    """`compiler` gives the result for a set of passes, of which only those in `active` change anything."""
    variants = SimpleNamespace(
        original=Trial(Build(Lowered()), compiler(set(on))),
        with_passes=lambda choices: [compiler(set(names)) for names in choices],
        active=lambda names, _: tuple(
            name for name in names if name in (active(names) if callable(active) else active)
        ),
        switched=switched or {},
        source="",
    )
    return remedies(variants.original.result.findings[0], variants, on)


@pytest.mark.parametrize(
    ("before", "after", "removed"),
    [
        (ran(RACE), ran(), True),
        (ran(RACE, OTHER), ran(OTHER), True),
        (ran(RACE), ran("spill", REFILL), True),
        (ran(RACE), ran(replace(RACE, identity="shared3/read@0+write@1")), False),
        (ran(RACE), ran(OTHER), False),
        (ran(RACE), ran("mismatch"), False),
        (ran(RACE), replace(ran(), consequences=(RACE,)), False),
        (ran(RACE), unbuilt("rejected"), False),
        (ran(RACE, "deadlock"), stopped("deadlock"), False),
        (ran(RACE), ran("unsupported"), False),
        (ran("mismatch"), ran(REFILL), False),
        (unbuilt("rejected"), ran(), True),
        (stopped("not-rejected"), unbuilt(), True),
    ],
)
def test_a_finding_is_removed_only_if_nothing_takes_its_place(before, after, removed):
    assert is_removed(before.findings[0], before, after) == removed


def test_the_pass_that_was_written_for_a_fault_comes_before_one_that_removes_it_by_the_way():
    both = {"tma-copies", "stage-barriers"}
    found = answer(lambda names: ran() if names & both else ran(RACE), both)
    assert (found.repairs, found.alternatives) == (("stage-barriers",), ("tma-copies",))
    assert (found.blame.culprit, found.blame.certain) == ("ProducerConsumerWarpSpecialized", True)
    assert found.write_ups == (f"{PAGE}#scales-are-released-before-the-mmas-read-them",)


def test_a_pass_that_another_leaves_nothing_to_do_is_found_too():
    def active(names):
        return ["register-plan"] if "register-plan" in names else ["register-budget"]

    found = answer(lambda names: ran() if names else stopped("register-budget"), active)
    assert (found.repairs, found.alternatives) == (("register-budget",), ("register-plan",))


def test_wrong_values_that_the_emitter_removes_are_no_known_fault_without_its_sign():
    found = answer(lambda names: ran() if names else ran("mismatch"), {"emitter"})
    assert (found.repairs, found.write_ups) == (("emitter",), ())
    assert (found.blame.culprit, found.blame.certain) == ("LowerTileOp", False)


def test_two_passes_are_found_among_others_and_beside_one_that_refuses():
    pair = {"tile-reuse", "barriers"}

    def compiler(names):
        return unbuilt("rejected") if "shared-limit" in names else ran() if pair <= names else ran(RACE)

    found = answer(compiler, {*pair, "shared-limit", "emitter", "k-start", "release-fence"})
    assert (set(found.repairs), found.refusals, found.blame.certain) == (pair, {}, False)


def test_a_refusal_is_no_repair():
    found = answer(lambda names: unbuilt("rejected") if names else stopped("shared-limit"), {"shared-limit"})
    assert (found.repairs, list(found.refusals), found.blame.culprit) == ((), ["shared-limit"], None)


@pytest.mark.parametrize(
    ("switched", "culprit"),
    [({NO_SPLIT: ran()}, NO_SPLIT.behind), ({NO_SPLIT: ran("mismatch")}, None), ({SYNC_AGAIN: ran()}, None)],
)
def test_a_switch_makes_a_suspect_at_most(switched, culprit):
    found = answer(lambda _: ran(RACE), (), switched=switched)
    assert (found.repairs, found.blame.culprit, found.blame.certain) == ((), culprit, False)


def test_a_patched_pass_that_brings_a_fault_in_is_named():
    on = ("tile-reuse", "whole-bytes")
    found = answer(lambda names: ran(RACE) if "whole-bytes" in names else ran(), on, on)
    assert (found.blame.culprit, found.blame.certain) == ("tilegate.whole-bytes", True)


def test_every_write_up_is_the_one_that_the_page_gives_for_its_pass():
    rows = (ROOT / PAGE).read_text().splitlines()
    assert {write_up.repair for write_up in WRITE_UPS} <= {entry.name for entry in PASSES}
    for write_up in WRITE_UPS:
        name = write_up.repair
        assert write_up.anchor in anchors(ROOT / PAGE)
        assert any(f"(#{write_up.anchor})" in row and f"`{name}`" in row for row in rows), name
