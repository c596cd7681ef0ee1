"""What a rewrite may assume about a buffer, and how to swap one for another."""

from collections.abc import Mapping
from math import prod

from tilelang import tvm

from passes import tree
from passes.emitter import nodes
from passes.emitter.nodes import Buffer, Expr, Stmt, tirx
from passes.emitter.tile import ATOM_K
from passes.rewrites.copies import StagingCopy
from passes.rewrites.sites import GEMM, REGION, Function, Touches, replace, sites
from passes.tree import op_name, statements

_HEADER = ("condition", "min", "extent")


def bits(buffer: Buffer) -> int:
    return prod(nodes.constant(size) or 1 for size in buffer.shape) * int(tvm.DataType(buffer.dtype).bits)


def is_annotated(function: Function, buffer: Buffer) -> bool:
    """Whether the program fixes the layout of `buffer` itself. Only meaningful before layouts are inferred."""
    keys = (key for block in _blocks(function) for key in block.annotations.get("layout_map", {}))
    return any(buffer.data.same_as(getattr(key, "data", key)) for key in keys)


def is_opaque(function: Function, buffer: Buffer) -> bool:
    """Whether `buffer` has uses that no site shows: through a pointer or a view, in a condition or a loop bound."""
    touches = Touches.of(function.body)
    views = [other for other in touches.buffers if other.data.same_as(buffer.data)]
    headers = (getattr(stmt, part, None) for stmt in statements(function.body) for part in _HEADER)
    steers = any(buffer in Touches.of(header) for header in headers if header is not None)
    return buffer.data in touches.addressed or len(views) > 1 or steers or _owner(function, buffer) is None


def can_swizzle(function: Function, tile: Buffer) -> bool:
    """Whether a swizzle fits the FP4 `tile`, and whatever may reach it through TMA moves whole rows and columns."""
    rows, columns = shape = [nodes.constant(size) or 1 for size in tile.shape][-2:]
    if rows % 8 or columns % ATOM_K or is_opaque(function, tile):
        return False
    others = (site for site in sites(function) if site.op != GEMM and not StagingCopy.at(site))
    regions = (node for site in others for node in tree.nodes(site.stmt) if op_name(node) == REGION)
    moved = (list(region.args)[-2:] for region in regions if region.args[0].buffer.same_as(tile))
    return all([nodes.constant(extent) for extent in extents] == shape for extents in moved)


def reallocated(function: Function, old: Buffer, new: Buffer | None) -> Function:
    """`function` with `new`, or nothing, allocated in place of `old`."""
    block = _owner(function, old)
    allocated = [new if own.same_as(old) else own for own in block.alloc_buffers]
    return replace(function, {block: _rebuilt(block, [own for own in allocated if own is not None], block.annotations)})


def with_layouts(function: Function, layouts: Mapping[Buffer, Expr]) -> Function:
    """`function` with some inferred layouts overruled. Inference leaves a copy of its whole map on every block."""

    def update(block: Stmt) -> Stmt:
        merged = {**block.annotations["layout_map"], **layouts}
        return _rebuilt(block, block.alloc_buffers, {**block.annotations, "layout_map": merged})

    return function.with_body(tirx.stmt_functor.ir_transform(function.body, None, update, ["tirx.SBlock"]))


def _blocks(function: Function) -> list[Stmt]:
    return [stmt for stmt in statements(function.body) if isinstance(stmt, tirx.SBlock)]


def _owner(function: Function, buffer: Buffer) -> Stmt:
    return next((block for block in _blocks(function) if any(map(buffer.same_as, block.alloc_buffers))), None)


def _rebuilt(block: Stmt, allocated: list[Buffer], annotations: Mapping[str, object]) -> Stmt:
    kept = (block.iter_vars, block.reads, block.writes, block.name_hint, block.body, block.init)
    return tirx.SBlock(*kept, allocated, block.match_buffers, annotations)
