"""`python -m upstream`"""

import argparse
import contextlib
import itertools
import shutil
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from conformance.model.errors import UsageError
from conformance.model.result import Result, write_results
from conformance.model.settings import Passes, default_jobs
from conformance.model.virtual import Batch, Setup
from conformance.reports.ending import exit_with
from conformance.subjects import pip, resolve
from conformance.suite.batches import run_batch
from conformance.support import cache
from conformance.support.own_code import code_digest
from conformance.support.processes import Children
from runners.findings import Kind
from upstream import totals

TILELANG = "0.1.16"
SM120_FILES = (
    "examples/gemm_sm120/test_example_gemm_sm120.py",
    "testing/python/issue/test_tilelang_issue_sm120_tma_smem_alignment.py",
    "testing/python/language/test_tilelang_language_gemm_blockscaled.py",
    "testing/python/language/test_tilelang_language_nvf4_mma_block_scale.py",
    "testing/python/quantize/test_tilelang_quantize_nvfp4_scale_layout.py",
)
_FOLDERS = ("testing", "examples")
_PACKAGES = ("einops",)  # that many tests import
_FILES_PER_PROCESS = 12  # each start imports torch, and each restart loads the files that are left
_OTHER_BACKENDS = {"amd", "ascend", "cpu", "llvm", "metal", "webgpu"}


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m upstream", description=f"Run the tests of TileLang {TILELANG}.")
    parser.add_argument("globs", nargs="*", metavar="GLOB", help="over the test files' paths; all for CUDA by default")
    parser.add_argument("--sm120", action="store_true", help="only the files about SM120")
    parser.add_argument("--passes", type=Passes, choices=list(Passes), default=Passes.STOCK, help="stock by default")
    parser.add_argument("--sample", type=int, metavar="N", help="only N tests, one from each file in turn")
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    parser.add_argument("--seconds", type=float, default=120, help="of processor time, past which a test is too slow")
    parser.add_argument("--jobs", type=int, default=default_jobs(), help="processes at once, unless it is a sample")
    parser.add_argument("--again", action="store_true", help="forget the results so far, where a run would resume")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results as JSON")
    options = parser.parse_args(arguments)
    if (options.sample is not None and options.sample < 1) or min(options.seconds, options.jobs) <= 0:
        parser.error("--sample, --seconds and --jobs must be above zero")
    return options


def run(options: argparse.Namespace) -> int:
    subject, root = resolve(TILELANG), _copy_of_the_tests()
    subject = replace(subject, paths=(*subject.paths, *pip.dependency_folders(_PACKAGES)))
    ours = ("conformance", "runners", *(["passes"] if options.passes == Passes.PATCHED else []))
    version = cache.digest(code_digest(*ours), subject.digest, options.seconds)
    records = root.parent / f"records-{version}"
    if options.again:
        shutil.rmtree(records, ignore_errors=True)
    records.mkdir(exist_ok=True)
    batch = Batch("", options.seconds, sample=options.sample or 0, seed=options.seed)
    every = _test_files(root)
    files = sorted(_chosen(every, options.globs, options.sm120), key=batch.rank)[: options.sample]
    print(f"Running {len(files):,} files. Each result is noted in {records}, so a second run resumes.", flush=True)
    setup = Setup(options.passes, allowed=(Kind.UNFENCED_REFILL,) if options.passes == Passes.STOCK else ())
    # A sample is drawn from all its files at once.
    groups = {"sample": sorted(files)} if options.sample else in_groups(every, files)
    results: dict[str, Result] = {}
    with Children() as children, contextlib.chdir(root):

        def run_group(name: str) -> dict[str, Result]:
            own = replace(batch, record=str(records / name))
            return run_batch(groups[name], root, subject, setup, own, children)[1]

        for number, more in enumerate(children.map(run_group, groups, options.jobs), 1):
            results |= more
            print(f"{number} of {len(groups)} groups of files: {len(results):,} results", flush=True)
    results = {name: results[name] for name in sorted(results) if name.partition("::")[0] in files}
    if options.json:
        write_results(options.json, results.values(), versions={"tilelang": TILELANG}, runner="cpu", device="CPU")
    return totals.report(list(results.values()))


def _copy_of_the_tests() -> Path:
    """Tests write beside themselves, and the sources in the cache must stay as they are."""
    root = cache.folder("upstream") / TILELANG
    if not root.exists():
        sources, draft = pip.sources(TILELANG), root.with_name("draft")
        shutil.rmtree(draft, ignore_errors=True)
        shutil.copytree(sources, draft, ignore=shutil.ignore_patterns("3rdparty"))
        draft.rename(root)
    return root


def in_groups(every: Sequence[str], chosen: Sequence[str]) -> dict[str, list[str]]:
    """The files for each process, by a name that does not depend on the choice. Folders share module names."""
    groups = {}
    for _, together in itertools.groupby(every, key=lambda file: Path(file).parent):
        files = list(together)
        for start in range(0, len(files), _FILES_PER_PROCESS):
            if own := [file for file in files[start : start + _FILES_PER_PROCESS] if file in chosen]:
                groups[files[start].replace("/", "-")] = own
    return groups


def _test_files(root: Path) -> list[str]:
    found = (sorted((root / folder).rglob("test_*.py"), key=lambda path: (path.parent, path)) for folder in _FOLDERS)
    every = [path.relative_to(root) for paths in found for path in paths]
    return [str(path) for path in every if not _OTHER_BACKENDS.intersection(path.parts)]


def _chosen(every: Sequence[str], globs: Sequence[str], only_sm120: bool) -> list[str]:
    files = [file for file in every if file in SM120_FILES or not only_sm120]
    for glob in globs:
        if not any(fnmatchcase(file, glob) for file in files):
            raise UsageError(f"no test file matches {glob!r}; paths start with testing/ or examples/")
    return [file for file in files if any(fnmatchcase(file, glob) for glob in globs or ["*"])]


if __name__ == "__main__":
    exit_with(lambda: run(parse(None)), "upstream")
