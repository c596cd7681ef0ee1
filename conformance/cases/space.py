"""Named axes, constraints between them, and the names of the points that they span."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Point = Mapping[str, Any]  # a value for each axis


@dataclass(frozen=True)
class Choice:
    """One value of an axis."""

    value: Any
    token: str = ""  # its part of a name. At most one choice of an axis has none, so a new axis renames nothing
    weight: float = 1.0  # how often it is drawn where the covering has a free hand


@dataclass(frozen=True)
class Constraint:
    reason: str
    holds: Callable[..., bool]  # its parameters name the axes that it reads

    @functools.cached_property
    def axes(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.holds).parameters)

    def allows(self, point: Point) -> bool:
        return self.holds(*(point[axis] for axis in self.axes))


@dataclass(frozen=True)
class Space:
    axes: Mapping[str, tuple[Choice, ...]]
    constraints: tuple[Constraint, ...] = ()

    def __post_init__(self) -> None:
        keys = [choice.token or (axis,) for axis, choices in self.axes.items() for choice in choices]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f"two choices would have the same name: {repeated[0]!r}")

    def tokens(self, point: Point) -> list[str]:
        """What names `point`, in the order of the axes."""
        return [token for axis in self.axes if (token := self._tokens[axis, point[axis]])]

    def point(self, tokens: list[str]) -> Point:
        """The inverse of `tokens`. Raises ValueError unless they name exactly one point."""
        if unknown := [token for token in tokens if token not in self._choices]:
            raise ValueError(f"no axis has a choice called {unknown[0]!r}")
        named = dict(self._choices[token] for token in tokens)
        point = self._unnamed | named
        if len(named) < len(tokens) or len(point) < len(self.axes):
            raise ValueError(f"{' '.join(tokens)!r} does not give each axis one value")
        return {axis: point[axis] for axis in self.axes}

    def broken_by(self, point: Point) -> list[str]:
        return [constraint.reason for constraint in self.constraints if not constraint.allows(point)]

    @functools.cached_property
    def _tokens(self) -> dict[tuple[str, Any], str]:
        return {(axis, choice.value): choice.token for axis, choices in self.axes.items() for choice in choices}

    @functools.cached_property
    def _choices(self) -> dict[str, tuple[str, Any]]:
        return {token: setting for setting, token in self._tokens.items() if token}

    @functools.cached_property
    def _unnamed(self) -> dict[str, Any]:
        return dict(setting for setting, token in self._tokens.items() if not token)
