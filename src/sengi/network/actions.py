"""How a player's outputs become an action."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sengi import checks
from sengi.checks import Array

_LARGEST = 1e308  # a bound past this, as float64's own limit is, counts as infinite in a file
FREE = 2  # in a mask, leaves a switch to the player, where 0 and 1 set it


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

    @property
    def are_switches(self) -> bool:
        return self.whole and set(self.low) == {0} and set(self.high) == {1}

    def take(self, outputs: Array) -> Any:
        return self.rule()(outputs)

    def rule(self) -> Callable[[Array], Any]:
        """`take`, made ready for the many steps of an episode."""
        low, high, whole = np.array(self.low), np.array(self.high), self.whole

        def take(outputs: Array) -> Any:
            within = np.minimum(np.maximum(outputs, low), high)
            return np.floor(within + 0.5).astype(np.int64) if whole else within

        return take


class Several(NamedTuple):
    """Parts that each read the next of so many outputs. The action is their numbers, end to end."""

    parts: tuple[Choice | Bounds, ...]
    sizes: tuple[int, ...]

    @property
    def spans(self) -> list[tuple[Choice | Bounds, slice]]:
        ends = pairwise(accumulate(self.sizes, initial=0))
        return [(part, slice(*own)) for part, own in zip(self.parts, ends, strict=True)]

    def take(self, outputs: Array) -> Any:
        return self.rule()(outputs)

    def rule(self) -> Callable[[Array], Any]:
        rules = [(part.rule(), span) for part, span in self.spans]

        def take(outputs: Array) -> Any:
            shape = (*outputs.shape[:-1], -1)
            return np.concatenate(
                [np.reshape(rule(outputs[..., span]), shape) for rule, span in rules], axis=-1
            )

        return take


Actions: TypeAlias = Choice | Bounds | Several


def parts_of(actions: Actions, outputs: int) -> list[tuple[Choice | Bounds, slice]]:
    """Each part, with the outputs that it reads."""
    return actions.spans if isinstance(actions, Several) else [(actions, slice(0, outputs))]


def action_size(actions: Actions, outputs: int) -> int:
    return sum(1 if isinstance(part, Choice) else len(part.low) for part, _ in parts_of(actions, outputs))


def takes_a_mask(actions: Actions, outputs: int) -> bool:
    return any(isinstance(part, Choice) or part.are_switches for part, _ in parts_of(actions, outputs))


def masked(actions: Actions, outputs: Array, flags: Array) -> Array:
    """Outputs that lead to a legal action. A flag of 0 rules out a choice, and 0 or 1 sets a switch."""
    if flags.shape not in (outputs.shape, outputs.shape[-1:]) or flags.dtype.kind not in "biuf":
        raise ValueError(f"it should have a flag for each of {outputs.shape[-1]} outputs")
    result = np.where(flags == 0, -np.inf, outputs)
    for part, span in parts_of(actions, outputs.shape[-1]):
        if isinstance(part, Choice):
            continue
        if part.are_switches:
            result[..., span] = np.where(flags[..., span] == 1, np.inf, result[..., span])
        elif not flags[..., span].all():
            raise ValueError("only choices and switches can be masked, not numbers within bounds")
    return result


def actions_to_json(actions: Actions) -> dict[str, Any]:
    """An infinite bound is null."""
    if isinstance(actions, Several):
        return {"parts": [actions_to_json(part) for part in actions.parts], "sizes": actions.sizes}
    if isinstance(actions, Choice):
        return {"first": actions.first}
    low, high = ([bound if abs(bound) <= _LARGEST else None for bound in side] for side in actions[:2])
    return {"low": low, "high": high, "whole": actions.whole}


def actions_from_json(data: dict[str, Any], outputs: int) -> Actions:
    if "parts" not in data:
        return _part_from_json(data, outputs)
    sizes = tuple(checks.whole("The size of a part", size) for size in data["sizes"])
    if sum(sizes) != outputs:
        raise ValueError(f"the parts of its actions should have {outputs} outputs in all")
    return Several(tuple(_part_from_json(*part) for part in zip(data["parts"], sizes, strict=True)), sizes)


def _part_from_json(data: dict[str, Any], outputs: int) -> Choice | Bounds:
    if "first" in data:
        return Choice(checks.whole("The first choice", data["first"], -(2**31), 2**31))
    low, high = (
        tuple(endless if bound is None else checks.real("A bound", bound, -_LARGEST) for bound in data[side])
        for side, endless in (("low", -np.inf), ("high", np.inf))
    )
    if not len(low) == len(high) == outputs or np.greater(low, high).any():
        raise ValueError(f"its actions should have {outputs} lower bounds, each at most its upper one")
    return Bounds(low, high, checks.flag("whole", data["whole"]))
