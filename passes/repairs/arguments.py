"""Refuse GEMM calls whose arguments the lowering would silently misread."""

from collections.abc import Iterator
from itertools import islice, product

from tilelang import tvm

from passes.emitter import marks
from passes.emitter.formats import NVFP4, Format, format_of
from passes.emitter.storage import CHUNK_K_MAJOR, layout_name
from passes.errors import Refusal
from passes.ir.ops import REGION
from passes.ir.sites import SLOTS, Site, calls, gemms
from passes.ir.tree import Node, constant, op_name, tirx, variables
from passes.register_file import WARP

_FIRST_ITERATIONS = 8
_MOST_SAMPLES = 256


def check_arguments(func: Node, target: Node) -> Node:
    for site in calls(func, "tl.tileop.gemm_sp"):
        _check_metadata(site.stmt.value)
    for site in gemms(func):
        call = site.stmt.value
        _check_warps(site)
        m, n, k = (int(call.args[SLOTS[size]]) for size in "mnk")
        form = format_of(site.node)
        if form != NVFP4 and marks.CLAIMED not in call.annotations:
            raise Refusal(
                f"block-scaled GEMM got sf_a_granularity_k={form.granularity}, which asks for {form.name}, but "
                "TileLang lowers only NVFP4. Switch on the emitter pass, or quantise in groups of 16."
            )
        words, widths = k // form.word_k, []
        for side, rows in (("a", m), ("b", n)):
            widths.append(_check_scales(f"SF{side.upper()}", call.args[SLOTS[f"sf{side}Region"]], rows, words, form))
        # Chunk-K-major buffers that hold only this tile's words make no use of k_start.
        if layout_name(call) != CHUNK_K_MAJOR or widths != [words, words]:
            _check_k_start(site, site.expand(call.args[SLOTS["sfKStart"]]), form.word_k)
    return func


def _check_metadata(call: Node) -> None:
    values, metadata = (region.args[0].buffer for region in list(call.args)[:2])
    if values.dtype.bits == 32 and metadata.dtype.bits == 8:
        raise Refusal(
            f"TileLang reads the {metadata.dtype} metadata '{metadata.name}' of a sparse {values.dtype} GEMM from the "
            "wrong rows. Declare the same bits as int16, with half as many columns."
        )


def _check_warps(site: Site) -> None:
    if not site.has_whole_groups(WARP):
        raise Refusal(
            f"block-scaled GEMM is run by {len(site.threads)} threads, which leaves a partial warp; its MMA needs "
            "whole warps. Make `threads`, and any condition on the thread index around the call, a multiple of "
            f"{WARP}."
        )


def _check_scales(name: str, region: Node, rows: int, words: int, form: Format) -> int | None:
    """Returns how many words a row of the region holds, if that is known."""
    if op_name(region) != REGION:
        return None
    corner, extents = region.args[0], list(region.args[2:])
    buffer = corner.buffer
    subject = f"scale operand {name} ('{buffer.name}')"
    wanted = f"({rows}, {words})"
    if str(buffer.dtype) not in ("uint32", "int32"):
        raise Refusal(
            f"{subject} has dtype {buffer.dtype}, but scales are read as uint32 words of four "
            f"{form.scale_type.upper()} bytes. Pack them and declare the buffer as uint32 with shape {wanted}."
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
                f"words (one for every {form.word_k} elements of K). Give it a shape of at least {wanted}."
            )
    return constant(held[-1])


def _shape(extents: list[Node]) -> str:
    return f"({', '.join(map(str, extents))})"


def _check_k_start(site: Site, k_start: Node, word_k: int) -> None:
    if "int" not in str(k_start.dtype):
        raise Refusal(f"k_start has dtype {k_start.dtype}. Pass an integer multiple of {word_k}.")
    remainder = tirx.floormod(k_start, word_k)
    if constant(remainder) == 0:
        return
    for values in _samples(site, k_start):
        if constant(remainder, values):
            value = constant(k_start, values)
            when = " and ".join(f"{var} = {number}" for var, number in values.items())
            raise Refusal(
                f"k_start is {k_start if value is None else value}{f' when {when}' if when else ''}, which is not a "
                f"multiple of {word_k}, the K that one scale word covers. Start each tile on such a multiple."
            )


def _samples(site: Site, expr: Node) -> Iterator[dict[Node, int]]:
    """Values, from the first iterations, of the loop variables in `expr` with which the call may be reached."""
    choices, conditions = {}, list(map(site.expand, site.conditions))
    for var in variables(expr):
        if var in site.ranges and (start := constant(site.ranges[var][0])) is not None:
            extent = constant(site.ranges[var][1])
            choices[var] = range(start, start + min(_FIRST_ITERATIONS, 2 if extent is None else extent))
    for point in islice(product(*choices.values()), _MOST_SAMPLES):
        values = dict(zip(choices, point, strict=True))
        if all(constant(condition, values) != 0 for condition in conditions):
            yield values
