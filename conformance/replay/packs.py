"""Byte strings stored once each, in packs. Neighbours are compressed together, yet one can be read without the rest."""

import hashlib
import lzma
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass

_PACK_BYTES = 4 << 20
_PRESET = 4


@dataclass(frozen=True)
class Blob:
    pack: int
    start: int
    size: int


class PackWriter:
    def __init__(self, compressors: Executor) -> None:
        self._compressors = compressors
        self._closed: list[Future[bytes]] = []
        self._open = bytearray()
        self._stored: dict[bytes, Blob] = {}

    def add(self, data: bytes) -> Blob:
        key = hashlib.sha256(data).digest()
        if key not in self._stored:
            if len(self._open) >= _PACK_BYTES:
                self._close()
            self._stored[key] = Blob(len(self._closed), len(self._open), len(data))
            self._open += data
        return self._stored[key]

    def finish(self) -> Iterator[bytes]:
        """Each pack as an xz stream, in order."""
        self._close()
        return (pack.result() for pack in self._closed)

    def _close(self) -> None:
        self._closed.append(self._compressors.submit(lzma.compress, bytes(self._open), preset=_PRESET))
        self._open.clear()


class PackReader:
    """Keeps the last few packs open. `compressed` fetches one by its number."""

    def __init__(self, compressed: Callable[[int], bytes]) -> None:
        self._compressed = compressed
        self._recent: dict[int, bytes] = {}

    def get(self, blob: Blob) -> bytes:
        pack = self._recent.pop(blob.pack, None) or lzma.decompress(self._compressed(blob.pack))
        self._recent = dict(list(self._recent.items())[-3:]) | {blob.pack: pack}
        if not 0 <= blob.start <= blob.start + blob.size <= len(pack):
            raise ValueError(f"pack {blob.pack} is too short")
        return pack[blob.start : blob.start + blob.size]
