"""From the name of a pass, ours or TileLang's, to where its work can be seen."""

from collections.abc import Iterable
from dataclasses import replace

from conformance.model.pipeline import Lens
from passes.catalogue import PASSES, current_name, select

OURS = {entry.name: entry for entry in PASSES}
_GEMMS_LOWERED = "LowerTileOp"


def labels(name: str) -> tuple[str, ...]:
    """Those of the steps of our pass `name`, in their order. Any other name is a label already.

    The emitter has none that stands for it: its work is done inside TileLang's passes.
    """
    if (name := current_name(name)) not in OURS:
        return (name,)
    return () if OURS[name].gemm else tuple(map(OURS[name].label, OURS[name].steps))


def end_of(name: str) -> str:
    """The label after which all of the pass has run."""
    return (labels(name) or [_GEMMS_LOWERED])[-1]


def owner(name: str) -> str | None:
    """The pass of ours that `name` is, or is a step of."""
    first = current_name(name.removeprefix("tilegate.").partition(".")[0])
    return first if first in OURS else None


def switched_on(only: Iterable[str] | None) -> tuple[str, ...]:
    return tuple(entry.name for entry in select(only))


def without(lens: Lens, name: str) -> Lens:
    """`lens` with one pass off. A step keeps its place in the pipeline, so that the IR can be looked at there."""
    if skipped := labels(name):
        return replace(lens, skip=(*lens.skip, *skipped))
    return replace(lens, only=tuple(each for each in switched_on(lens.only) if name not in switched_on([each])))
