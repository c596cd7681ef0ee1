"""Sorting results into what they say of TileLang and of tilegate."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from fnmatch import fnmatchcase
from pathlib import Path

from conformance.model.result import Result, Verdict
from conformance.reports.text import first_line, printable
from conformance.suite.batches import TOO_SLOW
from runners.findings import QUALITY_KINDS, Finding, Kind

_OTHER_GPU = re.compile(
    r"requires (cuda compute|rocm|cdna|gfx|metal|ascend|sm_?\d|hopper|blackwell)|no device exists", re.IGNORECASE
)
_OVER_SHARED_LIMIT = re.compile(r"Refusal: the kernel needs [\d,]+ bytes of shared memory")
_NO_PACKAGE = re.compile(r"ModuleNotFoundError|could not import|is not available|requires package", re.IGNORECASE)


class Category(StrEnum):
    PASSED = "passed"
    OTHER_GPU = "needs another GPU"
    NO_PACKAGE = "needs another package"
    SKIPS = "skips itself"
    NOT_MODELLED = "not modelled"
    TOO_SLOW = "too slow"
    REAL_FAULT = "real fault"
    ON_PURPOSE = "differs on purpose"
    FALSE_ALARM = "false alarm"
    UNREAD = "failed, not yet read"


_NOT_RUNNABLE = (Category.OTHER_GPU, Category.NO_PACKAGE, Category.SKIPS)


def category(result: Result) -> Category:
    """Whether a finding is true takes reading, and `readings.toml` holds what has been read."""
    findings = _counting(result)
    if result.verdict == Verdict.PASS:
        return Category.PASSED
    if result.verdict == Verdict.INAPPLICABLE:
        said = " ".join(result.warnings)
        if findings or _OTHER_GPU.search(said):
            return Category.OTHER_GPU
        return Category.NO_PACKAGE if _NO_PACKAGE.search(said) else Category.SKIPS
    if result.verdict == Verdict.INCOMPLETE:
        is_slow = any(each.identity == TOO_SLOW or "CPU runner's limit" in each.message for each in findings)
        return Category.TOO_SLOW if is_slow else Category.NOT_MODELLED
    read = {_reading(result.case, finding) for finding in findings if finding.kind != Kind.UNSUPPORTED}
    return max(read, key=list(Category).index)


def _counting(result: Result) -> list[Finding]:
    return [finding for finding in result.findings if finding.kind not in QUALITY_KINDS]


def _reading(test: str, finding: Finding) -> Category:
    if finding.kind == Kind.SHARED_LIMIT or _OVER_SHARED_LIMIT.search(finding.message):
        return Category.OTHER_GPU
    if finding.identity == "test" and re.search("fails with (Module|DynamicLib)NotFoundError", finding.message):
        return Category.NO_PACKAGE
    for reading in tomllib.loads((Path(__file__).parent / "readings.toml").read_text(encoding="utf-8"))["reading"]:
        if (
            fnmatchcase(test, reading["test"])
            and finding.kind == reading["kind"]
            and reading["says"] in finding.message
        ):
            return Category(reading["category"])
    return Category.UNREAD


def report(results: Sequence[Result]) -> int:
    """Prints the totals. The status is 1 for a false alarm or a failure that nobody has read, and 3 if none passed."""
    categories = [category(result) for result in results]
    for wanted in list(Category)[list(Category).index(Category.NOT_MODELLED) :]:
        for result in (result for result, found in zip(results, categories, strict=True) if found == wanted):
            finding = _counting(result)[0]
            print(printable(f"{wanted}: {result.case}\n    [{finding.kind}] {first_line(finding.message)}"))
    counts = Counter(categories)
    print("\n".join(f"{counts[each]:>7,}  {each}" for each in Category), f"{len(results):>7,}  in all", sep="\n")
    print(_share_judged(results, categories))
    return 1 if counts[Category.UNREAD] or counts[Category.FALSE_ALARM] else 0 if counts[Category.PASSED] else 3


def _share_judged(results: Sequence[Result], categories: Sequence[Category]) -> str:
    """A test that was stopped, or failed, counts as one that would have launched a kernel."""
    launching = [
        found
        for result, found in zip(results, categories, strict=True)
        if found not in _NOT_RUNNABLE and (found != Category.PASSED or result.metrics.get("calls"))
    ]
    right = sum(found in (Category.PASSED, Category.REAL_FAULT, Category.ON_PURPOSE) for found in launching)
    return f"{right:,} of the {len(launching):,} tests that launch a kernel and could run on SM120 get a right verdict"
