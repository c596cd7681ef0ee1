"""One `tilegate check` over many files, good and bad, since each call pays for importing TileLang."""

import pytest

from tests.command import kinds, results, tilegate

HEAD = "import numpy as np\nimport tilelang\nimport tilelang.language as T\n"
DOUBLE = """
@T.prim_func
def kernel(X: T.Tensor((256,), "float32"), Y: T.Tensor((256,), "float32")):
    with T.Kernel(2, threads=128) as block:
        for i in T.Parallel(128):
            Y[block * 128 + i] = X[block * 128 + i] * 2
"""
INPUTS = "def inputs():\n    return {'X': np.arange(256, dtype=np.float32)}\n"
REFERENCE = "def reference(inputs):\n    return {'Y': inputs['X'] * 2}\n"
FACTORY = """
ARGS = {"size": 256}
{decorator}
def kernel(size):
    @T.prim_func
    def main(X: T.Tensor((size,), "float32"), Y: T.Tensor((size,), "float32")):
        with T.Kernel(2, threads=128) as block:
            for i in T.Parallel(128):
                Y[block * 128 + i] = X[block * 128 + i] * 2
    return main
"""
TWO_LAUNCHES = """
M = T.dynamic("M")
@T.prim_func
def kernel(X: T.Tensor((M, 64), "bfloat16"), gain: T.float32, Y: T.Tensor((M * 2, 64), "bfloat16")):
    scratch = T.alloc_global((M, 64), "float32")
    with T.Kernel(M, threads=64) as row:
        for j in T.Parallel(64):
            scratch[row, j] = X[row, j] * gain
    with T.Kernel(M * 2, threads=64) as row:
        for j in T.Parallel(64):
            Y[row, j] = scratch[row // 2, j]
def inputs():
    import torch
    return {"X": torch.arange(192).reshape(3, 64).to(torch.bfloat16), "gain": 0.5}
def reference(inputs):
    return {"Y": (inputs["X"] * inputs["gain"]).repeat_interleave(2, 0)}
"""
PTX = """
import numpy as np
PTX = '''.version 8.7
.target sm_120a
.address_size 64
.visible .entry fill(.param .u64 out, .param .u32 step) {
  .reg .b32 %r<3>; .reg .b64 %rd<3>;
  ld.param.u64 %rd0, [out]; ld.param.u32 %r0, [step]; mov.u32 %r1, %tid.x;
  mul.wide.u32 %rd1, %r1, 4; add.s64 %rd2, %rd0, %rd1; mul.lo.s32 %r2, %r1, %r0;
  st.global.u32 [%rd2], %r2; ret;
}'''
LAUNCH = {"grid": 1, "block": (32,), "args": ["Out", -3]}
def reference(inputs):
    return {"Out": np.arange(32, dtype=np.int32) * -3}
"""
GOOD = {
    "plain": HEAD + DOUBLE + INPUTS + REFERENCE,
    "seeded": HEAD
    + DOUBLE
    + "def reference(inputs):\n    assert set(inputs) == {'X'}\n    return {'Y': inputs['X'] * 2}",
    "no_reference": HEAD + DOUBLE + INPUTS,
    "factory": HEAD + FACTORY.replace("{decorator}", "") + INPUTS + REFERENCE,
    "jit": HEAD + FACTORY.replace("{decorator}", "@tilelang.jit(out_idx=[1])") + INPUTS + REFERENCE,
    "tolerant": HEAD + DOUBLE + INPUTS + REFERENCE.replace("* 2", "* np.float64(2.001)") + "TOLERANCE = {'rtol': 1e-3}",
    "two_launches": HEAD + TWO_LAUNCHES,
    "windows": "\ufeff" + (HEAD + DOUBLE + INPUTS + REFERENCE).replace("\n", "\r\n"),
    "talkative": HEAD + "print('{}')\n" + DOUBLE + INPUTS + REFERENCE,
    "own_ptx": PTX,
}
FAULTY = {
    "wrong": (HEAD + DOUBLE + INPUTS + REFERENCE.replace("* 2", "* 3"), "mismatch", "255 of 256 elements"),
    "half_written": (
        HEAD + DOUBLE.replace("Kernel(2", "Kernel(1") + INPUTS + REFERENCE,
        "mismatch",
        "128 never written",
    ),
    "aborts": (HEAD + "import os\nos.abort()\n", "crash", "SIGABRT"),
}
BROKEN = {
    "syntax": (HEAD + "def kernel(:\n", "SyntaxError at line 4"),
    "no_kernel": (HEAD, "defines no `kernel`"),
    "undefined": (HEAD + DOUBLE.replace("* 2", "* factor"), "factor"),
    "bad_shape": (HEAD + DOUBLE + INPUTS.replace("256", "255") + REFERENCE, "input X has shape (255,)"),
    "bad_dtype": (HEAD + DOUBLE + INPUTS.replace("float32", "float16") + REFERENCE, "input X has dtype float16"),
    "bad_input_name": (HEAD + DOUBLE + INPUTS.replace("'X'", "'Z'"), "input Z is not a parameter"),
    "bad_output_name": (HEAD + DOUBLE + INPUTS + REFERENCE.replace("'Y'", "'Z'"), "output Z is not a buffer"),
    "bad_output_shape": (HEAD + DOUBLE + INPUTS + REFERENCE.replace("['X']", "['X'][:1]"), "output Y has shape (1,)"),
    "empty_reference": (HEAD + DOUBLE + INPUTS + "def reference(inputs):\n    return {}", "returned no outputs"),
    "raising_inputs": (HEAD + DOUBLE + "def inputs():\n    return 1 / 0", "ZeroDivisionError"),
    "bad_tolerance": (HEAD + DOUBLE + INPUTS + REFERENCE + "TOLERANCE = {'rtoll': 1}", "rtoll"),
    "bad_args": (HEAD + FACTORY.replace("{decorator}", "").replace('"size"', '"n"'), "ARGS does not fit"),
    "exits": (HEAD + "raise SystemExit(0)\n", "SystemExit"),
    "bad_launch": (PTX.replace(", -3]", "]"), "LAUNCH has 1 args"),
}


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files with spaces")
    sources = GOOD | {name: entry[0] for name, entry in (FAULTY | BROKEN).items()}
    for name, source in sources.items():
        (folder / f"{name}.py").write_bytes(source.encode())
    (folder / "named.py").write_text(GOOD["plain"].replace("def kernel", "def other"))
    files = [*(f"{name}.py" for name in sources), "named.py:other", "absent.py"]
    done = tilegate("check", *files, "--jobs", 1, "--json", "out.json", cwd=folder)
    assert "Traceback" not in done.stdout + done.stderr
    return done, results(folder / "out.json")


