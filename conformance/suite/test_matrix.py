"""One test for each case."""

from dataclasses import replace

import pytest
from syrupy.assertion import SnapshotAssertion

from conformance import expectations
from conformance.errors import UsageError
from conformance.judge import internal_error, judge
from conformance.peers.front_ends import is_peer
from conformance.result import Verdict
from conformance.snapshots.store import Store
from conformance.suite.order import Golden, Order
from conformance.verdict import with_findings


def test_case(index: int, order: Order, snapshot: SnapshotAssertion) -> None:
    case, build = order.case(index)
    settings = order.settings
    try:
        result = judge(case, build, settings)
    except UsageError as error:
        pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
    except Exception as error:
        result = internal_error(case, error)
    if is_peer(case):
        result = replace(result, versions=build.provenance)
    elif order.golden != Golden.IGNORE:
        store = Store.of(settings)
        result = with_findings(result, store.check(case, build, result, snapshot, order.golden == Golden.UPDATE))
        known = expectations.load(settings.subject.version, settings.passes)
        result = expectations.apply(result, known.get(case.id, ()))
    order.deliver(index, result)
    if result.verdict == Verdict.INAPPLICABLE:
        pytest.skip(f"built for another part than {result.device}")
    report = "\n".join(f"{finding.kind}: {finding.message}" for finding in result.findings)
    if result.verdict == Verdict.KNOWN:
        pytest.xfail(report)
    assert result.verdict == Verdict.PASS, report
