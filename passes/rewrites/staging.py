"""Stages register A without bank conflicts: the shared tile is swizzled, and `ldmatrix` reads it."""

from functools import partial

from tilelang.layout import make_swizzled_layout

from passes.emitter import nodes
from passes.emitter.formats import format_of, is_fp6
from passes.emitter.nodes import Buffer, Expr, Stmt
from passes.emitter.operands import NIBBLES, StoredOperand
from passes.emitter.tile import Tile
from passes.ir.editing import sequence
from passes.ir.memory import SHARED, is_fragment, is_shared
from passes.ir.sites import Site, gemms, rewrite_sites, sites
from passes.ir.tree import Node, simplified, tirx
from passes.rewrites.buffers import can_swizzle, is_annotated, with_layouts
from passes.rewrites.copies import StagingCopy

_CHOSEN = "tilegate.swizzled_tiles"


def choose_tiles(function: Node, target: Node) -> Node:
    """Before layouts are inferred: note each staging tile whose layout is ours to choose.

    Swizzling it here would make inference spend seconds on vectorising a copy that is about to be replaced.
    """
    readers = _readers(function)
    staged = filter(None, (_staged(site, readers) for site in sites(function)))
    tiles = dict.fromkeys(copy.source.buffer for copy, gemm in staged if _is_k_major(copy, gemm))
    chosen = [tile for tile in tiles if not is_annotated(function, tile) and can_swizzle(function, tile)]
    return function.with_attr(_CHOSEN, chosen) if chosen else function


def load_by_matrices(function: Node, target: Node) -> Node:
    """After layouts are inferred: swizzle those tiles, and fill the fragments with the emitter's own loads."""
    if _CHOSEN in function.attrs:
        swizzles = {tile: make_swizzled_layout(tile) for tile in function.attrs[_CHOSEN]}
        function = with_layouts(function.without_attr(_CHOSEN), swizzles)
    readers = _readers(function)
    return rewrite_sites(function, lambda site: (found := _staged(site, readers)) and _loads(*found, target))


def _readers(function: Node) -> dict[Buffer, Site]:
    """For each register A, a GEMM that fixes its layout."""
    return {site.node.a: site for site in gemms(function) if is_fragment(site.node.a)}


def _staged(site: Site, readers: dict[Buffer, Site]) -> tuple[StagingCopy, Site] | None:
    copy = StagingCopy.at(site, (*SHARED, "global")) if readers else None
    gemm = readers.get(copy.fragment) if copy else None
    # ldmatrix needs whole warps, which a condition on the thread could take away.
    if not (copy and gemm and site.thread_range == gemm.thread_range) or is_fp6(copy.fragment):
        return None
    if is_shared(copy.source.buffer):
        return copy, gemm
    # From global memory, only a transposing copy gains: TileLang's takes an address for every nibble.
    if format_of(gemm.node).lane_run != NIBBLES:
        return None
    in_words = all(nodes.is_multiple(n, NIBBLES) for n in (copy.source.region[-1].min, copy.source.buffer.shape[-1]))
    return (copy, gemm) if in_words and not _is_k_major(copy, gemm) else None


def _is_k_major(copy: StagingCopy, gemm: Site) -> bool:
    return bool(gemm.node.transA) == copy.swapped


def _loads(copy: StagingCopy, gemm: Site, target: Node) -> Stmt:
    tile = Tile.of(gemm.node, len(gemm.thread_range), target)
    block = copy.site.enclosing(tirx.SBlock)[-1]
    layout = block.annotations["layout_map"].get(copy.source.buffer)
    thread = copy.site.launch.node.var - gemm.thread_range.start
    source = StoredOperand(tile.a, tile.format, copy.source, layout, _is_k_major(copy, gemm), thread, tile.is_crowded)
    size, dtype = tile.a.block_registers * tile.format.lane_run, copy.fragment.dtype
    loaded = nodes.registers("a_block", size, dtype)

    # The fragment as its thread sees it; LowerTileOp redirects this view along with the fragment itself.
    held = tirx.decl_buffer((tile.atoms * tile.a.blocks * size,), dtype, copy.fragment.name, data=copy.fragment.data)

    def load(atom: int, index: Expr) -> Stmt:
        first = (atom * tile.a.blocks + index) * size
        move = tirx.BufferStore(held, loaded[tirx.Ramp(0, 1, size)], [tirx.Ramp(simplified(first), 1, size)])
        return sequence([source.load(atom, index, 1, loaded), move])

    atoms = (nodes.unrolled("block", tile.a.blocks, partial(load, atom)) for atom in range(tile.atoms))
    return nodes.scoped("stage_a", [loaded], sequence(atoms))
