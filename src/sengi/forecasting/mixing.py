"""The members' weights and the widths of the bounds, from a backtest. Both leave their priors as far as it proves."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.forecasting.backtest import Trial, means_by_series
from sengi.forecasting.members import Opinions

_PRIORS = {"general": 1.0, "tuned": 1.0, "direct": 0.7, "stepping": 0.15, "last": 0.02}
_SHARPNESS, _MOST_PROOF = 1.2, 150.0  # of the likelihood for each independent forecast, and in all
_CELLS, _ROUNDS, _SETTLED = 60_000, 40, 1e-3
_DOUBT, _DOUBT_OF_TAILS, _DOUBT_OF_A_SERIES = (
    5,
    60,
    12,
)  # independent forecasts that weigh as much as the prior
_SURPRISE = 1.08  # real series stray further than generated ones
_KNOTS = 8  # steps ahead that have a width of their own


class Mix(NamedTuple):
    weights: Array
    steps: Array  # rising
    widths: Array  # (2, steps): factors for the distances to the lower and the upper bound
    own_widths: Array  # a further one for each series

    def stretches(self, steps: Array, own: Array) -> tuple[Array, Array]:
        lower, upper = (own * np.interp(steps, self.steps, side) for side in self.widths)
        return lower, upper


def mix_of(trials: Sequence[Trial], names: Sequence[str], series: int, level: float) -> Mix:
    kinds = [name.split()[0] for name in names]
    prior = np.array([_PRIORS[kind] / kinds.count(kind) for kind in kinds])
    neutral = Mix(prior / prior.sum(), np.ones(1), np.full((2, 1), _SURPRISE), np.ones(series))
    if not trials:
        return neutral
    trial = _joined(trials)
    weights = _weights(trial, neutral.weights)
    # The latest block was forecast from the longest past, so it alone sets the widths if it says enough.
    trial = trials[-1] if trials[-1].independent.sum() > 3 * _DOUBT_OF_TAILS else trial
    return _calibrated(trial, neutral._replace(weights=weights), level)


def _joined(trials: Sequence[Trial]) -> Trial:
    points, *others = zip(*(trial.opinions for trial in trials), strict=True)
    opinions = Opinions([*map(np.concatenate, zip(*points, strict=True))], *map(np.concatenate, others))
    return trials[0]._replace(
        series=np.concatenate([trial.series for trial in trials]),
        opinions=opinions,
        truth=np.concatenate([trial.truth for trial in trials]),
        independent=np.sum([trial.independent for trial in trials], axis=0),
    )


def _weights(trial: Trial, prior: Array) -> Array:
    """The likeliest: they lower the logarithm of the absolute error, against their divergence from the prior."""
    typical = means_by_series(trial, trial.opinions.below + trial.opinions.above)
    typical += means_by_series(trial, abs(trial.opinions.points[0] - trial.truth))
    rows, columns = np.nonzero(~np.isnan(trial.truth) & (typical > 1e-290)[trial.series, None])
    rows, columns = (each[:: 1 + len(each) // _CELLS] for each in (rows, columns))
    errors = np.array([point[rows, columns] for point in trial.opinions.points]) - trial.truth[rows, columns]
    errors /= typical[trial.series[rows]]
    proof, weights = min(_SHARPNESS * trial.independent.sum(), _MOST_PROOF), prior
    for turn in range(_ROUNDS * bool(len(rows))):
        misses = weights @ errors
        slopes = errors @ np.sign(misses) / (abs(misses).sum() + 1e-9 * len(rows))
        pull = np.log(prior / weights) - proof * (slopes - slopes @ weights)
        step = np.tanh(pull * 4 / (4 + proof / 2) / (1 + turn / 10) ** 0.5)
        before, weights = weights, weights * np.exp(step) / (weights @ np.exp(step))
        if abs(weights - before).max() < _SETTLED:
            break
    return weights


def _calibrated(trial: Trial, mix: Mix, level: float) -> Mix:
    """First the size of the errors by step, then by series, and last the quantile of each side."""
    below, above = trial.opinions.below, trial.opinions.above
    misses = trial.truth - np.tensordot(mix.weights, trial.opinions.points, 1)
    is_guide = ~np.isnan(misses) & (trial.opinions.sparseness < 1) & (np.minimum(below, above) > 1e-290)
    if not is_guide.any():
        return mix
    distances = np.maximum(np.where(misses < 0, below, above), 1e-290)
    ratios = np.where(is_guide, misses.clip(-20 * distances, 20 * distances) / distances, np.nan)
    proofs = trial.independent * (np.bincount(trial.series, is_guide.sum(axis=1), len(trial.independent)) > 0)
    proof, usual = proofs.sum(), 0.78 / NormalDist().inv_cdf((1 + level) / 2)

    knots = np.unique(np.geomspace(1, trial.steps[-1], _KNOTS).round())
    nearness = np.exp(-(np.log(trial.steps / knots[:, None]) ** 2) / 0.3)
    sizes = np.where(is_guide, abs(ratios).clip(0, 4), 0)
    overall = sizes.sum() / is_guide.sum() + 1e-6
    by_step = (
        (nearness @ sizes.sum(axis=0) + 1e-6) / (nearness @ is_guide.sum(axis=0) + 1e-6 / overall) / overall
    )
    common = (
        _SURPRISE * _shrunk(overall / usual / _SURPRISE, proof, _DOUBT) * _shrunk(by_step, proof, 2 * _DOUBT)
    )
    ratios /= np.interp(trial.steps, knots, common)

    by_series = means_by_series(trial, abs(ratios).clip(0, 4)) + 1e-6
    own = _shrunk(np.nan_to_num(by_series / np.nanmean(by_series), nan=1), proofs, _DOUBT_OF_A_SERIES)
    low, high = np.quantile((ratios / own[trial.series, None])[is_guide], [(1 - level) / 2, (1 + level) / 2])
    sides = _shrunk(np.array([-low, high]).clip(0.2), proof, _DOUBT_OF_TAILS)
    return mix._replace(steps=knots, widths=sides[:, None] * common, own_widths=own)


def _shrunk(factor: Array | float, proof: Array | float, doubt: float) -> Array:
    return np.power(factor, proof / (proof + doubt))
