"""The plainly linear part of a regression, which goes on outside the data where networks flatten."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.tables.columns.codes import as_number
from sengi.tables.columns.effects import some_rows, standardised
from sengi.tables.columns.encoding import Encoding

_MOST_INPUTS = 300
_ROWS_PER_TERM = 3
_SPARE_ROWS = 10  # beyond the terms, that will do for one bend in each column
_MOST_TERMS = 700  # the time grows with their cube
_FEWEST_LEVELS = 4  # of a column; two or three values say nothing of a bend
_BENDS = ([0.05, 0.25, 0.5, 0.75, 0.95], [0.2, 0.5, 0.8], [0.5])  # quantiles, as many as the rows afford
_BENT = 3.5  # the F statistic of a column's bends, above which they are no accident
_SLIGHT = 1e-3  # of a slope's variance: bends that explain less do not count
_PLAIN = 8  # a slope's least size, in standard errors
_LEAST_SHARE = 0.25  # of the unexplained variance, that a slope must explain
_LEAST_OWN = 0.01  # of a slope's variance, that the other terms cannot stand in for
_STEADY = 0.25  # of a slope's variance: the most that its change with another input may explain
_MOST_CANCELLING = 4  # the slopes' summed variance, over the target's
_RIDGE = 1e-8


class Line(NamedTuple):
    """Adds Σ (x − centre) · slope to each prediction, in the user's units.

    x is a column's number as it is, with no bend, or its date in days since 1970. A missing cell or a mark
    adds nothing, even where the networks' input for it is inferred.
    """

    columns: Array  # places among the used columns
    centres: Array  # (columns,)
    slopes: Array  # (columns, targets)

    @np.errstate(over="ignore")
    def __call__(self, table: Sequence[Array]) -> Array:
        values = np.array([as_number(table[place]) for place in self.columns.tolist()])
        offsets = np.subtract(values.T, self.centres, order="C")
        return (offsets if np.isfinite(offsets).all() else np.nan_to_num(offsets)) @ self.slopes


def find_line(
    encoding: Encoding, table: Sequence[Array], y: Array, weights: Array, rows: Array
) -> Line | None:
    """The line through the columns whose effect on a target is large, straight and steady. None if none is.

    It goes by `rows` alone, which should hold no copies.
    """
    codes = encoding.number_codes
    if not codes or encoding.width(fine=False) > _MOST_INPUTS:
        return None
    rows = rows[some_rows(len(rows))]
    table, y, weights = [values[rows] for values in table], y[rows], weights[rows]
    places, (centres, scales) = np.array(list(codes)), np.array([code[:2] for code in codes.values()]).T
    with np.errstate(over="ignore"):
        x = np.nan_to_num((np.column_stack([as_number(table[place]) for place in places]) - centres) / scales)
    x, inputs = x.clip(-1e15, 1e15), encoding.encode(table, len(rows), fine=False)
    others = np.delete(inputs, encoding.first_inputs[places], axis=1)

    slopes = np.zeros((len(places), y.shape[1]))
    for target, values in enumerate(y.T):
        known = ~np.isnan(values)
        slopes[:, target] = _plain_slopes(x[known], others[known], values[known], weights[known])
    kept = slopes.any(axis=1)
    return Line(places[kept], centres[kept], (slopes / scales[:, None])[kept]) if kept.any() else None


def _plain_slopes(x: Array, others: Array, y: Array, weights: Array) -> Array:
    """The slope of y along each column of x where it is plainly linear, and else 0.

    An additive model with bends in every column is fitted. Bends that explain nothing are dropped, and then
    the slopes of straight columns that the data leave in doubt.
    """
    slopes, unit = np.zeros(x.shape[1]), standardised(y)
    quantiles = _affordable_bends(len(y), x.shape[1], others.shape[1])
    if quantiles is None or not unit.any():
        return slopes
    bends = [_bends(column, quantiles) for column in x.T]
    fit = _LeastSquares(np.hstack([x, *bends, others]), unit, weights)
    edges = x.shape[1] + np.cumsum([0, *(bend.shape[1] for bend in bends)])

    straight = []
    for column in range(x.shape[1]):
        own = list(range(edges[column], edges[column + 1]))
        harmless = max(_BENT * len(own) * fit.noise, _SLIGHT * fit.explained([column, *own]))
        if own and fit.loss_without(own) <= harmless:
            fit.drop(own)
            straight.append(column)
    while straight:
        weakest = min(straight, key=lambda column: fit.loss_without([column]))
        if not fit.loss_without([weakest]) < _PLAIN**2 * fit.noise:
            break
        fit.drop([weakest], unless_above=_BENT * fit.noise)
        straight.remove(weakest)

    plain = [column for column in straight if fit.is_plain(column, np.hstack([x, others]))]
    if np.sum(fit.coefficients[plain] ** 2) <= _MOST_CANCELLING:
        slopes[plain] = fit.coefficients[plain] / fit.sizes[plain] * np.ptp(y) / np.ptp(unit)
    return slopes


def _affordable_bends(rows: int, columns: int, others: int) -> list[float] | None:
    for quantiles in _BENDS:
        terms = columns * (1 + len(quantiles)) + others
        if terms <= min(rows / _ROWS_PER_TERM, _MOST_TERMS):
            return quantiles
    return _BENDS[-1] if terms + _SPARE_ROWS <= rows else None


def _bends(values: Array, quantiles: list[float]) -> Array:
    """Hinges at some of a column's inner values."""
    levels = np.unique(values)
    if len(levels) < _FEWEST_LEVELS:
        return np.empty((len(values), 0))
    knots = np.unique(np.quantile(levels[1:-1], quantiles, method="nearest"))
    return np.maximum(values[:, None] - knots, 0)


