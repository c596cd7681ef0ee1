"""`cp.async`."""

import numpy as np

from runners.cpu.group import Group
from runners.cpu.instructions.addresses import address, shared_address
from runners.cpu.instructions.loads import CACHE_HINTS
from runners.cpu.instructions.registry import handles
from runners.cpu.limits import EXCHANGE, MEMORY, Cost
from runners.cpu.memory.access import Access, Mode, check_alignment, load, locate, store
from runners.cpu.program.decoder import Decoder
from runners.cpu.report import Fault, Unsupported
from runners.cpu.sync.commits import DEPTH
from runners.cpu.values import Array, Value, moved
from runners.findings import Kind
from runners.ptx import Number, Operand


def constant(operand: Operand, allowed: range | tuple[int, ...]) -> int:
    if not isinstance(operand, Number) or operand.value not in allowed:
        raise Unsupported("an operand is not a constant in range")
    return operand.value


def padded(rows: Value, present: Array, fill: Array | int = 0) -> Value:
    """Rows at the positions flagged in `present`, and the defined bytes of `fill` elsewhere."""

    def place(part: Array, filler: Array) -> Array:
        whole = np.empty((len(present), part.shape[1]), np.uint8)
        whole[:] = filler
        whole[present] = part
        return whole

    return moved(place, rows, np.asarray(fill, np.uint8))


@handles("cp.async", family="Asynchronous copies")
def copy(decoder: Decoder) -> None:
    """4, 8 or 16 bytes, with a source size or an ignore predicate that fills with zeros."""
    hinted = "L2::cache_hint" in decoder.modifiers
    decoder.ignore(*CACHE_HINTS)
    decoder.need("shared", "shared::cta")
    decoder.need("global")
    operands = decoder.expect(3, 5)[: -1 if hinted else None]
    site, size = decoder.site, constant(operands[2], (4, 8, 16))
    targets, (sources, _) = shared_address(decoder, operands[0], "shared"), address(decoder, operands[1], "global")
    limit, negated = decoder.predicate(operands[-1]) if not isinstance(operands[-1], Number) else (None, False)
    limit = decoder.source(operands[-1], 32) if limit is None else limit
    ignores = decoder.bits(limit) == 1
    reading, writing = Access(site, "global", size, Mode.COPY_READ), Access(site, "shared", size, Mode.COPY_WRITE)
    decoder.linker.features.add("cp.async")

    def step(group: Group) -> None:
        wave, threads, lengths = group.wave, group.lanes.threads, group.integers(limit, site, "a copy's size")
        if ignores:
            lengths = size * (lengths == negated)
        if lengths.max() > size:
            raise Fault(Kind.CRASH, f"cp.async reads {lengths.max()} bytes into {size} at {site}", "copy-size", site)
        addresses, columns = sources(group), wave.block_threads + threads % wave.block_threads
        whole = lengths == size
        if whole.all():
            rows = load(group, reading, addresses, threads, columns)
        elif (whole | (lengths == 0)).all():
            rows = padded(load(group, reading, addresses[whole], threads[whole], columns[whole]), whole)
        else:
            bytewise, some = Access(site, "global", 1, Mode.COPY_READ), lengths > 0
            for place in locate(wave, bytewise, addresses[some], threads[some]):
                check_alignment(wave, bytewise, place, size)
            present = np.arange(size) < lengths[:, None]
            lane, byte = np.nonzero(present)
            rows = padded(load(group, bytewise, addresses[lane] + byte, threads[lane], columns[lane]), present.ravel())
            rows = moved(lambda flat: flat.reshape(-1, size), rows)
        store(group, writing, targets(group), rows, threads, columns)

    decoder.emit(step, Cost(2 * MEMORY.fixed, 2 * MEMORY.per_warp))


def _commit(group: Group) -> None:
    if order := group.wave.order:
        group.wave.copy_groups.commit(group.lanes.threads, order.events.now)


@handles("cp.async.commit_group", family="Asynchronous copies")
def commit(decoder: Decoder) -> None:
    """Closes the thread's group of copies."""
    decoder.emit(_commit, EXCHANGE)


@handles("cp.async.wait_group", "cp.async.wait_all", family="Asynchronous copies")
def wait(decoder: Decoder) -> None:
    """Orders the completed copies before the waiting thread's later accesses, and no other thread's."""
    everything = decoder.instruction.modifiers[1] == "wait_all"
    pending = 0 if everything else constant(decoder.expect(1)[0], range(DEPTH))

    def step(group: Group) -> None:
        if everything:
            _commit(group)
        if order := group.wave.order:
            threads = group.lanes.threads
            order.copied[threads] = np.maximum(order.copied[threads], group.wave.copy_groups.complete(threads, pending))
            group.synced = -1

    decoder.emit(step, EXCHANGE)
