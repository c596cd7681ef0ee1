"""A group: warps, of any blocks, that execute each instruction together."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from runners.cpu.report import Site
from runners.cpu.values import LANE_IDS, LANES, Array, Tainted, Value, moved, select

if TYPE_CHECKING:
    from runners.cpu.wave import Wave

Mask = Array | None  # (warps, 32) of bool; None stands for every lane


class Lanes:
    """The active lanes of a group. Flat arrays list them in order of thread."""

    def __init__(self, group: "Group", mask: Mask) -> None:
        self.mask = mask
        self.shape = group.shape
        self._threads, self._warps = group.threads, group.warps

    @cached_property
    def threads(self) -> Array:
        """Numbered through the wave."""
        return self.pick(self._threads)

    @cached_property
    def warps(self) -> Array:
        return self._warps if self.mask is None else self._warps[self.mask.any(axis=1)]

    @cached_property
    def flags(self) -> Array:
        return np.ones(self.shape, bool) if self.mask is None else self.mask

    def full(self, bits: Value) -> Array:
        """`bits` with the shape (warps, 32)."""
        if bits.shape != self.shape:
            bits, narrow = np.empty(self.shape, bits.dtype), bits
            bits[...] = narrow
        return np.asarray(bits)

    def pick(self, bits: Value) -> Array:
        return self.full(bits).ravel() if self.mask is None else self.full(bits)[self.mask]

    def spread(self, flat: Array) -> Array:
        """The inverse of `pick`, with zero in inactive lanes. Further axes are kept."""
        if self.mask is None:
            return flat.reshape(self.shape + flat.shape[1:])
        result = np.zeros(self.shape + flat.shape[1:], flat.dtype)
        result[self.mask] = flat
        return result


class Group:
    """Lanes that have diverged stand at different basic blocks, in `paths`. One path runs at a time."""

    def __init__(self, wave: "Wave", warps: Array, registers: list[Value]) -> None:
        self.wave = wave
        self.warps = warps  # ascending, numbered through the wave
        self.shape = (len(warps), LANES)
        self.threads = warps[:, None] * LANES + LANE_IDS
        self.registers = registers
        self.paths: dict[int, Mask] = {}
        self.stalled: dict[int, int] = {}  # paths that cannot move, and the wave's version when that was seen
        self.loops: dict[int, tuple[int, int, Mask, list[Value] | None]] = {}  # state when a loop last went round
        self.everyone = self.lanes = Lanes(self, None)
        self.preserved = 0  # a bit for each register that inactive lanes still need
        self.polls = 0  # how often it has looked at something that another thread may change
        self.last_poll: tuple[Site, str] | None = None  # where, and on which mbarrier if any
        self.synced = -1  # when its warps last synchronised in full
        self.turn = 0  # advances with each loop iteration and each wait
        self.visits: dict[int, tuple[int, int]] = {}  # by line: the last turn, and the loop step

    def activate(self, mask: Mask, preserved: int) -> None:
        self.lanes = self.everyone if mask is None else Lanes(self, mask)
        self.preserved = preserved

    def each(self, keys: Array, step: Callable[["Group"], None]) -> None:
        """Run a step once for each different key among the active lanes, with only those lanes active."""
        if (keys == keys[0]).all():
            step(self)
            return
        lanes, preserved = self.lanes, self.preserved
        for key in np.unique(keys):
            self.activate(lanes.spread(keys == key), -1)
            step(self)
        self.lanes, self.preserved = lanes, preserved

    def write(self, slot: int, value: Value) -> None:
        if self.preserved and self.preserved >> slot & 1:
            value = select(self.lanes.flags, value, self.registers[slot])
        self.registers[slot] = value

    def defined(self, slot: int, site: Site, use: str) -> Value:
        """A register's bits, for a use that undefined bits must not reach."""
        value = self.registers[slot]
        if type(value) is not Tainted:
            return value
        threads = self.lanes.threads[self.lanes.pick(value.undefined) != 0]
        if len(threads) and self.wave.sanitiser:
            self.wave.sanitiser.undefined.used(value.origin, use, site, self.wave.who(threads[0]))
        return value.bits

    def integers(self, slot: int, site: Site, use: str) -> Array:
        """A defined register's value in each active lane."""
        return self.lanes.pick(self.defined(slot, site, use)).astype(np.int64)

    def loop_step(self, site: Site) -> int:
        """How many times the group has come to this line before. Unrolling does not change it."""
        turn, step = self.visits.get(site.line, (-1, -1))
        if turn != self.turn:
            step += 1
            self.visits[site.line] = (self.turn, step)
        return step

    def part(self, rows: Array, live: list[int]) -> "Group":
        """The group of the warps flagged in `rows`, with the registers in `live`."""

        def cut(bits: Value) -> Value:
            return bits[rows] if bits.ndim == 2 and len(bits) > 1 else bits

        registers = self.registers.copy()
        for slot in live:
            registers[slot] = moved(cut, registers[slot])
        part = self._successor(self.warps[rows], registers)
        for block, mask in self.paths.items():
            if mask is None or mask[rows].all():
                part.paths[block] = None
            elif mask[rows].any():
                part.paths[block] = mask[rows]
        return part

    def joined(self, other: "Group", live: list[int]) -> "Group":
        """Both groups as one. Each has a single path, with all lanes, at the same block."""
        warps = np.concatenate((self.warps, other.warps))
        order = np.argsort(warps)

        def join(mine: Value, theirs: Value) -> Value:
            if mine.shape == theirs.shape and mine.shape[:1] in ((), (1,)) and (mine == theirs).all():
                return mine
            return np.concatenate((self.everyone.full(mine), other.everyone.full(theirs)))[order]

        registers = self.registers.copy()
        for slot in live:
            registers[slot] = moved(join, registers[slot], other.registers[slot])
        whole = self._successor(warps[order], registers)
        whole.paths = dict(self.paths)
        return whole

    def _successor(self, warps: Array, registers: list[Value]) -> "Group":
        group = Group(self.wave, warps, registers)
        group.turn, group.visits, group.last_poll = self.turn, dict(self.visits), self.last_poll
        return group
