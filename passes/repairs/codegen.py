"""Respell what TileLang would turn into CUDA that does not compile, or that means something else."""

from math import prod

from passes.ir.editing import call_statement, replace, rewrite, rewrite_upwards, sequence
from passes.ir.memory import is_shared, scope
from passes.ir.ops import JUMPS
from passes.ir.sites import all_sites
from passes.ir.tree import (
    Node,
    constant,
    current_setting,
    is_parallel,
    nodes,
    op_name,
    operators,
    simplified,
    substitute,
    tirx,
    variables,
)

_INT32_ELEMENTS = 1 << 31
_UNSAFE_FROM = {"bfloat16": 16, "float4": 0, "float8": 64, "float16": 64}  # integers of so many bits, and wider ones
_RELAXED = 0
_ATOMIC_OR = "tl.atomic_or_elem_op"


def keep_loops_that_are_left(func: Node, target: Node) -> Node:
    """A loop of one step is replaced by its body, `break` and all. One that ends in its second step is not."""
    if operators(func.body).isdisjoint(JUMPS):
        return func

    def change(loop: Node) -> Node | None:
        own = (site for site in all_sites(loop.body) if not site.enclosing(tirx.For, tirx.While))
        if is_parallel(loop) or constant(simplified(loop.extent)) != 1 or not any(site.op in JUMPS for site in own):
            return None
        step = tirx.Var(loop.loop_var.name, "int32")
        leave = tirx.IfThenElse(step > 0, call_statement("tirx.break_loop"), None)
        body = substitute(loop.body, {loop.loop_var: loop.min})
        return tirx.For(step, 0, 2, tirx.ForKind.SERIAL, sequence([leave, body]))

    return rewrite_upwards(func, change, tirx.For)


def round_integers(func: Node, target: Node) -> Node:
    """CUTLASS truncates an integer to bfloat16, and other short floats have no constructor for some integers."""

    def change(cast: Node) -> Node | None:
        source = cast.value.dtype
        fewest_bits = next((bits for name, bits in _UNSAFE_FROM.items() if str(cast.dtype).startswith(name)), None)
        if fewest_bits is None or "int" not in str(source) or source.bits < fewest_bits:
            return None
        return tirx.Cast(cast.dtype, tirx.Cast("float32" + f"x{source.lanes}" * (source.lanes > 1), cast.value))

    return rewrite_upwards(func, change, tirx.Cast)


def spell_atomics(func: Node, target: Node) -> Node:
    """A vector of operands is not converted, and an ordered addition of short floats always goes to global memory."""

    def change(stmt: Node) -> Node | None:
        calls = [node for node in nodes(stmt) if isinstance(node, tirx.Call) and "atomic_add" in op_name(node)]
        respelt = {call: new for call in calls if (new := _respelt(call)) is not None}
        if not respelt:
            return None
        new, fence = replace(stmt, respelt), tirx.Evaluate(tirx.call_extern("handle", "__threadfence"))
        is_relaxed = any(len(call.args) != len(respelt[call].args) for call in respelt)
        return sequence([fence, new, fence]) if is_relaxed else new

    has_atomics = any("atomic_add" in op_name(node) for node in nodes(func.body) if isinstance(node, tirx.Call))
    return rewrite(func, change, tirx.Evaluate, tirx.BufferStore, tirx.Bind) if has_atomics else func


def _respelt(call: Node) -> Node | None:
    place, value, *order = call.args
    if op_name(place) != "tl.access_ptr":
        return None
    buffer = place.args[0].buffer
    is_misplaced = order and constant(order[0]) != _RELAXED and is_shared(buffer) and buffer.dtype.bits == 16
    is_unconverted = str(value.dtype) != "handle" and value.dtype.lanes == 1 and value.dtype.bits < buffer.dtype.bits
    if not (is_misplaced or is_unconverted):
        return None
    operands = [place, value.astype(buffer.dtype) if is_unconverted else value, *([] if is_misplaced else order)]
    return tirx.Call(call.dtype, call.op, operands, call.annotations, call.span)


def guard_atomic_or(func: Node, target: Node) -> Node:
    """TileLang keeps every other atomic inside its tensor."""
    if _ATOMIC_OR not in operators(func.body) or current_setting("tl.disable_safe_memory_legalize"):
        return func

    def change(stmt: Node) -> Node | None:
        element = stmt.value.args[0].args[0] if op_name(stmt) == _ATOMIC_OR else None
        if element is None or not isinstance(element, tirx.BufferLoad) or scope(element.buffer) != "global":
            return None
        axes = zip(element.indices, element.buffer.shape, strict=True)
        return tirx.IfThenElse(tirx.all(*(tirx.all(index >= 0, index < size) for index, size in axes)), stmt, None)

    return rewrite(func, change, tirx.Evaluate)


def widen_indices(func: Node, target: Node) -> Node:
    """Constant indices are folded into an offset in 32 bits, whatever the tensor's size."""
    sizes = {buffer.data: prod(constant(size) or 1 for size in buffer.shape) for buffer in func.buffer_map.values()}
    if not (large := {pointer for pointer, size in sizes.items() if size >= _INT32_ELEMENTS}):
        return func

    def change(access: Node) -> Node | None:
        if access.buffer.data not in large or any(index.dtype.lanes > 1 for index in access.indices):
            return None
        indices = [index.astype("int64") for index in access.indices]
        if isinstance(access, tirx.BufferLoad):
            return tirx.BufferLoad(access.buffer, indices)
        return tirx.BufferStore(access.buffer, access.value, indices)

    return rewrite_upwards(func, change, tirx.BufferLoad, tirx.BufferStore)


def narrow_vectors(func: Node, target: Node) -> Node:
    """Split a vector that CUDA has no type or no operator for."""

    def change(loop: Node) -> Node | None:
        if loop.kind != tirx.ForKind.VECTORIZED or (lanes := constant(loop.extent)) is None:
            return None
        most = min((_most_lanes(node, loop.loop_var) for node in nodes(loop.body)), default=lanes)
        if lanes <= most or lanes % most:
            return loop
        if most == 1:
            return tirx.For(loop.loop_var, loop.min, loop.extent, tirx.ForKind.UNROLLED, loop.body)
        part, dtype = tirx.Var("part", loop.loop_var.dtype), loop.loop_var.dtype
        body = substitute(loop.body, {loop.loop_var: part * most + loop.loop_var})
        inner = tirx.For(loop.loop_var, loop.min, tirx.const(most, dtype), loop.kind, body, None, loop.annotations)
        return tirx.For(part, tirx.const(0, dtype), tirx.const(lanes // most, dtype), tirx.ForKind.UNROLLED, inner)

    return rewrite(func, change, tirx.For)


def _most_lanes(node: Node, lane: Node) -> int:
    """How wide a vector `node` may become."""
    if isinstance(node, tirx.BufferLoad | tirx.BufferStore):
        return {"int16": 8, "uint16": 8, "float64": 2}.get(str(node.buffer.dtype), 64)
    if isinstance(node, tirx.Cast) and "bool" in (str(node.dtype), str(node.value.dtype)):
        return 4
    is_floored = isinstance(node, tirx.FloorDiv | tirx.FloorMod) and str(node.dtype).startswith("int")
    if is_floored or (isinstance(node, tirx.Call) and op_name(node) == "tirx.bitwise_not"):
        loads = (each for each in nodes(node) if isinstance(each, tirx.BufferLoad))
        return 1 if any(lane in set(variables(load)) for load in loads) else 64
    return 64
