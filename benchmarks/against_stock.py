"""The patched passes beside TileLang's own, on the GEMM and attention cases that stock compiles correctly.

It fails if a case is worse under the passes and `trades.toml` lacks those very figures, or if an entry is stale.
"""

import statistics
import sys
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from conformance.cases import catalogue
from conformance.model.result import Result
from conformance.model.settings import Passes, Settings, default_jobs
from conformance.subjects import resolve
from conformance.suite import judge_all
from runners.findings import QUALITY_KINDS, Kind

TILELANG = "0.1.16"
TRADES = Path(__file__).with_name("trades.toml")
HELD = ("spill_store_bytes", "shared_loads", "bank_conflicts")

Figures = dict[str, tuple[int, int]]  # by metric: stock's and ours


def figures(stock: Mapping[str, Result], patched: Mapping[str, Result]) -> dict[str, Figures]:
    harmless = {*QUALITY_KINDS, Kind.UNFENCED_REFILL}
    return {
        case: {name: (int(old.metrics[name]), int(patched[case].metrics[name])) for name in ("registers", *HELD)}
        for case, old in stock.items()
        if old.executed and all(finding.kind in harmless for finding in old.findings)
    }


def read_trades(path: Path = TRADES) -> dict[str, Figures]:
    trades = tomllib.loads(path.read_text(encoding="utf-8-sig"))["trade"]
    return {
        case: {name: tuple(pair) for name, pair in entry.items()}
        for trade in trades
        for case, entry in trade["cases"].items()
    }


def complaints(measured: Mapping[str, Figures], trades: Mapping[str, Figures]) -> Iterator[str]:
    worse = {case for case, own in measured.items() if any(own[name][1] > own[name][0] for name in HELD)}
    for case in sorted(worse):
        changed = {name: pair for name in HELD if (pair := measured[case][name])[0] != pair[1]}
        if trades.get(case) != changed:
            entry = ", ".join(f"{name} = {list(pair)}" for name, pair in changed.items())
            yield f"worse than stock, and no trade says so: {case} = {{ {entry} }}"
    yield from (f"no longer worse than stock: {case}" for case in sorted(trades.keys() - worse))


def row(name: str, measured: Mapping[str, Figures]) -> str:
    sides = list(zip(*(own[name] for own in measured.values()), strict=True))
    helped, hurt = (sum(a > b for a, b in zip(*order, strict=True)) for order in (sides, sides[::-1]))
    cells = (*map(sum, sides), *(round(statistics.median(side)) for side in sides), helped, hurt)
    return f"{name:<18}" + "".join(f"{cell:>16,}" for cell in cells)


def main() -> int:
    cases, subject = catalogue.select(["gemm-*", "attention-*"]), resolve(TILELANG)
    stock, patched = (
        {result.case: result for result in judge_all(cases, Settings(subject, passes, jobs=default_jobs()))}
        for passes in (Passes.STOCK, Passes.PATCHED)
    )
    measured = figures(stock, patched)
    titles = ("stock, total", "patched, total", "stock, median", "patched, median", "helped", "hurt")
    print(f"{f'{len(measured)} cases':<18}" + "".join(f"{title:>16}" for title in titles))
    print("\n".join(row(name, measured) for name in ("registers", *HELD)))
    found = list(complaints(measured, read_trades()))
    print("\n".join(found), file=sys.stderr)
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
