"""`mma.sync`. The independent MMAs of a basic block, for all of a group's warps, are computed in one call."""

from collections.abc import Hashable, Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from runners.cpu import matrix
from runners.cpu.group import Group
from runners.cpu.instructions.matrices import require_whole
from runners.cpu.instructions.registry import handles
from runners.cpu.instructions.warp import gather_lanes
from runners.cpu.limits import MATRIX
from runners.cpu.program.decoder import Decoder
from runners.cpu.program.node import Batched, Step
from runners.cpu.report import Fault, Site, Unsupported
from runners.cpu.values import Array, Tainted, Value, bits_of, first_origin, taint, undefined_of
from runners.findings import Kind


class _Use(NamedTuple):
    """One instruction's slots. Each side is its fragment, then its scale and two selectors if it has them."""

    left: list[int]
    right: list[int]
    c: list[int]
    d: list[int]
    site: Site


@handles("mma", family="Matrices")
def mma(decoder: Decoder) -> None:
    """The forms that `runners.cpu.matrix` computes."""
    decoded = matrix.decode(decoder.instruction)
    if decoded is None:
        raise Unsupported("its shape, types or modifiers are unknown")
    decoder.modifiers.clear()
    left = [decoder.slot_source(slot) for slot in (*decoded.a, *decoded.scales[:1], *decoded.selectors[:2])]
    right = [decoder.slot_source(slot) for slot in (*decoded.b, *decoded.scales[1:], *decoded.selectors[2:])]
    c = [decoder.slot_source(slot) for slot in decoded.c]
    gather_lanes(decoder, separate=True)
    use = _Use(left, right, c, [decoder.destination(slot.name) for slot in decoded.d], decoder.site)
    build = partial(_batch, decoded.form, bool(decoded.scales))
    decoder.emit(partial(require_whole, site=use.site), MATRIX, batched=Batched(decoded.form, use, build))


def _batch(form: matrix.Form, scaled: bool, uses: Sequence[_Use]) -> Step:
    sides = [[use.left for use in uses], [use.right for use in uses]]
    site = uses[0].site

    def step(group: Group) -> None:
        registers = group.registers
        (lefts, rows), (rights, columns) = (
            _distinct([[registers[s] for s in slots] for slots in side]) for side in sides
        )
        places = [row * len(rights) + column for row, column in zip(rows, columns, strict=True)]
        # A warp tile reuses each fragment, so lay the MMAs out as a grid and decode each fragment once.
        if len(lefts) * len(rights) == len(uses) == len(set(places)):
            shapes = (len(lefts), 1), (1, len(rights)), (len(lefts), len(rights))
            ordered = [use for _, use in sorted(zip(places, uses, strict=True), key=itemgetter(0))]
        else:
            lefts, rights = [lefts[row] for row in rows], [rights[column] for column in columns]
            shapes, ordered = ((len(uses), 1),) * 3, list(uses)
        accumulators = [[registers[slot] for slot in use.c] for use in ordered]
        try:
            result, exact = _compute(group, form, scaled, (lefts, rights, accumulators), shapes, site)
        except matrix.BadSelector as error:
            raise Fault(
                Kind.OUT_OF_BOUNDS, f"the MMA at {site} has a bad selector: {error}", "selector", site
            ) from None
        slots = [use.d[index] for index in range(len(ordered[0].d)) for use in ordered]
        for slot, value in zip(slots, result, strict=True):
            group.write(slot, value)
        count = len(uses) * len(group.lanes.warps)
        group.wave.report.counts.update(mmas=count, inexact_mmas=0 if exact else count)

    return step


def _distinct(operands: list[Sequence[Value]]) -> tuple[list[Sequence[Value]], list[int]]:
    """The different operand lists, and the index of each among them."""
    seen: dict[Hashable, int] = {}
    distinct: list[Sequence[Value]] = []
    indices = []
    for values in operands:
        key = tuple([value if isinstance(value, np.generic) else id(value) for value in values])
        indices.append(index := seen.setdefault(key, len(seen)))
        if index == len(distinct):
            distinct.append(values)
    return distinct, indices


def _stack(operands: Sequence[Sequence[Value]], count: int, grid: tuple[int, int], shape: tuple[int, int]) -> Array:
    """The first `count` of each operand list, as (register, row, column, warp, lane)."""
    stacked = np.empty((count, len(operands), *shape), np.uint32)
    for position, values in enumerate(operands):
        for index in range(count):
            stacked[index, position] = values[index]
    return stacked.reshape(count, *grid, *shape)


def _compute(
    group: Group,
    form: matrix.Form,
    scaled: bool,
    operands: tuple[Sequence[Sequence[Value]], ...],
    grids: tuple[tuple[int, int], ...],
    site: Site,
) -> tuple[Sequence[Value], bool]:
    """The destination registers, register by register, and whether they are exact."""
    everything = [value for side in operands for values in side for value in values]
    origin = first_origin(everything) if Tainted in set(map(type, everything)) else None
    counts = [len(side[0]) - 2 * (scaled and index < 2) for index, side in enumerate(operands)]

    def stacked(part: Value) -> tuple[Array, Array, Array, tuple[Array, ...]]:
        sides = [[list(map(part, values)) for values in side] for side in operands] if origin else operands
        a, b, c = (_stack(*arguments, group.shape) for arguments in zip(sides, counts, grids, strict=True))
        return (a[:-1], b[:-1], c, (a[-1], b[-1])) if scaled else (a, b, c, ())

    selectors = [
        _selector(group, [values[index] for values in side], grid, site)
        for side, grid in zip(operands[:2], grids, strict=False)
        for index in ((-2, -1) if scaled else ())
    ]
    a, b, c, scales = stacked(bits_of)
    d, exact = form.compute(a, b, c, scales, selectors)
    d = d.reshape(-1, *group.shape)
    if origin is None:
        return list(d), bool(exact)
    masks = form.undefined(*stacked(undefined_of), selectors, values=(a, b, scales)).reshape(d.shape)
    return [taint(bits, mask, origin) for bits, mask in zip(d, masks, strict=True)], bool(exact)


def _selector(group: Group, values: list[Value], grid: tuple[int, int], site: Site) -> Value:
    for value in values:
        if type(value) is Tainted and group.wave.sanitiser:
            group.wave.sanitiser.undefined.used(value.origin, "a selector", site, group.wave.who(group.threads[0, 0]))
    values = [bits_of(value) for value in values]
    if all(value.ndim == 0 for value in values):
        return int(values[0]) if len(set(values)) == 1 else np.array(values).reshape(*grid, 1, 1)
    return _stack([[value] for value in values], 1, grid, group.shape)[0]
