"""Shared buffers that reuse each other's bytes. What one buffer left there is undefined for the next."""

from typing import TYPE_CHECKING

import numpy as np

from runners.cpu.memory.access import Access, Place
from runners.cpu.memory.region import Cells
from runners.cpu.values import Array, Origin

if TYPE_CHECKING:
    from runners.cpu.wave import Wave


class Lifetimes:
    def __init__(self, wave: "Wave") -> None:
        self._names = wave.context.names
        self._owners = Cells(len(wave.shared.data), np.uint16)  # the buffer that each cell was written as, or zero

    def _meant(self, access: Access, place: Place) -> Array:
        """For each address, one more than the index of the reused buffer that it means; zero if that is not known."""
        meant, count = np.zeros((2, len(place.addresses)), np.uint16)
        for buffer in self._names.at_line(access.site):
            if buffer in self._names.reused:
                inside = (place.addresses >= buffer.start) & (place.addresses < buffer.start + buffer.nbytes)
                meant[inside] = self._names.reused.index(buffer) + 1
                count += inside
        meant[count > 1] = 0
        return np.asarray(meant)

    def written(self, access: Access, place: Place) -> None:
        self._owners.fill(place.offsets, access.size, self._meant(access, place))

    def stale(self, access: Access, place: Place) -> tuple[Array, Origin] | None:
        """Which bytes of each access were last written as another buffer."""
        cells = self._owners.cover(place.offsets, access.size)
        owners, meant = self._owners.values.take(cells).reshape(len(place.offsets), -1), self._meant(access, place)
        stale = (owners != meant[:, None]) & (owners != 0) & (meant[:, None] != 0)
        if not stale.any():
            return None
        index, cell = divmod(int(stale.argmax()), stale.shape[1])
        buffer, previous = self._names.reused[meant[index] - 1], self._names.reused[owners[index, cell] - 1]
        text = f"bytes of {buffer.name} that still hold {previous.name}, read at {access.site}"
        return stale.repeat(self._owners.granule, axis=1), Origin(text, buffer.identity, buffer.name, access.site)
