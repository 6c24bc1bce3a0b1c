"""The members of a forecast, what each says of a window of the past, and how that becomes one answer with bounds."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.forecasting.effects import restored, usual_effect, without
from sengi.forecasting.features import features_of, window_for
from sengi.forecasting.general import QUANTILES
from sengi.forecasting.own import Team
from sengi.forecasting.rows import Rows, ages_of, clipped, folded, total
from sengi.network.network import Network

_MEDIAN = QUANTILES.index(0.5)
_SPARSE = 0.1  # the share of zeros from which a forecast is wholly the mean, and not the median
_PLAINNESS = 0.7  # the plain mean's share where values are rare, since the network reads too much into each
_LARGEST_FACTOR = 4  # its logarithm, between a forecast and the latest level


class Opinions(NamedTuple):
    """Each (series, steps), or with one column."""

    points: list[Rows]  # of each member
    below: Rows  # from the median to the bounds
    above: Rows
    mean: Rows  # of a sparse series
    sparseness: Rows  # from 0 to 1
    least: Rows  # zero for a series that is never negative
    is_whole: Rows


class Members(NamedTuple):
    seasons: tuple[int, ...]
    generals: list[Network]  # the one that ships, and perhaps a copy that was tuned
    teams: list[Team]
    reach: int  # the steps that the teams cover
    takes_logarithms: bool
    multiplies: bool = False  # whether effects do

    @property
    def names(self) -> list[str]:
        views = ["", " on logarithms"][: 1 + self.takes_logarithms]
        generals = [
            f"{kind} network{view}" for view in views for kind in ("general", "tuned")[: len(self.generals)]
        ]
        return [
            *generals,
            *(f"{'stepping' if team.units else 'direct'} networks" for team in self.teams),
            "last season",
        ]

    @property
    def window(self) -> tuple[int, int]:
        """How many values are read, and what must divide the width of a window."""
        return window_for(self.seasons), max([1, *self.seasons])

    @np.errstate(all="ignore")
    def opinions(
        self, past: Rows, steps: Array, level: float, effects: tuple[Rows, Rows] | None = None
    ) -> Opinions:
        """`effects` are those of the drivers, on the past and on the steps."""
        least = np.where(total(np.where(past < 0, 1.0, 0.0)), -np.inf, 0)
        is_whole = total(np.where(past - np.floor(past) > 0, 1.0, 0.0)) < 0.5
        if effects is not None:
            usual = usual_effect(effects[0], past, multiplies=self.multiplies)
            past, ahead = without(past, effects[0] - usual, multiplies=self.multiplies), effects[1] - usual
        features = features_of(past, self.seasons, steps, is_logarithm=False)
        answers = [features.answers(network) for network in self.generals]
        if self.takes_logarithms:
            answers = [*answers, *self._on_logarithms(past, steps, answers)]
        outputs = [sum(each) / len(answers) for each in zip(*answers, strict=True)]
        median = outputs[_MEDIAN]
        repeated = last_season(past, self.seasons, steps)
        repeated = np.where(repeated == repeated, clipped(repeated, outputs[0], outputs[-2]), np.nan)
        others = [np.where(path == path, path, median) for path in (*self._paths(past, steps), repeated)]
        points = [*(answer[_MEDIAN] for answer in answers), *others]
        rarity = _PLAINNESS * clipped((features.zeros - 0.5) / 0.3, 0, 1)
        expected = outputs[-1] + rarity * (features.usual - outputs[-1])
        points = [np.where(features.varies, point, features.anchor) for point in (*points, expected)]

        lower, upper = (_quantile(outputs, (1 + side * level) / 2) for side in (-1, 1))
        sparseness = clipped(features.zeros / _SPARSE, 0, 1)
        spans = [np.maximum(median - lower, 0), np.maximum(upper - median, 0)]
        if effects is not None:
            points = [restored(point, ahead, multiplies=self.multiplies) for point in points]
            spans = [restored(span, ahead, multiplies=True) if self.multiplies else span for span in spans]
        return Opinions(points[:-1], spans[0], spans[1], points[-1], sparseness, least, is_whole)

    def _on_logarithms(self, past: Rows, steps: Array, plain: list[list[Rows]]) -> Iterator[list[Rows]]:
        """Each general network's outputs. A series that is not positive keeps its `plain` ones."""
        is_positive = total(np.where(past <= 0, 1.0, 0.0)) < 0.5
        logarithms = np.log(np.where(is_positive, past, 0 * past + 1))
        features = features_of(logarithms, self.seasons, steps, is_logarithm=True)
        low, high = features.anchor - _LARGEST_FACTOR, features.anchor + _LARGEST_FACTOR
        for network, outputs in zip(self.generals, plain, strict=True):
            pairs = zip(features.answers(network), outputs, strict=True)
            yield [np.where(is_positive, np.exp(clipped(x, low, high)), other) for x, other in pairs]

    def _paths(self, past: Rows, steps: Array) -> Iterator[Rows]:
        """Each team's forecast, with NaN beyond its reach."""
        within = steps <= self.reach
        for team in self.teams:
            path = team.forecast(past, min(self.reach, int(steps.max())))
            yield np.where(within, path[:, np.where(within, steps - 1, 0)], np.nan)


def blended(opinions: Opinions, weights: Array, widths: tuple[Rows, Rows]) -> tuple[Rows, Rows, Rows]:
    """The forecast and its bounds. `widths` stretch those, unless the series is sparse."""
    points, below, above, mean, sparseness, least, is_whole = opinions
    pairs = zip(weights, points, strict=True)
    median = points[0] + sum(weight * (point - points[0]) for weight, point in pairs)  # exact if all agree
    down, up = (1 + (width - 1) * (1 - sparseness) for width in widths)
    point = np.maximum(median + sparseness * (mean - median), least)
    lower, upper = median - down * below, median + up * above
    lower = np.where(sparseness * (lower < 0.1 * sparseness * (upper - lower)), 0, lower)
    is_count = is_whole * (sparseness >= 1)
    lower = np.where(is_count, np.floor(lower + 0.5), lower)
    upper = np.where(is_count, np.maximum(np.floor(upper + 0.5), -np.floor(-point)), upper)
    return point, clipped(lower, least, point), np.maximum(upper, point)


def last_season(past: Rows, seasons: tuple[int, ...], steps: Array) -> Rows:
    """The latest value of each step's phase in the first season, or NaN. With no season, the last value."""
    period, known = min(seasons, default=1), np.where(past == past, 1.0, 0.0)
    weights = known * 1e-20 ** np.minimum(ages_of(past) // period, 12)
    latest = folded(np.where(known, past, 0) * weights, period) / folded(weights, period)
    return latest[:, (steps - 1) % period]


def _quantile(outputs: list[Rows], share: float) -> Rows:
    """Between those that the network gives, or beyond them, on the scale of normal deviations."""
    *knots, wanted = map(NormalDist().inv_cdf, (*QUANTILES, share))
    first = int(np.clip(np.searchsorted(knots, wanted) - 1, 0, len(knots) - 2))
    part = (wanted - knots[first]) / (knots[first + 1] - knots[first])
    return outputs[first] + part * (outputs[first + 1] - outputs[first])
