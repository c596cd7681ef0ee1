"""Let a pipelined loop load ahead exactly what no access in between can meet.

TileLang moves a tile's load ahead of earlier iterations' writes to its source, and of the copy that brings its address.
In a split kernel it gives the tiles of later loops their stages twice.
"""

from collections.abc import Iterator

from passes.ir.accesses import accesses
from passes.ir.editing import call_statement, loop_with, replace, rewrite, sequence
from passes.ir.meeting import Apart, Meetings
from passes.ir.memory import in_scope, shared
from passes.ir.ops import COMMIT_GROUP, COPY, OWN_SCHEDULE, WAIT_GROUP
from passes.ir.sites import Site, all_sites, edited, with_site
from passes.ir.touches import Touch
from passes.ir.tree import Node, constant, is_parallel, op_name, operators, statements, substitute, tirx
from passes.repairs.steering import loads_tile
from passes.repairs.tma_copies import without_tma

_STAGING = ("num_stages", *OWN_SCHEDULE)
# On a copy and on a parallel loop: it may use cp.async, and others commit and wait.
_ASYNC_COPY, _ASYNC_LOOP = "no_implicit_async_commit_wait", "parallel_async_without_async_commit_wait"


def hold_back(func: Node, target: Node) -> Node:
    """Before any pipelining: a loop runs in order if what it would load ahead depends on what it writes."""
    for number in reversed(range(len(_pipelined(func)))):
        loop, meetings = _pipelined(func)[number], Meetings(func)
        steps = _steps(loop)
        touched = [meetings.touches(step) for step in steps]
        feeding, in_order = set[int](), False
        for at in _moved_ahead(steps):
            sources = _sources(steps[at], touched[at])
            for other, touches in enumerate(touched):
                writes = [each for each in touches if each.writes]
                brings_address = other < at and loads_tile(steps[other].stmt)
                if other < at and meetings.any_meet(writes, sources, Apart(loop)):
                    feeding |= {other, at}
                    in_order |= not brings_address
                elif not brings_address:
                    in_order |= meetings.any_meet(writes, sources, Apart(loop, None))
        if in_order:
            func = with_site(func, loop, _unstaged(loop.stmt))
        elif copies := {steps[at].stmt: without_tma(steps[at].stmt.value) for at in feeding if steps[at].op == COPY}:
            # The producer would neither wait for an address that TMA brings, nor see one that the consumers load.
            func = with_site(func, loop, replace(loop.stmt, copies))
    return func


def _sources(step: Site, touches: list[Touch]) -> list[Touch]:
    """What a statement reads. Of a fill of shared memory, just its tensors and what gives their indices."""
    reads = [each for each in touches if not each.writes]
    if not shared(step.accesses.writes):
        return reads
    indices = (start for each in reads if not each.span.is_shared for start, _ in each.axes)
    addressing = frozenset().union(*(accesses(index).reads for index in indices))
    return [each for each in reads if not each.span.is_shared or each.pointer in addressing]


def _moved_ahead(steps: list[Site]) -> Iterator[int]:
    """The statements that fill shared memory from global memory, and those that work out a thread's values for them."""
    needed: set[Node] = set()
    for at, step in reversed(list(enumerate(steps))):
        use = step.accesses
        made = {step.stmt.var} if isinstance(step.stmt, tirx.Bind) else use.writes - shared(use.writes)
        fills = use.writes and use.writes == shared(use.writes) and in_scope(use.reads, "global")
        if fills or not needed.isdisjoint(made):
            own = use.reads - shared(use.reads) - in_scope(use.reads, "global")
            needed |= own | {v for v in tirx.analysis.undefined_vars(step.stmt) if str(v.dtype) != "handle"}
            yield at


def run_ahead(func: Node, target: Node) -> Node:
    """After the split: the consumers load the later loops' tiles ahead, into the stages that those have got."""
    while "tl_tiled_ws_applied" in func.attrs and (loops := [s for s in _pipelined(func) if _stages(s.stmt) > 1]):
        loop, meetings = loops[-1], Meetings(func)
        plans = ((ahead, _early(loop, meetings, ahead)) for ahead in reversed(range(1, _stages(loop.stmt))))
        ahead, early = next((plan for plan in plans if plan[1]), (0, {}))
        func = with_site(func, loop, _prefetching(loop, early, ahead) if early else _unstaged(loop.stmt))
    return func


