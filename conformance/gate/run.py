"""Running the gate: build and judge every case with both compilers, and weigh the results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import metadata

from conformance import cache, catalogue
from conformance.build.builder import build_all, provenance
from conformance.case import Case
from conformance.errors import BrokenSubject
from conformance.gate import order, shards
from conformance.gate.comparison import Comparison, Delta, Waiver
from conformance.gate.diffs import cuda_diff
from conformance.gate.rules import weigh
from conformance.gate.waivers import unmatched, waive
from conformance.reports.text import excerpts
from conformance.result import Result, Verdict
from conformance.settings import Settings
from conformance.subjects import Subject
from conformance.suite import judge_all
from runners.findings import Finding, Kind


@dataclass(frozen=True)
class _Side:
    results: Sequence[Result]
    cuda: Sequence[str]


def run_gate(
    cases: Sequence[Case],
    base: Settings,
    head: Subject,
    *,
    selectors: Mapping[str, str] | None = None,
    waivers: Sequence[Waiver] = (),
    shard: tuple[int, int] | None = None,
    fail_fast: bool = False,
) -> Comparison:
    """Compare `head` with the subject of `base`, under the same settings."""
    changed = replace(base, subject=head)
    mine = shards.share(cases, shard) if shard else list(cases)
    deltas: dict[str, Delta] = {}
    for batch in _growing_batches(mine, base) if fail_fast else [mine]:
        for case, delta in zip(batch, _compare(batch, base, changed), strict=True):
            deltas[case.id] = waive(replace(delta, argument=(selectors or {}).get(case.id, case.id)), waivers)
        if fail_fast and any(delta.blocking for delta in deltas.values()):
            break
    comparison = Comparison(
        provenance(base),
        provenance(changed),
        str(base.passes),
        str(base.runner),
        selected=tuple(case.id for case in cases),
        tilegate=_own_version(),
        shard=shard,
        waivers=tuple(waivers),
        stopped_early=len(deltas) < len(mine),
        deltas=tuple(deltas[case.id] for case in mine if case.id in deltas),
    )
    return with_errors(comparison)


def with_errors(comparison: Comparison) -> Comparison:
    """Adds the kernel files that neither side can use and, once every case is in, the waivers that match nothing."""
    errors = [delta.head.error for delta in comparison.deltas if delta.head.error and delta.base.error]
    if comparison.waivers and len(comparison.deltas) == len(comparison.selected):
        errors += unmatched(comparison.waivers, comparison.deltas, [case.id for case in catalogue.all_cases()])
    return replace(comparison, errors=tuple(errors))


def _growing_batches(cases: Sequence[Case], base: Settings) -> Iterator[list[Case]]:
    return order.batches(order.most_telling_first(cases, order.known_faulty(base.subject.version, base.passes)))


def _compare(cases: Sequence[Case], base: Settings, head: Settings) -> list[Delta]:
    before = _judge(cases, base)
    try:
        after = before if head.subject.digest == base.subject.digest else _judge(cases, head, before)
    except BrokenSubject as error:
        after = _broken(cases, head, error)
    deltas = []
    for case, old, new, old_cuda, new_cuda in zip(
        cases, before.results, after.results, before.cuda, after.cuda, strict=True
    ):
        delta = weigh(old, new, same_compiler=after is before)
        located = tuple(replace(r, excerpts=tuple(excerpts(r.finding, new_cuda))) for r in delta.regressions)
        deltas.append(
            replace(delta, regressions=located, axes=case.axes, cost=case.cost, diff=cuda_diff(old_cuda, new_cuda))
        )
    return deltas


def _judge(cases: Sequence[Case], settings: Settings, other: _Side | None = None) -> _Side:
    """A matrix case whose code is what it was on the `other` side keeps that side's result, on any runner."""
    builds = build_all(cases, settings) if cases else {}
    results = {
        case.id: result
        for case, result in zip(cases, other.results if other else (), strict=False)
        if result.built and not case.path and not builds[case.id].failure and builds[case.id].code == result.code
    }
    fresh = [case for case in cases if case.id not in results]
    for result in judge_all(fresh, settings, builds=builds):
        results[result.case] = replace(result, code=builds[result.case].code)
    return _Side([results[case.id] for case in cases], [builds[case.id].cuda for case in cases])


def _broken(cases: Sequence[Case], settings: Settings, error: BrokenSubject) -> _Side:
    """A head that cannot be imported compiles nothing."""
    lines = str(error).strip().splitlines()
    finding = Finding(
        Kind.CRASH, "\n".join([f"the head cannot be imported: {lines[-1].strip()}", *lines[:-1]]), "import"
    )
    results = [Result(case.id, Verdict.FAIL, (finding,), runner=str(settings.runner)) for case in cases]
    return _Side(results, [""] * len(cases))


def _own_version() -> str:
    try:
        version = metadata.version("tilegate")
    except metadata.PackageNotFoundError:
        version = "unknown"
    return f"{version} ({cache.source_digest('conformance', 'passes', 'runners')[:8]})"
