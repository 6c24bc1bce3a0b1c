"""Lone wild readings, which a sensor or a logger made and the plant did not."""

import numpy as np

from sengi.checks import Array

_WINDOW = 7  # steps, whose median stands for the signal. Up to three in a row can be spikes.
_WILD = 8  # robust deviations of the difference from that median
_LEAST_HEIGHT = 0.25  # of the signal's range; a lower spike does little harm
_MOST_SPIKES = 0.04  # of the steps; more are the way that the signal is
_FAR_OUT = 3  # times its range: how far outside it an input's spike lies
_LEAP, _MOSTLY = 0.1, 0.7  # of an input's range, and of an output's pulses
_ECHO = 3  # steps either side, within which a pulse of an input excuses one of an output


def without_spikes(
    us: list[Array], ys: list[Array], usual: Array | None
) -> tuple[list[Array], list[Array], int]:
    """The recordings with each output's spikes missing and each input's smoothed over, and how many there were.

    A pulse in both an input and an output is the plant's response, and stays. So does an input that is
    within its `usual` range, where that is known.
    """
    from scipy.ndimage import maximum_filter1d

    u, y, cuts = np.concatenate(us), np.concatenate(ys), np.cumsum([len(y) for y in ys])[:-1]
    smooth_u, smooth_y = (np.concatenate([_running_median(part) for part in side]) for side in (us, ys))
    wild_u, wild_y = _stand_out(u, smooth_u, _LEAST_HEIGHT), _stand_out(y, smooth_y, _LEAST_HEIGHT)
    wild_y &= ~maximum_filter1d(wild_u.any(axis=1), 2 * _ECHO + 1)[:, None]
    wild_y &= ~_answers_to_steps(u, wild_y)
    answered = maximum_filter1d(_far_from_usual(y, smooth_y).any(axis=1), 6 * _ECHO + 1)[:, None]
    wild_u = _stand_out(u, smooth_u, _FAR_OUT) & ~answered & (np.ptp(smooth_u, axis=0) > 0)
    if usual is not None:
        wild_u &= abs(u - usual.mean(axis=0)) > np.ptp(usual, axis=0)
    cleaned = np.where(wild_u, smooth_u, u), np.where(wild_y, np.nan, y)
    return np.split(cleaned[0], cuts), np.split(cleaned[1], cuts), int(wild_u.sum() + wild_y.sum())


def bridged(values: Array) -> Array:
    """With a straight line across each gap in a column."""
    steps, whole = np.arange(len(values)), values.astype(float)
    for column in whole.T:
        known = ~np.isnan(column)
        column[:] = np.interp(steps, steps[known], column[known]) if known.any() else 0
    return whole


def _running_median(values: Array) -> Array:
    from scipy.ndimage import median_filter

    return median_filter(bridged(values), (_WINDOW, 1), mode="mirror")


def _stand_out(values: Array, smooth: Array, least_height: float) -> Array:
    away = np.nan_to_num(abs(values - smooth))
    usual = np.quantile(away, 0.8, axis=0)  # about a standard deviation, for noise
    wild = away > np.maximum(_WILD * usual, least_height * np.ptp(smooth, axis=0))
    return wild & (wild.sum(axis=0) <= max(1, _MOST_SPIKES * len(values)))


def _answers_to_steps(u: Array, wild: Array) -> Array:
    """For each output, whether its pulses come just after an input's steps, far more often than by chance."""
    leaps = (abs(np.diff(u, axis=0, prepend=u[:1])) > _LEAP * np.ptp(u, axis=0)).any(axis=1)
    after = np.convolve(leaps, np.ones(_ECHO + 1))[: len(u)] > 0
    return (wild[after].sum(axis=0) >= np.maximum(_MOSTLY * wild.sum(axis=0), 3)) & (
        after.mean() < 1 - _MOSTLY
    )


def _far_from_usual(values: Array, smooth: Array) -> Array:
    low, high = np.quantile(smooth, [0.05, 0.95], axis=0)
    return abs(values - (low + high) / 2) > high - low
