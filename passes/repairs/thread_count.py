"""Run a kernel with fewer threads where TileLang cannot lay out its reductions or dense GEMMs for them all."""

import logging
from collections.abc import Iterator

import tilelang
from tilelang import tvm

from passes.ir.editing import block_with, change_launches, rewrite
from passes.ir.memory import bits, is_fragment
from passes.ir.ops import GEMM, LOOP_LAYOUT
from passes.ir.sites import Site, sites
from passes.ir.tree import Node, constant, is_launch, is_parallel, nodes, op_name, operators, statements, tirx
from passes.register_file import MOST, WARP

_OF_THREADS = ("atomic", "extern", "sync", "warp", "lane", "elect", "barrier", "ptx", "rng", "nreg", "_reg_")
_TRIAL = ("LayoutInference", "ReducerPlanAndMaterialize", "LowerTileOp")
_log = logging.getLogger("tilegate")


def fit_threads(func: Node, target: Node) -> Node:
    """The result of a kernel that is all tile operations does not depend on its threads, so fewer may do the work."""
    launches = [launch for launch in statements(func.body) if is_launch(launch) and _may_not_fit(launch)]
    asked = max((int(launch.value) for launch in launches), default=0)
    for threads in (asked, *range((asked - 1) // WARP * WARP, 0, -WARP)) if launches else ():
        if any(sum(map(bits, _fragments(launch))) > 32 * MOST * threads for launch in launches):
            break
        if not all(_covers(gemm, min(threads, int(each.value))) for each in launches for gemm in _gemms(each)):
            continue
        if _lowers(fitted := _with_threads(func, launches, threads)):
            if threads < asked:
                _log.warning("tilegate: TileLang cannot lay out this kernel for %d threads; %d run it", asked, threads)
            return fitted
    return func


def _may_not_fit(launch: Node) -> bool:
    """Whether its work may not divide among its threads, and nothing in it knows of them."""
    ops, threads = operators(launch), constant(launch.value) or 0
    if GEMM in ops or threads <= WARP or not any("reduce" in op or "gemm" in op for op in ops):
        return False
    return _is_uneven(launch, threads) and not any(_knows_threads(node, launch) for node in nodes(launch.body))


def _is_uneven(launch: Node, threads: int) -> bool:
    sizes = [threads, *(constant(size) or 0 for fragment in _fragments(launch) for size in fragment.shape)]
    batches = (stmt.value.annotations.get("batch", 1) for stmt in statements(launch) if "reduce" in op_name(stmt))
    is_even = all(size.bit_count() == 1 for size in sizes) and all(constant(batch) == 1 for batch in batches)
    return not is_even or any(int(gemm.m) % (16 * threads // WARP) for gemm in _gemms(launch))


def _knows_threads(node: Node, launch: Node) -> bool:
    if isinstance(node, tirx.SBlock):
        laid_out = any(isinstance(each, tilelang.Fragment) for each in node.annotations.get("layout_map", {}).values())
        return laid_out or "barrier_init" in node.annotations or any(b.scope() == "local" for b in node.alloc_buffers)
    if isinstance(node, tirx.For):
        return LOOP_LAYOUT in node.annotations
    if isinstance(node, tirx.AttrStmt):
        return node.attr_key == "thread_extent" and constant(node.value) != 1
    if isinstance(node, tirx.Call):  # outside a parallel loop, an atomic or a call counts once for each thread
        name = op_name(node)
        is_once = "atomic" in name and all(map(is_parallel, _holders(node, launch)))
        is_sync = name == "tirx.tvm_storage_sync" and len(node.args) == 1
        return not (is_once or is_sync) and any(word in name for word in _OF_THREADS) and "tileop" not in name
    return bool(node.same_as(launch.node.var))


def _holders(call: Node, launch: Node) -> Iterator[Node]:
    return (site.stmt for site in sites(tirx.PrimFunc([], launch)) if any(map(call.same_as, nodes(site.stmt))))


def _fragments(launch: Node) -> list[Node]:
    blocks = (stmt for stmt in statements(launch) if isinstance(stmt, tirx.SBlock))
    return [buffer for block in blocks for buffer in block.alloc_buffers if is_fragment(buffer)]


def _gemms(launch: Node) -> list[Node]:
    return [Site(stmt, ()).node for stmt in statements(launch) if op_name(stmt) == "tl.tileop.gemm"]


def _covers(gemm: Node, threads: int) -> bool:
    """Whether each warp can take whole MMAs."""
    warps = threads // WARP
    downs = (down for down in range(1, warps + 1) if warps % down == 0)
    return any(int(gemm.m) % (16 * down) == int(gemm.n) % (8 * warps // down) == 0 for down in downs)


def _with_threads(func: Node, launches: list[Node], most: int) -> Node:
    def resized(launch: Node) -> Node:
        if launch not in launches or int(launch.value) <= most:
            return launch
        threads = tirx.const(most, launch.value.dtype)

        def relabel(block: Node) -> Node | None:
            stated = block.annotations.get("tl.launch_threads")
            return block_with(block, {"tl.launch_threads": [threads, *list(stated)[1:]]}) if stated else None

        axis = tirx.IterVar(tvm.ir.Range(0, threads), launch.node.var, launch.node.iter_type, "threadIdx.x")
        return tirx.AttrStmt(axis, "thread_extent", threads, rewrite(launch.body, relabel, tirx.SBlock))

    return change_launches(func, resized)


def _lowers(func: Node) -> bool:
    """A trial of TileLang's own passes, which no instrument sees."""
    module = tvm.IRModule({"main": func})
    try:
        with tvm.transform.PassContext(config=dict(tvm.transform.PassContext.current().config)):
            for name in _TRIAL:
                module = getattr(tilelang.transform, name)()(module)
    except (tvm.error.InternalError, ValueError, AssertionError):
        return False
    return True
