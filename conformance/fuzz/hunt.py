"""Judging drawn programs, grouping the failures by cause, and shrinking an example of each."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from conformance.fuzz.programs import Program, draw, is_legal, mmas, simplifications
from conformance.result import Result
from runners.findings import QUALITY_KINDS, Finding, Kind

# Judges programs under the given names.
Judge = Callable[[dict[str, Program]], Sequence[Result]]

_FIRST_BATCH, _LARGEST_BATCH = 12, 200
_SHRINKING_ROUNDS = 5


@dataclass
class Group:
    """The programs that fail for one cause."""

    cause: str
    example: Program  # the simplest so far
    finding: Finding  # the example's
    names: list[str] = field(default_factory=list)


def causes(result: Result) -> dict[str, Finding]:
    """What is wrong with a program. A mismatch counts only where nothing else explains it."""
    faults = [finding for finding in result.findings if finding.kind not in QUALITY_KINDS]
    explained = [finding for finding in faults if finding.kind != Kind.MISMATCH]
    return {_cause(finding): finding for finding in explained or faults}


def _cause(finding: Finding) -> str:
    if finding.buffer:
        # The buffers' names are the generator's own: both sides' scales, say, share a cause.
        role = (
            "scales" if finding.buffer.lower().startswith("s") else "output" if finding.buffer in "cC" else "operands"
        )
        return f"{finding.kind} in the {role}"
    summary = re.sub(r"0x[0-9a-f]+|-?\d[\d,]*", "N", finding.message.partition("\n")[0])
    return f"{finding.kind}: {finding.identity or summary[:90]}"


def batches(seed: int, seconds: float, limit: int | None) -> Iterator[dict[str, Program]]:
    """Programs by name, in batches sized to end near the deadline, until the time or the limit is reached."""
    started, drawn, size = time.monotonic(), 0, _FIRST_BATCH
    while size := min(size, _LARGEST_BATCH, size if limit is None else limit - drawn):
        yield {f"fuzz-{seed}-{index}": draw(seed, index) for index in range(drawn, drawn + size)}
        drawn += size
        elapsed = time.monotonic() - started
        size = int(min(max((seconds - elapsed) * drawn / elapsed, 0), 4 * drawn))


def add_failures(groups: dict[str, Group], programs: dict[str, Program], results: Sequence[Result]) -> None:
    for result in results:
        for cause, finding in causes(result).items():
            program = programs[result.case]
            group = groups.setdefault(cause, Group(cause, program, finding))
            group.names.append(result.case)
            if mmas(program) < mmas(group.example):
                group.example, group.finding = program, finding


def shrink(groups: Sequence[Group], judge: Judge) -> None:
    """Simplifies each example while its cause remains, judging all groups' candidates together."""
    current = {group.cause: group.example for group in groups}
    for _ in range(_SHRINKING_ROUNDS):
        tried: dict[str, list[Program]] = {
            cause: [{**now, **change} for change in simplifications(now)] for cause, now in current.items()
        }
        kept = _still_failing(tried, judge)
        merged = {cause: _merged(current[cause], [program for program, _ in found]) for cause, found in kept.items()}
        better = _still_failing(merged, judge)
        best = {cause: better.get(cause, found)[0] for cause, found in kept.items()}
        for group in groups:
            if group.cause in best:
                group.example, group.finding = best[group.cause]
        current = {cause: program for cause, (program, _) in best.items()}
        if not current:
            return


def _merged(program: Program, simpler: Sequence[Program]) -> list[Program]:
    """Programs that take many of the successful changes at once: all of them, then half, then a quarter."""
    chain, changed = [program], set()
    for other in simpler:
        change = {knob: value for knob, value in other.items() if value != program[knob] and knob not in changed}
        if change and is_legal({**chain[-1], **change}):
            chain.append({**chain[-1], **change})
            changed |= set(change)
    lengths = dict.fromkeys((len(chain) - 1) * quarters // 4 for quarters in (4, 3, 2, 1))
    return [chain[length] for length in lengths if length > 1]


def _still_failing(candidates: dict[str, list[Program]], judge: Judge) -> dict[str, list[tuple[Program, Finding]]]:
    pairs = [(cause, program) for cause, programs in candidates.items() for program in programs]
    results = judge({f"fuzz-shrink-{index}": program for index, (_, program) in enumerate(pairs)})
    failing: dict[str, list[tuple[Program, Finding]]] = {}
    for (cause, program), result in zip(pairs, results, strict=True):
        if finding := causes(result).get(cause):
            failing.setdefault(cause, []).append((program, finding))
    return failing
