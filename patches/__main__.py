"""`python -m patches`"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from conformance.judging import expectations
from conformance.model.errors import UsageError
from conformance.model.settings import Passes
from conformance.reports.ending import exit_with
from conformance.reports.text import printable
from conformance.support.processes import complete
from conformance.tools.gate.comparison import Comparison, read_comparison
from patches.series import SERIES, TILELANG, Patch, check_out
from patches.verdict import weigh


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m patches", description=f"Gate each patch to TileLang {TILELANG}.")
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help="globs over case ids; every case by default")
    numbers = range(1, len(SERIES) + 1)
    parser.add_argument("--patch", type=int, choices=numbers, action="append", help="only this one; may be repeated")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="keep the gate's JSON for each patch here")
    return parser.parse_args(arguments)


def gate(applied: Sequence[Patch], patterns: Sequence[str], results: Path) -> Comparison:
    """Stock against a build with `applied`, on the cases and on the last patch's tests."""
    results.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(prefix="tilegate-patches-") as scratch:
        head = Path(scratch, "tilelang")
        check_out(applied, head)
        # Away from the checkout, whose Python the base would otherwise import.
        tests = [(head / name).rename(Path(scratch, Path(name).name)) for name in applied[-1].tests]
        command = [sys.executable, "-m", "conformance", "gate", "--base", TILELANG, "--head", str(head)]
        command += ["--blame-time=0", f"--json={results}", *(f"--tests={test}" for test in tests)]
        done = complete([*command, *(patterns or ["--built-in"])])
    if not results.exists():
        raise UsageError(f"the gate ended with status {done.returncode}: {done.stderr.decode(errors='replace')[-500:]}")
    return read_comparison(results)


def run(options: argparse.Namespace) -> int:
    known, status = expectations.load(TILELANG, Passes.STOCK), 0
    with tempfile.TemporaryDirectory(prefix="tilegate-") as scratch:
        folder = options.out or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for number in options.patch or range(1, len(SERIES) + 1):
            applied, patch = SERIES[:number], SERIES[number - 1]
            outcome = weigh(applied, gate(applied, options.patterns, folder / f"{patch.name}.json"), known)
            lines = [f"{'WRONG' if outcome.complaints else 'ok':<6}{patch.name}: {outcome.account}"]
            print(printable("\n      ".join([*lines, *outcome.complaints])), flush=True)
            status |= bool(outcome.complaints)
    return status


if __name__ == "__main__":
    exit_with(lambda: run(parse(None)), "patches")
