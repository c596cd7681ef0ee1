"""Recognises a statement that fills a whole 2-D fragment from a shared tile and does nothing else."""

from dataclasses import dataclass
from typing import Any

from tilelang import tvm

from passes.emitter import nodes
from passes.emitter.nodes import Buffer, Expr, Region, tirx
from passes.rewrites.sites import COPY, Function, Site, Touches, descendants


@dataclass(frozen=True)
class StagingCopy:
    """`fragment[i, j] = source[i, j]`, or `source[j, i]` if `swapped`."""

    site: Site
    fragment: Buffer
    source: Region
    swapped: bool

    @classmethod
    def at(cls, site: Site) -> "StagingCopy | None":
        found = _tile_copy(site.node) if site.op == COPY else _parallel_copy(site.stmt)
        if found is None:
            return None
        fragment, source, swapped = found
        is_staging = nodes.is_fragment(fragment) and nodes.is_shared(source.buffer)
        extents = [nodes.constant(span.extent) for span in source.region]
        shape = [nodes.constant(size) for size in fragment.shape][:: -1 if swapped else 1]
        fits = len(shape) == 2 and all(shape) and extents == [1] * (len(extents) - 2) + shape
        return cls(site, *found) if is_staging and fits and fragment.dtype == source.buffer.dtype else None


def is_opaque(function: Function, buffer: Buffer) -> bool:
    """Whether raw pointers or views reach `buffer`, so that its uses cannot all be seen or laid out anew."""
    touches = Touches.of(function.body)
    views = [other for other in touches.buffers if other.data.same_as(buffer.data)]
    return buffer.data in touches.addressed or len(views) > 1


def _tile_copy(copy: Any) -> tuple[Buffer, Region, bool] | None:
    if not nodes.is_whole(tirx.BufferRegion(copy.dst, copy.dst_range)):
        return None
    return copy.dst, tirx.BufferRegion(copy.src, copy.src_range), False


def _parallel_copy(stmt: Any) -> tuple[Buffer, Region, bool] | None:
    extents = {}
    while isinstance(stmt, tirx.For) and stmt.kind == tirx.ForKind.PARALLEL and nodes.constant(stmt.min) == 0:
        extents[stmt.loop_var] = nodes.constant(stmt.extent)
        stmt = stmt.body
    if not (isinstance(stmt, tirx.BufferStore) and isinstance(stmt.value, tirx.BufferLoad)):
        return None
    fragment, load = stmt.buffer, stmt.value
    if len(stmt.indices) != 2 or len(load.indices) < 2:
        return None
    # An axis of one element has lost its variable, if not its loop.
    axes = zip(stmt.indices, fragment.shape, strict=True)
    if any(
        extents.get(index, 1 if nodes.constant(index) == 0 else None) != nodes.constant(size) for index, size in axes
    ):
        return None
    if stmt.indices[0].same_as(stmt.indices[1]):
        return None
    for order in (1, -1):
        padding = len(load.indices) - 2
        steps, sizes = [0] * padding + list(stmt.indices)[::order], [1] * padding + list(fragment.shape)[::order]
        starts = [nodes.simplified(index - step) for index, step in zip(load.indices, steps, strict=True)]
        if not any(node in extents for start in starts for node in descendants(start)):
            return fragment, _region(load.buffer, starts, sizes), order == -1
    return None


def _region(buffer: Buffer, starts: list[Expr], sizes: list[Expr]) -> Region:
    return tirx.BufferRegion(buffer, list(map(tvm.ir.Range.from_min_extent, starts, sizes)))
