"""A tile goes from global memory to the chip and back."""

import math
from typing import Any

from conformance.cases.tile.kernel import Kernel, Shape, allocate, indices, listed, parallel, plus, region
from conformance.cases.tile.kind import Kind, fits_fragment, flag, options, shapes, threads, types, words
from conformance.reference.tiles.elements import bits
from conformance.reference.tiles.movement import Copied
from conformance.reference.tiles.problem import Tensor

_HINTS = {
    "sync": ", disable_tma=True",
    "cpasync": ', prefer_instruction="cp_async"',
    "tma": ', prefer_instruction="tma"',
}
_TMA, _CP_ASYNC = ("tma", "barrier"), ("cpasync", "async")
_SAFE_VALUE = 3


def _kernel(
    load: str,
    store: str,
    dtype: str,
    tile: Shape,
    threads: int,
    across: str,
    offset: str,
    tail: str,
    rows: str,
    depth: str,
    window: str,
    dynamic: bool,
    convert: bool,
) -> Kernel:
    unit, rank = 128 // bits(dtype), len(tile)  # elements in 16 bytes
    counts = [2, *[1] * (rank - 2), 2 if across == "tiles" else 1][-rank:]
    shift = {"zero": 0, "aligned": unit, "pair": 2, "odd": 3, "negative": -unit}[offset]
    source = [*[(shift > 0) - (shift < 0)] * (rank - 1), shift]
    target = [abs(at) for at in source]
    source[1:-1] = (max(at, 0) for at in source[1:-1])  # to TileLang, a negative constant counts from the end
    extent = [count * size for count, size in zip(counts, tile, strict=True)]
    blocks = [f"y * {tile[0]}", *[0] * (rank - 2), f"x * {tile[-1]}" if across == "tiles" else 0][-rank:]
    place = {"flat": None, "outer": 0, "middle": rank - 1}[depth]  # of one more axis, which the tile does not span

    def deepened(items: list[Any], extra: Any) -> list[Any]:
        return items if place is None else [*items[:place], extra, *items[place:]]

    def shape(start: list[int], short: bool) -> Shape:
        *outer, last = (at + size for at, size in zip(start, extent, strict=True))
        if across == "tiles":
            last = max(-(-last // unit) + (-1 if short else 1), 1) * unit + 3 * (rows in ("ragged", "padded"))
        return tuple(deepened([*(size - 1 if short else size + 1 for size in outer), last], 3))

    def in_global(name: str, start: list[int], element: bool = False) -> str:
        starts = [plus(block, at) for block, at in zip(blocks, start, strict=True)]
        if element:
            return f"{name}[{listed(deepened(list(map(plus, starts, indices(tile))), '1'))}]"
        if (window, depth) in (("whole", "flat"), ("swizzled", "flat")) and load != "direct":
            return f"{name}[{listed(starts)}]"
        return region(name, deepened(starts, "1"), deepened([*tile], None))

    held = "float32" if convert else dtype
    tensors = (
        Tensor("A", shape(source, tail in ("src", "both", "safe")), dtype),
        Tensor("B", shape(target, tail in ("dst", "both")), held),
    )
    body, buffer, element = _buffer("fragment" if load == "fragment" else "shared", window, tile, unit, held)
    body += [f"T.annotate_safe_value({{A: T.{dtype}({_SAFE_VALUE})}})"] * (tail == "safe")
    if load == "direct":
        body = [f"T.copy({in_global('A', source)}, {in_global('B', target)})"]
    else:
        if load == "loop":
            body += parallel(tile, f"{element} = {in_global('A', source, True)}")
        else:
            body += _load(load, in_global("A", source), buffer, threads)
        if store == "loop":
            body += parallel(tile, f"{in_global('B', target, True)} = {element}")
        else:
            body += _store(store, buffer, in_global("B", target), tile, held)
    starts = tuple(deepened(source, 1)), tuple(deepened(target, 1))
    problem = Copied(tensors, *starts, tuple(deepened(extent, 1)), _SAFE_VALUE * (tail == "safe"))
    strides = {each.name: _strides(each.shape, rows, unit) for each in tensors if rows not in ("dense", "ragged")}
    # TMA and cp.async must know that rows are aligned.
    axes = [0] if rows != "dense" or load in _TMA + _CP_ASYNC or store == "tma" or bits(dtype) < 8 else [0, -1]
    hidden = {each.name: sorted({axis % len(each.shape) for axis in axes}) for each in tensors if dynamic}
    return Kernel(problem, body, (counts[-1], 2)[:rank], threads, strides, hidden)


def _buffer(scope: str, window: str, tile: Shape, unit: int, dtype: str) -> tuple[list[str], str, str]:
    """The statements that make it, the part that holds the tile, and an element of that part."""
    at = indices(tile)
    if window == "stage":
        return [allocate("tile", scope, (2, *tile), dtype)], f"tile[1{', :' * len(tile)}]", f"tile[1, {listed(at)}]"
    if window == "inset":
        starts = [*[1] * (len(tile) - 1), unit]
        whole = tuple(size + 2 * start for size, start in zip(tile, starts, strict=True))
        element = f"tile[{listed(map(plus, at, starts))}]"
        return [allocate("tile", scope, whole, dtype)], region("tile", starts, tile), element
    swizzle = ["T.annotate_layout({tile: tilelang.layout.make_swizzled_layout(tile)})"] * (window == "swizzled")
    return [allocate("tile", scope, tile, dtype), *swizzle], "tile", f"tile[{listed(at)}]"


def _load(how: str, source: str, buffer: str, threads: int) -> list[str]:
    if how == "async":
        return [f"T.async_copy({source}, {buffer})", "T.ptx_wait_group(0)"]
    if how == "barrier":
        return [
            f"loaded = T.alloc_barrier({threads})",
            f"T.tma_copy({source}, {buffer}, barrier=loaded)",
            "T.barrier_arrive(loaded)",
            "T.mbarrier_wait_parity(loaded, 0)",
        ]
    return [f"T.copy({source}, {buffer}{_HINTS.get(how, '')})"]


def _store(how: str, buffer: str, target: str, tile: Shape, dtype: str) -> list[str]:
    if how == "tma":
        return [f"T.tma_copy({buffer}, {target})", "T.tma_store_wait()"]
    if how in ("fragment", "shared"):
        return [allocate("relay", how, tile, dtype), f"T.copy({buffer}, relay)", f"T.copy(relay, {target})"]
    return [f"T.copy({buffer}, {target}{_HINTS.get(how, '')})"]


def _strides(shape: Shape, rows: str, unit: int) -> Shape:
    step = 2 if rows == "spaced" else 1
    pitch = (shape[-1] * step // unit + 2) * unit + (rows == "oddpitch")
    return (*(pitch * math.prod(shape[axis + 1 : -1]) for axis in range(len(shape) - 1)), step)


def _is_aligned(dtype: str, tile: Shape, offset: str, rows: str) -> bool:
    return tile[-1] * bits(dtype) % 128 == 0 and offset not in ("pair", "odd") and rows in ("dense", "padded")


COPY = Kind(
    "copy",
    _kernel,
    {
        "load": words("auto sync loop fragment direct cpasync async tma barrier"),
        "store": options("auto sync loop fragment shared tma", "to"),
        "dtype": types("f32 f16 bf16 i8 i64 e4m3 fp4 i4 bool"),
        "tile": shapes("16x64 256 1000 32x32 24x40 7x33 64x1 8x320 8x128 4x8x32"),
        "threads": threads(128, 32, 96, 256),
        "across": options("tiles fullrows", usual=1),
        "offset": options("zero aligned pair odd negative", usual=1),
        "tail": options("none src dst both safe", "tail", usual=1),
        "rows": options("dense ragged padded oddpitch spaced"),
        "depth": options("flat outer middle", usual=3),
        "window": options("whole stage inset swizzled"),
        "dynamic": flag("dynamic", 2),
        "convert": flag("widen", 2),
    },
    {
        "TMA moves rows that are aligned to 16 bytes": lambda load, store, dtype, tile, offset, rows: (
            (load not in _TMA and store != "tma") or _is_aligned(dtype, tile, offset, rows)
        ),
        "TMA fills a dense box, with zeros outside": lambda load, store, window, tail: (
            (load not in _TMA and store != "tma") or (window != "inset" and tail != "safe")
        ),
        "cp.async moves at least four aligned bytes": lambda load, dtype, tile, offset, rows: (
            load not in _CP_ASYNC or bits(dtype) >= 32 or (_is_aligned(dtype, tile, offset, rows) and rows == "dense")
        ),
        "only copies by threads convert, or have a safe value": lambda load, convert, tail: (
            load not in _TMA + _CP_ASYNC or not (convert or tail == "safe")
        ),
        "a conversion widens, and is exact": lambda convert, dtype: not convert or 8 <= bits(dtype) <= 16,
        "a safe value is a constant of the type": lambda tail, dtype, load: (
            tail != "safe" or (dtype in ("float32", "float16", "int64") and load != "direct")
        ),
        "4-bit rows are whole bytes": lambda dtype, tile, offset, rows: (
            bits(dtype) > 4 or (_is_aligned(dtype, tile, offset, rows) and rows == "dense")
        ),
        "a start that is negative in every block would count from the end": lambda offset, tile, dtype: (
            offset != "negative" or tile[-1] * bits(dtype) >= 128
        ),
        "a direct copy has no buffer": lambda load, store, window: (
            load != "direct" or (store, window) == ("auto", "whole")
        ),
        "a fragment is whole, and out of TMA's reach": lambda load, store, window: (
            load != "fragment" or (window == "whole" and store != "tma")
        ),
        "full rows start at zero and are dense": lambda across, tile, offset, rows: (
            across == "tiles" or (len(tile) > 1 and (offset, rows) == ("zero", "dense"))
        ),
        "a swizzle needs eight rows of 32 bytes": lambda window, tile, dtype: (
            window != "swizzled"
            or (len(tile) == 2 and tile[0] % 8 == 0 and tile[1] % 32 == 0 and 8 <= bits(dtype) <= 32)
        ),
        "a dynamic size is not that of a packed axis": lambda dynamic, tile, dtype: (
            not dynamic or len(tile) > 1 or bits(dtype) >= 32
        ),
        "a fragment has a regular layout": lambda load, store, tile, threads: (
            "fragment" not in (load, store) or fits_fragment(tile, threads)
        ),
        "cp.async gives each thread four bytes": lambda load, tile, dtype, threads: (
            load not in _CP_ASYNC or math.prod(tile) * bits(dtype) >= 32 * threads
        ),
        "TMA stores whole units of 16 bytes": lambda store, rows: store != "tma" or rows == "dense",
        "TMA has no 4-bit integers and no truth values": lambda dtype, load, store: (
            dtype not in ("int4", "bool") or (load not in _TMA and store in ("sync", "loop", "fragment"))
        ),
    },
    cases=32,
    buildable={"TMA stores no 64-bit tile": lambda store, dtype: store != "tma" or bits(dtype) < 64},
    crossed=(("load", "across"),),
)
