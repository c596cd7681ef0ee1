"""The one list of passes. Steps that share a point in the pipeline run in the order listed here."""

import difflib
from collections.abc import Iterable

from passes import repairs, rewrites
from passes.model import Pass

PASSES: tuple[Pass, ...] = (
    repairs.ARGUMENTS,
    rewrites.EMITTER,
    *rewrites.REWRITES,
    *repairs.REPAIRS,
)
FORMER_NAMES = {
    "fp6-copies": ("tma-copies", "emitter"),
    "later-loops": ("prefetch",),
    "outer-loop-barrier": ("barriers", "release-fence"),
    "reused-bytes": ("barriers",),
    "tall-tiles": ("tma-copies",),
}
"""The passes that each of these selects. The first has taken over its work."""


def current_name(name: str) -> str:
    return FORMER_NAMES.get(name, (name,))[0]


def current_names(names: Iterable[str]) -> list[str]:
    return [each for name in names for each in FORMER_NAMES.get(name, (name,))]


def unknown_pass(name: str, known: Iterable[str]) -> str:
    """A message with the nearest of the `known` names, or all of them if none is near."""
    names = {each.lower(): each for each in known}
    holding = [each for each in names if name and name.lower() in each]
    near = list(dict.fromkeys([*difflib.get_close_matches(name.lower(), names), *holding]))[:5]
    listed = ", ".join(names[each] for each in near or names)
    return f"unknown pass {name!r}; the {'nearest ' if near else ''}passes are {listed}"


def select(only: Iterable[str] | None) -> tuple[Pass, ...]:
    """The named passes and those they need, in catalogue order; all of them for None."""
    if only is None:
        return PASSES
    by_name = {entry.name: entry for entry in PASSES}
    wanted = set(current_names([only] if isinstance(only, str) else only))
    if unknown := sorted(wanted - by_name.keys(), key=repr):
        raise ValueError(unknown_pass(str(unknown[0]), by_name))
    while missing := {need for name in wanted for need in by_name[name].needs} - wanted:
        wanted |= missing
    return tuple(entry for entry in PASSES if entry.name in wanted)
