"""The table of handlers. An instruction that is not in it goes to the ALU."""

from collections.abc import Callable
from typing import NamedTuple

from runners.cpu.program.decoder import Decoder

Handler = Callable[[Decoder], None]


class Entry(NamedTuple):
    name: str
    family: str
    forms: str


HANDLERS: dict[str, Handler] = {}
ENTRIES: list[Entry] = []
_OPCODES: set[str] = set()


def handles(*names: str, family: str) -> Callable[[Handler], Handler]:
    """Register a handler for the instructions that start with a name. Its docstring's first line is documentation."""

    def register(handler: Handler) -> Handler:
        for name in names:
            HANDLERS[name] = handler
            _OPCODES.add(name.partition(".")[0])
            ENTRIES.append(Entry(name, family, (handler.__doc__ or "").splitlines()[0]))
        return handler

    return register


def find(decoder: Decoder) -> Handler | None:
    """The handler with the longest matching name. The modifiers in that name are consumed."""
    opcode, modifiers = decoder.instruction.opcode, decoder.instruction.modifiers
    for length in range(min(len(modifiers), 4), -1, -1) if opcode in _OPCODES else ():
        if handler := HANDLERS.get(".".join((opcode, *modifiers[:length]))):
            del decoder.modifiers[:length]
            return handler
    return None
