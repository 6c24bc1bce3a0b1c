"""How the models of a lone series are proposed and judged: by their forecasts.

A series is driven by noise, so its models are fitted one step ahead.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from sengi.checks import Array
from sengi.dynamics import narx
from sengi.dynamics.errors import forecast_errors, rms
from sengi.dynamics.lags import ORDERS, Pattern, limits_for
from sengi.dynamics.records import Records
from sengi.dynamics.trials import NEGLIGIBLE, WORTH_IT, Candidate, SearchTerms, Trials
from sengi.network.network import Network
from sengi.training.trainers.marquardt import Guidance

STEPS_PER_LAG = 5
_LONGEST_HORIZON, _HORIZONS = 1000, 6  # and how many of them, spread evenly in ratio, make up the error
_FAR = 200  # steps that forecasts are followed for at least, to see that they stay sound
_ASTRAY = 1.6  # an orbit that is merely out of phase errs by √2 standard deviations
_SHORTEST_SEASON, _LATEST_STEPS = 4, 50_000


class SeriesTrials(Trials):
    # The discount is small, since a series' errors are mostly noise that no model removes.
    run, short_orders, integrator_discount, proof_of_instability = 0, (1, 2, 4, 8, 16), 0.9, 0.7
    luck = 1.0  # its forecasts have hundreds of origins
    largest_pole = 1 - 1e-6  # a season's poles lie all but on the circle

    def __init__(self, records: Records, settings: SearchTerms) -> None:
        super().__init__(records, limits_for(records, STEPS_PER_LAG), settings)
        reach = max(1, max(span.stop - span.start for fold in self.folds for span in fold.held_out) // 2)
        self.horizon = min(settings.horizon, reach, _LONGEST_HORIZON)
        self._followed = max(self.horizon, min(reach, _FAR))

    def patterns(self) -> list[Pattern]:
        periods = (0, *seasons(self.records, self.limits.feedback))
        return [Pattern(order, season=season) for season in periods for order in ORDERS]

    def errors(self, members: Sequence[Network]) -> Array:
        pairs = zip(members, self.folds, strict=True)
        return np.concatenate(
            [forecast_errors(m, self.records, f.held_out, self._followed) for m, f in pairs]
        )

    def sizes(self, members: Sequence[Network]) -> tuple[float, Array]:
        """One event that no model foresaw must not drown the rest, so the quarters count alike."""
        quarters = np.array([self._size(part) for part in np.array_split(self.errors(members), 4)])
        return _geometric_mean(quarters), quarters

    def refined(self, linear: Candidate, allowance: float) -> Candidate:
        return self.stabilised(linear)

    def baselines(self) -> list[Candidate]:
        walk = Pattern(1, integrating=tuple(range(self.records.outputs)))
        return [self.judged([narx.last_value(self.records)] * len(self.folds), walk)]

    def margin(self, rival: Candidate, simpler: Candidate) -> float:
        return -math.log(WORTH_IT)

    def guidance(self, member: Network, pattern: Pattern, run: int, errors: Array) -> Guidance:
        """The shortcut stays as it is. Beside bounded units it cannot blow up, however strange the forecast."""
        linear, before = narx.weights_of(member)[0], narx.frozen(member, self.records, pattern)
        shortcut = np.eye(member.params.size)[-linear.size : -self.records.outputs]
        fixed = np.vstack([before[~before[:, -linear.size :].any(axis=1)], shortcut])
        return Guidance(fixed, member.topology.is_shortcut().astype(np.intp))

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
