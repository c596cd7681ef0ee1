"""The script that holds the CPU runner to a GPU."""

import json

from conformance.result import Result, Verdict
from tests.conformance.replay.archives import WRONG, run_bare, write
from tests.runners.gpu.stand_in import H100


def test_a_gpu_failure_that_the_cpu_runner_missed_is_a_disagreement(driver, tmp_path):
    driver.plug(H100)
    clean = Result("missed", Verdict.PASS, executed=True, compared=True)
    path = write(tmp_path / "a.zip", right={}, caught={"program": WRONG}, missed={"program": WRONG, "on_cpu": clean})
    done = run_bare("benchmarks.gpu_agreement", path, "--sample", 0, "--json", tmp_path / "a.json")
    assert (done.returncode, done.stderr) == (1, "")
    rows = json.loads((tmp_path / "a.json").read_text())["values"]
    assert [(row["cpu"], row["gpu"], row["agree"]) for row in rows] == [
        ("clean", "clean", True),
        ("fault", "fault", True),
        ("clean", "fault", False),
    ]
