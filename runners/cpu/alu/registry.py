"""Handlers turn an opcode and its modifiers into a recipe, once for each form."""

import functools
import re
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from runners.cpu.alu.operation import Compute, UndefinedRule
from runners.formats import FORMATS

INTEGERS = ("u16", "u32", "u64", "s16", "s32", "s64")
UNTYPED = ("b16", "b32", "b64")
HALVES = ("f16", "f16x2", "bf16", "bf16x2")
ROUNDINGS = ("rn", "rz", "rm", "rp")

_TYPE = re.compile(r"pred|(?:[bsuf]\d+|[bt]f\d+|u?e\dm\d)(?:x2)?")


class NotModelled(Exception):
    """The form has a modifier, type or number of operands that no handler models."""


class Recipe(NamedTuple):
    """An `Operation` without its operands: the PTX type of each, with braces flattened. "carry" is implicit."""

    destinations: tuple[str, ...]
    sources: tuple[str, ...]
    compute: Compute
    rule: UndefinedRule | None = None


class Form:
    """An instruction's modifiers. A handler takes those it models; any left over make the form unsupported."""

    def __init__(self, opcode: str, modifiers: Sequence[str], destinations: int, sources: int) -> None:
        self.opcode, self.destinations, self.sources = opcode, destinations, sources
        self.types = [word for word in modifiers if _TYPE.fullmatch(word)]
        self.rest = list(modifiers)

    def take(self, choices: Container[str], default: str | None = None) -> str:
        """The first modifier that is among `choices`. It is required unless there is a default."""
        for word in self.rest:
            if word in choices:
                self.rest.remove(word)
                return word
        if default is None:
            raise NotModelled
        return default

    def flag(self, word: str) -> bool:
        return bool(self.take((word,), ""))

    def type(self) -> str:
        """The next type, from the left."""
        return self.take(self.types)


Handler = Callable[[Form], Recipe]
_HANDLERS: dict[str, list[tuple[Sequence[str], Handler]]] = {}


def handles(opcodes: str, types: Sequence[str]) -> Callable[[Handler], Handler]:
    """Register a handler for these opcodes when their first type is one of `types`. Its docstring goes in the docs."""

    def register(handler: Handler) -> Handler:
        for opcode in opcodes.split():
            _HANDLERS.setdefault(opcode, []).append((types, handler))
        return handler

    return register


def is_known(opcode: str) -> bool:
    return opcode in _HANDLERS


@functools.lru_cache(maxsize=4096)
def recipe(opcode: str, modifiers: tuple[str, ...], destinations: int, sources: int) -> Recipe | None:
    """The recipe of the one handler that accounts for every modifier and operand, or None."""
    for types, handler in _HANDLERS.get(opcode, ()):
        form = Form(opcode, modifiers, destinations, sources)
        if not form.types or form.types[0] not in types:
            continue
        try:
            found = handler(form)
        except NotModelled:
            continue
        written = [len(kinds) - kinds.count("carry") for kinds in (found.destinations, found.sources)]
        if not form.rest and written == [destinations, sources]:
            return found
    return None


def supported() -> list[tuple[str, str, str]]:
    """Opcode, family and the forms that are modelled, one row for each handler of each opcode."""
    return [
        (opcode, handler.__module__.rpartition(".")[2], f"{', '.join(types)}: {_summary(handler)}".rstrip(": "))
        for opcode, handlers in sorted(_HANDLERS.items())
        for types, handler in handlers
    ]


def _summary(handler: Handler) -> str:
    return (handler.__doc__ or "").partition("\n")[0].rstrip(".")


@functools.cache
def width(kind: str) -> int:
    """The bits of the smallest register that holds a PTX type."""
    if kind in ("pred", "carry"):
        return 1
    if kind.endswith("x2"):
        return 8 if kind == "e2m1x2" else 2 * width(kind[:-2])
    return 8 * int(FORMATS[kind].storage().nbytes) if kind in FORMATS else int(kind[1:])


def require(condition: object) -> None:
    if not condition:
        raise NotModelled
