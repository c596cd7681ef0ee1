"""An estimate, before any code exists, of the registers that a thread has to spare during a GEMM."""

from typing import Any

from passes import tree
from passes.emitter import nodes, packages
from passes.emitter.nodes import tirx
from passes.emitter.tile import WARP, Tile
from passes.register_file import WARPGROUP, Launch
from passes.rewrites.buffers import bits
from passes.rewrites.packed_scales import sole_use
from passes.rewrites.sites import (
    Function,
    Site,
    Touches,
)

PRODUCER_REGISTERS = 40
"""For each thread of the producer that warp specialisation may add."""
WORKING_REGISTERS = 48
"""Operands in flight, scale packages, addresses and loop state."""


def spare_registers(function: Function, gemm: Site, target: Any) -> int:
    """The budget less the working set and every fragment that the GEMM's outermost loop uses. May be negative."""
    threads = len(gemm.threads)
    tile = Tile.of(gemm.node, threads, target)
    scope = next((node for node in gemm.path if isinstance(node, tirx.For)), gemm.stmt)
    fragments = filter(nodes.is_fragment, Touches.of(scope).buffers)
    live = {fragment: -(-bits(fragment) // (32 * threads)) for fragment in fragments}
    if gemm.node.a in live:
        live[gemm.node.a] *= tile.a.other_warps
    for side, scales in ((tile.a, gemm.node.sfaRegion.buffer), (tile.b, gemm.node.sfbRegion.buffer)):
        if scales in live:
            words = packages.per_atom(side).registers(side) if sole_use(function, scales, target) else side.blocks
            live[scales] = words * (nodes.constant(scales.shape[-1]) or 1)
    blocks = _blocks_per_sm(function)
    budget = max(Launch(threads + extra, blocks).budget(extra, PRODUCER_REGISTERS) for extra in (WARP, WARPGROUP))
    return budget - WORKING_REGISTERS - sum(live.values())


def _blocks_per_sm(function: Function) -> int:
    attributes = (node for node in tree.nodes(function.body) if isinstance(node, tirx.AttrStmt))
    return max([1, *(int(node.value) for node in attributes if node.attr_key == "tl.min_blocks_per_sm")])
