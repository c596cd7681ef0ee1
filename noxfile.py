"""Sessions for users and CI. Arguments after `--` go to the command."""

import hashlib
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nox

ROOT = Path(__file__).parent
CORE = ROOT / "runners/cpu/core"
CORE_SOURCES = sorted([*CORE.glob("*/*.cc"), *CORE.glob("*/*.h")])
TILELANG = "tilelang==0.1.16"
PINS = (TILELANG, "torch==2.13.0")
PEER_PINS = ("nvidia-cutlass-dsl==4.8.1", "quack-kernels==0.6.5")
TRITON = "triton==3.9.0"
# PyPI's builds of these pin CUDA packages of their own, and tilegate must install beside each.
TORCHES = ("2.10.0", "2.13.0", "2.14.1")
TOOLCHAIN = ("nvidia-cuda-nvcc==13.0.88", "nvidia-nvvm==13.0.88", "nvidia-cuda-crt==13.0.88")
# Python keeps memory until it exits.
SANITIZER_OPTIONS = {"ASAN_OPTIONS": "detect_leaks=0:handle_abort=1", "TSAN_OPTIONS": "halt_on_error=1"}
TILEGATE = ("python", "-m", "conformance")

nox.options.reuse_venv = "yes"
nox.options.sessions = ["lint", "tests", "lower"]


