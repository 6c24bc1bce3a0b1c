"""Quick tests of whether something in a table bears on its targets, for choices that precede any training."""

from typing import NamedTuple

import numpy as np

from sengi.checks import Array

_MOST_ROWS = 10_000
_MOST_CLASSES = 20  # the commonest stand for the rest
_MOST_INPUTS = 500  # for a linear fit
_MOST_PARTNERS = 30  # inputs, whose slopes are compared


class Targets(NamedTuple):
    """(rows, targets): numbers with NaN for a gap, or the numbers of classes."""

    values: Array
    are_classes: bool

    def matrix(self, rows: Array) -> Array:
        """These rows as centred columns of like size."""
        values = self.values[rows]
        if self.are_classes:
            commonest = (np.argsort(-np.bincount(y), kind="stable")[:_MOST_CLASSES] for y in values.T)
            flags = np.hstack([y[:, None] == top for y, top in zip(values.T, commonest, strict=True)])
            return flags - flags.mean(axis=0)
        return np.column_stack([standardised(y) for y in values.T])


def standardised(values: Array) -> Array:
    """With mean 0 and deviation 1, whatever the units. A gap is 0."""
    known = np.isfinite(values)
    values = values / (abs(values[known]).max(initial=0) or 1)
    values = np.where(known, values - values[known].sum() / max(known.sum(), 1), 0)
    return values / (values.std() or 1)


def some_rows(rows: int, most: int = _MOST_ROWS) -> Array:
    """A fixed sample in rising order. Even steps could fall in with a period of the table."""
    return np.arange(rows) if rows <= most else np.sort(np.random.default_rng(0).choice(rows, most, False))


def unexplained(inputs: Array, responses: Array) -> Array:
    """What a ridge regression on the inputs leaves of centred responses."""
    if inputs.shape[1] > _MOST_INPUTS:
        return responses
    inputs = inputs - inputs.mean(axis=0, dtype=np.float64)
    gram = inputs.T @ inputs + np.eye(inputs.shape[1])
    return responses - inputs @ np.linalg.solve(gram, inputs.T @ responses)


def side_effects(inputs: Array, residuals: Array) -> Array:
    """Columns whose level moves with the residuals' spread, or with their slope along one of the inputs."""
    partners = inputs[:, :_MOST_PARTNERS] - inputs[:, :_MOST_PARTNERS].mean(axis=0)
    return np.hstack([abs(residuals), *(partners * column[:, None] for column in residuals.T[:3])])


def chance_of_no_effect(levels: Array, responses: Array) -> float:
    """The p-value of Kruskal and Wallis's test that the rows of each level respond alike.

    It is the least over the columns of `responses`, times their number (Bonferroni).

    >>> levels = np.arange(60) % 3
    >>> chance_of_no_effect(levels, levels[:, None] + np.sin(np.arange(60))[:, None] / 9) < 1e-9
    True
    """
    from scipy import stats  # the commands start without SciPy

    _, levels, sizes = np.unique(levels, return_inverse=True, return_counts=True)
    ranks = stats.rankdata(responses, axis=0) - (len(levels) + 1) / 2
    ranks = ranks[:, ranks.any(axis=0)]
    if len(sizes) < 2 or not ranks.size:
        return 1.0
    sums = np.add.reduceat(ranks[np.argsort(levels)], np.cumsum(sizes) - sizes)
    between = np.sum(sums**2 / sizes[:, None], axis=0)
    return float(stats.chi2.sf(np.max(between / ranks.var(axis=0, ddof=1)), len(sizes) - 1) * ranks.shape[1])
