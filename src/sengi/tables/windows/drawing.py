"""Random filters, with thresholds where the data's own values lie."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from sengi.checks import Array
from sengi.network.scaling import standardise
from sengi.tables.windows.filters import Bank, Filters, Shape

_MOST_UNITS, _FEWEST_UNITS = 4096, 1024  # at an effort of 1
_WORK = 1.5e9  # units times steps, that are paid for
_MANY_WINDOWS = 2000  # from which on the last layer's fit grows with the cube of the units, so half are drawn
_LIMIT = 16_384  # units, at any effort
_TOGETHER = 16  # units that share a draw of their shape
_TAPS, _MOST_CHANNELS = (5, 9, 9), 8
_REACH, _LONGEST_SPAN = 0.9, 4096  # of a typical window; steps
_SMOOTH_SHARE, _LEVEL_SHARE = 0.35, 0.2  # of the filters: with weights that wander; that see a constant too
_PATCHES, _SOFTNESS = 512, 30  # that place the thresholds; those on either side of one that its ramp spans
_STEEPEST = 0.002  # the least width of a ramp, in deviations of its filter's outputs


def draw_filters(recordings: Sequence[Array], effort: float, random: np.random.Generator) -> Filters:
    lengths = np.array([len(recording) for recording in recordings])
    scale, _ = standardise(recordings, np.ones(lengths.sum()))
    filters = Filters([], scale, int(lengths.max()), bool(lengths.min() == lengths.max()))
    most = _MOST_UNITS // (1 + (len(lengths) > _MANY_WINDOWS))
    units = min(effort * np.clip(_WORK / lengths.sum(), _FEWEST_UNITS, most), _LIMIT)
    typical, channels = int(np.median(lengths)), len(scale.scale)
    shapes = Counter(_shape(typical, channels, random) for _ in range(math.ceil(units / _TOGETHER)))
    steps = np.concatenate([filters.standard(recording) for recording in recordings])
    for shape, draws in sorted(shapes.items()):
        patches = _patches(steps, lengths, shape, random)
        filters.banks.append(
            Bank.of(shape, _thresholded(_weights(shape, draws * _TOGETHER, random), patches))
        )
    return filters


def _shape(steps: int, channels: int, random: np.random.Generator) -> Shape:
    """Spacings and numbers of channels are even in their logarithms."""
    taps = min(int(random.choice(_TAPS)), max(2, steps // 2), steps)
    widest = max(1, int(min(_REACH * (steps - 1), _LONGEST_SPAN) / max(taps - 1, 1)))
    spacing, read = (int((most + 1) ** random.random()) for most in (widest, min(channels, _MOST_CHANNELS)))
    return Shape(int(random.integers(channels - read + 1)), read, taps, spacing)


def _weights(shape: Shape, units: int, random: np.random.Generator) -> Array:
    weights = random.normal(size=(shape.taps, shape.channels, units))
    weights = np.where(random.random(units) < _SMOOTH_SHARE, weights.cumsum(axis=0), weights)
    weights -= weights.mean(axis=0) * (random.random(units) > _LEVEL_SHARE) * (shape.taps > 1)
    return weights.reshape(-1, units)


def _patches(steps: Array, lengths: Array, shape: Shape, random: np.random.Generator) -> Array:
    """What a layer reads at random steps, as rows. Each recording has the same chance."""
    which = random.integers(len(lengths), size=_PATCHES)
    ends, own = lengths.cumsum()[which], lengths[which]
    places = ends - 1 - random.integers(np.maximum(own - shape.span, 1))
    read = np.maximum(places[:, None] - shape.lags, (ends - own)[:, None])
    return steps[read, shape.columns].reshape(_PATCHES, -1)


def _thresholded(weights: Array, patches: Array) -> Array:
    """A layer's matrix, in which each unit is halfway up its ramp on one of the patches.

    A ramp spans a share of the patches, so it is steep where they crowd, as in a quiet stretch among loud ones.
    """
    sums, units = np.sort(patches @ weights, axis=0), np.arange(weights.shape[1])
    thresholds = np.einsum("ij,ji->i", patches[units % _PATCHES], weights)
    ranks = (sums < thresholds).sum(axis=0) + np.array([[-_SOFTNESS], [_SOFTNESS]])
    lower, upper = sums[ranks.clip(0, _PATCHES - 1), units]
    widths = np.maximum(
        upper - lower, _STEEPEST * np.maximum(sums.std(axis=0), 0.2 * np.linalg.norm(weights, axis=0))
    )
    return np.vstack([weights / widths, 0.5 - thresholds / widths])
