"""Hashing folders by content, quickly."""

import hashlib
import os
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from conformance import cache
from conformance.errors import UsageError

# SHA-256 of each file, by its path below a folder.
Manifest = dict[str, str]

_IGNORED = frozenset({"__pycache__", ".git"})
# File times are coarse, so a file that changed this recently may change again unnoticed.
_SETTLE_NS = 2_000_000_000


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_tree(root: Path) -> Manifest:
    """Every file below `root`, through links, but for bytecode and git's own data. A missing folder is empty.

    A hash is remembered with the file's inode and change time, which no edit can preserve.
    """
    key = cache.digest(str(root.absolute()))
    remembered = cache.load("file-hashes", key, dict[str, str]) or {}
    settled_before = time.time_ns() - _SETTLE_NS
    manifest: Manifest = {}
    settled: dict[str, str] = {}
    try:
        for name, status in _walk(str(root), "", frozenset()) if root.is_dir() else ():
            stamp = f"{status.st_dev}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
            manifest[name] = remembered.get(stamp) or hash_file(root / name)
            if status.st_ctime_ns < settled_before:
                settled[stamp] = manifest[name]
    except OSError as error:
        raise UsageError(f"cannot read {error.filename}: {error.strerror}") from error
    if settled != remembered:
        cache.store("file-hashes", key, settled)
    return manifest


def below(manifest: Manifest, folder: str) -> Manifest:
    """The part of `manifest` inside `folder`, named from there."""
    prefix = folder + "/"
    return {name.removeprefix(prefix): value for name, value in manifest.items() if name.startswith(prefix)}


def differences(one: Manifest, other: Manifest) -> list[str]:
    return sorted(name for name in one.keys() | other.keys() if one.get(name) != other.get(name))


def _walk(folder: str, prefix: str, ancestors: frozenset[tuple[int, int]]) -> Iterator[tuple[str, os.stat_result]]:
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if entry.name not in _IGNORED]
    for entry in entries:
        try:
            status = entry.stat()
        except FileNotFoundError:  # a dangling link, such as an editor's lock
            continue
        identity = (status.st_dev, status.st_ino)
        if stat.S_ISREG(status.st_mode):
            yield prefix + entry.name, status
        elif stat.S_ISDIR(status.st_mode) and identity not in ancestors:
            yield from _walk(entry.path, f"{prefix}{entry.name}/", ancestors | {identity})
