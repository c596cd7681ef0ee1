"""Stages register A without bank conflicts: the shared tile is swizzled, and `ldmatrix` reads it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from tilelang.layout import make_swizzled_layout

from passes.emitter import nodes
from passes.emitter.nodes import FP4, Buffer, Expr, Stmt, tirx
from passes.emitter.operands import NIBBLES, SharedOperand
from passes.emitter.tile import ATOM_K, Tile
from passes.rewrites.copies import StagingCopy, is_opaque
from passes.rewrites.sites import (
    GEMM,
    Function,
    Site,
    annotated,
    descendants,
    op_name,
    rebuilt,
    replace,
    replace_owner,
    sites,
)


def swizzle_tiles(function: Function, target: Any) -> Function:
    """Before layouts are inferred: swizzle each staging tile whose layout is ours to choose."""
    for tile in dict.fromkeys(copy.source.buffer for copy, gemm in _staged(function) if _is_k_major(copy, gemm)):
        if tile.data not in annotated(function) and not is_opaque(function, tile) and _moves_whole(function, tile):
            function = _swizzled(function, tile)
    return function


def load_by_matrices(function: Function, target: Any) -> Function:
    """After layouts are inferred: fill the fragment with the emitter's own loads."""
    return replace(function, {copy.site.stmt: _loads(copy, gemm, target) for copy, gemm in _staged(function)})


def _staged(function: Function) -> Iterator[tuple[StagingCopy, Site]]:
    """Each copy from a shared tile into register A, with a GEMM that fixes that fragment's layout."""
    leaves = sites(function)
    readers = {site.node.a: site for site in leaves if site.op == GEMM}
    for site in leaves if readers else ():
        copy = StagingCopy.at(site)
        gemm = readers.get(copy.fragment) if copy else None
        # ldmatrix needs whole warps, which a condition on the thread could take away.
        if copy and gemm and copy.fragment.dtype == FP4 and site.threads == gemm.threads:
            yield copy, gemm


def _is_k_major(copy: StagingCopy, gemm: Site) -> bool:
    return bool(gemm.node.transA) == copy.swapped


def _moves_whole(function: Function, tile: Buffer) -> bool:
    """Whether tile operations fill `tile` in whole rows and columns, as TMA needs under a swizzle."""
    regions = [node for node in descendants(function.body) if op_name(node) == "tl.region"]
    filled = [call.args[2:] for call in regions if call.args[0].buffer.same_as(tile) and int(call.args[1]) != 1]
    shape = [nodes.constant(size) for size in tile.shape][-2:]
    return all(shape) and all([nodes.constant(size) for size in extents][-2:] == shape for extents in filled)


def _swizzled(function: Function, tile: Buffer) -> Function:
    def annotate(block: Stmt) -> Stmt:
        layouts = {**block.annotations.get("layout_map", {}), tile.data: make_swizzled_layout(tile)}
        return rebuilt(block, annotations={**block.annotations, "layout_map": layouts})

    return replace_owner(function, tile, annotate)


def _loads(copy: StagingCopy, gemm: Site, target: Any) -> Stmt:
    tile = Tile.of(gemm.node, len(gemm.threads), target)
    block = next(node for node in reversed(copy.site.path) if isinstance(node, tirx.SBlock))
    layout = block.annotations["layout_map"].get(copy.source.buffer)
    thread = copy.site.launch["threadIdx.x"][0] - gemm.threads.start
    source = SharedOperand(tile.a, copy.source, layout, _is_k_major(copy, gemm), thread)
    loaded = nodes.registers("a_block", tile.a.block_registers * NIBBLES, FP4)

    def load(atom: int, index: Expr) -> Stmt:
        def keep(register: Expr, nibble: Expr) -> Stmt:
            # Thread 0's element names the same register in every thread.
            at = [index * 16 + register % 2 * 8, atom * ATOM_K + register // 2 * 32 + nibble]
            value = loaded[register * NIBBLES + nibble]
            return tirx.BufferStore(copy.fragment, value, at[::-1] if gemm.node.transA else at)

        move = nodes.unrolled("r", tile.a.block_registers, lambda r: nodes.vectorised(NIBBLES, lambda v: keep(r, v)))
        return nodes.sequence([source.load(atom, index, 1, loaded), move])

    atoms = [nodes.unrolled("block", tile.a.blocks, partial(load, atom)) for atom in range(tile.atoms)]
    return nodes.scoped("stage_a", [loaded], nodes.sequence(atoms))
