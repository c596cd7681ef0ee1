"""Bounds of the named buffers inside one shared allocation.

An access must fall in a buffer that its CUDA line names, and an instruction keeps to one buffer unless the line chooses
with `?:`. nvcc may move an access under another statement's line, so a miss only counts if the same instruction also
hits, or if nothing else on that line does.
"""

from typing import TYPE_CHECKING

import numpy as np

from runners.cpu.memory.access import Access, Place
from runners.cpu.memory.names import Named
from runners.cpu.report import Site
from runners.cpu.values import Array, Origin
from runners.findings import Finding, Kind

if TYPE_CHECKING:
    from runners.cpu.wave import Wave


class Bounds:
    def __init__(self, cuda: str) -> None:
        self._cuda = cuda.split("\n")
        self._meant: dict[Site, list[Named]] = {}
        self._hit_sites: set[Site] = set()
        self._origins: dict[Site, Origin] = {}
        self._stores: dict[Site, Finding] = {}

    def overrun(self, wave: "Wave", access: Access, place: Place) -> tuple[Array, Origin] | None:
        """Which bytes of each access miss their buffer, and a description of the first."""
        site = access.site
        buffers = self._meant.get(site) or wave.context.names.at_line(site)
        if not buffers:
            return None
        for buffer in buffers:
            if buffer.start <= place.low and place.high + access.size <= buffer.start + buffer.nbytes:
                self._hit(site, buffer)
                return None
        addresses = place.addresses[:, None] + np.arange(access.size)
        hits = [(addresses >= buffer.start) & (addresses < buffer.start + buffer.nbytes) for buffer in buffers]
        best = int(np.argmax([hit.sum() for hit in hits]))
        if hits[best].any():
            self._hit(site, buffers[best])
        judged = np.zeros(addresses.shape, bool)
        for segment in filter(None, {buffer.segment for buffer in buffers}):
            judged |= (addresses >= segment.start) & (addresses < segment.end)
        outside = judged & ~(hits[best] if site in self._meant else np.any(hits, axis=0))
        if not outside.any():
            return None
        if site not in self._origins:
            index, byte = divmod(int(outside.argmax()), access.size)
            address = int(addresses[index, byte])
            buffer = min(
                self._meant.get(site, buffers), key=lambda b: max(b.start - address, address - b.start - b.nbytes)
            )
            text = (
                f"a {access.mode.value} at byte {address - buffer.start:,} of {buffer.name}, which has "
                f"{buffer.nbytes:,} bytes of shared memory, by {wave.who(place.threads[index])} at {site}"
            )
            identity = f"{buffer.identity}/{access.mode.value.replace(' ', '-')}"
            self._origins[site] = Origin(text, identity, buffer.name, site, overrun=True)
        return outside, self._origins[site]

    def _hit(self, site: Site, buffer: Named) -> None:
        if site not in self._hit_sites:
            self._hit_sites.add(site)
            if not any("?" in text for text in self._cuda[site.line - 1 : site.line]):
                self._meant[site] = [buffer]

    def stored(self, site: Site, origin: Origin) -> None:
        message = origin.text.removeprefix("a ")
        finding = Finding(Kind.OUT_OF_BOUNDS, message, origin.identity, origin.buffer, (site.location("write"),))
        self._stores.setdefault(site, finding)

    def certain(self, site: Site) -> bool:
        return site in self._hit_sites or all(hit.line != site.line for hit in self._hit_sites)

    def findings(self) -> list[Finding]:
        return [finding for site, finding in self._stores.items() if self.certain(site)]
