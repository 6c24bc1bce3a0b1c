"""Taking spikes and seasons out of a window of the past. Unknown values are zero, and `known` marks the others."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.forecasting.rows import (
    TINY,
    Rows,
    ages_of,
    back,
    clipped,
    folded,
    mean,
    shifted,
    tiled,
    total,
)

_SPIKE = 6  # typical changes beyond all its neighbours
_FADING, _QUICKLY = 0.9, 0.55  # the weight of a season, beside that of the next
_BANDS = (0, 1, 5, 20, 80, 320)  # steps on each side of a running mean
SEASON_FEATURES = 9, 12  # in the units of the series, and with none


class Season(NamedTuple):
    adjusted: Rows  # the window without the profile
    ahead: Rows  # the profile at each step ahead
    amounts: list[Rows]  # what else speaks of those steps, in the units of the series
    facts: list[Rows]


def despiked(z: Rows, known: Rows, seasons: tuple[int, ...], slack: Rows) -> Rows:
    """Draw in each value that lies far beyond those next to it and a season away.

    The last may be a new level, and one that no other season can speak against may be the season's peak.
    """
    ages, pairs = ages_of(z), known * shifted(known, 1)
    reach = _SPIKE * mean(np.sqrt(abs(z - shifted(z, 1))), pairs) ** 2 + slack
    highs, lows = np.where(known, z, -np.inf), np.where(known, z, np.inf)
    high, low = shifted(highs, 1), shifted(lows, 1)
    for lag in (-1, *seasons, *(-season for season in seasons)):
        high = np.maximum(high, np.where(ages >= -lag, shifted(highs, lag), -np.inf))
        low = np.minimum(low, np.where(ages >= -lag, shifted(lows, lag), np.inf))
    period = min(seasons, default=1)
    is_judged = (
        pairs
        * shifted(known, -1)
        * (ages > 0)
        * (shifted(known, period) + shifted(known, -period) * (ages >= period))
    )
    within = clipped(z, low, high)
    return np.where(is_judged * (abs(z - within) > reach), within, z)


def season_of(z: Rows, known: Rows, period: int, steps: Array) -> Season:
    """The mean profile of recent seasons. Each band of its detail is kept as far as the seasons agree on it."""
    ages, columns, phases = ages_of(z), z.shape[1], (steps - 1) % period
    weights = known * _FADING ** (ages // period)
    mass, counts = folded(weights, period) + TINY, np.cumsum(known, axis=1)

    def profile_of(x: Rows) -> Rows:
        return folded(x * weights, period) / mass

    def running_mean(sums: Rows, before: int, after: int) -> Rows:
        inside = shifted(counts, -after) - shifted(counts, before + 1)
        return (shifted(sums, -after) - shifted(sums, before + 1)) / (inside + TINY)

    # A rough profile comes out first, so that the trend is right where its running mean covers part of a season.
    level = z + ages * mean(z - shifted(z, period), weights * shifted(known, period)) / period
    rough = (level - tiled(profile_of(level - mean(level, weights)), columns)) * known
    swing = (level - running_mean(np.cumsum(rough, axis=1), period // 2, period // 2)) * known

    chance = mean(folded(weights * weights, period) / (mass * mass), mass)  # one over the number of seasons
    proof, sums = clipped(2.2 * (1 - chance), 0, 1), np.cumsum(swing, axis=1)
    smooth = [swing, *(running_mean(sums, side, side) for side in _BANDS[1:] if 8 * side < period)]
    profile: Rows = 0
    trusts = []
    for finer, coarser in pairwise([*smooth, 0]):
        band = finer - coarser
        common = profile_of(band)
        shared = mean(common * common, mass) + TINY
        noise = np.maximum(mean(band * band, weights) - shared, 0) * chance / (1.001 - chance)
        trusts.append(proof * clipped(1 - noise / shared, 0, 1))
        profile = profile + trusts[-1] * common

    repeated, latest = tiled(profile, columns), known * (ages < period)
    left, quick = (swing - repeated) * known, known * _QUICKLY ** (ages // period)
    left_sums, then = np.cumsum(left, axis=1), period - 1 - phases
    growth = total(left * repeated * latest) / (total(repeated * repeated * latest) + TINY)
    amounts = [
        profile[:, phases],
        back(profile, 0),
        profile_of(left)[:, phases],
        (folded(left * quick, period) / (folded(quick, period) + TINY))[:, phases],
        back(left, then),
        back(left, then + period),
        back(running_mean(left_sums, 1 + period // 24, 1 + period // 24) * known, then),
        back(left, period),
        clipped(growth, -1, 1) * profile[:, phases],
    ]
    size = mean(abs(left), weights) + 1e-6
    facts = [
        np.log(period) / 3,
        trusts[0],
        trusts[-1],
        chance,
        back(known, then),
        back(known, then + period),
        np.log(np.minimum(steps / period, 4)) / 2,
        np.cos(2 * np.pi * steps / period),
        clipped(growth, -1, 1),
        np.log(0.1 + profile_of(abs(left))[:, phases] / size),
        np.log(0.1 + mean(abs(profile), mass) / size) / 2,
        clipped(mean(left * shifted(left, period), quick) / (mean(left * left, quick) + TINY), -1, 1),
    ]
    return Season((z - repeated) * known, profile[:, phases], amounts, facts)
