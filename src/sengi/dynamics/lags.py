"""The lags that a model may read, and the dead time before an input acts."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.dynamics.crew import side_by_side
from sengi.dynamics.errors import rms
from sengi.dynamics.folds import Span, between, thinned, with_past
from sengi.dynamics.records import Records

ORDERS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
_LONGEST_DELAY = 400
_MOST_REGRESSORS, _STEPS_PER_REGRESSOR = 400, 5
_NEAR_LAGS = 12  # of the outputs, in the regression that finds a dead time
_TRACE = 1e-12  # of ridge for each row, to keep collinear lags apart. More would drown a precise sensor.
_PARTS = 6  # of that regression's rows, which are held in memory one at a time
_WANDERING = 0.6  # half an output's mean squared change, over its variance: 1 once it has forgotten itself


class Limits(NamedTuple):
    feedback: int  # the largest lags that the data can afford
    any: int
    regressors: int


class Lags(NamedTuple):
    inputs: tuple[int, ...]
    feedback: tuple[int, ...]

    @classmethod
    def union(cls, several: Iterable["Lags"]) -> "Lags":
        return cls(*(tuple(sorted(set().union(*side))) for side in zip(*several, strict=True)))

    @property
    def warmup(self) -> int:
        return max(self.inputs + self.feedback)

    def size(self, records: Records) -> int:
        return len(self.inputs) * records.inputs + len(self.feedback) * records.outputs

    def fit_within(self, limits: Limits, records: Records) -> bool:
        return (
            self.feedback[-1] <= limits.feedback
            and self.warmup <= limits.any
            and self.size(records) <= limits.regressors
        )


class Pattern(NamedTuple):
    """Feedback at `order` lags from 1, and inputs at `breadth` lags from each dead time, `stride` apart."""

    order: int
    breadth: int = 0
    stride: int = 1
    dead_times: tuple[int, ...] = ()
    season: int = 0
    integrating: tuple[int, ...] = ()  # outputs whose level has no bearing on any change
    states: int = 0  # in a state-space model, whose `order` is the steps that settle them
    affine: bool = False  # whether its units read the states alone, so that it is linear in the inputs

    @property
    def lags(self) -> Lags:
        """A season back, the nearest few steps come again: that is what a seasonal difference needs."""
        inputs = {dead + self.stride * k for dead in self.dead_times for k in range(self.breadth)}
        near = {1 + self.stride * k for k in range(self.order)}
        seasonal = {self.season + lag for lag in {0, *near} if self.season and lag <= 3}
        return Lags(tuple(sorted(inputs)), tuple(sorted(near | seasonal)))

    @property
    def is_plain(self) -> bool:
        """Whether it is the textbook's ARX: consecutive lags, and as many of the inputs as of the outputs."""
        return self.stride == 1 and not self.states and self.breadth <= self.order + 1

    def longer(self, earliest: int) -> "Pattern":
        """Half as many states or lags again, and one lag sooner, in case the dead time was put too late."""
        if self.states:
            return self._replace(states=self.states + max(1, self.states // 3))
        sooner = tuple(
            dead - self.stride if dead >= earliest + self.stride else dead for dead in self.dead_times
        )
        order, breadth = (count + max(1, count // 2) for count in (self.order, self.breadth))
        return self._replace(
            order=order, breadth=self.breadth and breadth + (sooner != self.dead_times), dead_times=sooner
        )


def limits_for(records: Records, steps_per_lag: int) -> Limits:
    """A warm-up takes at most a third of a typical recording."""
    longest = max(2, min(records.steps // steps_per_lag, _typical_length(records) // 3, _LONGEST_DELAY))
    most = min(records.steps // _STEPS_PER_REGRESSOR, _MOST_REGRESSORS)
    return Limits(longest, longest, max(most, 2 * records.inputs + records.outputs))


def regressors(
    records: Records, spans: list[Span], input_lags: Sequence[int], feedback_lags: Sequence[int]
) -> tuple[Array, Array]:
    """The lagged values, in a NARX's order and then a 1, and the outputs, for the steps with none missing."""
    warmup = max([*input_lags, *feedback_lags])
    us, ys = with_past(records, spans, warmup)
    u, y = (np.concatenate(side).T.copy() for side in (us, ys))
    steps = y.shape[1]
    lagged = [
        data[:, warmup - lag : steps - lag]
        for data, lags in ((u, input_lags), (y, feedback_lags))
        for lag in lags
    ]
    table = np.concatenate(
        [*lagged, np.ones((1, steps - warmup)), y[:, warmup:]]
    )  # by columns, which copy fastest
    usable, known = (
        np.concatenate([np.arange(len(part)) >= warmup for part in ys])[warmup:],
        np.isfinite(y).all(axis=0),
    )
    for lag in () if known.all() else (0, *feedback_lags):
        usable &= known[warmup - lag : steps - lag]
    table = (table if usable.all() else table.compress(usable, axis=1)).T
    return table[:, : -records.outputs], table[:, -records.outputs :]


def dead_time(records: Records, column: int, limits: Limits, earliest: int, threads: int) -> int:
    """The first lag from `earliest` on at which an input matters: a long regression can spare the earlier ones.

    Its square is there too, for an input that acts through an even function.
    """
    spans = thinned(between(records, 0, records.steps), 20_000, 4000)
    lags, near = range(limits.any - 1, earliest - 1, -1), range(1, min(limits.feedback, _NEAR_LAGS) + 1)
    alone = records._replace(u=[np.column_stack([u[:, column], u[:, column] ** 2]) for u in records.u])
    others = records._replace(u=[np.delete(u, column, axis=1) for u in records.u])
    own, outputs = (
        2 * len(lags),
        records.outputs,
    )  # this input's regressors go last, with the longest lag first

    def moments(part: list[Span]) -> tuple[int, Array]:
        X, Y = regressors(alone, part, lags, near)
        rest, _ = regressors(others, part, [*range(earliest, min(4, limits.any)), limits.any - 1], near)
        table = np.concatenate([rest.T, X.T[:own], Y.T])
        return len(Y), table @ table.T

    spans = [span for span in spans if span.stop > max(limits.any - 1, near[-1])]
    parts = [spans[first::_PARTS] for first in range(min(len(spans), _PARTS))]
    counts, grams = zip(*side_by_side(moments, parts, threads), strict=True)
    rows, gram = sum(counts), np.sum(grams, axis=0)
    if rows - (columns := len(gram) - outputs) < 10:
        return earliest
    # In the triangular factor, each regressor's row holds what it adds to those before it.
    factor = _triangular(gram, _TRACE * (rows + 1))
    explained = factor[:, columns:] ** 2
    noise = explained[columns:].sum(axis=0) / (rows - columns) + 1e-300
    by_regressor = (explained[columns - own : columns] / noise).sum(axis=1)
    gains = by_regressor.reshape(-1, 2).sum(axis=1)[::-1]  # for each lag, from the earliest
    # Both a test against chance and a share of the whole, since no linear regression is exactly right.
    excess = np.cumsum(gains - 3 * outputs)
    matters = excess - np.minimum.accumulate(np.minimum(excess, 0)) > max(20, 0.01 * gains.sum())
    return earliest + max(int(matters.argmax()) - 1, 0)


def _triangular(gram: Array, ridge: float) -> Array:
    """The upper Cholesky factor, with a larger ridge if rounding demands one."""
    try:
        return np.linalg.cholesky(gram + ridge * np.eye(len(gram))).T
    except np.linalg.LinAlgError:
        return _triangular(gram, 10 * ridge)


def wandering(records: Records, share: float) -> list[int]:
    """The outputs that still resemble themselves up to this share of the record later, as a random walk does."""
    typical = _typical_length(records)
    lags = np.geomspace(typical * share / 4, typical * share, 5).astype(int) + 1
    changes = np.concatenate(
        [(y[lag:] - y[:-lag])[:: 1 + records.steps // 10_000] for lag in lags for y in records.y]
    )
    return np.flatnonzero(rms(changes, 0) ** 2 / 2 < _WANDERING).tolist()


def _typical_length(records: Records) -> int:
    """The length of the recording that the middle step lies in, with recordings in order of length."""
    lengths = np.sort([len(y) for y in records.y])
    return int(lengths[np.searchsorted(lengths.cumsum(), records.steps / 2)])