@pytest.mark.parametrize("name", [*GOOD, "named"])
def test_a_right_file_passes(checked, name):
    result = checked[1][name]
    assert (result["verdict"], result["findings"]) == ("pass", [])
    assert result["executed"]
    assert result["compared"] == (name != "no_reference")


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_kernel_fails(checked, name):
    result, (_, kind, words) = checked[1][name], FAULTY[name]
    assert (result["verdict"], kinds(result), result["error"]) == ("fail", {kind}, "")
    assert words in result["findings"][0]["message"]


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_gets_its_cause(checked, name):
    done, by_name = checked
    assert by_name[name]["verdict"] == "fail"
    assert BROKEN[name][1] in by_name[name]["error"]
    assert by_name[name]["error"].splitlines()[0] in done.stdout


def test_a_missing_file_is_named_and_the_status_is_2(checked):
    done, by_name = checked
    assert "absent.py" in by_name["absent"]["error"]
    assert done.returncode == 2


def test_a_mismatch_names_the_thread(checked):
    assert "warp 0, lane 1" in checked[1]["wrong"]["findings"][0]["message"]


def test_a_hang_costs_one_file(tmp_path):
    (tmp_path / "hangs.py").write_text("PTX = ''\nwhile True:\n    pass\n")
    (tmp_path / "fine.py").write_text(PTX)
    done = tilegate("check", "hangs.py", "fine.py", "--timeout", 6, "--json", "out.json", cwd=tmp_path)
    by_name = results(tmp_path / "out.json")
    assert (done.returncode, kinds(by_name["hangs"]), by_name["fine"]["verdict"]) == (1, {"timeout"}, "pass")
