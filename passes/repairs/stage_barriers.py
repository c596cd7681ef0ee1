"""Make each stage's barriers span every consumer access to the buffers that they guard.

TileLang places a barrier pair by looking at its TMA copy alone, yet the producer also stores other buffers
between the same two waits. An early release stays where the barrier guards nothing that is used later.
"""

from passes.repairs.accesses import accesses, shared
from passes.repairs.split import ARRIVE, ARRIVE_AFTER_CP_ASYNC, WAIT, Split, change_pipelines
from passes.tree import Node, flatten, replace, sequence


def cover_accesses(func: Node, target: Node) -> Node:
    return change_pipelines(func, _cover)


def _cover(split: Split) -> Node:
    producer = flatten(split.iteration(split.branch.then_case))
    iteration = split.iteration(split.branch.else_case)
    original = flatten(iteration)
    consumer = list(original)
    touched = {stmt: shared(accesses(stmt).touched) for stmt in consumer}

    def position(op: str, barrier: int) -> int:
        return next(index for index, stmt in enumerate(consumer) if split.barrier_of(stmt, op) == barrier)

    def uses(buffers: frozenset[Node]) -> list[int]:
        return [index for index, stmt in enumerate(consumer) if touched[stmt] & buffers]

    for index, stmt in enumerate(producer):
        written = shared(accesses(stmt).writes)
        if not uses(written):
            continue
        # Any wait that the producer has passed may protect the write; the latest release among them decides.
        passed = [slot for earlier in producer[:index] if (slot := split.barrier_of(earlier, WAIT)) is not None]
        release, last = max(position(ARRIVE, slot) for slot in passed), uses(written)[-1]
        if release < last:
            consumer.insert(last, consumer.pop(release))

        wait, first = min(position(WAIT, slot) for slot in _announcers(split, producer, index)), uses(written)[0]
        if wait > first:
            consumer.insert(first, consumer.pop(wait))

    if all(new.same_as(old) for new, old in zip(consumer, original, strict=True)):
        return split.launch
    return replace(split.launch, iteration, sequence(consumer))


def _announcers(split: Split, producer: list[Node], index: int) -> list[int]:
    """The barriers whose completion tells a consumer that the write at `index` has landed."""
    if (own := split.tma_barrier_of(producer[index])) is not None:
        return [own]
    later = producer[index + 1 :]
    arrivals = [slot for stmt in later if (slot := split.barrier_of(stmt, ARRIVE, ARRIVE_AFTER_CP_ASYNC)) is not None]
    return arrivals or [slot for stmt in later if (slot := split.tma_barrier_of(stmt)) is not None]