def install(session: nox.Session, extras: str = "") -> None:
    """Installs only when the requirements changed. With --no-venv, the current environment is used as it is."""
    if session.venv_backend == "none":
        return
    arguments = (*PINS, "--editable", f".[{extras}]" if extras else ".")
    wanted = hashlib.sha256(repr((arguments, ROOT)).encode() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = Path(session.virtualenv.location) / "tilegate-requirements"
    if not stamp.exists() or stamp.read_text() != wanted:
        session.install(*arguments)
        stamp.write_text(wanted)


def tilegate(session: nox.Session, *arguments: str) -> None:
    """Runs the command in the caller's folder. nox would turn its exit status into 1, so that is passed on here."""
    install(session)
    with session.chdir(session.invoked_from):
        try:
            session.run(*TILEGATE, *arguments, *session.posargs, env={"PYTHONPATH": str(ROOT)})
        except nox.command.CommandFailed as failure:
            raise SystemExit(getattr(failure, "return_code", None) or 1) from None


@nox.session
def lower(session: nox.Session) -> None:
    """Lower the matrix through the patched passes, check the code, run it on the CPU, and run the file tests."""
    tilegate(session, "run")


@nox.session
def gpu(session: nox.Session) -> None:
    """Run the matrix on an SM120 or Hopper GPU."""
    tilegate(session, "run", "--runner", "gpu")


@nox.session
def gate(session: nox.Session) -> None:
    """Judge a change to TileLang: nox -s gate -- --base SPEC --head SPEC"""
    tilegate(session, "gate")


@nox.session
def tests(session: nox.Session) -> None:
    """Test tilegate itself."""
    install(session, "test")
    session.run("python", "-m", "pytest", "-q", "-n", "auto", "--dist", "loadfile", "-m", "not peers", *session.posargs)


@nox.session
def peers(session: nox.Session) -> None:
    """Hold CuTe DSL, QuACK and Triton to the same suite, and test their front ends."""
    install(session, "test,peers")
    pip = ("python", "-m", "pip", "--quiet", "install")
    session.run(*pip, *PEER_PINS)  # also with --no-venv: no other session needs them
    session.run(*pip, "--no-deps", TRITON)  # by itself, since a CUDA build of torch asks for another
    session.run(*TILEGATE, "run", "cutedsl-*", "quack-*", "triton-*", *session.posargs)
    session.run("python", "-m", "pytest", "-q", "-m", "peers", "tests/conformance/compiling/front_ends")


@nox.session
def lint(session: nox.Session) -> None:
    """ruff on all code, strict mypy on the source, the direction of imports, and clang's tools on the engine."""
    install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")
    session.run("clang-format", "--dry-run", "--Werror", *CORE_SOURCES, log=False)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:

        def tidy(folder: Path) -> None:
            """As one unit, which is how the engine compiles it."""
            unit = Path(scratch, f"{folder.name}.cc")
            unit.write_text("".join(f'#include "{path}"\n' for path in sorted(folder.glob("*.cc"))))
            flags = ("-std=c++17", "-march=native", "-Wall", "-Wextra", f"-I{CORE}")
            session.run("clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", unit, "--", *flags, silent=True)

        list(pool.map(tidy, sorted({path.parent for path in CORE_SOURCES})))


@nox.session
def sanitizers(session: nox.Session) -> None:
    """Run the engine's tests, and mutated PTX, under g++'s sanitizers. The argument is the number of mutants."""
    install(session, "test")

    def under(runtime: str, flags: str, *command: str) -> None:
        # The C++ runtime must be there from the start too, or exceptions cannot be intercepted.
        paths = [
            session.run("g++", f"-print-file-name={name}", external=True, silent=True)
            for name in (runtime, "libstdc++.so")
        ]
        variables = {
            "TILEGATE_ENGINE_FLAGS": f"-O1 -g1 {flags}",
            "LD_PRELOAD": " ".join(map(str, paths)).replace("\n", ""),
        }
        session.run("python", "-m", *command, env=variables | SANITIZER_OPTIONS)

    memory = "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
    pytest = ("pytest", "-q", "--capture=sys", "-m", "not gpu", "-k", "not test_compiling and not test_mutated")
    mutated = ("tests.runners.cpu.mutated", "--count", *(session.posargs or ["10000"]))
    under("libasan.so", memory, *pytest, "tests/runners/cpu", "tests/runners/instructions")
    under("libasan.so", memory, *mutated)
    blocks = (f"tests/runners/cpu/test_{name}.py" for name in ("threads", "interrupts", "blocks", "cooperative"))
    # This runtime's calloc touches every page.
    sparse = "--deselect=tests/runners/cpu/test_threads.py::test_a_large_poisoned_output_stays_out_of_memory"
    under("libtsan.so", "-fsanitize=thread", *pytest, sparse, *blocks)


@nox.session
def resolve(session: nox.Session) -> None:
    """See that tilegate and all its extras resolve beside PyPI's torch, from metadata alone."""
    if session.venv_backend != "none":
        session.install("uv")
    # No configuration and no other source, so that a CPU torch on this machine cannot stand in for PyPI's.
    compile_ = ("uv", "pip", "compile", "--quiet", "--no-config", "--no-build", "--no-annotate", "--no-header")
    machine = ("--python-version", "3.11", "--python-platform", "x86_64-manylinux_2_28")
    with tempfile.TemporaryDirectory() as scratch:
        beside = Path(scratch, "beside.in")
        for torch in TORCHES:
            beside.write_text("\n".join([f"torch=={torch}", TILELANG, *PEER_PINS]))
            wanted = ("--all-extras", str(ROOT / "pyproject.toml"), str(beside))
            chosen = str(session.run(*compile_, *machine, *wanted, silent=True, env={"UV_FIND_LINKS": None})).split()
            if lacking := [pin for pin in (f"torch=={torch}", *TOOLCHAIN) if pin not in chosen]:
                session.error(f"beside torch {torch}, the resolver does not choose {', '.join(lacking)}")


@nox.session
def mutants(session: nox.Session) -> None:
    """Plant faults in a copy of TileLang and see the gate stop each."""
    install(session)
    session.run("python", "-m", "mutants", *session.posargs)


@nox.session
def patches(session: nox.Session) -> None:
    """Apply each patch for upstream to TileLang's sources, build them, and run the gate against stock."""
    install(session, "test")
    with session.chdir(session.invoked_from):
        session.run("python", "-m", "patches", *session.posargs, env={"PYTHONPATH": str(ROOT)})


@nox.session
def upstream(session: nox.Session) -> None:
    """Run TileLang's own CUDA tests on the virtual SM120, resuming where it stopped: nox -s upstream -- --sample 50"""
    install(session, "test")
    with session.chdir(session.invoked_from):
        session.run("python", "-m", "upstream", *session.posargs, env={"PYTHONPATH": str(ROOT)})


@nox.session
def history(session: nox.Session) -> None:
    """Replay TileLang's own commits through the gate: nox -s history -- [GIT_URL or CLONE]"""
    install(session)
    with session.chdir(session.invoked_from):
        session.run("python", "-m", "history", *session.posargs, env={"PYTHONPATH": str(ROOT)})


@nox.session
def speed(session: nox.Session) -> None:
    """Time the CPU runner beside the released one and, without `--runner-only`, the suite beside a plain loop."""
    install(session, "speed")
    session.run("python", "-m", "benchmarks.cpu_runner")
    if session.posargs != ["--runner-only"]:
        session.run("python", "-m", "benchmarks.speed", *session.posargs)


@nox.session
def wheel(session: nox.Session) -> None:
    """Build the wheel, install it outside the checkout, and use it from there."""
    install(session)
    kernel, case = str(ROOT / "tests/kernels/register_a.py"), "gemm-rega-pr3286-bench-row"
    with tempfile.TemporaryDirectory() as scratch:
        pip = ("python", "-m", "pip", "--quiet")
        session.run(*pip, "wheel", "--no-deps", "--wheel-dir", scratch, str(ROOT))
        session.run(*pip, "install", "--no-deps", "--target", f"{scratch}/site", *map(str, Path(scratch).glob("*.whl")))
        site = Path(scratch, "site")
        shipped = {ROOT / path.relative_to(site) for path in site.glob(f"{CORE.relative_to(ROOT)}/*/*")}
        if odd := shipped.symmetric_difference(CORE_SOURCES):
            session.error(f"the wheel lacks, or should not have, {', '.join(map(str, sorted(odd)))}")
        with session.chdir(scratch):

            def installed(*arguments: str) -> str:
                command = ("python", f"{scratch}/site/bin/tilegate", *arguments)
                return str(session.run(*command, env={"PYTHONPATH": f"{scratch}/site"}, silent=True))

            if "no snapshots" in installed("run", case):
                session.error("the wheel lacks its snapshots")
            installed("run", "filetest-tilelang-thread-sync")
            installed("check", kernel, "--passes", "patched")
            installed("exec", "--passes", "patched", "-m", "pytest", str(ROOT / "examples/test_gemm.py"))
            installed("gate", "--base", "0.1.16", "--head", "0.1.16", case)
