"""Refuse block-scaled GEMM calls whose arguments the lowering would silently misread."""

from tilelang import tvm

from passes.errors import Refusal
from passes.repairs.accesses import REGION
from passes.repairs.sites import Site, evaluate, find_calls
from passes.tree import Node, constant, op_name, tirx

BLOCK_SCALED_GEMM = "tl.tileop.gemm_blockscaled"
_M, _N, _K, _SFA, _SFB, _K_START = 5, 6, 7, 13, 14, 15  # operands of the call
_ATOM_K = 64
_GRANULARITY = 16
_WARP = 32
_CHUNK_K_MAJOR = "blockscaled_chunk_kmajor"


def check_arguments(func: Node, target: Node) -> Node:
    for site in find_calls(func.body, {BLOCK_SCALED_GEMM}):
        call = site.call
        _check_warps(site)
        words = int(call.args[_K]) // _ATOM_K
        widths = []
        for name, operand, rows in (("SFA", _SFA, _M), ("SFB", _SFB, _N)):
            _check_granularity(call, f"sf_{name[-1].lower()}_granularity_k")
            widths.append(_check_scales(name, call.args[operand], int(call.args[rows]), words))
        # Chunk-K-major buffers that hold only this tile's words make no use of k_start.
        layout = call.annotations.get("sf_layout", "")
        if getattr(layout, "value", layout) != _CHUNK_K_MAJOR or widths != [words, words]:
            _check_k_start(site)
    return func


def _check_warps(site: Site) -> None:
    threads = site.threads()
    if len(threads) != _WARP * len({thread // _WARP for thread in threads}):
        raise Refusal(
            f"block-scaled GEMM is run by {len(threads)} threads, which leaves a partial warp; its MMA needs whole "
            f"warps. Make `threads`, and any condition on the thread index around the call, a multiple of {_WARP}."
        )


def _check_granularity(call: Node, key: str) -> None:
    granularity = call.annotations.get(key)
    if granularity is not None and int(granularity) != _GRANULARITY:
        raise Refusal(
            f"block-scaled GEMM got {key}={int(granularity)}, but NVFP4 has one scale for every {_GRANULARITY} "
            f"elements of K. Quantise in groups of {_GRANULARITY} and pass {key}={_GRANULARITY}."
        )


def _check_scales(name: str, region: Node, rows: int, words: int) -> int | None:
    """Returns how many words a row of the region holds, if that is known."""
    if op_name(region) != REGION:
        return None
    corner, extents = region.args[0], list(region.args[2:])
    buffer = corner.buffer
    subject = f"scale operand {name} ('{buffer.name}')"
    wanted = f"({rows}, {words})"
    if str(buffer.dtype) not in ("uint32", "int32"):
        raise Refusal(
            f"{subject} has dtype {buffer.dtype}, but scales are read as uint32 words of four UE4M3 bytes. "
            f"Pack them and declare the buffer as uint32 with shape {wanted}."
        )
    if len(extents) < 2 or any(constant(extent) != 1 for extent in extents[:-2]):
        raise Refusal(
            f"{subject} has rank {len(extents)}, with shape {_shape(extents)}, but must be 2-D: one row of scale "
            f"words for each row of the operand. Pass a buffer or slice of shape {wanted}."
        )

    analyzer = tvm.arith.Analyzer()
    room = [analyzer.simplify(size - start) for size, start in zip(buffer.shape, corner.indices, strict=True)][-2:]
    # A single element stands for the block that starts there.
    held = room if all(constant(extent) == 1 for extent in extents) else extents[-2:]
    for shape in (held, room):
        if any(analyzer.can_prove(size < needed) for size, needed in zip(shape, (rows, words), strict=True)):
            raise Refusal(
                f"{subject} has shape {_shape(shape)}, too small for this tile, which reads {rows} rows of {words} "
                f"words (one for every {_ATOM_K} elements of K). Give it a shape of at least {wanted}."
            )
    return constant(held[-1])


def _shape(extents: list[Node]) -> str:
    return f"({', '.join(map(str, extents))})"


def _check_k_start(site: Site) -> None:
    k_start = site.expand(site.call.args[_K_START])
    if "int" not in str(k_start.dtype):
        raise Refusal(f"k_start has dtype {k_start.dtype}. Pass an integer multiple of {_ATOM_K}.")
    remainder = tirx.floormod(k_start, _ATOM_K)
    if evaluate(remainder, {}) == 0:
        return
    for values in site.samples(k_start):
        if evaluate(remainder, values):
            value = evaluate(k_start, values)
            when = " and ".join(f"{var} = {number}" for var, number in values.items())
            raise Refusal(
                f"k_start is {k_start if value is None else value}{f' when {when}' if when else ''}, which is not a "
                f"multiple of {_ATOM_K}: a scale word covers one whole K atom. Start each tile on a multiple of "
                f"{_ATOM_K}."
            )
