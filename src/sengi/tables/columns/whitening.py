"""Uncorrelated inputs, for tables whose columns move together, such as spectra or banks of sensors.

What matters there is often a small difference between columns, which gradient descent is very slow to find.
A model that reads such differences cannot take a typical value for a missing one, so that is inferred.
"""

from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.network.network import Network

_MOST_INPUTS, _MOST_ROWS = 2000, 20_000  # the time grows with the cube of the inputs
_FAINT = 1e-4  # of the mean variance; a direction with less is turned down again, not up
_COLLINEAR = 0.01  # a direction of the standardised inputs with less variance is hard to learn
_FEWEST_COLLINEAR = 0.1  # of the directions, for a second search to be worth its time
_EMPTY = 1e-9  # a direction with less variance holds rounding alone
_RIDGE = 1e-6  # of the mean variance


class Whitening(NamedTuple):
    """(inputs − mean) @ basis are the principal components, with about equal variance.

    A direction along which no row varied, as with a category's inputs, is dropped: a new row that strayed
    along it would otherwise be flung far away.
    """

    mean: Array
    basis: Array
    relations: Array  # for `infer_gaps`

    @classmethod
    def learn(cls, inputs: Array) -> "Whitening | None":
        """The whitening of these inputs, or None if few directions are hard to learn."""
        if not 1 < inputs.shape[1] <= _MOST_INPUTS:
            return None
        some = inputs[:: 1 + len(inputs) // _MOST_ROWS].astype(np.float64)
        mean, covariance = some.mean(axis=0), np.cov(some.T)
        sizes = np.sqrt(covariance.diagonal()) + 1e-30
        spectrum = np.linalg.eigvalsh(covariance / np.outer(sizes, sizes))
        spectrum = spectrum[spectrum > _EMPTY]
        if not len(spectrum) or np.mean(spectrum < _COLLINEAR) < _FEWEST_COLLINEAR:
            return None
        variances, directions = np.linalg.eigh(covariance)
        variances = variances.clip(0)
        gains = np.sqrt(variances) / (variances + _FAINT * variances.mean())
        basis = directions * gains * np.sqrt(variances.sum() / (gains**2 @ variances))
        precision = directions / (variances + _RIDGE * variances.mean()) @ directions.T
        return cls(mean.astype(np.float32), basis.astype(np.float32), np.vstack([precision, mean]))

    def fold_into(self, network: Network) -> None:
        """Let a network that was fitted to whitened inputs take them as they are."""
        network.weights[0] = self.basis @ network.weights[0]
        network.biases[0] -= self.mean @ network.weights[0].astype(np.float64)


def infer_gaps(inputs: Array, gaps: Array, relations: Array) -> None:
    """Replace the inputs where `gaps` is true by their likeliest values, given the rest of their row.

    `relations` is the inverse of the inputs' covariance, with their mean as a last row.
    """
    precision, mean = relations[:-1], relations[-1]
    rows = np.flatnonzero(gaps.any(axis=1))
    patterns, kinds = np.unique(gaps[rows], axis=0, return_inverse=True)
    for kind, missing in enumerate(patterns):
        alike = rows[kinds.ravel() == kind]
        pull = precision[missing] @ np.where(missing, 0, inputs[alike] - mean).T
        shift = np.linalg.lstsq(precision[np.ix_(missing, missing)], pull)[0]
        inputs[np.ix_(alike, missing)] = (mean[missing] - shift.T).clip(-5, 5)
