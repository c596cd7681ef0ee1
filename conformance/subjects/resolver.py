"""From what the user typed to a subject."""

import os
import re
import shutil
import sysconfig
from pathlib import Path

from packaging.version import InvalidVersion, Version

from conformance.errors import UsageError
from conformance.subjects import package as packages
from conformance.subjects import pip
from conformance.subjects.environment import Environment
from conformance.subjects.subject import Subject

_FORMS = "a version, a wheel, a folder with a built tilelang package, a Python interpreter, a checkout or GIT_URL@REF"


def resolve(spec: str | None) -> Subject:
    """The TileLang that `spec` names, or the one installed beside tilegate. TileLang is not imported."""
    if spec is None:
        return _installed("", Environment.current())
    if version := _as_version(spec):
        return _release(spec, version)
    path = Path(spec).expanduser()
    if spec and path.is_dir():
        return _folder(spec, path.resolve())
    if path.is_file() and path.suffix == ".whl":
        return _unpacked(spec, pip.wheel(path), {"origin": "wheel"})
    if path.is_file() and os.access(path, os.X_OK):
        return _installed(spec, Environment.of(path))
    if re.fullmatch(r"python[\d.]*", spec) and (program := shutil.which(spec)):
        return _installed(spec, Environment.of(Path(program)))
    raise UsageError(f"{spec!r} names no TileLang{'' if path.exists() else ' (no such file)'}: give {_FORMS}")


def _as_version(spec: str) -> Version | None:
    try:
        return Version(spec) if "." in spec else None
    except InvalidVersion:
        return None


def _installed(spec: str, environment: Environment) -> Subject:
    package = environment.package
    if package is None:
        raise UsageError(f"TileLang is not installed for {environment.python}")
    if not packages.is_built(package):
        raise UsageError(f"the TileLang in {package} is not built")
    if not packages.is_pristine(package):
        copy = packages.assemble(packages.split(package), packages.version_of(package))
        return environment.subject(spec, copy, [str(copy.parent)], {"origin": "installed, with edits"})
    found_anyway = str(package.parent) == sysconfig.get_path("platlib") or bool(spec)
    return environment.subject(spec, package, [] if found_anyway else [str(package.parent)], {"origin": "installed"})


def _release(spec: str, version: Version) -> Subject:
    here = Environment.current()
    if (
        here.package
        and _as_version(packages.version_of(here.package)) == version
        and packages.is_pristine(here.package)
    ):
        return _unpacked(spec, here.package, {"origin": "release"})
    return _unpacked(spec, pip.release(str(version)), {"origin": "release"})


def _unpacked(spec: str, package: Path, details: dict[str, str]) -> Subject:
    if not packages.is_built(package):
        raise UsageError(f"{spec} holds no built tilelang package")
    here = Environment.current()
    own = [] if str(package.parent) == sysconfig.get_path("platlib") else [str(package.parent)]
    return here.subject(spec, package, [*own, *pip.dependency_folders(_requirements(package))], details)


def _requirements(package: Path) -> list[str]:
    found = packages.distribution(package)
    return (found and found.requires) or []


def _folder(spec: str, folder: Path) -> Subject:
    for package in (folder / "tilelang", folder):
        if packages.is_built(package):
            copy = packages.assemble(packages.split(package), packages.version_of(package))
            paths = [str(copy.parent), *pip.dependency_folders(_requirements(package))]
            return Environment.current().subject(spec, copy, paths, {"origin": "folder"})
    raise UsageError(f"{spec} holds no built tilelang package")
