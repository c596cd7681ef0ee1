"""Running the suite in a pytest process and collecting its results."""

import contextlib
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from conformance import cache
from conformance.build.built import Build
from conformance.case import Case
from conformance.errors import UsageError
from conformance.judge import is_settled, unjudged
from conformance.processes import Children
from conformance.progress import progress
from conformance.result import Result
from conformance.settings import Settings
from conformance.suite.order import Golden, Order

_CASES_PER_WORKER = 4  # fewer do not repay starting one
_POLL_SECONDS = 0.1
_SUITE = Path(__file__).parent


def judge_all(
    cases: Sequence[Case], settings: Settings, golden: Golden = Golden.IGNORE, builds: dict[str, Build] | None = None
) -> list[Result]:
    """One result for each case, in the order given. Cases missing from `builds` are built, and added to it."""
    if not cases:
        return []
    builds = {} if builds is None else builds
    with tempfile.TemporaryDirectory(prefix="tilegate-") as scratch:
        order = Order.place(Path(scratch), cases, settings, golden, builds)
        work = sum(not is_settled(case, builds[case.id], settings.runner) for case in cases)
        log = _run_pytest(order, min(settings.jobs, math.ceil(work / _CASES_PER_WORKER)))
        results = [order.result(index) for index in range(len(cases))]
    if not any(results):
        raise UsageError(f"the suite did not run:\n{log[-2000:]}")
    lost = "the process that was judging this case died"
    return [result or unjudged(case, lost) for case, result in zip(cases, results, strict=True)]


def _run_pytest(order: Order, workers: int) -> str:
    command = [sys.executable, "-P", "-m", "pytest", str(_SUITE / "test_matrix.py"), f"--order={order.folder}"]
    # The user's folder, configuration and plugins have no say.
    command += ["-c", os.devnull, f"--rootdir={_SUITE}", f"--confcutdir={_SUITE}", "--assert=plain", "-q", "--tb=line"]
    command += ["-p", "no:cacheprovider", "-p", "syrupy"]
    command += ["-p", "xdist.plugin", f"-n{workers}", "--maxschedchunk=2"] if workers > 1 else []
    command += ["--snapshot-update"] if order.golden == Golden.UPDATE else []
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    environment["TILEGATE_CACHE"] = str(cache.root())
    if cache.SOURCE_ROOT.name != "site-packages":
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(cache.SOURCE_ROOT), os.getenv("PYTHONPATH")]))
    log = order.folder / "log"
    with Children() as children, log.open("wb") as output, progress("judging", len(order.ids)) as advance:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = children.start(command, env=environment, cwd=order.folder, **streams)
        counted = 0
        while process.returncode is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            advance((delivered := order.delivered()) - counted)
            counted = delivered
    return log.read_text(errors="replace")
