"""How a player's outputs become an action."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sengi import checks
from sengi.checks import Array

_LARGEST = 1e308  # a bound past this, as float64's own limit is, counts as infinite in a file


class Choice(NamedTuple):
    """The number of the first largest output, counted from `first`."""

    first: int = 0

    def take(self, outputs: Array) -> Any:
        best = outputs.argmax(axis=-1)
        return self.first + (best if best.ndim else int(best))

    def rule(self) -> Callable[[Array], Any]:
        return self.take


class Bounds(NamedTuple):
    """Each output clipped to its own bounds, which may be infinite, and rounded half up if they are `whole`."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    whole: bool = False

    def take(self, outputs: Array) -> Any:
        return self.rule()(outputs)

    def rule(self) -> Callable[[Array], Any]:
        """`take`, made ready for the many steps of an episode."""
        low, high, whole = np.array(self.low), np.array(self.high), self.whole

        def take(outputs: Array) -> Any:
            within = np.minimum(np.maximum(outputs, low), high)
            return np.floor(within + 0.5).astype(np.int64) if whole else within

        return take


Actions: TypeAlias = Choice | Bounds


def actions_to_json(actions: Actions) -> dict[str, Any]:
    """An infinite bound is null."""
    if isinstance(actions, Choice):
        return {"first": actions.first}
    low, high = ([bound if abs(bound) <= _LARGEST else None for bound in side] for side in actions[:2])
    return {"low": low, "high": high, "whole": actions.whole}


def actions_from_json(data: dict[str, Any], outputs: int) -> Actions:
    if "first" in data:
        return Choice(checks.whole("The first choice", data["first"], -(2**31), 2**31))
    low, high = (
        tuple(endless if bound is None else checks.real("A bound", bound, -_LARGEST) for bound in data[side])
        for side, endless in (("low", -np.inf), ("high", np.inf))
    )
    if not len(low) == len(high) == outputs or np.greater(low, high).any():
        raise ValueError(f"its actions should have {outputs} lower bounds, each at most its upper one")
    return Bounds(low, high, checks.flag("whole", data["whole"]))
