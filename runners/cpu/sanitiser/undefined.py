"""Undefined bits in memory, and the uses that they must not reach."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from runners.cpu.memory.access import Access, Place, describe
from runners.cpu.memory.region import Cells, Region, gather, scatter
from runners.cpu.report import Site
from runners.cpu.values import Array, Origin, Tainted, Value
from runners.findings import Finding, Kind

if TYPE_CHECKING:
    from runners.cpu.wave import Wave


class Undefined:
    """Lasts for the whole run: a buffer is only at fault if undefined bytes that were stored are there at the end."""

    def __init__(self) -> None:
        self._origins: dict[Origin, int] = {}
        self._uses: dict[Origin, tuple[str, Site, str]] = {}
        self._stores: dict[tuple[Region, int], tuple[Site, str]] = {}

    def used(self, origin: Origin, use: str, site: Site, who: str) -> None:
        self._uses.setdefault(origin, (use, site, who))

    @property
    def steered(self) -> bool:
        """Whether undefined bits have decided an address or a branch, after which any fault may follow from them."""
        return bool(self._uses)

    def load(self, wave: "Wave", access: Access, place: Place, rows: Array) -> Value:
        region = place.region
        if region.undefined is None or not (undefined := gather(region.undefined, place.offsets, access.size)).any():
            return rows
        index, byte = divmod(int(np.argmax(undefined != 0)), access.size)
        if region.origins and (number := region.origins.at(int(place.offsets[index]) + byte)):
            return Tainted(rows, undefined, list(self._origins)[number - 1])
        name, identity, _ = describe(wave, region, int(place.addresses[index]) + byte, access.site)
        text = f"bytes of {name} that nothing had written, read at {access.site}"
        return Tainted(rows, undefined, Origin(text, identity, name, access.site))

    def store(self, wave: "Wave", access: Access, place: Place, rows: Value) -> None:
        region = place.region
        if type(rows) is not Tainted:
            if region.undefined is not None:
                scatter(region.undefined, place.offsets, np.zeros_like(rows))
            return
        if region.undefined is None:
            region.undefined = np.zeros_like(region.data)
        scatter(region.undefined, place.offsets, rows.undefined)
        number = self._origins.setdefault(rows.origin, len(self._origins) + 1)
        which = rows.undefined.any(axis=1)
        region.origins = region.origins or Cells(len(region.data), np.int32)
        region.origins.fill(place.offsets[which], access.size, number)
        if region.space == "global":
            self._stores.setdefault((region, number), (access.site, wave.who(place.threads[which.argmax()])))

    def reached(self) -> Iterator[tuple[Origin, Finding]]:
        for origin, (use, site, who) in self._uses.items():
            yield origin, _finding(origin, use, site, f"used by {who} at {site}")
        origins = list(self._origins)
        for region in dict.fromkeys(region for region, _ in self._stores):
            assert region.origins
            assert region.undefined is not None
            offsets = np.flatnonzero(region.undefined)
            numbers = region.origins.values[offsets // region.origins.granule]
            total = np.count_nonzero(numbers)
            for number, first in zip(*np.unique(numbers, return_index=True), strict=True):
                if store := self._stores.get((region, number)):
                    detail = f"stored by {store[1]} at {store[0]}\n{total:,} bytes of {region.name} are undefined"
                    detail += f", among them byte {offsets[first]:,}"
                    yield origins[number - 1], _finding(origins[number - 1], region.name, store[0], detail)


def _finding(origin: Origin, use: str, site: Site, detail: str) -> Finding:
    kind = Kind.OUT_OF_BOUNDS if origin.overrun else Kind.UNINITIALISED
    locations = (*([origin.site.location("read")] if origin.site else []), site.location("use"))
    message = f"an undefined value reaches {use}: it comes from {origin.text}\n{detail}"
    return Finding(kind, message, origin.identity, origin.buffer, locations)
