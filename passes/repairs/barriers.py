"""Put a barrier between any two accesses that can meet in different threads, where all of them can reach it.

TileLang's own insertion leaves out global memory and `while` loops, compares offsets into merged buffers as if they had
one start, and lets a barrier in one branch stand for both.
"""

from itertools import count

from passes.errors import Refusal
from passes.ir.editing import call_statement, sequence, with_statements
from passes.ir.meeting import Meetings
from passes.ir.memory import Unmerged, merged_spans
from passes.ir.ops import BULK_TO_OTHER_BLOCKS, SYNC
from passes.ir.sites import Site, all_sites, find_sites, with_site
from passes.ir.threads import Block
from passes.ir.touches import Touch
from passes.ir.tree import Node, constant, current_setting, flatten, is_launch, op_name, operators, statements
from passes.ir.values import THREAD
from passes.repairs.unordered import missing_barrier

UNMERGED = Unmerged("tilegate.tenants")
_FIRST_FREE_BARRIER, _BARRIERS = 3, 16  # TileLang's reductions take 1 and 2
_CLUSTER_SYNC = "tl.cluster_sync"


def add_missing(func: Node, target: Node) -> Node:
    func, buffers = UNMERGED.take(func)
    merged = merged_spans(func, buffers)
    by_hand = current_setting("tl.disable_thread_storage_sync")

    def counts(one: Touch, other: Touch) -> bool:
        """A program that places its own barriers still cannot know which of its buffers share bytes."""
        return not by_hand or (one.span.is_shared and not one.pointer.same_as(other.pointer))

    while kernels := find_sites(func.body, is_launch):
        meetings = Meetings(func, merged)
        if (place := missing_barrier(kernels[0], meetings, counts)) is None:
            break
        func = with_site(func, place, sequence([_barrier(place, meetings.block), place.stmt]))
    return func


def _barrier(place: Site, block: Block) -> Node:
    """Among the threads that get to `place`. They keep the number of any barrier that they have already."""
    threads = block.threads(place)
    if len(threads) == len(block.grid(place)[THREAD]):
        return call_statement(SYNC, "shared")
    numbered = [site for site in all_sites(place.path[0]) if _number(site) is not None]
    own = [site for site in numbered if site.op == SYNC and constant(site.stmt.value.args[2]) == len(threads)]
    taken = {_number(site) for site in numbered if site not in own or block.threads(site) != threads}
    number = next(number for number in count(_FIRST_FREE_BARRIER) if number not in taken)
    if number >= _BARRIERS:
        raise Refusal(f"this kernel needs one more barrier for {len(threads)} threads, and all {_BARRIERS} are in use")
    return call_statement(SYNC, "shared", number, len(threads))


def _number(site: Site) -> int | None:
    if site.op == SYNC and len(site.stmt.value.args) == 3:
        return constant(site.stmt.value.args[1])
    return constant(site.stmt.value.args[0]) if site.op == "tl.named_barrier_arrive" else None


def meet_cluster(func: Node, target: Node) -> Node:
    """A copy must not signal another block's mbarrier before that block has set it up."""
    if operators(func.body).isdisjoint(BULK_TO_OTHER_BLOCKS):
        return func
    for holder in statements(func.body):
        body = flatten(holder)
        names = list(map(op_name, body))
        if "tl.ptx_fence_barrier_init" in names:
            at = names.index("tl.ptx_fence_barrier_init") + 1
            first_copy = (n for n, stmt in enumerate(body) if not operators(stmt).isdisjoint(BULK_TO_OTHER_BLOCKS))
            if {_CLUSTER_SYNC, "tl.cluster_wait"}.isdisjoint(names[at : next(first_copy, None)]):
                return with_statements(func, holder, [*body[:at], call_statement(_CLUSTER_SYNC), *body[at:]])
            break
    return func
