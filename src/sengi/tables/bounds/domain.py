"""Where the training rows lay, in a few numbers: each column's range, and the clusters that the rows form."""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.tables.columns.codes import OWN_INPUTS, CategoryCode, NumberCode, as_number
from sengi.tables.columns.effects import some_rows
from sengi.tables.columns.encoding import Encoding

NEW_LABEL = 1.5  # the remoteness of a row that has one
_MARGIN = 0.1  # of a column's range, on each side
_MOST_ROWS, _FEWEST_ROWS = 4000, 40
_MOST_DIRECTIONS, _MOST_CLUSTERS = 32, 16
_ROWS_PER_CLUSTER, _SMALLEST_CLUSTER = 20, 5  # so that no centre is a row
_RIDGE = 1e-3  # on the variances within clusters, where a column's own is about 1
_USUAL, _LEEWAY = 0.995, 1.15  # the quantile of held-out distances that is the limit, and a factor on it
_CORE = 0.2  # the remoteness of a drawn row


class Domain(NamedTuple):
    """A row is outside if its remoteness is over 1. That is the greatest of three:

    - |x − middle| / reach, for each column of numbers or dates that has a value;
    - the root of the distance from `inputs @ basis` to the nearest of the `centres`, for those columns' inputs;
    - `NEW_LABEL`, if a column with few labels has a new one.
    """

    middles: Array  # (numbers,)
    reaches: Array
    basis: Array  # (numbers, directions)
    centres: Array  # (clusters, directions)

    @classmethod
    def learn(cls, encoding: Encoding, table: Sequence[Array], groups: Array, seed: int) -> "Domain":
        """From the cells of the used columns. Half of the `groups` of rows place the clusters, and half size them."""
        ends = [_ends(as_number(table[place]), code) for place, code in encoding.number_codes.items()]
        rows, random = some_rows(len(groups), _MOST_ROWS), np.random.default_rng(seed)
        inputs = encoding.encode([values[rows] for values in table], len(rows), fine=False)
        points = inputs[:, number_inputs(encoding)].astype(float)
        is_held = random.permutation(groups.max() + 1)[groups[rows]] % 2 == 1
        return cls(*_spans(np.reshape(ends, (-1, 2))), *_clusters(points[~is_held], points[is_held], random))

    @classmethod
    def between(cls, lows: Array, highs: Array) -> "Domain":
        """Each column's range alone, with a margin."""
        margins = _MARGIN * (highs - lows)
        spans = _spans(np.column_stack([lows - margins, highs + margins]))
        return cls(*spans, np.zeros((len(lows), 1)), np.zeros((1, 1)))

    @np.errstate(over="ignore")
    def remoteness(self, encoding: Encoding, table: Sequence[Array], inputs: Array) -> Array:
        far = np.sqrt(self._distances(encoding, inputs))
        for place, middle, reach in zip(encoding.number_codes, self.middles, self.reaches, strict=True):
            far = np.fmax(far, abs(as_number(table[place]) - middle) / reach)
        return np.maximum(far, NEW_LABEL * (inputs[:, label_inputs(encoding)] == 0).any(axis=1))

    def extended(self, encoding: Encoding, table: Sequence[Array], inputs: Array) -> "Domain":
        """The same, stretched to take in more rows. A few strays among them do not stretch the clusters."""
        ends = np.column_stack([self.middles - self.reaches, self.middles + self.reaches])
        for own, place in zip(ends, encoding.number_codes, strict=True):
            low, high = (pick.reduce(as_number(table[place])) for pick in (np.fmin, np.fmax))
            margin = _MARGIN * (np.fmax(high, own[1]) - np.fmin(low, own[0]))
            own[:] = low - margin if low < own[0] else own[0], high + margin if high > own[1] else own[1]
        distances = np.sort(self._distances(encoding, inputs))
        limit = max(1, min(np.quantile(distances, _USUAL), distances[-_SMALLEST_CLUSTER:][0]))
        return Domain(*_spans(ends), self.basis / limit, self.centres / limit)

    def drawn(self, rows: int, random: np.random.Generator) -> Array:
        """The inputs of the columns of numbers, for made-up rows within the clusters."""
        centres = random.choice(self.centres, rows)
        noise = random.normal(size=centres.shape) * _CORE / math.sqrt(centres.shape[1])
        return (centres + noise) @ np.linalg.pinv(self.basis)

    def _distances(self, encoding: Encoding, inputs: Array) -> Array:
        return _to_nearest(inputs[:, number_inputs(encoding)] @ self.basis, self.centres)


def number_inputs(encoding: Encoding) -> Array:
    return encoding.first_inputs[list(encoding.number_codes)]


def label_inputs(encoding: Encoding) -> Array:
    """An input that is zero for a new label alone, for each column in which new ones are not to be expected."""
    are_few = [
        isinstance(column.code, CategoryCode)
        and len(column.code.labels) < OWN_INPUTS
        and not column.identifies
        for column in encoding.used
    ]
    return encoding.first_inputs[np.flatnonzero(are_few)]


@np.errstate(over="ignore")
def _ends(values: Array, code: NumberCode) -> tuple[float, float]:
    """Past each extreme by a margin, or by twice its lead over the third, since a long tail will go on."""
    known = np.sort(values[~np.isnan(values)])
    if not len(known) or known[0] == known[-1]:
        return code.centre - code.scale, code.centre + code.scale
    margin, third = _MARGIN * (known[-1] - known[0]), min(2, len(known) - 1)
    below, above = (
        max(margin, 2 * lead) for lead in (known[third] - known[0], known[-1] - known[-1 - third])
    )
    return known[0] - below, known[-1] + above


def _spans(ends: Array) -> tuple[Array, Array]:
    low, high = np.nan_to_num(ends).T / 2
    return high + low, np.maximum(high - low, np.finfo(float).tiny)


def _clusters(points: Array, held: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """A basis and centres, in which the spread within clusters is round, and few `held` points lie beyond 1."""
    if 2 * min(len(points), len(held)) < _FEWEST_ROWS or not points.shape[1]:
        return np.zeros((points.shape[1], 1)), np.zeros((1, 1))
    from scipy.cluster.vq import kmeans2  # the commands start without SciPy or scikit-learn
    from sklearn.utils.extmath import randomized_svd

    directions = np.eye(min(points.shape[1], _MOST_DIRECTIONS))
    if points.shape[1] > _MOST_DIRECTIONS:
        directions = randomized_svd(points - points.mean(axis=0), _MOST_DIRECTIONS, n_iter=2, random_state=0)[
            2
        ].T
    points = points @ directions
    starts = random.choice(points, min(len(points) // _ROWS_PER_CLUSTER, _MOST_CLUSTERS), replace=False)
    with warnings.catch_warnings(action="ignore"):  # of a cluster that is empty
        centres, owners = kmeans2(points, starts, minit="matrix")
    within = points - centres[owners]
    variances, axes = np.linalg.eigh(within.T @ within / len(points))
    rounding = axes / np.sqrt(variances + _RIDGE)
    basis = directions @ rounding
    centres = centres[np.bincount(owners, minlength=len(centres)) >= _SMALLEST_CLUSTER] @ rounding
    usual = max(np.quantile(_to_nearest(held @ basis, centres), _USUAL), 1)
    limit = usual * (_LEEWAY + 2 / math.sqrt(len(held)))
    return basis / limit, centres / limit


def _to_nearest(points: Array, centres: Array) -> Array:
    return np.min([np.linalg.norm(points - centre, axis=1) for centre in centres], axis=0)
