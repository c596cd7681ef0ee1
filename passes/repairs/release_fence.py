"""Put a proxy fence before each bulk copy that may follow an ordinary access to its bytes.

A barrier orders the two only within one proxy, so without the fence a refill can overtake a load that is in flight.
The thread that issues the copy runs the fence: that costs less than one in every reader.

The analysis follows a thread through the lowered kernel with the accesses that may precede it unfenced: its own, and
those that other threads had not fenced when they released something that it has acquired.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_

from passes.ir import editing
from passes.ir.memory import Unmerged, merged_spans
from passes.ir.ops import BULK_COPIES, FENCE
from passes.ir.tree import Node, children, constant, operators, tirx
from passes.repairs.proxy_effects import Access, Effects, Fence

UNMERGED = Unmerged("tilegate.buffers_to_fence")
# TileLang's own fence covers only shared memory.
_FULL_FENCE = "TILEGATE_FENCE_PROXY_ASYNC"
_DEFINITION = f'#define {_FULL_FENCE}() asm volatile("fence.proxy.async;" ::: "memory")\n'

Unfenced = frozenset[Access]
Fences = dict[Node, Fence]  # to go before each statement


def fence_copies(func: Node, target: Node) -> Node:
    func, buffers = UNMERGED.take(func)
    if operators(func.body).isdisjoint(BULK_COPIES):
        return func
    fences = _Flow(Effects(func, merged_spans(func, buffers))).fences(func.body)
    return editing.replace(func, {stmt: editing.sequence([_statement(fence), stmt]) for stmt, fence in fences.items()})


def _statement(fence: Fence) -> Node:
    if fence == Fence.SHARED:
        return editing.call_statement(FENCE)
    return editing.with_source(_DEFINITION, tirx.Evaluate(tirx.call_extern("handle", _FULL_FENCE)))


@dataclass(frozen=True)
class _State:
    """What may hold for a thread at one point."""

    unfenced: Unfenced = frozenset()
    # Fewer may be left for the threads that a condition picks, such as an elected one.
    unfenced_if: Mapping[str, Unfenced] = field(default_factory=dict)
    # Since the last barrier of the whole block: the unfenced accesses that are new, and those already handed on.
    recent: Unfenced = frozenset()
    released: Unfenced = frozenset()

    def given(self, condition: str) -> Unfenced:
        return self.unfenced_if.get(condition, self.unfenced)

    def after(self, accesses: Unfenced) -> "_State":
        if not accesses:
            return self
        picked = {condition: left | accesses for condition, left in self.unfenced_if.items()}
        return _State(self.unfenced | accesses, picked, self.recent | accesses, self.released)

    def fenced(self, fence: Fence) -> "_State":
        def left(accesses: Unfenced) -> Unfenced:
            return frozenset(access for access in accesses if access.fence > fence)

        picked = {condition: left(accesses) for condition, accesses in self.unfenced_if.items()}
        return _State(left(self.unfenced), picked, left(self.recent), self.released)

    def __or__(self, other: "_State") -> "_State":
        picked = {key: self.given(key) | other.given(key) for key in {*self.unfenced_if, *other.unfenced_if}}
        return _State(
            self.unfenced | other.unfenced, picked, self.recent | other.recent, self.released | other.released
        )


class _Flow:
    """A visit returns the state after a statement and the fences in it. `apart`: not every thread may get there."""

    def __init__(self, effects: Effects) -> None:
        self._effects = effects
        self._released_anywhere: Unfenced = frozenset()
        # The states in which the body of the innermost loop is left early.
        self._breaks: list[_State] = []
        self._continues: list[_State] = []

    def fences(self, body: Node) -> Fences:
        some_leave = "tirx.thread_return" in operators(body)
        while True:
            assumed = self._released_anywhere
            _, fences = self._visit(body, _State(), apart=some_leave)
            if self._released_anywhere == assumed:
                return fences

    def _visit(self, stmt: Node, state: _State, apart: bool) -> tuple[_State, Fences]:
        if isinstance(stmt, tirx.IfThenElse):
            return self._branch(stmt, state, apart)
        if isinstance(stmt, tirx.For | tirx.While):
            return self._loop(stmt, state, apart)
        if not children(stmt):
            return self._step(stmt, state, apart)
        fences: Fences = {}
        for part in children(stmt):
            state, more = self._visit(part, state, apart)
            fences = _merged(fences, more)
        return state, fences

    def _step(self, node: Node, state: _State, apart: bool) -> tuple[_State, Fences]:
        effect = self._effects.of(node)
        needed = (copy.fence for copy in effect.bulk if any(map(copy.conflicts_with, state.unfenced)))
        added = max(needed, default=Fence.NONE)
        if added or effect.fences:
            state = state.fenced(added or Fence.SHARED)
        state = state.after(effect.ordinary)
        if effect.is_block_barrier and not apart:
            return replace(state.after(state.recent), recent=frozenset(), released=frozenset()), {}
        if effect.releases:
            self._released_anywhere |= state.unfenced if effect.between_blocks else state.recent
            state = replace(state, released=state.released | state.recent)
        if effect.acquires:
            # What every thread waits for came earlier in the program. Other waits may be for any part of it.
            from_anywhere = apart or effect.between_blocks or self._effects.varies(node)
            state = state.after(self._released_anywhere if from_anywhere else state.released)
        if effect.breaks or effect.continues:
            (self._breaks if effect.breaks else self._continues).append(state)
        return state, {node: added} if added else {}

    def _branch(self, branch: Node, state: _State, apart: bool) -> tuple[_State, Fences]:
        state, _ = self._step(branch.condition, state, apart)
        apart = apart or self._effects.varies(branch.condition)
        key = str(branch.condition) if self._effects.picks_threads(branch.condition) else ""
        taken, fences = self._visit(branch.then_case, replace(state, unfenced=state.given(key)), apart)
        other, more = (state, {}) if branch.else_case is None else self._visit(branch.else_case, state, apart)
        joined = taken | other
        if key:
            joined = replace(joined, unfenced_if={**joined.unfenced_if, key: taken.unfenced})
        return joined, _merged(fences, more)

    def _loop(self, loop: Node, state: _State, apart: bool) -> tuple[_State, Fences]:
        """One fence goes before the loop if that leaves none in it."""
        after, fences = self._iterate(loop, state, apart)
        if fences:
            strongest = max(fences.values())
            hoisted, inside = self._iterate(loop, state.fenced(strongest), apart)
            if not inside:
                return hoisted, {loop: strongest}
        return after, fences

    def _iterate(self, loop: Node, head: _State, apart: bool) -> tuple[_State, Fences]:
        is_counted = isinstance(loop, tirx.For)
        bounds = [loop.min, loop.extent] if is_counted else [loop.condition]
        apart = apart or any(map(self._effects.varies, bounds))
        outer, self._breaks, self._continues = (self._breaks, self._continues), [], []
        while True:
            entered = head
            for bound in bounds:
                entered, _ = self._step(bound, entered, apart)
            end, fences = self._visit(loop.body, entered, apart)
            end = reduce(or_, self._continues, end)
            jumped = bool(self._breaks or self._continues)  # perhaps not every thread
            if head | end == head and (apart or not jumped):
                break
            head, apart = head | end, apart or jumped
        runs = is_counted and (constant(loop.extent) or 0) > 0
        after = reduce(or_, self._breaks, end if runs else entered | end)
        self._breaks, self._continues = outer
        return after, fences


def _merged(fences: Fences, more: Fences) -> Fences:
    """TIR may hold one statement in two places."""
    return fences | {stmt: max(fence, fences.get(stmt, fence)) for stmt, fence in more.items()}
