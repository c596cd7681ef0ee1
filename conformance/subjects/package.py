"""A built `tilelang` package: what it is, and a copy of it that nothing can change during a run."""

import base64
import csv
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path

from conformance import cache
from conformance.subjects import store
from conformance.subjects.content import Manifest, below, hash_tree

UNKNOWN_VERSION = "0.0.dev0"  # what TileLang calls itself when it finds no metadata


@dataclass(frozen=True)
class Part:
    """Some of a folder's files."""

    folder: Path
    files: Manifest

    @classmethod
    def whole(cls, folder: Path) -> "Part":
        return cls(folder, hash_tree(folder))


def is_built(package: Path) -> bool:
    """Whether `package` is laid out as a wheel installs it."""
    return (package / "__init__.py").is_file() and (package / "3rdparty").is_dir() and any(package.glob("lib/*.so"))


def distribution(package: Path) -> Distribution | None:
    return next(iter(distributions(name="tilelang", path=[str(package.parent)])), None)


def version_of(package: Path) -> str:
    found = distribution(package)
    return (found and found.version) or UNKNOWN_VERSION


def is_pristine(package: Path) -> bool:
    """Whether `package` holds exactly the files that its wheel did."""
    found = distribution(package)
    record = csv.reader(((found and found.read_text("RECORD")) or "").splitlines())
    recorded = {row[0]: row[1] for row in record if len(row) > 1 and "__pycache__" not in row[0]}
    actual = {
        name: "sha256=" + base64.urlsafe_b64encode(bytes.fromhex(value)).decode().rstrip("=")
        for name, value in hash_tree(package).items()
    }
    return actual == below(recorded, "tilelang")


def split(package: Path) -> dict[str, Part]:
    """A built package's parts by their place in it. The large ones, which seldom change, stand apart."""
    files = hash_tree(package)
    third_party = {
        "/".join(name.split("/")[:2]) for name in files if name.startswith("3rdparty/") and name.count("/") > 1
    }
    places = ["lib", *sorted(third_party)]
    prefixes = tuple(f"{place}/" for place in places)
    rest = {name: value for name, value in files.items() if not name.startswith(prefixes)}
    return {"": Part(package, rest)} | {place: Part(package / place, below(files, place)) for place in places}


def assemble(parts: Mapping[str, Part], version: str) -> Path:
    """A package in the cache, made of `parts`. Equal libraries and third-party folders are stored once.

    Working on a copy keeps bytecode out of the user's folder, and stale bytecode and later edits out of the run.
    """
    shared = {
        place: store.stored(
            f"part-{cache.digest(part.files)}", functools.partial(store.copy_files, part.folder, part.files)
        )
        for place, part in parts.items()
        if place == "lib" or place.startswith("3rdparty/")
    }

    def fill(folder: Path) -> None:
        for place, part in parts.items():
            destination = folder / "tilelang" / place
            if place in shared:
                # TileLang finds its headers as `3rdparty/../src`, so `3rdparty` itself must not be a link.
                destination.parent.mkdir(parents=True, exist_ok=True)
                climb = [".."] * (len(Path(place).parts) + 2)
                destination.symlink_to(Path(*climb, shared[place].relative_to(store.home())))
            else:
                store.copy_files(part.folder, part.files, destination)
        (folder / "tilelang.dist-info").mkdir()
        (folder / "tilelang.dist-info/METADATA").write_text(
            f"Metadata-Version: 2.1\nName: tilelang\nVersion: {version}\n"
        )

    key = cache.digest(version, {place: part.files for place, part in parts.items()})
    return store.stored(f"copy-{key}", fill) / "tilelang"