def _early(loop: Site, meetings: Meetings, ahead: int) -> dict[int, Node]:
    """The loads that may run `ahead` iterations early, by position, each with its conditions."""
    if constant(loop.stmt.step or 1) != 1 or operators(loop.stmt) & {COMMIT_GROUP, WAIT_GROUP}:
        return {}
    steps, everything, written = _steps(loop), meetings.touches(loop), accesses(loop.stmt).writes
    named = {stmt.var for stmt in statements(loop.stmt) if isinstance(stmt, tirx.Bind)}
    early = {}
    for at, step in enumerate(steps):
        own, load = meetings.touches(step), step.stmt
        if not loads_tile(load) or any(meetings.any_meet(meetings.touches(s), own, Apart(loop)) for s in steps[:at]):
            continue
        if any(meetings.any_meet(everything, own, Apart(loop, distance)) for distance in range(1, ahead + 1)):
            continue
        for condition in step.conditions[len(loop.conditions) :]:
            load = tirx.IfThenElse(condition, load, None)
        load = meetings.block.expand(load)
        if named.isdisjoint(tirx.analysis.undefined_vars(load)) and not accesses(load).reads & written:
            early[at] = rewrite(load, _asynchronous, tirx.Evaluate, tirx.For)
    return early


def _asynchronous(load: Node) -> Node | None:
    if is_parallel(load):
        return loop_with(load, load.body, {**load.annotations, _ASYNC_LOOP: tirx.const(True, "bool")})
    converts = op_name(load) != COPY or len({region.args[0].dtype for region in list(load.value.args)[:2]}) > 1
    return None if converts else edited(load, {_ASYNC_COPY: 1})


def _prefetching(site: Site, early: dict[int, Node], ahead: int) -> Node:
    loop, steps = site.stmt, _steps(site)

    def group(step: Node) -> Node:
        loads = substitute(sequence(early.values()), {loop.loop_var: step})
        return sequence([tirx.IfThenElse(step < loop.min + loop.extent, loads, None), call_statement(COMMIT_GROUP)])

    rest = replace(loop.body, {steps[at].stmt: tirx.Evaluate(0) for at in early})
    # TileLang puts a barrier after the wait, and so the stage that is loaded next is no longer in use.
    body = sequence([call_statement(WAIT_GROUP, ahead - 1), group(loop.loop_var + ahead), rest])
    first = tirx.Var(loop.loop_var.name, loop.loop_var.dtype)
    start = tirx.For(first, 0, ahead, tirx.ForKind.SERIAL, group(loop.min + first))
    return sequence([start, _unstaged(loop, body), call_statement(WAIT_GROUP, 0)])


def wait_before_use(func: Node, target: Node) -> Node:
    """After software pipelining: wait for a copy that is still in flight when its own iteration reads it."""
    while COMMIT_GROUP in operators(func.body):
        meetings = Meetings(func)
        sequences = (site for site in all_sites(func.body) if isinstance(site.stmt, tirx.SeqStmt))
        if (early := next(filter(None, (_early_read(site, meetings) for site in sequences)), None)) is None:
            break
        func = with_site(func, early, sequence([call_statement(WAIT_GROUP, 0), early.stmt]))
    return func


def _early_read(holder: Site, meetings: Meetings) -> Site | None:
    in_flight: list[list[Touch]] = []  # committed groups, oldest first
    started: list[Touch] = []
    for site in holder.parts if any(site.op == COMMIT_GROUP for site in holder.parts) else ():
        if site.op == COMMIT_GROUP:
            in_flight, started = [*in_flight, started], []
        elif site.op == WAIT_GROUP:
            in_flight = in_flight[max(len(in_flight) - (constant(site.stmt.value.args[0]) or 0), 0) :]
        elif WAIT_GROUP in operators(site.stmt):
            in_flight = []  # under a condition, so it is not followed
        else:
            own = meetings.touches(site)
            reads = [each for each in own if not each.writes]
            if any(meetings.any_meet(group, reads, Apart(holder)) for group in in_flight):
                return site
            started += [each for each in own if each.writes and _is_asynchronous(each.site)]
    return None


def _is_asynchronous(site: Site) -> bool:
    is_marked = bool(site.op) and _ASYNC_COPY in site.stmt.value.annotations
    return is_marked or any(_ASYNC_LOOP in loop.annotations for loop in site.enclosing(tirx.For))


def _pipelined(func: Node) -> list[Site]:
    loops = (site for site in all_sites(func.body) if isinstance(site.stmt, tirx.For))
    return [site for site in loops if _stages(site.stmt) or any(key in site.stmt.annotations for key in OWN_SCHEDULE)]


def _stages(loop: Node) -> int:
    return constant(loop.annotations.get("num_stages", 0)) or 0


def _steps(site: Site) -> list[Site]:
    """The statements of a loop that pipelining moves one by one. It looks through blocks and guards."""
    steps = []
    for part in site.parts:
        is_guard = isinstance(part.stmt, tirx.IfThenElse) and part.stmt.else_case is None
        is_holder = is_guard or isinstance(part.stmt, tirx.SeqStmt | tirx.SBlockRealize | tirx.SBlock)
        steps += _steps(part) if is_holder else [part]
    return steps


def _unstaged(loop: Node, body: Node | None = None) -> Node:
    kept = {key: value for key, value in loop.annotations.items() if key not in _STAGING}
    return loop_with(loop, loop.body if body is None else body, kept)
