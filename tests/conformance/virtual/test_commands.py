"""`tilegate exec` and `pytest --sm120`."""

import subprocess
import sys

import pytest

from tests.command import ROOT, environment, kinds, results, tilegate

RACE = "import torch; from tests.conformance.virtual.kernels import mirror; mirror(False)(torch.ones(64).cuda())"
TESTS = f"""
import contextlib, subprocess, sys, pytest, torch
from tests.conformance.virtual.kernels import for_hopper, mirror

def run(fenced): return mirror(fenced)(torch.ones(64, device="cuda"))
def test_right(): assert run(True).sum() == 64
def test_wrong(): assert run(True).sum() == 0
def test_swallowed():
    with pytest.raises(RuntimeError): run(False)
def test_skips_after_it():
    with contextlib.suppress(Exception): run(False)
    pytest.skip()
@pytest.mark.xfail
def test_known(): run(False)
def test_unmodelled():
    with contextlib.suppress(Exception): torch.cuda.make_graphed_callables()
def test_other_gpu(): for_hopper()
def test_expects_refusal():
    with pytest.raises(Exception, match="Hopper"): for_hopper()
def test_child(): subprocess.run([sys.executable, "-c", {RACE!r}])
"""


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-p", "pytest_tilegate", "-v", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder, env=environment(), check=False)


def test_a_script_gets_its_arguments_its_neighbours_and_its_status(tmp_path):
    (tmp_path / "neighbour.py").write_text("STATUS = 7")
    (tmp_path / "script.py").write_text("import sys, neighbour; print(__name__, sys.argv[1:]); exit(neighbour.STATUS)")
    for program, folder in (([tmp_path / "script.py"], None), (["-m", "script"], tmp_path)):
        done = tilegate("exec", *program, "--json", "-h", cwd=folder)
        assert (done.returncode, done.stdout) == (7, "__main__ ['--json', '-h']\n")


def test_a_swallowed_finding_fails_the_script(tmp_path):
    (tmp_path / "script.py").write_text(f"try:\n    {RACE}\nexcept Exception:\n    pass\n")
    done = tilegate("exec", "--json", "out.json", "script.py", cwd=tmp_path)
    assert (done.returncode, kinds(results(tmp_path / "out.json")["mirror"])) == (1, {"race"})
    assert "error[race] mirror" in done.stderr and "call at script.py:2" in done.stderr


def test_what_is_not_modelled_ends_the_script_with_status_3(tmp_path):
    (tmp_path / "script.py").write_text("import torch; torch.cuda.make_graphed_callables(); print('on')")
    done = tilegate("exec", "script.py", cwd=tmp_path)
    assert (done.returncode, done.stdout, "does not model CUDA graphs" in done.stderr) == (3, "", True)


def test_a_tool_of_tilelangs_may_load_it_without_its_compiler(tmp_path):
    (tmp_path / "script.py").write_text(
        "import subprocess, sys; subprocess.run([sys.executable, '-m', 'tilelang.autodd', '--help'], check=True)"
    )
    assert tilegate("exec", "--passes", "patched", "script.py", cwd=tmp_path).returncode == 0


def test_a_refusal_of_what_sm120_lacks_ends_the_script_with_status_3(tmp_path):
    (tmp_path / "script.py").write_text("from tests.conformance.virtual.kernels import for_hopper; for_hopper()")
    done = tilegate("exec", "script.py", cwd=tmp_path)
    assert (done.returncode, "needs another GPU" in done.stderr) == (3, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["gone.py"], "no script gone.py"),
        (["-m", "gone"], "no module gone"),
        (["-m"], "needs a module"),
        (["--fast", "a.py"], "no option --fast"),
        (["--allow", "racy", "a.py"], "did you mean race"),
    ],
)
def test_wrong_usage_is_named(words, cause):
    done = tilegate("exec", *words)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_findings_decide_tests_under_xdist(tmp_path):
    (tmp_path / "test_it.py").write_text(TESTS)
    done = run_pytest(tmp_path, "--sm120", "--sm120-json=out.json", "-n", "1")
    outcomes = {
        "right": ("PASSED", "pass", set()),
        "wrong": ("FAILED", "fail", {"mismatch"}),
        "swallowed": ("FAILED", "fail", {"race"}),
        "skips_after_it": ("FAILED", "fail", {"race"}),
        "known": ("XFAIL", "fail", {"race"}),
        "unmodelled": ("SKIPPED", "incomplete", {"unsupported"}),
        "other_gpu": ("SKIPPED", "inapplicable", {"unsupported"}),
        "expects_refusal": ("PASSED", "pass", set()),
        "child": ("FAILED", "fail", {"race"}),
    }
    for name, (outcome, verdict, found) in outcomes.items():
        result = results(tmp_path / "out.json")[test := f"test_it.py::test_{name}"]
        assert (f"{outcome} {test}" in done.stdout, result["verdict"], kinds(result)) == (True, verdict, found), name
    assert (done.returncode, "also in 3 cases" in done.stdout) == (1, True)


def test_without_the_flag_nothing_is_loaded(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import sys\ndef test(): assert not {'conformance', 'torch'} & set(sys.modules)"
    )
    assert run_pytest(tmp_path).returncode == 0
    assert "--sm120-allow needs --sm120" in run_pytest(tmp_path, "--sm120-allow=race").stderr


@pytest.mark.parametrize(
    ("backend", "passes", "status"), [("cython", "stock", 1), ("tvm_ffi", "stock", 0), ("cython", "patched", 0)]
)
def test_only_the_stock_cython_backend_lets_two_kernels_overlap(backend, passes, status):
    done = tilegate("exec", "--passes", passes, ROOT / "tests/kernels/scripts/unordered_launches.py", backend)
    assert (done.returncode, "between overlapping launches" in done.stderr) == (status, bool(status))
