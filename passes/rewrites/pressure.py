"""An estimate, before any code exists, of the registers that a thread has to spare during a GEMM."""

from math import prod
from typing import Any

from tilelang import tvm

from passes.emitter import marks, nodes
from passes.emitter.layouts import fragment_packing
from passes.emitter.nodes import Buffer, tirx
from passes.emitter.tile import Tile
from passes.rewrites.sites import Function, Site, Touches, descendants

REGISTER_FILE = 65536
THREAD_LIMIT = 255
PRODUCER_REGISTERS = 128 * 40
"""Set aside for the warpgroup that warp specialisation may add."""
WORKING_REGISTERS = 48
"""Operands in flight, scale packages, addresses and loop state."""


def spare_registers(function: Function, gemm: Site, target: Any) -> int:
    """The budget less the working set and every fragment that the GEMM's outermost loop uses. May be negative."""
    threads = len(gemm.threads)
    tile = Tile.of(gemm.node, threads, target)
    copies = {gemm.node.a: tile.a.other_warps}
    for side, region in ((tile.a, gemm.node.sfaRegion), (tile.b, gemm.node.sfbRegion)):
        packing = fragment_packing(side, marks.PACKED[side.name] in gemm.node.annotations)
        copies[region.buffer] = side.other_warps * side.selectors // packing.blocks
    scope = next((node for node in gemm.path if isinstance(node, tirx.For)), gemm.stmt)
    fragments = filter(nodes.is_fragment, Touches.of(scope).buffers)
    live = sum(-(-_bits(fragment) * copies.get(fragment, 1) // (32 * threads)) for fragment in fragments)
    budget = (REGISTER_FILE // _blocks_per_sm(function) - PRODUCER_REGISTERS) // threads // 8 * 8
    return min(budget, THREAD_LIMIT) - WORKING_REGISTERS - live


def _bits(buffer: Buffer) -> int:
    return int(prod(nodes.constant(size) or 1 for size in buffer.shape) * tvm.DataType(buffer.dtype).bits)


def _blocks_per_sm(function: Function) -> int:
    attributes = (node for node in descendants(function.body) if isinstance(node, tirx.AttrStmt))
    return max([1, *(int(node.value) for node in attributes if node.attr_key == "tl.min_blocks_per_sm")])
