"""A simulator's `reset` and `step`, traced into formulas of one lane."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from sengi.errors import FormulaError
from sengi.formula import Formula, Symbol, trace
from sengi.formula.symbol import ELEMENTWISE
from sengi.network.actions import Bounds

TALLY = 3
_MOST_NODES = 20_000
_SEVERAL = (tuple, list, np.ndarray)
_ADVICE = (
    "A simulator is reset(random) and step(state, action, random). It keeps its numbers in tuples, not arrays, "
    "and draws one at a time from random.random(), random.uniform(low, high) or random.normal(loc, scale)."
)


class Draws:
    """The `random` that a simulator is handed. Members in the same episode get the same numbers."""

    def __init__(self, fractions: Iterator[Any]) -> None:
        self._fractions, self.count = fractions, 0

    def random(self) -> Any:
        self.count += 1
        return next(self._fractions)

    def uniform(self, low: Any = 0.0, high: Any = 1.0) -> Any:
        return low + (high - low) * self.random()

    def normal(self, loc: Any = 0.0, scale: Any = 1.0) -> Any:
        return loc + scale * np.sqrt(-2 * np.log(self.random())) * np.cos(2 * math.pi * self.random())


class TracedRules(NamedTuple):
    """`reset` takes its draws, and gives the state and the observation.

    `step` takes its draws, the state, the network's outputs, and a tally: whether the episode is still on, the
    fitness so far, and what rounding has left out of that. It gives the state, the observation, the tally, and
    the first of the tally once more.
    """

    reset: Formula
    step: Formula
    states: int
    observations: int
    step_draws: int


def trace_rules(
    reset: Callable[..., Any], step: Callable[..., Any], outputs: int, bounds: Bounds | None
) -> TracedRules:
    sizes: dict[str, int] = {}

    def numbers(name: str, value: Any) -> list[Any]:
        found = list(value) if isinstance(value, _SEVERAL) else [value]
        if sizes.setdefault(name, len(found)) != len(found):
            raise FormulaError(f"Its {name} has {len(found)} numbers, but that of reset has {sizes[name]}.")
        return found

    def begin(random: Draws) -> tuple[Any, ...]:
        match reset(random):
            case [state, observation]:
                sizes["is_sequence"] = isinstance(state, _SEVERAL)
                return *numbers("state", state), *numbers("observation", observation)
        raise FormulaError("It must return (state, observation).")

    def advance(random: Draws, *values: Any) -> tuple[Any, ...]:
        state, chosen = values[: sizes["state"]], values[sizes["state"] : -TALLY]
        on, *total = values[-TALLY:]
        match step(state if sizes["is_sequence"] else state[0], _action(chosen, bounds), random):
            case [after, observation, reward, done]:
                if isinstance(reward, _SEVERAL) or isinstance(done, _SEVERAL):
                    raise FormulaError("Its reward and done must each be one number.")
                broken = sum(np.isnan(output) for output in chosen)
                fitness, owed = _added(np.where(on, np.where(broken, np.nan, reward), 0), *total)
                on = np.where(done, 0, on) if isinstance(done, Symbol) else on * (not done)
                return *numbers("state", after), *numbers("observation", observation), on, fitness, owed, on
        raise FormulaError("It must return (state, observation, reward, done).")

    first, _ = _traced(wraps(reset)(begin), 0)
    later, draws = _traced(wraps(step)(advance), sizes["state"] + outputs + TALLY)
    return TracedRules(first, later, sizes["state"], sizes["observation"], draws)


def _added(reward: Any, fitness: Any, owed: Any) -> tuple[Any, Any]:
    """Kahan's sum, so that float32 does not drift over a long episode. It stands still while rewards are 0,
    so the steps that other lanes go on to play change nothing."""
    due = np.where(reward == 0, 0, reward + owed)
    total = fitness + due
    return total, np.where((reward == 0) | ~(abs(total) < np.inf), owed, due - (total - fitness))


def _action(outputs: Sequence[Any], bounds: Bounds | None) -> Any:
    """The outputs clipped to their bounds, or else the number of the first largest."""
    if bounds is not None:
        return tuple(map(np.clip, outputs, bounds.low, bounds.high))
    choice, top = 0 * (outputs[0] > 0), outputs[0]
    for number, output in enumerate(outputs[1:], 1):
        choice, top = np.where(output > top, number, choice), np.maximum(output, top)
    return choice


def _traced(function: Callable[..., Any], inputs: int) -> tuple[Formula, int]:
    """The formula, whose first inputs are the draws, and their number. A first trace counts them."""
    counts = []

    @wraps(function)
    def counting(*values: Any) -> Any:
        random = Draws(repeat(values[0]))
        try:
            function(random, *values[1:])
        except FormulaError as error:  # the tracer's own advice about arrays is meant for activations
            raise FormulaError(str(error).replace(ELEMENTWISE, _ADVICE)) from error
        except (TypeError, AttributeError) as error:
            raise FormulaError(f"{str(error).rstrip('.')}. {_ADVICE}") from error
        counts.append(random.count)
        return values[0]

    trace(counting, inputs + 1, _MOST_NODES, traces=0)

    @wraps(function)
    def drawing(*values: Any) -> Any:
        return function(Draws(iter(values[: counts[0]])), *values[counts[0] :])

    return trace(drawing, counts[0] + inputs, _MOST_NODES, traces=3), counts[0]
