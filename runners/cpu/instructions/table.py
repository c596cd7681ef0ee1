"""The page of supported instructions: `python -m runners.cpu.instructions.table > docs/instructions.md`."""

from itertools import groupby
from operator import itemgetter

from runners.cpu import alu, matrix
from runners.cpu.instructions.registry import ENTRIES
from runners.cpu.special import SPECIALS

_INTRODUCTION = """# Instructions that the CPU runner executes

Executing any other instruction, or one with a modifier that its handler does not know, gives an `unsupported` finding
that names it. This page is generated from the handlers by `python -m runners.cpu.instructions.table`."""


def page() -> str:
    rows = [entry for entry in ENTRIES if entry.name != "mma"] + [
        (name, "Matrices", forms) for name, _, forms in matrix.supported()
    ]
    rows += [(name, f"Arithmetic: {family}", forms) for name, family, forms in alu.supported()]
    parts = [_INTRODUCTION]
    for family, members in groupby(sorted(rows, key=itemgetter(1, 0)), itemgetter(1)):
        names: dict[str, list[str]] = {}
        for name, _, forms in members:
            names.setdefault(forms.rstrip(".").replace("|", "\\|"), []).append(f"`{name}`")
        lines = (f"| {', '.join(shared)} | {forms} |" for forms, shared in names.items())
        parts += [f"## {family}", "\n".join(("| Instruction | Forms |", "|---|---|", *lines))]
    specials = dict.fromkeys(f"`{name.partition('.')[0]}`" for name in SPECIALS)
    return "\n\n".join((*parts, "## Special registers", ", ".join(specials))) + "\n"


if __name__ == "__main__":
    print(page(), end="")
