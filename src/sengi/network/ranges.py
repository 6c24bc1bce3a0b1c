"""The least and greatest value of each column that a network was fitted to. Integer exports are scaled by them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sengi.checks import Array

_ABREAST = 64  # rows that are compared at once, since NumPy is slow down a narrow array


class Ranges(NamedTuple):
    """Each is (2, columns), in the user's units: the lows, then the highs."""

    inputs: Array
    outputs: Array

    @classmethod
    def of(
        cls, inputs: Sequence[Array], outputs: Sequence[Array], before: "Ranges | None" = None
    ) -> "Ranges":
        """Those of some recordings, widened to take in any from `before`."""
        earlier = [[side] for side in before] if before else [[], []]
        return cls(ends([*inputs, *earlier[0]]), ends([*outputs, *earlier[1]]))


def ends(arrays: Sequence[Array]) -> Array:
    """Missing cells are left out, and a column of nothing else gets zeros."""
    found = np.full((2, arrays[0].shape[1]), np.nan)
    for end, pick in zip(found, (np.fmin, np.fmax), strict=True):
        for rows in filter(len, arrays):
            pick(end, _reduced(pick, rows), out=end)
    return found if np.isfinite(found).all() else np.nan_to_num(found)


def _reduced(pick: np.ufunc, rows: Array) -> Array:
    whole = len(rows) // _ABREAST * _ABREAST
    if whole > _ABREAST and rows.size and rows.flags.c_contiguous:
        abreast = pick.reduce(rows[:whole].reshape(whole // _ABREAST, -1)).reshape(_ABREAST, -1)
        rows = np.concatenate([abreast, rows[whole:]])
    return pick.reduce(rows)
