"""Correct or refuse a `setmaxnreg` plan that cannot be met. A request for too many registers waits for ever."""

from passes.errors import Refusal
from passes.register_file import FEWEST, STEP, WARPGROUP, Launch
from passes.repairs.register_plan import SET_REGISTERS, resident_blocks
from passes.repairs.sites import Site, find_calls
from passes.repairs.split import Split, change_splits
from passes.tree import Node, call_statement, flatten, op_name, replace, sequence, statements, tirx

_LARGEST = 256


def correct_plan(func: Node, target: Node) -> Node:
    """Corrects the pair of requests that opens the two roles, which TileLang derives from defaults or hints."""
    if sum(op_name(stmt) == SET_REGISTERS for stmt in statements(func.body)) != 2:
        return func
    return change_splits(func, _correct)


def refuse_unmet_plan(func: Node, target: Node) -> Node:
    """What is still wrong was written out by the user, so it is theirs to change."""
    sites = find_calls(func.body, {SET_REGISTERS})
    if sites and (fault := _fault(sites, resident_blocks(func.body))):
        raise Refusal(fault)
    return func


def _correct(split: Split) -> Node:
    (release, *producer), (acquire, *consumer) = flatten(split.branch.then_case), flatten(split.branch.else_case)
    if op_name(release) != SET_REGISTERS or op_name(acquire) != SET_REGISTERS:
        return split.launch
    kept, asked = int(release.value.args[0]), int(acquire.value.args[0])
    launch = Launch(split.producers + split.consumers, resident_blocks(split.launch))
    entry = launch.entry(max(kept, asked))
    if (
        not (split.producers % WARPGROUP or split.consumers % WARPGROUP or kept % STEP or asked % STEP)
        and FEWEST <= kept <= entry <= asked
        and kept * split.producers + asked * split.consumers <= entry * launch.threads
    ):
        return split.launch

    kept = max(FEWEST, -(-kept // STEP) * STEP)
    share = launch.consumer_share(split.producers, kept)
    if share is not None:
        share = min(share, max(asked // STEP * STEP or share, launch.even_share))
        producer.insert(0, call_statement(SET_REGISTERS, kept, 0))
        consumer.insert(0, call_statement(SET_REGISTERS, share, 1))
    branch = tirx.IfThenElse(split.branch.condition, sequence(producer), sequence(consumer))
    return replace(split.launch, split.branch, branch)


def _fault(sites: list[Site], blocks: int) -> str | None:
    launch = Launch(sites[0].block_threads, blocks)
    entry = launch.entry(max(int(site.call.args[0]) for site in sites))
    held = dict.fromkeys(range(launch.threads), entry)
    for site in sites:
        count, threads = int(site.call.args[0]), site.threads()
        if count % STEP or not FEWEST <= count <= _LARGEST:
            return f"setmaxnreg cannot set {count} registers. Name a multiple of {STEP} from {FEWEST} to {_LARGEST}."
        if len(threads) != WARPGROUP * len({thread // WARPGROUP for thread in threads}):
            return (
                f"setmaxnreg to {count} is run by {len(threads)} threads, which leaves a partial warpgroup. "
                f"Call it from whole, aligned groups of {WARPGROUP} threads, or remove it."
            )
        held |= dict.fromkeys(threads, count)
    if launch.fits and sum(held.values()) > entry * launch.threads:
        return (
            f"setmaxnreg asks for {sum(held.values()):,} registers in all, but the block has only "
            f"{entry * launch.threads:,} ({launch.threads} threads that start with {entry}), so the kernel would "
            f"hang. Ask for fewer, release more in the other warpgroups, or require fewer blocks per SM."
        )
    return None
