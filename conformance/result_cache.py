"""Results by content: the same code, data and checks give the same result, except on a GPU."""

import io
import pickle
from dataclasses import replace

import numpy as np

from conformance import arrays, cache
from conformance.build.built import Build
from conformance.case import Case, Data
from conformance.result import Result
from conformance.settings import Runner
from runners.findings import Kind

_JUDGING_CODE = (
    *(f"conformance/{name}.py" for name in ("judge", "verdict", "compare", "job", "arrays", "dtypes")),
    *(f"conformance/build/{name}.py" for name in ("built", "launches", "plan", "shared_buffers")),
    "conformance/checks",
    "runners",
)


def recall(case: Case, build: Build, runner: Runner, data: Data | None = None) -> Result | None:
    """Without `data`, a result is found only if the data's digest is remembered, which saves generating it."""
    if runner == Runner.GPU:
        return None
    content = _digest(case, data) if data else (recipe := _recipe(case)) and cache.load("data", recipe, str)
    return cache.load("results", _key(case, build, content, runner), Result) if content else None


def remember(case: Case, build: Build, runner: Runner, data: Data, result: Result) -> None:
    if runner != Runner.GPU and all(finding.kind != Kind.TIMEOUT for finding in result.findings):
        cache.store("results", _key(case, build, _digest(case, data), runner), result)


def _digest(case: Case, data: Data) -> str:
    content = cache.digest(arrays.pack_data(data), data.exact)
    if recipe := _recipe(case):
        cache.store("data", recipe, content)
    return content


def _recipe(case: Case) -> str | None:
    """A digest of all that decides the data, if tilegate's own code generates it."""
    if not case.data or not getattr(case.data, "func", case.data).__module__.startswith("conformance."):
        return None
    pickler = pickle.Pickler(call := io.BytesIO())
    pickler.fast = True  # equal values give equal bytes, whichever objects they share
    pickler.dump(case.data)
    return cache.digest(cache.source_digest("conformance"), np.__version__, call.getvalue())


def _key(case: Case, build: Build, data_digest: str, runner: Runner) -> str:
    code = cache.source_digest(*_JUDGING_CODE)
    # The checks see all of the case but these.
    described = replace(case, source="", data=None, data_source=None, path=None)
    machine_code = build.compiled.ptx.encode(), build.compiled.cubin
    return cache.digest(code, runner, described, build.code, *machine_code, data_digest)
