"""How the models of a lone series are proposed and judged: by their forecasts.

A series is driven by noise, so its models are fitted one step ahead.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.dynamics.errors import forecast_errors, rms
from sengi.dynamics.lags import ORDERS, Pattern, limits_for
from sengi.dynamics.networks import last_value, units_of, weights_of
from sengi.dynamics.records import Records
from sengi.dynamics.trials import NEGLIGIBLE, WORTH_IT, Candidate, Trials
from sengi.network.narx import NARX

_STEPS_PER_LAG = 5
_LONGEST_HORIZON, _HORIZONS = 1000, 6  # and how many of them, spread evenly in ratio, make up the error
_FAR = 200  # steps that forecasts are followed for at least, to see that they stay sound
_ASTRAY = 1.6  # an orbit that is merely out of phase errs by √2 standard deviations
_SHORTEST_SEASON, _LATEST_STEPS = 4, 50_000


class SeriesTrials(Trials):
    # The discount is small, since a series' errors are mostly noise that no model removes.
    free_run, short_orders, integrator_discount = False, (1, 2, 4, 8, 16), 0.9
    horizon: int

    def __init__(self, records: Records, horizon: int, *settings: Any) -> None:
        super().__init__(records, limits_for(records, _STEPS_PER_LAG), *settings)
        reach = max(1, max(span.stop - span.start for fold in self.folds for span in fold.held_out) // 2)
        self.horizon = min(horizon, reach, _LONGEST_HORIZON)
        self._followed = max(self.horizon, min(reach, _FAR))

    def patterns(self) -> list[Pattern]:
        periods = (0, *seasons(self.records, self.limits.feedback))
        return [Pattern(order, season=season) for season in periods for order in ORDERS]

    def errors(self, members: Sequence[NARX]) -> Array:
        pairs = zip(members, self.folds, strict=True)
        return np.concatenate(
            [forecast_errors(m, self.records, f.held_out, self._followed) for m, f in pairs]
        )

    def judged(self, members: list[NARX], pattern: Pattern = Pattern(1)) -> Candidate:  # noqa: B008
        """One event that no model foresaw must not drown the rest, so the quarters count alike."""
        quarters = np.array([self._size(part) for part in np.array_split(self.errors(members), 4)])
        return Candidate(members, pattern, _geometric_mean(quarters), quarters)

    def refined(self, linear: Candidate) -> Candidate:
        return linear

    def baselines(self) -> list[Candidate]:
        return [self.judged([last_value(self.records)] * len(self.folds))]

    def margin(self, network: Candidate, simpler: Candidate) -> float:
        return -math.log(WORTH_IT)

    def frozen_linear(self, member: NARX, levels: Array) -> Array:
        """A stable shortcut beside bounded units cannot blow up, however strange the forecast becomes."""
        if not units_of(member):
            return super().frozen_linear(member, levels)
        return np.eye(weights_of(member)[0].size)[: -self.records.outputs]

    def _size(self, errors: Array) -> float:
        """The geometric mean over near and far horizons, so that each counts alike."""
        horizons = np.unique(np.geomspace(1, self.horizon, _HORIZONS).round().astype(int))
        size = _geometric_mean(rms(errors, (0, 2))[horizons - 1] + NEGLIGIBLE)
        return size * max(1, float(rms(errors)) / _ASTRAY) ** 4


def seasons(records: Records, longest: int) -> Iterator[int]:
    """The two lags at which the series' changes most resemble themselves, and the best beyond the dense orders."""
    changes = np.nan_to_num(np.diff(max(records.y, key=len)[-_LATEST_STEPS:], axis=0))
    spectrum = abs(np.fft.rfft(changes - changes.mean(axis=0), 2 * len(changes), axis=0)) ** 2
    likeness = np.fft.irfft(spectrum.sum(axis=1))[:longest]
    lags = range(_SHORTEST_SEASON, len(likeness) - 1)
    peaks = [lag for lag in lags if likeness[lag] > max(likeness[lag - 1], likeness[lag + 1], 0)]
    yield from sorted(peaks, key=lambda lag: -likeness[lag])[:2]
    if distant := [lag for lag in peaks if lag > ORDERS[-1]]:
        yield max(distant, key=lambda lag: likeness[lag])


def _geometric_mean(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(np.exp(np.log(known).mean())) if len(known) else math.nan
