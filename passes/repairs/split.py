"""The shape of a kernel that TileLang has split into producer and consumer threads."""

from collections.abc import Callable
from dataclasses import dataclass

from tilelang import tvm

from passes.tree import (
    Node,
    constant,
    flatten,
    is_attribute,
    op_name,
    rewrite,
    statements,
    tirx,
    with_body,
)

SCOPE = "kWarpSpecializationScope"
WAIT = "tl.mbarrier_wait_parity"
ARRIVE = "tirx.ptx_arrive_barrier"
ARRIVE_AFTER_CP_ASYNC = "tl.ptx_cp_async_barrier_noinc"
SYNC = "tirx.tvm_storage_sync"
FENCE = "tl.fence_proxy_async"


@dataclass(frozen=True)
class Split:
    """`launch` binds threadIdx.x, and `scope` holds `if thread < producers: ... else: ...`."""

    launch: Node
    scope: Node

    @property
    def thread(self) -> Node:
        return self.launch.node.var

    @property
    def producers(self) -> int:
        return int(self.scope.node[0])

    @property
    def consumers(self) -> int:
        return int(self.scope.node[1])

    @property
    def branch(self) -> Node:
        return next(stmt for stmt in statements(self.scope) if isinstance(stmt, tirx.IfThenElse))

    @property
    def producer_loop(self) -> Node:
        return next(
            loop
            for loop in statements(self.branch.then_case)
            if isinstance(loop, tirx.For) and any(op_name(stmt) == WAIT for stmt in statements(loop))
        )

    @property
    def barriers(self) -> Node:
        """The buffer of the pipeline's own mbarriers."""
        return next(stmt for stmt in statements(self.producer_loop) if op_name(stmt) == WAIT).value.args[0].buffer

    def barrier_of(self, stmt: Node, *ops: str) -> int | None:
        """If `stmt` is one of `ops` on a pipeline barrier: the slot of that barrier's first stage."""
        return self._slot(stmt.value.args[0]) if op_name(stmt) in ops else None

    def tma_barrier_of(self, stmt: Node) -> int | None:
        """The same for the barrier on which a TMA copy completes."""
        return self._slot(stmt.value.annotations.get("barrier")) if op_name(stmt) else None

    def _slot(self, reference: Node) -> int | None:
        if not isinstance(reference, tirx.BufferLoad) or not reference.buffer.same_as(self.barriers):
            return None
        return int(tvm.arith.Analyzer().const_int_bound(reference.indices[0]).min_value)

    def iteration(self, side: Node) -> Node:
        """The sequence in one side's loop that holds its waits, its work and its arrivals."""
        return next(
            stmt
            for stmt in statements(side)
            if isinstance(stmt, tirx.SeqStmt)
            and any(self.barrier_of(part, WAIT) is not None for part in flatten(stmt))
            and any(
                self.barrier_of(part, ARRIVE) is not None or self.tma_barrier_of(part) is not None
                for part in flatten(stmt)
            )
        )


def find_split(launch: Node) -> Split | None:
    for scope in statements(launch):
        if is_attribute(scope, SCOPE) and len(scope.node) == 2:
            split = Split(launch, scope)
            branch = next((stmt for stmt in statements(scope) if isinstance(stmt, tirx.IfThenElse)), None)
            if branch is not None and branch.else_case is not None and role_of(branch.condition, split) == "producer":
                return split
    return None


def role_of(condition: Node, split: Split) -> str | None:
    """The role, "producer" or "consumer", whose threads `condition` picks exactly."""
    for role, kind, thread, bound in (
        ("producer", tirx.LT, "a", "b"),
        ("consumer", tirx.GE, "a", "b"),
        ("consumer", tirx.LE, "b", "a"),
    ):
        if (
            isinstance(condition, kind)
            and getattr(condition, thread).same_as(split.thread)
            and constant(getattr(condition, bound)) == split.producers
        ):
            return role
    return None


def as_run_by(role: str, stmt: Node, split: Split) -> Node:
    """`stmt` with every test for a role decided."""

    def decide(test: Node) -> Node | None:
        picked = role_of(test.condition, split)
        if picked is None:
            return None
        case = test.then_case if picked == role else test.else_case
        return tirx.Evaluate(0) if case is None else as_run_by(role, case, split)

    return rewrite(stmt, tirx.IfThenElse, decide)


def is_thread_launch(stmt: Node) -> bool:
    return is_attribute(stmt, "thread_extent") and stmt.node.thread_tag == "threadIdx.x"


def change_splits(func: Node, change: Callable[[Split], Node]) -> Node:
    """Replace the launch of each split kernel in `func` by what `change` makes of it."""

    def visit(stmt: Node) -> Node | None:
        if not is_thread_launch(stmt):
            return None
        split = find_split(stmt)
        return change(split) if split else stmt

    return with_body(func, rewrite(func.body, tirx.AttrStmt, visit))


def change_pipelines(func: Node, change: Callable[[Split], Node]) -> Node:
    """The same, only where the split and its barriers are those that TileLang derives from `T.Pipelined`."""
    return change_splits(func, change) if "tl_tiled_ws_applied" in func.attrs else func
