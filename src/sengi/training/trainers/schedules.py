"""Learning-rate schedules: functions from the fraction of training done to a factor on the rate."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError

Schedule: TypeAlias = Callable[[Array], Any]
_SOME_FRACTIONS = np.arange(16) / 16


def cosine(done: Array) -> Any:
    return 0.5 + 0.5 * np.cos(np.pi * done)


def one_cycle(done: Array) -> Any:
    """Up from a 25th of the rate over the first 30%, then down to zero (Smith and Topin 2019)."""
    return np.where(done < 0.3, 1 - 0.96 * cosine(done / 0.3), cosine((done - 0.3) / 0.7))


SCHEDULES: dict[str, Schedule] = {
    "linear": lambda done: 1 - done,
    "cosine": cosine,
    "one_cycle": one_cycle,
    "exponential": lambda done: 0.01**done,
    "step": lambda done: np.select([done < 0.5, done < 0.75], [1, 0.1], 0.01),
}


def as_schedule(value: Schedule | str | None) -> Schedule | None:
    if value is None:
        return None
    schedule = value if callable(value) else checks.named("schedule", value, SCHEDULES)
    factors(schedule)
    return schedule


def factors(schedule: Schedule, done: Array = _SOME_FRACTIONS) -> Array:
    try:
        found = np.broadcast_to(np.asarray(schedule(done), np.float64), done.shape)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The schedule failed on an array of fractions: {error}. Write it with NumPy's functions, "
            "such as np.where and np.cos, or wrap it in np.vectorize."
        ) from error
    if not ((found >= 0) & (found < np.inf)).all():
        raise InputError("The schedule gave a negative or non-finite factor; it must give 0 or more.")
    return found


class Rates:
    """The learning rate of each of `steps` updates. They are worked out many at a time, when needed."""

    _AHEAD = 4096

    def __init__(self, learning_rate: float, schedule: Schedule | None, steps: int) -> None:
        self._learning_rate, self._schedule, self._steps = learning_rate, schedule, steps
        self._first, self._known = 0, np.zeros(0)

    def between(self, start: int, stop: int) -> Array:
        if self._schedule is None:
            return np.full(stop - start, self._learning_rate, float)
        if not self._first <= start <= stop <= self._first + len(self._known):
            done = np.arange(start, max(stop, min(start + self._AHEAD, self._steps))) / self._steps
            self._first, self._known = start, self._learning_rate * factors(self._schedule, done)
        return self._known[start - self._first : stop - self._first]
