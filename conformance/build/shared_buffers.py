"""The named shared buffers of a kernel: where each lies, and which CUDA lines use it."""

import re
from collections.abc import Mapping

from conformance.build.unit import KERNEL
from runners.bundle import SharedBuffer

_VIEW = re.compile(r"\s*void\* (\w+) = \(\(void\*\)\(\(char\*\)(\w+) \+ (\d+)\)\);")
_ARRAY = re.compile(r"\s*(extern )?__shared__ .*?(\w+)\[\d*\];")
_BARRIERS = re.compile(r"\s*auto (\w+) = reinterpret_cast<\w+\*>\((\w+)\);")
_WORD = re.compile(r"[A-Za-z_]\w*")


def shared_buffers(cuda: str, ptx: str, entry: str, sizes: Mapping[str, tuple[str, int]]) -> tuple[SharedBuffer, ...]:
    """`sizes` gives each buffer's dtype and bytes by its name in TIR. A buffer that cannot be placed is left out."""
    symbols: dict[str, str] = {}
    places: dict[str, tuple[str, int]] = {}
    uses: dict[str, list[int]] = {}
    inside = False
    for number, line in enumerate(cuda.split("\n"), 1):
        if (definition := KERNEL.match(line)) and line.endswith("{"):
            inside = definition[1] == entry
        elif not inside:
            continue
        elif array := _ARRAY.match(line):
            name = array[2]
            symbols[name] = name if array[1] else f"_ZZ{len(entry)}{entry}E{len(name)}{name}"
            places[name] = symbols[name], 0
        elif view := _VIEW.match(line) or _BARRIERS.match(line):
            if view[2] in symbols:
                places[view[1]] = symbols[view[2]], int(view[3]) if view.re is _VIEW else 0
                places.pop(view[2], None)
        else:
            for name in places.keys() & _WORD.findall(line):
                uses.setdefault(name, []).append(number)
    return tuple(
        SharedBuffer(name, symbol, offset, sizes[name][1], tuple(uses.get(name, ())), sizes[name][0])
        for name, (symbol, offset) in places.items()
        if name in sizes and re.search(rf"\b{symbol}\[", ptx)
    )
