"""Saying why a wave cannot finish."""

from dataclasses import replace

import numpy as np

from runners.cpu.group import Group
from runners.cpu.program.blocks import Block, Program
from runners.cpu.report import Fault, Site, Unsupported, ranges
from runners.cpu.values import LANES
from runners.cpu.wave import Wave
from runners.findings import Kind

_WARP_EXCHANGES = ("shfl", "vote", "match", "redux", "elect")


class OutOfSteps(Fault):
    """A wave has reached its limit."""


def stuck(program: Program, wave: Wave, groups: list[Group]) -> Fault:
    """No path can move. Describes who waits for what, in the first block that has not finished."""
    block = int(np.argmax(wave.live)) // wave.block_threads
    waits: list[tuple[int, str, Site | None]] = []
    spinning = False
    for group in groups:
        for at, mask in group.paths.items():
            here = group.threads // wave.block_threads == block
            if mask is not None:
                here &= mask
            if not here.any():
                continue
            group.activate(here, 0)
            gate = program.blocks[at].gate
            if gate and gate.passing(group) is not None:
                site, reason = gate.site, gate.reason(group)
            elif group.last_poll and group.loops[at][1] and group.last_poll[1]:
                site, reason = group.last_poll[0], f"poll {group.last_poll[1]}"
            else:
                spinning = True
                site, reason = _idle_loop(program, group, at)
            threads = group.lanes.threads % wave.block_threads
            waits.append((int(threads[0]), f"{_subject(wave, threads)}: {reason} ({site})", site))
    waits.sort(key=lambda wait: wait[0])
    sites = [site for _, _, site in waits if site]
    forms = [site.instruction.form for site in sites if site.instruction.opcode in _WARP_EXCHANGES]
    if len(set(forms)) < len(forms):
        site = next(site for site in sites if forms.count(site.instruction.form) > 1)
        return Unsupported("lanes of one warp meet at different copies of the instruction").at(site)
    where = wave.of(wave.first_block + block)
    summary = f"a loop{where} never ends" if spinning else f"no thread{where} can go on"
    lines = [f"{summary}: {waits[0][1]}", *(text for _, text, _ in waits[1:])]
    exited = np.flatnonzero(~wave.live.reshape(wave.blocks, -1)[block, : np.prod(wave.launch.block)])
    if len(exited):
        lines.append(f"{_subject(wave, exited)}: exited")
    identity = "+".join(sorted({site.instruction.opcode for site in sites}))
    fault = Fault(Kind.TIMEOUT if spinning else Kind.DEADLOCK, "\n".join(lines), "" if spinning else identity)
    fault.finding = replace(fault.finding, locations=tuple(site.location("wait") for site in sites))
    return fault


def _idle_loop(program: Program, group: Group, at: int) -> tuple[Site, str]:
    if group.last_poll and group.loops[at][1]:
        return group.last_poll[0], "spin on memory that no thread changes"
    jump = next(block.jump for block in program.blocks[at:] if block.jump and at in block.targets)
    return jump.site, "repeat a loop in which nothing changes"


def _subject(wave: Wave, threads: np.typing.NDArray[np.intp]) -> str:
    warps = np.unique(threads // LANES)
    return ranges("warp", warps) if len(warps) * LANES == len(threads) else ranges("thread", threads)


def out_of_steps(wave: Wave, group: Group, block: Block, limit: str) -> Fault:
    site = block.jump.site if block.jump else None
    message = f"{wave.who(group.lanes.threads[0])} is still in the loop that ends at {site} after {limit}"
    return OutOfSteps(
        Kind.TIMEOUT, f"{message}\nthe loop is endless, or too long for the CPU runner's limit", site=site
    )
