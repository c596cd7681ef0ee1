"""Moving 8 x 8 matrices between shared memory and the registers of a warp."""

from collections.abc import Callable

import numpy as np

from runners.cpu.group import Group
from runners.cpu.instructions.addresses import shared_address, take_space
from runners.cpu.instructions.loads import to_rows
from runners.cpu.instructions.registry import handles
from runners.cpu.instructions.warp import gather_lanes, order_lanes
from runners.cpu.limits import EXCHANGE, MEMORY, Cost
from runners.cpu.memory import banks
from runners.cpu.memory.access import Access, Mode, load, locate, store
from runners.cpu.program.decoder import Decoder, items
from runners.cpu.report import Fault, Site, Unsupported
from runners.cpu.values import LANE_IDS, LANES, Array, moved
from runners.findings import Kind
from runners.ptx import Operand

_COST = Cost(2 * MEMORY.fixed, 3 * MEMORY.per_warp)


def whole_warps(decoder: Decoder, *, separate: bool = False) -> None:
    decoder.need("sync")
    decoder.need("aligned")
    gather_lanes(decoder, separate=separate)


def require_whole(group: Group, site: Site) -> None:
    """Order the lanes of each warp, all of which must be here."""
    if group.lanes.mask is not None and len(group.lanes.threads) != LANES * len(group.lanes.warps):
        counts = group.lanes.mask.sum(axis=1)
        row = int(np.argmax(counts % LANES != 0))
        warp = group.warps[row] % group.wave.block_warps
        message = f"only {counts[row]} lanes of warp {warp} execute `{site.instruction.opcode}` at {site}; it needs all"
        raise Fault(Kind.CRASH, message, "partial-warp", site)
    order_lanes(group)


def _transposed(words: Array) -> Array:
    """Transpose 8 x 8 matrices of 16-bit elements. The last axis is the lane."""
    halves = np.ascontiguousarray(words).view(np.uint16).reshape(-1, 8, 8)
    return np.ascontiguousarray(halves.swapaxes(1, 2)).view(np.uint32).reshape(words.shape)


def _unpacked(words: Array) -> Array:
    """Give each of the 16 nibbles in a row's first 8 bytes a byte of its own."""
    packed = np.ascontiguousarray(words).view(np.uint8).reshape(-1, 16)[:, :8]
    return np.stack((packed & 15, packed >> 4), axis=2).reshape(-1, 16).view(np.uint32).reshape(words.shape)


def _rows(decoder: Decoder, operand: Operand, count: int, is_load: bool) -> Callable[[Group], tuple[Array, Array]]:
    """The addresses of each warp's rows, as (warps, rows), and its threads, as (warps, 32)."""
    site, addresses_of = decoder.site, shared_address(decoder, operand, take_space(decoder))

    def rows(group: Group) -> tuple[Array, Array]:
        require_whole(group, site)
        addresses, counts = addresses_of(group).reshape(-1, LANES), group.wave.report.counts
        counts["shared_loads"] += len(addresses) * is_load
        if group.wave.sanitiser:
            active = None if count == 4 else np.broadcast_to(8 * count > LANE_IDS, addresses.shape)
            counts["bank_conflicts"] += banks.conflicts(addresses, active, 16, matrix=True)
        return addresses[:, : 8 * count], group.lanes.threads.reshape(-1, LANES)

    return rows


def _count(decoder: Decoder, registers: Operand) -> int:
    count = int(decoder.need("x1", "x2", "x4")[1])
    if len(items(registers)) != count:
        raise Unsupported("it has the wrong number of registers")
    return count


@handles("ldmatrix", family="Matrices")
def ldmatrix(decoder: Decoder) -> None:
    """`.m8n8.b16` with or without `.trans`, and `.m8n16.b8x16.b4x16_p64`; x1, x2 and x4."""
    target, place = decoder.expect(2)
    count, arrange = _count(decoder, target), None
    if decoder.need("m8n8", "m8n16") == "m8n16":
        decoder.need("b8x16")
        decoder.need("b4x16_p64")
        arrange = _unpacked
    else:
        decoder.need("b16")
        arrange = _transposed if decoder.take("trans") else None
    rows_of, access = _rows(decoder, place, count, is_load=True), Access(decoder.site, "shared", 16, Mode.READ)
    whole_warps(decoder)
    slots = [decoder.destination(item) for item in items(target)]

    def shape(rows: Array) -> Array:
        words = rows.view(np.uint32).reshape(-1, count, LANES)
        return arrange(words) if arrange else words

    def step(group: Group) -> None:
        addresses, threads = rows_of(group)
        words, lanes = (
            moved(shape, load(group, access, addresses.ravel(), threads[:, : 8 * count].ravel())),
            group.lanes,
        )
        for index, slot in enumerate(slots):
            group.write(slot, moved(lambda matrices, i=index: lanes.spread(matrices[:, i].ravel()), words))
        order_lanes(group)

    decoder.emit(step, _COST)


@handles("stmatrix", family="Matrices")
def stmatrix(decoder: Decoder) -> None:
    """`.m8n8.b16` with or without `.trans`; x1, x2 and x4."""
    place, source = decoder.expect(2)
    decoder.need("m8n8")
    decoder.need("b16")
    count, transposes = _count(decoder, source), decoder.take("trans")
    rows_of = _rows(decoder, place, count, is_load=False)
    row, word = (Access(decoder.site, "shared", size, Mode.WRITE) for size in (16, 4))
    slots = [decoder.source(item, 32) for item in items(source)]
    whole_warps(decoder)

    def shape(rows: Array) -> Array:
        words = np.ascontiguousarray(rows.view(np.uint32).reshape(-1, LANES, count).swapaxes(1, 2))
        return (_transposed(words) if transposes else words).reshape(-1, 1).view(np.uint8)

    def step(group: Group) -> None:
        addresses, threads = rows_of(group)
        list(locate(group.wave, row, addresses.ravel(), threads[:, : 8 * count].ravel()))
        # Word by word, so that each is recorded as written by the lane that held it.
        words, owners = (addresses[..., None] + np.arange(0, 16, 4)).ravel(), threads.repeat(count, axis=0).ravel()
        store(group, word, words, moved(shape, to_rows(group, slots, 32)), owners)
        order_lanes(group)

    decoder.emit(step, _COST)


@handles("movmatrix", family="Matrices")
def movmatrix(decoder: Decoder) -> None:
    """`.m8n8.trans.b16`."""
    for modifier in ("m8n8", "trans", "b16"):
        decoder.need(modifier)
    site, source = decoder.site, decoder.source(decoder.expect(2)[1], 32)
    whole_warps(decoder)
    destination = decoder.destination(decoder.operands[0])

    def step(group: Group) -> None:
        require_whole(group, site)
        group.write(destination, moved(lambda bits: _transposed(group.lanes.full(bits)), group.registers[source]))

    decoder.emit(step, EXCHANGE)
