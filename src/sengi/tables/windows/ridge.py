"""Ridge regression, with the penalty that does best on rows that are held out.

One decomposition gives every group's held-out errors in closed form, for each penalty.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sengi.checks import Array

_PENALTIES = np.logspace(-4, 1, 11)  # for each feature
_USUAL = 4  # the place of the one to take if nothing can be held out
_QUIET = 0.1  # of the mean deviation: no feature is scaled up as if it had less
_MOST_HELD = 2000  # rows
_BLOCK = 4096  # rows in double at once


class Ridge(NamedTuple):
    matrix: Array  # a row for each feature, and then the biases
    held: Array  # the rows that were held out in turn
    held_outputs: Array


def ridge(features: Array, y: Array, weights: Array, groups: list[Array], rows: int) -> Ridge:
    """Fitted to the first `rows`. Any further ones judge it, and else each of the `groups` of rows in turn."""
    fit = _Decomposed(features[:rows], y[:rows], weights[:rows])
    penalties = _PENALTIES * features.shape[1]
    if rows < len(y):
        held = np.arange(rows, len(y))
        outputs = np.array([applied(fit.matrix(penalty), features[held]) for penalty in penalties])
    else:
        enough = np.cumsum([0, *map(len, groups)])[:-1] < _MOST_HELD
        groups = groups[: enough.sum()]
        held = np.concatenate([np.zeros(0, int), *groups])
        outputs = y[held] - fit.held_errors(groups, penalties)
    errors = ((outputs - y[held]) ** 2).sum(axis=2) @ weights[held]
    best = int(errors.argmin()) if len(held) else _USUAL
    return Ridge(fit.matrix(penalties[best]), held, outputs[best])


def applied(matrix: Array, features: Array) -> Array:
    return features @ matrix[:-1] + matrix[-1]


def deviations(features: Array, weights: Array) -> tuple[Array, Array]:
    """Each feature's mean, and the scale that it is divided by."""
    shares = weights / weights.sum()
    mean, square = (np.einsum("i,ij,ij->j", shares, features, other) for other in (np.ones((1, 1)), features))
    deviation = np.sqrt(np.maximum(square - mean**2, 0))
    return mean, deviation + _QUIET * deviation.mean() + 1e-6


class _Decomposed:
    """Z = U √λ Vᵀ, for the standard features Z, whose rows are multiplied by the roots of their weights."""

    def __init__(self, features: Array, y: Array, weights: Array) -> None:
        self._features, self._roots = features, np.sqrt(weights / weights.mean())[:, None]
        self._mean, self._scale = deviations(features, weights)
        self._level = np.average(y, axis=0, weights=weights)
        self._y = (y - self._level) * self._roots
        if len(y) <= features.shape[1]:
            standard = self._standard(slice(None))
            sizes, left = self._spectrum(standard @ standard.T)
            self._right = standard.T @ left / np.sqrt(sizes)
        else:
            sizes, self._right = self._spectrum(
                sum((part.T @ part for _, part in self._blocks()), np.zeros(1))
            )
        pull = sum(part.T @ self._y[rows] for rows, part in self._blocks())
        self._sizes, self._pull = sizes, self._right.T @ pull

    def matrix(self, penalty: float) -> Array:
        weights = self._right @ (self._pull / (self._sizes + penalty)[:, None]) / self._scale[:, None]
        return np.vstack([weights, self._level - self._mean @ weights])

    def held_errors(self, groups: list[Array], penalties: Array) -> Array:
        """(penalties, rows, targets): (I − H)⁻¹ times a group's residuals, for its block H of the hat matrix."""
        rows = np.concatenate([np.zeros(0, int), *groups])
        turned, roots, bounds = (
            self._standard(rows) @ self._right,
            self._roots[rows],
            np.cumsum([0, *map(len, groups)]),
        )
        errors = np.empty((len(penalties), len(rows), self._y.shape[1]))
        for own, penalty in zip(errors, penalties, strict=True):
            own[:] = self._y[rows] - turned @ (self._pull / (self._sizes + penalty)[:, None])
            basis = np.hstack([turned / np.sqrt(self._sizes + penalty), roots / len(self._y) ** 0.5])
            for part in map(slice, bounds, bounds[1:]):
                own[part] = _unfitted(basis[part], own[part])
        return errors / roots

    def _standard(self, rows: slice | Array) -> Array:
        return (self._features[rows] - self._mean) / self._scale * self._roots[rows]

    def _blocks(self) -> Iterator[tuple[slice, Array]]:
        for start in range(0, len(self._y), _BLOCK):
            yield (rows := slice(start, start + _BLOCK)), self._standard(rows)

    @staticmethod
    def _spectrum(gram: Array) -> tuple[Array, Array]:
        sizes, directions = np.linalg.eigh(gram)
        kept = sizes > 1e-10 * max(sizes[-1], 1)
        return sizes[kept], directions[:, kept]


def _unfitted(basis: Array, residuals: Array) -> Array:
    """(I − B Bᵀ)⁻¹ r, by way of the smaller of B's two sides."""
    rows, columns = basis.shape
    if rows <= columns:
        return np.linalg.solve(np.eye(rows) - basis @ basis.T, residuals)
    return residuals + basis @ np.linalg.solve(np.eye(columns) - basis.T @ basis, basis.T @ residuals)
