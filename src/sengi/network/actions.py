"""How a player's outputs become an action."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sengi import checks
from sengi.checks import Array


class Choice(NamedTuple):
    """The number of the first largest output, counted from `first`."""

    first: int = 0

    def take(self, outputs: Array) -> Any:
        return self.first + outputs.argmax(axis=-1)


class Bounds(NamedTuple):
    """Each output clipped to its own bounds, which may be infinite, and rounded half up if they are `whole`."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    whole: bool = False

    def take(self, outputs: Array) -> Any:
        within = outputs.clip(self.low, self.high)
        return np.floor(within + 0.5).astype(np.int64) if self.whole else within


Actions: TypeAlias = Choice | Bounds


def actions_to_json(actions: Actions) -> dict[str, Any]:
    """An infinite bound is null."""
    if isinstance(actions, Choice):
        return {"first": actions.first}
    low, high = ([bound if np.isfinite(bound) else None for bound in side] for side in actions[:2])
    return {"low": low, "high": high, "whole": actions.whole}


def actions_from_json(data: dict[str, Any], outputs: int) -> Actions:
    if "first" in data:
        return Choice(checks.whole("The first choice", data["first"], -(2**31), 2**31))
    low, high = (
        tuple(endless if bound is None else checks.real("A bound", bound, -1e308) for bound in data[side])
        for side, endless in (("low", -np.inf), ("high", np.inf))
    )
    if not len(low) == len(high) == outputs or np.greater(low, high).any():
        raise ValueError(f"its actions should have {outputs} lower bounds, each at most its upper one")
    return Bounds(low, high, checks.flag("whole", data["whole"]))
