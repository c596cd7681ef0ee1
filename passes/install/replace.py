"""Reversible edits to another package's attributes."""

from collections.abc import Iterator
from contextlib import contextmanager

_ABSENT = object()


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    """Set `owner.name` for the length of the block, then put back what the owner itself held, if anything."""
    original = vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if original is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, original)
