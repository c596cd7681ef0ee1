"""How often a refill overtakes loads on a GPU, in cases that the CPU runner passes with and without a warning.

    python -m benchmarks.refills ARCHIVE... [PATTERN...] [--launches N]

A case that comes out wrong is launched as often again with a fence.proxy.async before every arrival. The exit status
is 1 if a case with no warning is ever wrong, or if the fence does not mend one.
"""

import argparse
import multiprocessing
import re
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.job import Job
from conformance.replay.archive import Entry, load_job
from conformance.replay.command import exit_with, require_gpu, select
from conformance.replay.judge import run_job
from conformance.result import Result
from runners import gpu
from runners.findings import QUALITY_KINDS

WORKERS = 12


@dataclass(frozen=True)
class Tally:
    passes: str
    case: str
    warned: bool
    wrong: int
    wrong_when_fenced: int


def is_right(result: Result | None) -> bool:
    return bool(result and result.compared and all(finding.kind in QUALITY_KINDS for finding in result.findings))


def tally(archive: Path, entry: Entry, launches: int) -> Tally:
    stored = entry.job
    assert stored and entry.on_cpu

    def wrong(job: Job) -> int:
        return sum(not is_right(run_job(job, entry, stored, "gpu")) for _ in range(launches))

    job = load_job(archive, stored)
    ptx = re.sub(r"(?m)^\s*(?=mbarrier\.arrive)", "fence.proxy.async; ", job.bundle.ptx)
    as_built = wrong(job)
    fenced = wrong(replace(job, bundle=replace(job.bundle, ptx=ptx))) if as_built else 0
    return Tally(entry.passes, entry.case, entry.on_cpu.unfenced_refills > 0, as_built, fenced)


def main(options: argparse.Namespace) -> int:
    archives = select(options.arguments).items()
    work = [(path, entry) for path, manifest in archives for entry in manifest.entries if is_right(entry.on_cpu)]
    print(f"{len(work)} cases that pass on the CPU, {options.launches} launches each on {require_gpu().name}")
    gpu.release()
    with ProcessPoolExecutor(WORKERS, multiprocessing.get_context("spawn")) as pool:
        tallies = [future.result() for future in [pool.submit(tally, *item, options.launches) for item in work]]
    for (passes, warned, wrong), count in sorted(Counter((t.passes, t.warned, t.wrong > 0) for t in tallies).items()):
        print(f"  {passes}, {'warned' if warned else 'no warning'}, {'wrong' if wrong else 'always right'}: {count}")
    failed = [each for each in tallies if each.wrong]
    for each in failed:
        print(f"wrong {each.wrong} times, and {each.wrong_when_fenced} with fences: {each.passes} {each.case}")
    return int(any(not each.warned or each.wrong_when_fenced for each in failed))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("arguments", nargs="+", metavar="ARCHIVE|PATTERN")
    parser.add_argument("--launches", type=int, default=24)
    exit_with(lambda: main(parser.parse_intermixed_args()))
