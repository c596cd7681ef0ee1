"""A TileLang in miniature: the real layout with tiny files, so that resolving it takes milliseconds."""

import base64
import hashlib
import subprocess
import zipfile
from pathlib import Path

VERSION = "0.0.7"
SOURCES = {
    "tilelang/__init__.py": "answer = 1\n",
    "tilelang/cuda/pipeline.py": "passes = []\n",
    "tilelang/jit/wrapper.pyx": "cdef int x\n",
    "src/transform/simplify.cc": "int simplify;\n",
    "src/tl_templates/cuda/mma.h": "// mma\n",
}
SUBMODULE_FILES = {
    "3rdparty/tvm/python/tvm/__init__.py": "",
    "3rdparty/tvm/src/ir.cc": "int ir;\n",
    "3rdparty/cutlass/include/cute.h": "// cute\n",
}
# Builds a wheel whose "library" is the C++ source, and notes each build beside the cache.
BACKEND = """
import os, zipfile
from pathlib import Path

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    source = Path("src/transform/simplify.cc").read_text()
    print("launcher", os.environ.get("CMAKE_CXX_COMPILER_LAUNCHER"), "cuda", os.environ["USE_CUDA"])
    if "syntax" in source:
        raise SystemExit("simplify.cc:1: error: expected a declaration")
    Path("litter.o").touch()
    name = "tilelang-0.0.7-py3-none-any.whl"
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        wheel.writestr("tilelang/__init__.py", "")
        wheel.writestr("tilelang/lib/libtilelang.so", source)
        wheel.writestr("tilelang/3rdparty/tvm/version.py", "")
        info = "tilelang-0.0.7.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: tilelang\\nVersion: 0.0.7\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""
BUILD_FILES = {
    "VERSION": VERSION + "\n",
    "CMakeLists.txt": "project(tilelang)\n",
    "cmake/options.cmake": "option(A)\n",
    "backend.py": BACKEND,
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
}


def write(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def distribution(name: str, version: str, files: dict[str, str], requires=()) -> dict[str, str]:
    """`files` with the metadata that a wheel has."""
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    digests = {path: base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()) for path, text in files.items()}
    record = "".join(f"{path},sha256={digest.decode().rstrip('=')},\n" for path, digest in digests.items())
    return files | {f"{info}/RECORD": record}


def built(requires=()) -> dict[str, str]:
    files = {"tilelang/" + name.removeprefix("tilelang/"): text for name, text in (SOURCES | SUBMODULE_FILES).items()}
    return distribution("tilelang", VERSION, files | {"tilelang/lib/libtilelang.so": "released"}, requires)


def wheel(folder: Path, name: str, version: str, files: dict[str, str]) -> Path:
    folder.mkdir(exist_ok=True)
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, text in files.items():
            archive.writestr(member, text)
    return path


def git(folder: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    command = ["git", "-C", str(folder), *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder: Path, files: dict[str, str]) -> str:
    git(write(folder, files), "add", *files)
    git(folder, "commit", "-m", "change")
    return git(folder, "rev-parse", "HEAD")


def pin(folder: Path, submodule: str, digit: str) -> None:
    (folder / submodule).mkdir(parents=True, exist_ok=True)
    git(folder, "update-index", "--add", "--cacheinfo", f"160000,{digit * 40},{submodule}")


def repository(folder: Path) -> Path:
    """The release's sources, tagged, with submodules that are not checked out."""
    folder.mkdir()
    git(folder, "init", "-b", "main")
    pin(folder, "3rdparty/tvm", "1")
    pin(folder, "3rdparty/cutlass", "2")
    commit(folder, SOURCES | BUILD_FILES)
    git(folder, "tag", f"v{VERSION}")
    return folder
