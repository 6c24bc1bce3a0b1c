"""What the general network reads: the same few dozen numbers for any series, season and step ahead.

It gives its answer as a distance from an `anchor`, in a `unit` that is the usual change over so many steps.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.forecasting.profiles import SEASON_FEATURES, despiked, season_of
from sengi.forecasting.rows import TINY, Rows, ages_of, back, clipped, mean, shifted, through, total
from sengi.network.network import Network

_LEAST_WINDOW, _SEASONS_SEEN = 500, (8, 4)
_LAST, _SPANS = (
    6,
    7,
)  # values that are read one by one, and spans of 1, 2, 4... steps that are read for every step
_GROWTH = 1.35  # of a change, when its span doubles, where the series is too short to show it
_FAR = 12  # units
_LONG = 200  # steps
_RETURNS = 0.1  # of the sum
_BLIND = 0.3  # the spread of a series of one value, over that value


class Features(NamedTuple):
    inputs: list[Rows]
    anchor: Rows
    unit: Rows
    zeros: Rows  # their share of the values, in a series of amounts
    usual: Rows  # the mean of a long past, with the season
    varies: Rows  # whether the series has two different values

    def answers(self, network: Network) -> list[Rows]:
        return [self.anchor + self.unit * output for output in through(self.unit, network, self.inputs)]


def window_for(seasons: tuple[int, ...]) -> int:
    """How many of the latest values are read."""
    return max(
        [_LEAST_WINDOW, *(times * season for times, season in zip(_SEASONS_SEEN, seasons, strict=False))]
    )


def is_an_amount(y: Rows) -> Rows:
    """Whether it is never negative, but for a few returns."""
    return total(np.maximum(-y, 0)) <= _RETURNS * total(y)


def features_of(past: Rows, seasons: tuple[int, ...], steps: Array, *, is_logarithm: bool) -> Features:
    """From `windows` of the past, whose width the last season divides, for these steps ahead."""
    known = np.where(past == past, 1.0, 0.0)
    y, count, ages = np.where(known, past, 0), total(known), ages_of(past)
    recent = known / (1 + ages / max([40, *(3 * season for season in seasons[:1])])) ** 2
    centre = total(y * recent) / total(recent)
    size = 1 if is_logarithm else abs(centre)
    deviation = mean(abs(y - centre), recent)
    spread = deviation + size * (_BLIND * (count < 1.5) + 1e-9) + 1e-300
    is_amount = is_an_amount(y) * (1.0 - is_logarithm)
    zeros = is_amount * mean(np.where(y == 0, 1.0, 0.0), recent)

    raw = adjusted = despiked(
        (y - centre) / spread * known, known, seasons, 1000 * np.maximum(zeros - 0.1, 0)
    )
    seasonal, amounts, facts = 0, list[Rows](), list[Rows]()
    for period in seasons:
        adjusted, ahead, *more = season_of(adjusted, known, period, steps)
        seasonal, amounts, facts = seasonal + ahead, amounts + more[0], facts + more[1]
    absent = 2 - len(seasons)
    amounts, facts = amounts + [0] * SEASON_FEATURES[0] * absent, facts + [0] * SEASON_FEATURES[1] * absent

    rungs = int(np.log2(window_for(seasons))) + 1
    levels, ends, slopes = _lines(adjusted, known, rungs)
    changes, pairs = _changes(adjusted, known, recent, rungs), known * shifted(known, 1)
    at_step, further = _between_rungs(steps, rungs), _between_rungs(4 * steps, rungs)
    raw_change = mean(abs(raw - shifted(raw, 1)), recent * pairs)
    beyond = np.maximum(steps / 2 ** (rungs - 1), 1) ** np.log2(_GROWTH)
    unit = (
        sum(change * share for change, share in zip(changes, at_step, strict=True)) + 0.01 * raw_change
    ) * beyond
    level = levels[:, [0]]
    anchor = level + seasonal

    rungs_read = [*range(_SPANS), rungs - 1]
    amounts += [(back(adjusted, age) - level) * back(known, age) for age in range(_LAST)]
    amounts += [levels[:, [rung]] - level for rung in rungs_read[1:]]
    amounts += [ends[:, [rung]] - level for rung in rungs_read[1:]]
    amounts += [slopes[:, [rung]] * steps for rung in rungs_read]
    for shares in (at_step, further):
        amounts += [levels @ shares - level, (slopes @ shares) * steps]
    moves, first = (adjusted - shifted(adjusted, 1)) * pairs, changes[0]
    power = mean(moves * moves, recent * pairs) + TINY
    facts += [np.log(change / unit) for change in (*changes[:6], changes[-1])]
    facts += [np.log(0.05 + mean(abs(moves), pairs * np.exp(-ages / span)) / first) for span in (3, 12)]
    facts += [mean(moves * shifted(moves, lag), recent * pairs) / power * 2 for lag in (1, 2, 3)]
    facts += [
        np.log(1 + raw_change / first),
        np.log(0.5 + np.sqrt(power) / first) * 2,
        mean(moves, pairs) / (mean(abs(moves), pairs) + TINY),
        mean(np.where(abs(y - shifted(y, 1)) > 0, 0.0, 1.0), recent * pairs),
        np.log(np.minimum(steps, 5000)) / 2 - 1,
        1 / steps,
        np.log(np.minimum(count, 5000)) / 2 - 2,
        2 / count,
        np.log(np.minimum(steps / count, 4)) / 2 + 1,
        back(known, 0),
        total(known * np.exp(-ages / 4)) / 4,
        float(is_logarithm),
        is_amount,
        2 * zeros,
        is_amount * np.log(clipped((anchor + centre / spread) / unit, 0.05, 100)) / 2,
        is_logarithm * np.log(clipped(unit * spread, 0.005, 2)) / 2,
    ]
    inputs = [*(clipped(amount / unit, -_FAR, _FAR) for amount in amounts), *facts]
    usual = centre + spread * (seasonal + mean(adjusted, known / (1 + ages / _LONG) ** 2))
    return Features(inputs, centre + spread * anchor, spread * unit, zeros, usual, deviation > 1e-14 * size)


def _lines(z: Rows, known: Rows, rungs: int) -> tuple[Rows, Rows, Rows]:
    """With memories of 1, 2, 4... steps: the mean, and the end and the slope of the line by least squares."""
    powers = _fading(z.shape[1], rungs)
    mass = known @ powers[0]
    age, square, levels, product = (
        x @ powers[power] / mass for x, power in ((known, 1), (known, 2), (z, 0), (z, 1))
    )
    slopes = (levels * age - product) / (np.maximum(square - age * age, 0) + 0.01)
    return levels, levels + slopes * age, slopes


@lru_cache(maxsize=8)
def _fading(columns: int, rungs: int) -> Array:
    """Weights that fade with age, times the age to the power 0, 1 and 2: (3, columns, rungs)."""
    ages = np.arange(columns)[::-1, None]
    weights = np.exp(-ages / 2.0 ** np.arange(rungs)) + 1e-9 / (1 + ages) ** 4.0
    return np.array([weights * ages**power for power in range(3)])


def _changes(z: Rows, known: Rows, recent: Rows, rungs: int) -> list[Rows]:
    """The mean change over 1, 2, 4... steps. Where few pairs show one, it follows from the one before."""
    changes: list[Rows] = []
    for rung in range(rungs):
        guess, trust = (_GROWTH * changes[-1], 0.5 * 2**rung / (1 + 2**rung / 20)) if rung else (1, 0.1)
        if 2**rung < z.shape[1]:
            pairs = recent * shifted(known, 2**rung)
            guess = (total(abs(z - shifted(z, 2**rung)) * pairs) + trust * guess) / (total(pairs) + trust)
        changes.append(np.maximum(guess, changes[-1]) if rung else guess)
    return changes


def _between_rungs(steps: Array, rungs: int) -> Array:
    """(rungs, steps): the shares that interpolate between spans of 1, 2, 4... steps."""
    return (1 - abs(np.minimum(np.log2(steps), rungs - 1) - np.arange(rungs)[:, None])).clip(0)
