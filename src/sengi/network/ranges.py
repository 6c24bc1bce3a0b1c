"""The least and greatest value of each column that a network was fitted to. Integer exports are scaled by them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.kernels.routines.folding import fold
from sengi.network.arrays import chunks


class Ranges(NamedTuple):
    """Each is (2, columns), in the user's units: the lows, then the highs."""

    inputs: Array
    outputs: Array

    @classmethod
    def of(
        cls,
        inputs: Sequence[Array],
        outputs: Sequence[Array],
        before: "Ranges | None" = None,
        weights: Array | None = None,
    ) -> "Ranges":
        """Those of some recordings' rows that have any weight, widened to take in any from `before`."""
        found = ends(inputs, weights), ends(outputs, weights)
        return cls(*(map(ends, zip(found, before, strict=True)) if before else found))


def ends(arrays: Sequence[Array], weights: Array | None = None) -> Array:
    """Cells that do not count are left out, and a column of nothing else gets zeros."""
    found = np.empty((2, arrays[0].shape[1]))
    found[0], found[1] = np.inf, -np.inf
    for rows, chunk in chunks(arrays):
        fold(_widen, chunk, np.ones(len(chunk), np.float32) if weights is None else weights[rows], found)
    return np.where(found[0] <= found[1], found, 0)


def counts(value: Any, weight: Any) -> Any:
    return (abs(value) < np.inf) & (weight > 0)


def _widen(value: Any, weight: Any, low: Any, high: Any) -> tuple[Any, Any]:
    value = np.where(counts(value, weight), value, np.nan)  # which fails both tests
    return np.where(value < low, value, low), np.where(value > high, value, high)
