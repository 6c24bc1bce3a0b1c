"""The first rows of a stream, kept until there are enough of them to learn an encoding from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.reading import cells

ENOUGH_ROWS = 100


class Batch(NamedTuple):
    table: list[Array]  # every column, used or not
    y: Array
    weights: Array

    def joined(self, later: "Batch") -> "Batch":
        table = [_joined(pair) for pair in zip(self.table, later.table, strict=True)]
        return Batch(table, np.concatenate([self.y, later.y]), np.concatenate([self.weights, later.weights]))


def _joined(parts: Sequence[Array]) -> Array:
    """A part with nothing but gaps reads as numbers, whatever its column holds."""
    kinds = {part.dtype.kind for part in parts}
    if "O" in kinds:
        return np.concatenate([part if part.dtype == object else cells.as_text(part) for part in parts])
    return np.concatenate([cells.as_dates("", part) for part in parts] if "M" in kinds else parts)
