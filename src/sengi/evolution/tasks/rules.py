"""A simulator's `reset` and `step`, traced into formulas of one lane.

The player that is scored has the first seat. In a match its rival has the second, whichever side each plays.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from sengi.errors import FormulaError
from sengi.evolution.tasks.draws import Draws
from sengi.evolution.tasks.nests import numbers_in, numbers_like, rebuilt
from sengi.evolution.tasks.tracer import traced
from sengi.formula import Formula
from sengi.formula.arrays.cells import folded
from sengi.network.actions import Bounds

TALLY = 3  # whether the episode is still on, the fitness so far, and what rounding has left out of that
TERMS = 2  # of a match: whether the first seat plays the second side, and the chance that the rival moves at random


class TracedRules(NamedTuple):
    """Two formulas, each of which takes its draws first.

        reset: any terms → what is carried, each seat's observation
        step: each seat's outputs, the tally, what is carried → the tally, what is carried, each seat's observation

    What is carried is the state, any flags of each seat's legal choices, and any terms.
    """

    reset: Formula
    step: Formula
    seats: int
    states: int
    observations: int  # for one seat, as are the outputs
    outputs: int
    flags: int

    @property
    def terms(self) -> int:
        return TERMS * (self.seats - 1)

    @property
    def carried(self) -> int:
        return self.states + self.seats * self.flags + self.terms

    @property
    def may_end(self) -> bool:
        """Whether `done` can ever be true."""
        return self.step.outputs[0] >= self.step.inputs

    @property
    def reset_draws(self) -> int:
        return self.reset.inputs - self.terms

    @property
    def step_draws(self) -> int:
        return self.step.inputs - self.seats * self.outputs - TALLY - self.carried


class Rules:
    """The user's functions, and the forms of the state and the observation that `reset` gave."""

    def __init__(
        self,
        reset: Callable[..., Any],
        step: Callable[..., Any],
        legal: Callable[..., Any] | None,
        outputs: int,
        bounds: Bounds | None,
        seats: int,
    ) -> None:
        self._reset, self._step, self._legal = reset, step, legal
        self._outputs, self._bounds, self._seats = outputs, bounds, seats
        self._flags = outputs if legal else 0
        self._sights = "observation" if seats == 1 else "(first's observation, second's)"
        self.state: Any = None
        self._observation: Any = None

    def trace(self) -> TracedRules:
        begin = wraps(self._reset)(lambda *values: self._begin(*values))
        advance = wraps(self._step)(lambda random, *values: self._advance(random, iter(values)))
        first, _ = traced(begin, TERMS * (self._seats - 1))
        sizes = len(numbers_in(self.state)), len(numbers_in(self._observation)), self._outputs, self._flags
        rules = TracedRules(first, first, self._seats, *sizes)
        return rules._replace(step=traced(advance, self._seats * self._outputs + TALLY + rules.carried)[0])

    def _begin(self, random: Draws, *terms: Any) -> tuple[Any, ...]:
        match self._reset(random):
            case [state, sights]:
                self.state, self._observation = state, self._each_side(sights)[0]
                return self._after(self.state, sights, terms)
        raise FormulaError(f"It must return (state, {self._sights}).")

    def _advance(self, random: Draws, values: Iterator[Any]) -> tuple[Any, ...]:
        outputs = [list(islice(values, self._outputs)) for _ in range(self._seats)]
        on, *total = islice(values, TALLY)
        state = rebuilt(self.state, values)
        flags, terms = [list(islice(values, self._flags)) for _ in range(self._seats)], tuple(values)
        match self._step(state, self._actions(outputs, flags, terms, random), random):
            case [after, sights, reward, done]:
                reward, done = _one_number(reward), _one_number(done)
                reward = reward * (1 - 2 * terms[0]) if terms else reward
                broken = sum(np.isnan(output) for output in outputs[0])
                fitness, owed = _added(np.where(on, np.where(broken, np.nan, reward), 0), *total)
                return folded("where", done, 0, on), fitness, owed, *self._after(after, sights, terms)
        raise FormulaError(f"It must return (state, {self._sights}, reward, done).")

    def _actions(self, outputs: list[Any], flags: list[Any], terms: Sequence[Any], random: Draws) -> Any:
        actions = [_action(*seat, self._bounds) for seat in zip(outputs, flags, strict=True)]
        if terms:
            slips, whim = random.random() < terms[1], self._random_action(flags[1], random)
            actions[1] = [np.where(slips, *pair) for pair in zip(whim, actions[1], strict=True)]
        sides = [tuple(action) if self._bounds else action[0] for action in _swapped(actions, terms)]
        return tuple(sides) if terms else sides[0]

    def _random_action(self, flags: list[Any], random: Draws) -> list[Any]:
        if self._bounds is None:
            return [random.choice(self._outputs, p=flags or None)]
        ranges = zip(self._bounds.low, self._bounds.high, strict=True)
        return [
            random.uniform(low, high) if np.isfinite(high - low) else np.clip(random.normal(), low, high)
            for low, high in ranges
        ]

    def _after(self, state: Any, sights: Any, terms: Sequence[Any]) -> tuple[Any, ...]:
        """What is carried, and each seat's observation."""
        sides = [numbers_like(self._observation, side, "observation") for side in self._each_side(sights)]
        seen = _swapped(sides, terms)
        flags = [flag for numbers in seen for flag in self._legal_choices(numbers)]
        return *numbers_like(self.state, state, "state"), *flags, *terms, *(n for each in seen for n in each)

    def _each_side(self, sights: Any) -> list[Any]:
        if self._seats == 1:
            return [sights]
        if not hasattr(sights, "__len__") or isinstance(sights, dict) or len(sights) != 2:
            raise FormulaError(f"Its observations must be a pair: {self._sights}.")
        return list(sights)

    def _legal_choices(self, seen: list[Any]) -> list[Any]:
        if self._legal is None:
            return []
        flags = numbers_in(self._legal(rebuilt(self._observation, iter(seen))))
        if len(flags) != self._outputs:
            raise FormulaError(f"legal gives {len(flags)} flags, but there are {self._outputs} choices.")
        return [flag != 0 for flag in flags]


