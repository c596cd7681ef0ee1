"""The order in which --fail-fast tries cases: cheap and unlike each other first."""

import heapq
import itertools
from collections.abc import Iterator, Sequence

from conformance.case import Case

_FIRST_BATCH = 6
_GROWTH = 3
_OVERHEAD = 3000  # lowering and compiling a case take about as long as running this many MMAs
_VALUE_WEIGHT = 10  # a value of an axis that no case has had yet is worth this many new pairs of values

Trait = tuple[tuple[str, str], ...]


def batches(cases: Sequence[Case]) -> Iterator[list[Case]]:
    """Every case once, in batches that grow, since each batch pays for starting its workers."""
    ordered, size = _most_telling_first(cases), _FIRST_BATCH
    while batch := list(itertools.islice(ordered, size)):
        yield batch
        size *= _GROWTH


def _most_telling_first(cases: Sequence[Case]) -> Iterator[Case]:
    traits = [_traits(case) for case in cases]
    seen: set[Trait] = set()

    def rank(index: int) -> tuple[float, int, int]:
        novelty = sum(_VALUE_WEIGHT if len(trait) == 1 else 1 for trait in traits[index] - seen)
        return -novelty / (cases[index].cost + _OVERHEAD), cases[index].cost, index

    # Novelty only falls, so a case whose fresh rank still leads the heap is the best.
    heap = sorted(map(rank, range(len(cases))))
    while heap:
        fresh = rank(heapq.heappop(heap)[2])
        if heap and fresh > heap[0]:
            heapq.heappush(heap, fresh)
        else:
            seen |= traits[fresh[2]]
            yield cases[fresh[2]]


def _traits(case: Case) -> set[Trait]:
    values = sorted({("family", case.id.partition("-")[0]), *case.axes.items()})
    return {*((value,) for value in values), *itertools.combinations(values, 2)}
