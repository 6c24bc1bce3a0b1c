"""Choosing among contenders, and grading the chosen one. Episodes that choose a player never grade it."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import numpy as np

from sengi.checks import Array

# play(params, episodes, round): the scores, (rows of params, episodes). Each round has episodes of its own.
Play: TypeAlias = Callable[[Array, int, int], Array]

FEWEST_NOISY = 64  # episodes that grade a player whose scores vary. Fewer say too little of their own spread
_FEWEST_UNVARIED = 256  # for equal scores in a noisy task: a failure in fifty would most likely have shown
_FALSE_ALARMS = 0.001  # the chance that luck passes one look, over the generation's number: 0.5% in 100


class Grade(NamedTuple):
    """A mean fitness over so many episodes, and its standard error."""

    fitness: float
    error: float
    episodes: int

    @classmethod
    def of(cls, scores: Array) -> "Grade":
        if (scores == scores[0]).all():
            return cls(float(scores[0]), 0.0, len(scores))
        with np.errstate(all="ignore"):
            return cls(float(scores.mean()), float(scores.std(ddof=1) / math.sqrt(len(scores))), len(scores))


@np.errstate(all="ignore")
def best_of(scores: Array) -> int:
    """The first row with the highest mean. NaN loses even to −∞, and if all are NaN it is the last row."""
    means = scores.mean(axis=1)
    return len(means) - 1 if np.isnan(means).all() else int(np.argmax(means == np.nanmax(means)))


@np.errstate(all="ignore")
def leading(scores: Array, count: int) -> Array:
    """The rows with the highest means, the best first and NaN last."""
    return np.argsort(-scores.mean(axis=1), kind="stable")[:count]


def varies(scores: Array) -> bool:
    """Whether any player scored differently in two episodes."""
    return bool(((scores != scores[:, :1]) & ~np.isnan(scores).all(axis=1, keepdims=True)).any())


@np.errstate(all="ignore")
def still_rises(grades: Array) -> bool:
    """Whether the last quarter of a run's grades beats the second, beyond luck and by a hundredth of all its gain."""
    _, earlier, _, later = (Grade.of(part) for part in np.array_split(grades, 4))
    least = max(3 * math.hypot(earlier.error, later.error), (later.fitness - grades[0]) / 100)
    return bool(later.fitness - earlier.fitness > least)


def cross_graded(trial: Array) -> Grade:
    """What winning a trial is worth: the winner of each half of its episodes is graded on the other half."""
    one, other = np.array_split(trial, 2, axis=1)
    return Grade.of(np.concatenate([other[best_of(one)], one[best_of(other)]]))


def play_off(play: Play, finalists: Array, episodes: int) -> Array:
    """The best row of `finalists`. After each round the worse half leave, and the rest play twice as much."""
    totals, round_ = np.zeros(len(finalists)), 0
    while len(finalists) > 1:
        with np.errstate(all="ignore"):
            totals += play(finalists, episodes << round_, round_).sum(axis=1)
        staying = np.argsort(-totals, kind="stable")[: len(finalists) // 2]  # NaN sorts last
        finalists, totals, round_ = finalists[staying], totals[staying], round_ + 1
    return finalists[0]


def play_off_cost(finalists: int) -> int:
    """All the episodes of a play-off whose first round has one for each."""
    return sum(finalists >> round_ << round_ for round_ in range(finalists.bit_length() - 1))


class Examination(NamedTuple):
    """Whether a player's true mean reaches `target`, by episodes that double until that is clear.

    The mean must clear the target by three standard errors or more. The margin widens with the `generation`,
    so that a long run's many tries together give luck little more chance than a short run's.
    """

    target: float
    generation: int
    noisy: bool  # whether the task is known to be
    fewest: int
    most: int

    def grade(self, play: Play, player: Array) -> tuple[Grade, bool]:
        """The grade, and whether it passes."""
        scores, round_ = play(player[None], self.fewest, 0)[0], 0
        while not self._passes(grade := Grade.of(scores)) and self._may_yet_pass(grade):
            round_ += 1
            scores = np.concatenate([scores, play(player[None], len(scores), round_)[0]])
        return grade, self._passes(grade)

    @property
    def _margin(self) -> float:
        return -NormalDist().inv_cdf(_FALSE_ALARMS / self.generation)

    def _passes(self, grade: Grade) -> bool:
        if grade.fitness == math.inf:
            return True
        clears = grade.fitness - self._margin * grade.error >= self.target
        return clears and grade.episodes >= self._needed(grade)

    def _needed(self, grade: Grade) -> int:
        """The episodes that a pass takes. Scores that all equal the target are perfect: none could show a margin."""
        if not grade.error and not self.noisy:
            return self.fewest
        return FEWEST_NOISY if grade.error or grade.fitness == self.target else _FEWEST_UNVARIED

    def _may_yet_pass(self, grade: Grade) -> bool:
        """Whether it would after the most episodes, if its true mean is one standard error higher."""
        most = max(self.most, self._needed(grade))
        last_error = grade.error * math.sqrt(grade.episodes / most)
        best_case = grade.fitness + grade.error - self._margin * last_error
        return grade.episodes < most and best_case >= self.target
