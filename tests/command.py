"""Running the tilegate command as a user does."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
KERNELS = ROOT / "tests" / "kernels"
COMMAND = [sys.executable, "-m", "conformance"]


def environment(**extra):
    return {**os.environ, "PYTHONPATH": str(ROOT), **{name: str(value) for name, value in extra.items()}}


def tilegate(*arguments, cwd=None, **variables):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment(**variables), check=False)


def results(path):
    return {result["case"]: result for result in json.loads(path.read_text())["results"]}


def kinds(result):
    return {finding["kind"] for finding in result["findings"]}
