"""Lines of styled text, for a terminal with Rich or for anything else without it."""

import sys
from collections.abc import Iterable
from typing import TextIO

from conformance.reports.text import printable

# Pieces of text, each with a Rich style or "".
Line = list[tuple[str, str]]


def line(text: str = "", style: str = "") -> Line:
    return [(text, style)]


def quoted(text: str, style: str = "") -> list[Line]:
    """Behind a gutter, where a CI runner cannot take a compiler's words for its own commands."""
    return [[("  | ", "blue"), (row, style)] for row in printable(text).split("\n")]


def plain(lines: Iterable[Line]) -> str:
    return "".join("".join(_one_line(text) for text, _ in row).rstrip() + "\n" for row in lines)


def show(lines: Iterable[Line], file: TextIO | None = None) -> None:
    """Print in colour on a terminal if Rich is installed, and plainly otherwise. Lines are never wrapped."""
    file = file or sys.stdout
    if not (file.isatty() and _show_in_colour(lines, file)):
        encoding = file.encoding or "utf-8"
        file.write(plain(lines).encode(encoding, "backslashreplace").decode(encoding))
    file.flush()


def _show_in_colour(lines: Iterable[Line], file: TextIO) -> bool:
    try:
        from rich.console import Console
        from rich.text import Text
    except ImportError:
        return False
    console = Console(file=file, soft_wrap=True, highlight=False)
    for row in lines:
        console.print(Text.assemble(*((_one_line(text), style) for text, style in row)))
    return True


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")
