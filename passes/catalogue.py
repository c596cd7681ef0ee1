"""The one list of passes. Steps that share a point in the pipeline run in the order listed here."""

from collections.abc import Iterable

from passes import repairs, rewrites
from passes.model import Pass

PASSES: tuple[Pass, ...] = (
    repairs.ARGUMENTS,
    rewrites.EMITTER,
    *rewrites.REWRITES,
    *repairs.REPAIRS,
)


def select(only: Iterable[str] | None) -> tuple[Pass, ...]:
    """The named passes and those they need, in catalogue order; all of them for None."""
    if only is None:
        return PASSES
    by_name = {entry.name: entry for entry in PASSES}
    wanted = {only} if isinstance(only, str) else set(only)
    if unknown := sorted(map(repr, wanted - by_name.keys())):
        raise ValueError(f"unknown pass {', '.join(unknown)}; the passes are {', '.join(by_name)}")
    while missing := {need for name in wanted for need in by_name[name].needs} - wanted:
        wanted |= missing
    return tuple(entry for entry in PASSES if entry.name in wanted)
