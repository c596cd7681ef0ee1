"""Stores a scale fragment as packages, in up to a quarter of the registers, when only MMAs read it."""

from typing import Any

from passes.emitter import marks, nodes
from passes.emitter.nodes import Buffer
from passes.rewrites.copies import is_opaque
from passes.rewrites.sites import GEMM, Function, Site, annotated, edited, replace, sites


def pack_scale_fragments(function: Function, target: Any) -> Function:
    """Fragments that the program reads, computes from other fragments or lays out keep TileLang's layout."""
    leaves = sites(function)
    changes = {}
    for site in leaves:
        if site.op == GEMM:
            scales = {"a": site.node.sfaRegion.buffer, "b": site.node.sfbRegion.buffer}
            packed = {marks.PACKED[name]: 1 for name, buffer in scales.items() if _is_free(function, leaves, buffer)}
            if packed:
                changes[site.stmt] = edited(site.stmt, packed)
    return replace(function, changes)


def _is_free(function: Function, leaves: list[Site], buffer: Buffer) -> bool:
    if not nodes.is_fragment(buffer) or buffer.data in annotated(function) or is_opaque(function, buffer):
        return False
    others = (site.touches for site in leaves if site.op != GEMM and buffer in site.touches)
    return all(buffer.data not in use.read and sum(map(nodes.is_fragment, use.buffers)) == 1 for use in others)
