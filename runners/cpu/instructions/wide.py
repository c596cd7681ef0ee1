"""128-bit registers, each kept as two 64-bit halves. They are only moved, loaded and queried."""

import numpy as np

from runners.cpu.group import Group
from runners.cpu.instructions.addresses import address
from runners.cpu.instructions.loads import count_shared
from runners.cpu.instructions.registry import handles
from runners.cpu.limits import ARITHMETIC, MEMORY
from runners.cpu.memory.access import Access, Mode, load
from runners.cpu.program.decoder import Decoder, items
from runners.cpu.report import Unsupported
from runners.cpu.values import moved
from runners.ptx import Name, Operand


def halves(decoder: Decoder, operand: Operand) -> tuple[Operand, ...]:
    """The low and high halves of a .b128 register, or of `{low, high}`."""
    if not isinstance(operand, Name):
        if len(items(operand)) != 2:
            raise Unsupported("its 128 bits are not two halves")
        return items(operand)
    if decoder.frame.function.register_type(operand.name) != "b128":
        raise Unsupported(f"{operand.name} is not a .b128 register")
    names = [f"{operand.name}#{half}" for half in ("low", "high")]
    for name in names:
        if name not in decoder.frame.registers:
            decoder.frame.registers[name] = decoder.linker.slots.register(name, 64)
    return tuple(map(Name, names))


@handles("mov.b128", family="Memory")
def move(decoder: Decoder) -> None:
    """Packs, unpacks or copies two 64-bit halves."""
    target, origin = decoder.expect(2)
    sources = [decoder.source(half, 64) for half in halves(decoder, origin)]
    destinations = [decoder.destination(half) for half in halves(decoder, target)]

    def step(group: Group) -> None:
        for destination, source in zip(destinations, sources, strict=True):
            group.write(destination, group.registers[source])

    decoder.emit(step, ARITHMETIC, pure=True)


@handles("ld.shared.b128", "ld.shared::cta.b128", family="Memory")
def load_shared(decoder: Decoder) -> None:
    """A weak load into a .b128 register."""
    target, place = decoder.expect(2)
    addresses_of, space = address(decoder, place, "shared")
    destinations = [decoder.destination(half) for half in halves(decoder, target)]
    access = Access(decoder.site, space, 16, Mode.READ)

    def step(group: Group) -> None:
        lanes, addresses = group.lanes, addresses_of(group)
        words = moved(lambda rows: lanes.spread(rows.view(np.uint64)), load(group, access, addresses, lanes.threads))
        for index, destination in enumerate(destinations):
            group.write(destination, moved(lambda both, half=index: both[..., half], words))
        count_shared(group, access, addresses, is_load=True)

    decoder.emit(step, MEMORY)