class _LeastSquares:
    """A weighted fit to standardised terms, from which terms can be dropped."""

    def __init__(self, terms: Array, y: Array, weights: Array) -> None:
        self._roots = np.sqrt(weights / weights.sum())
        terms, y = (values - self._roots**2 @ values for values in (terms, y))
        self.sizes = np.sqrt(self._roots**2 @ terms**2) + 1e-300
        self._terms, self._y = terms * (self._roots[:, None] / self.sizes), y * self._roots
        self._inverse = np.linalg.inv(self._terms.T @ self._terms + _RIDGE * np.eye(terms.shape[1]))
        self.coefficients = self._inverse @ (self._terms.T @ self._y)
        rows = 1 / np.sum(self._roots**4)
        self.noise = np.sum(self._residuals() ** 2) / max(rows - terms.shape[1] - 1, 1) + _RIDGE**2

    def explained(self, terms: list[int]) -> float:
        return np.sum((self._terms[:, terms] @ self.coefficients[terms]) ** 2)

    def loss_without(self, terms: list[int]) -> float:
        """How much the mean squared error would rise."""
        own = self.coefficients[terms]
        return own @ np.linalg.solve(self._inverse[np.ix_(terms, terms)], own)

    def drop(self, terms: list[int], unless_above: float = np.inf) -> None:
        if self.loss_without(terms) <= unless_above:
            shift = np.linalg.solve(self._inverse[np.ix_(terms, terms)], self._inverse[terms]).T
            self.coefficients = self.coefficients - shift @ self.coefficients[terms]
            self._inverse = self._inverse - shift @ self._inverse[terms]

    def is_plain(self, term: int, partners: Array) -> bool:
        """Whether a slope stands out of the noise, rests on many rows, and changes little with any partner."""
        slope, pulls = self.coefficients[term], self._terms[:, term] * self._residuals()
        partners = partners - self._roots**2 @ partners
        changes = (pulls @ partners) ** 2 / (self._terms[:, term] ** 2 @ partners**2 + 1e-300)
        leverage = np.minimum(self._terms[:, term] ** 2, 0.99)
        error = np.sqrt(np.sum((pulls / (1 - leverage)) ** 2))  # robust to outliers and uneven noise (HC3)
        is_large = slope**2 > max((_PLAIN * error) ** 2, _LEAST_SHARE * np.sum(self._residuals() ** 2))
        is_its_own = self.loss_without([term]) > _LEAST_OWN * slope**2
        return bool(is_large and is_its_own and changes.max() < _STEADY * slope**2)

    def _residuals(self) -> Array:
        return self._y - self._terms @ self.coefficients
