"""Names for shared addresses. Buffers may share bytes, so the line that makes the access decides."""

import re
from typing import NamedTuple

from runners.bundle import Launch
from runners.cpu.memory.layout import Layout, Segment
from runners.cpu.report import Site

_MANGLED_LOCAL = re.compile(r"_ZZ.*E(\d+)(\w+)")


class Named(NamedTuple):
    name: str
    identity: str  # by order of first use, which renames do not change
    start: int
    nbytes: int
    lines: frozenset[int] = frozenset()
    segment: Segment | None = None


class SharedNames:
    def __init__(self, launch: Launch, layout: Layout) -> None:
        self.buffers: list[Named] = []
        self._by_line: dict[int, list[Named]] = {}
        self._nearest: dict[tuple[int, Site], Named] = {}
        in_order = sorted(launch.shared_buffers, key=lambda buffer: (min(buffer.cuda_lines, default=0), buffer.offset))
        for ordinal, buffer in enumerate(in_order):
            if (base := layout.shared_address(buffer.symbol)) is not None:
                segment = next(segment for segment in layout.segments if segment.start == base)
                lines = frozenset(buffer.cuda_lines)
                named = Named(buffer.name, f"shared{ordinal}", base + buffer.offset, buffer.nbytes, lines, segment)
                self.buffers.append(named)
                for line in lines:
                    self._by_line.setdefault(line, []).append(named)
        self.reused = [a for a in self.buffers if any(_overlap(a, b) for b in self.buffers if b is not a)]
        self._variables = [
            Named(_demangled(segment.name), f"variable{ordinal}", segment.start, segment.end - segment.start)
            for ordinal, segment in enumerate(layout.segments)
        ]

    def at_line(self, site: Site) -> list[Named]:
        """The buffers that the site's CUDA line names."""
        return self._by_line.get(site.line, [])

    def nearest(self, address: int, site: Site) -> Named:
        """The buffer that an access most likely means, even if it misses."""

        if (address, site) not in self._nearest:
            self._nearest[address, site] = self._search(address, site)
        return self._nearest[address, site]

    def _search(self, address: int, site: Site) -> Named:
        def distance(buffer: Named) -> int:
            return max(buffer.start - address, address + 1 - buffer.start - buffer.nbytes, 0)

        def staleness(buffer: Named) -> int:
            return min((abs(line - site.line) for line in buffer.lines), default=0)

        holders = [buffer for buffer in self.buffers if not distance(buffer)]
        holders = holders or [variable for variable in self._variables if not distance(variable)]
        if holders:
            return min(holders, key=staleness)
        return min(self.at_line(site) or self.buffers + self._variables, key=distance)


def _overlap(first: Named, second: Named) -> bool:
    return first.start < second.start + second.nbytes and second.start < first.start + first.nbytes


def _demangled(symbol: str) -> str:
    match = _MANGLED_LOCAL.fullmatch(symbol)
    return match[2][: int(match[1])] if match else symbol
