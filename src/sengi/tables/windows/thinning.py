"""The few filters that best stand in for all of them, within `max_bytes`."""

from collections.abc import Sequence

import numpy as np

from sengi.checks import Array
from sengi.tables.windows.filters import Filters, Shape
from sengi.tables.windows.heads import Head
from sengi.tables.windows.ridge import applied, deviations

_PER_CHANNEL, _PER_BANK = 3, 1 + len(Shape._fields)  # numbers in an export, besides the weights
_WINDOWS, _MOST_STEPS = 2000, 400_000  # that the full model answers
_STRETCH, _SHIFT, _GAIN, _BLEND = (
    0.15,
    0.08,
    0.15,
    0.4,
)  # the most by which a new window departs from a true one
_RIDGE = 1e-3


def unit_costs(filters: Filters, outputs: int) -> Array:
    """The numbers that each unit adds to an export."""
    return np.concatenate([[len(bank.matrix) + outputs] * bank.units for bank in filters.banks])


def fixed_cost(filters: Filters, outputs: int) -> int:
    return _PER_CHANNEL * len(filters.scale.scale) + outputs


def least_cost(filters: Filters, outputs: int) -> int:
    """That of the dearest filter that may be drawn for one channel, so that it does not depend on the draw."""
    return (
        fixed_cost(filters, outputs) + _PER_BANK + max(10 + outputs, int(unit_costs(filters, outputs).min()))
    )


def thinned(
    filters: Filters,
    heads: list[Head],
    recordings: Sequence[Array],
    features: Array,
    room: int,
    random: np.random.Generator,
) -> tuple[Filters, list[Head]] | None:
    """Filters and heads of up to `room` numbers, or None if these are. `features` are those of the recordings."""
    matrix = np.hstack([head.matrix for head in heads])
    costs, room = unit_costs(filters, matrix.shape[1]), room - fixed_cost(filters, matrix.shape[1])
    if costs.sum() + _PER_BANK * len(filters.banks) <= room:
        return None
    true = features[random.permutation(len(features))[: 2 * _WINDOWS]]
    count = min(_WINDOWS, _MOST_STEPS * len(recordings) // sum(map(len, recordings)) + 1)
    lessons = np.vstack([true, filters.pooled([_varied(recordings, random) for _ in range(count)])])
    weights = np.repeat([max(1, count / len(true) / 2), 1], [len(true), count])

    mean, scale = deviations(lessons, weights)
    standard = ((lessons - mean) / scale * np.sqrt(weights / weights.sum())[:, None]).astype(np.float32)
    scores = standard @ (matrix[:-1] * scale[:, None])
    banks = np.repeat(range(len(filters.banks)), [bank.units for bank in filters.banks])
    units = np.sort(_chosen(standard, scores, costs, banks, room))

    own = standard[:, units].astype(float)
    slopes = np.linalg.solve(own.T @ own + _RIDGE * np.eye(len(units)), own.T @ scores) / scale[units, None]
    small = np.vstack([slopes, applied(matrix, mean) - mean[units] @ slopes])
    departures = applied(small, features[:, units]) - applied(matrix, features)
    cuts = np.cumsum([head.matrix.shape[1] for head in heads])[:-1]
    parts = zip(heads, np.hsplit(small, cuts), np.hsplit(departures, cuts), strict=True)
    return filters.only(units), [Head(own, head.sharpness, head.held_outputs + by) for head, own, by in parts]


def _varied(recordings: Sequence[Array], random: np.random.Generator) -> Array:
    """A true window, stretched, shifted and scaled a little, and blended with another."""
    first, second = (recordings[place] for place in random.integers(len(recordings), size=2))
    stretch, shift, gain = random.uniform(-1, 1, 3) * [_STRETCH, _SHIFT, _GAIN]
    times = (0.5 + shift + (1 + stretch) * np.linspace(-0.5, 0.5, len(first))).clip(0, 1)
    first, second = (_resampled(recording, times) for recording in (first, second))
    blend = first + _BLEND * random.random() ** 2 * (second - first)
    return blend + gain * (blend - blend.mean(axis=0))


def _resampled(recording: Array, times: Array) -> Array:
    places = times * (len(recording) - 1)
    before, after = recording[np.floor(places).astype(int)], recording[np.ceil(places).astype(int)]
    return before + (places % 1)[:, None] * (after - before)


def _chosen(standard: Array, scores: Array, costs: Array, banks: Array, room: int) -> list[int]:
    """Orthogonal least squares (Chen et al. 1989): next, the unit that explains most of the rest for its cost."""
    pull, sizes = standard.T @ scores, np.einsum("ij,ij->j", standard, standard, dtype=float) + _RIDGE
    factors = np.empty((min(room // costs.min(), len(costs)), len(costs)))  # of Cholesky's, row by row
    prices, chosen = (costs + _PER_BANK).astype(float), list[int]()
    while (prices <= room).any():
        unit = int(np.where(prices <= room, (pull**2).sum(axis=1) / sizes / prices, -1).argmax())
        earlier, root = factors[: len(chosen)], np.sqrt(sizes[unit])
        factors[len(chosen)] = row = (standard[:, unit] @ standard - earlier[:, unit] @ earlier) / root
        pull, sizes = pull - np.outer(row, pull[unit] / root), np.maximum(sizes - row**2, _RIDGE)
        room -= prices[unit]
        chosen.append(unit)
        prices = np.where(banks == banks[unit], costs, prices)
        prices[chosen] = np.inf
    return chosen
