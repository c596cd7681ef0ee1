"""Short ways to build the TIR that the emitter writes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from tilelang import tvm

tirx = tvm.tirx

# TVM's node classes carry no type information; these say which one is meant.
Buffer: TypeAlias = Any
Expr: TypeAlias = Any
Layout: TypeAlias = Any
Region: TypeAlias = Any
Stmt: TypeAlias = Any

FP4 = "float4_e2m1fn"
SHARED = ("shared", "shared.dyn")


def is_fragment(buffer: Buffer) -> bool:
    return bool(buffer.scope() == "local.fragment")


def is_shared(buffer: Buffer) -> bool:
    return buffer.scope() in SHARED


def simplified(value: Expr) -> Expr:
    return tvm.arith.Analyzer().simplify(tirx.const(value, "int32") if isinstance(value, int) else value)


def constant(value: Expr) -> int | None:
    folded = simplified(value)
    return int(folded) if isinstance(folded, tirx.IntImm) else None


def is_multiple(value: Expr, factor: int) -> bool:
    """Whether `value` is provably a multiple of `factor`."""
    known = tvm.arith.Analyzer().modular_set(simplified(value))
    return bool(known.coeff % factor == 0 and known.base % factor == 0)


def is_whole(region: Region) -> bool:
    return all(
        constant(span.min) == 0 and constant(span.extent - size) == 0
        for span, size in zip(region.region, region.buffer.shape, strict=True)
    )


def whole(buffer: Buffer) -> Region:
    return tirx.BufferRegion(buffer, [tvm.ir.Range(0, size) for size in buffer.shape])


def indices(region: Region, row: Expr, column: Expr) -> list[Expr]:
    """The buffer indices of the element that lies `row` and `column` past the start of `region`."""
    *outer, first_row, first_column = (span.min for span in region.region)
    return [*outer, first_row + row, first_column + column]


def element(region: Region, row: Expr, column: Expr) -> Expr:
    return tirx.BufferLoad(region.buffer, indices(region, row, column))


def pointer(start: Expr, count: int, *, write: bool = False) -> Expr:
    """The address of the element `start`, through which `count` elements are accessed."""
    return tirx.call_intrin("handle", tvm.ir.Op.get("tl.access_ptr"), start, count, 2 if write else 1)


def ldmatrix(matrices: int, source: Expr, target: Expr) -> Stmt:
    """Load 8 rows of 16 bytes for each matrix; `source` is this lane's row and `target` its first register."""
    per_register = 32 // tvm.DataType(target.dtype).bits
    reads, writes = pointer(source, 4 * per_register), pointer(target, matrices * per_register, write=True)
    transposed = tirx.const(False, "bool")
    return tirx.Evaluate(
        tirx.call_intrin("handle", tvm.ir.Op.get("tl.ptx_ldmatrix"), transposed, matrices, reads, writes)
    )


def shared_word(start: Expr, count: int) -> Expr:
    """The 32 bits of the `count` shared elements from `start` on."""
    return tirx.call_intrin("uint32", tvm.ir.Op.get("tl.lds32"), pointer(start, count))


def sync_warp() -> Stmt:
    return tirx.Evaluate(tirx.call_intrin("handle", tvm.ir.Op.get("tl.sync_warp")))


def registers(name: str, count: int, dtype: str) -> Buffer:
    return tirx.decl_buffer((count,), dtype, name, scope="local")


def sequence(statements: Iterable[Stmt]) -> Stmt:
    flat = [part for stmt in statements for part in (stmt.seq if isinstance(stmt, tirx.SeqStmt) else [stmt])]
    return tirx.SeqStmt(flat) if len(flat) > 1 else flat[0] if flat else tirx.Evaluate(0)


def unrolled(name: str, count: int, body: Callable[[Expr], Stmt]) -> Stmt:
    """A `#pragma unroll` loop, or just its body for one trip."""
    if count <= 1:
        return sequence(body(index) for index in range(count))
    index = tirx.Var(name, "int32")
    return tirx.For(index, 0, count, tirx.ForKind.UNROLLED, body(index))


def vectorised(count: int, body: Callable[[Expr], Stmt]) -> Stmt:
    """A loop that TileLang turns into accesses as wide as it can prove contiguous."""
    index = tirx.Var("v", "int32")
    return tirx.For(index, 0, count, tirx.ForKind.VECTORIZED, body(index))


def scoped(name: str, buffers: Sequence[Buffer], body: Stmt) -> Stmt:
    """`body`, with `buffers` allocated for it alone."""
    block = tirx.SBlock([], [], [], name, body, alloc_buffers=list(buffers), annotations={"lexical_alloc_scope": 1})
    return tirx.SBlockRealize([], True, block)