def _swapped(pair: list[list[Any]], terms: Sequence[Any]) -> list[list[Any]]:
    """From seats to sides, or back."""
    if not terms:
        return pair
    return [
        [folded("where", terms[0], b, a) for a, b in zip(*way, strict=True)] for way in (pair, pair[::-1])
    ]


def _one_number(value: Any) -> Any:
    if isinstance(value, tuple | list) or len(numbers := numbers_in(value)) != 1:
        raise FormulaError("Its reward and done must each be one number.")
    return numbers[0]


def _added(reward: Any, fitness: Any, owed: Any) -> tuple[Any, Any]:
    """Kahan's sum, so that float32 does not drift over a long episode. It stands still while rewards are 0,
    so the steps that other lanes go on to play change nothing."""
    due = np.where(reward == 0, 0, reward + owed)
    total = fitness + due
    return total, np.where((reward == 0) | ~(abs(total) < np.inf), owed, due - (total - fitness))


def _action(outputs: Sequence[Any], flags: Sequence[Any], bounds: Bounds | None) -> list[Any]:
    """The outputs clipped to their bounds, or else the number of the first largest that is legal."""
    if bounds is not None:
        return list(map(np.clip, outputs, bounds.low, bounds.high))
    if flags:
        outputs = [np.where(flag, output, -np.inf) for flag, output in zip(flags, outputs, strict=True)]
    choice: Any = 0
    top = outputs[0]
    for number, output in enumerate(outputs[1:], 1):
        choice, top = np.where(output > top, number, choice), np.where(output > top, output, top)
    return [choice]
