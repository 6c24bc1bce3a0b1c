"""How large a regressor's errors are from row to row.

All is in the networks' units. A row's level is its prediction in those units, with any line.
"""

import math
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.errors import InputError
from sengi.network.network import Network
from sengi.tables.search.averaging import mean_outputs

MOST_ERRORS = 2000  # that are kept


class Law(NamedTuple):
    """Errors grow as (base + slope · max(level − low, 0)) ** power. Each field has a number for each target."""

    low: Array
    base: Array
    slope: Array
    power: Array

    @classmethod
    def even(cls, targets: int) -> "Law":
        return cls(*np.repeat([[0.0], [1.0], [0.0], [0.0]], targets, axis=1))

    def __call__(self, levels: Array) -> Array:
        return (self.base + self.slope * np.maximum(levels - self.low, 0)) ** self.power


class Noise(NamedTuple):
    """The size of a row's error is the `law` of its level, times the exponential of the `members`' mean."""

    law: Law
    members: list[Network]
    errors: Array  # (rows, targets): held-out errors over their sizes, or NaN
    are_zero: Array  # whether each of those had a target of 0

    @classmethod
    def even(cls, errors: Array) -> "Noise":
        return cls(Law.even(errors.shape[1]), [], errors, np.zeros(errors.shape, bool))

    def sizes(self, levels: Array, inputs: Array) -> Array:
        return self.law(levels) * np.exp(mean_outputs(self.members, inputs))

    def factors(self, level: float) -> Array:
        """For each target, the multiple of the size that holds a share `level` of the errors, as in split conformal
        prediction. It holds as many of those whose target is not zero."""
        factors = []
        for errors, are_zero in zip(abs(self.errors.T), self.are_zero.T, strict=True):
            known = ~np.isnan(errors)
            if math.ceil((known.sum() + 1) * level) > known.sum():
                raise InputError(
                    f"Bounds at the level {level:g} need {math.ceil(level / (1 - level))} held-out errors, but this "
                    f"model has {known.sum()}. Fit it to more rows, or ask for a lower level."
                )
            factors.append(max(_quantile(errors[rows], level) for rows in (known, known & ~are_zero)))
        return np.array(factors)

    def with_more(self, errors: Array, are_zero: Array) -> "Noise":
        errors, are_zero = np.vstack([self.errors, errors]), np.vstack([self.are_zero, are_zero])
        return self._replace(errors=errors[-MOST_ERRORS:], are_zero=are_zero[-MOST_ERRORS:])


def _quantile(values: Array, level: float) -> float:
    rank = min(math.ceil((len(values) + 1) * level), len(values))
    return float(np.sort(values)[rank - 1]) if rank else 0.0
