"""The rows that an estimator is given, with all that is known about each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.reading import cells
from sengi.reading.columns.labels import fold

_SMALL = 500  # rows, counted by weight


class Batch(NamedTuple):
    table: list[Array]  # every column, used or not
    y: Array
    weights: Array
    groups: Array | None = None  # a number for each row, shared by those that belong together
    time: Array | None = None
    effects: Array | None = None  # of its labels, from other rows alone; NaN where the encoding's own will do

    def take(self, rows: Any) -> "Batch":
        rest = (None if values is None else values[rows] for values in self[1:])
        return Batch([values[rows] for values in self.table], *rest)  # type: ignore[arg-type]

    def joined(self, later: "Batch") -> "Batch":
        """The rows of both, without groups or times. Only the first may have effects."""
        table = [_joined(pair) for pair in zip(self.table, later.table, strict=True)]
        y, weights = np.concatenate([self.y, later.y]), np.concatenate([self.weights, later.weights])
        if self.effects is None:
            return Batch(table, y, weights)
        effects = np.pad(self.effects, [(0, len(later.y)), (0, 0)], constant_values=np.nan)
        return Batch(table, y, weights, effects=effects)

    def canonical(self) -> tuple["Batch", Array]:
        """The rows to train on, and the number that each had here.

        In a small table, a whole weight becomes so many rows and the rows are sorted, so that neither their
        order nor the way of repeating them changes the model.
        """
        weights = self.weights
        if weights.sum() > _SMALL or (weights != weights.round()).any():
            return self if weights.all() else self.take(weights > 0), np.flatnonzero(weights)
        rows = np.repeat(np.arange(len(weights)), weights.astype(int))
        keys = [*(y.astype(str) if y.dtype == object else y for y in self.y.T), *map(_sortable, self.table)]
        rows = rows[np.lexsort([key[rows] for key in keys])]
        return self.take(rows)._replace(weights=np.ones(len(rows))), rows


def _sortable(values: Array) -> Array:
    return np.array([fold(str(cell)) for cell in values]) if values.dtype == object else values


def _joined(parts: Sequence[Array]) -> Array:
    """The parts of a column as one. A part with nothing but gaps reads as numbers, whatever the others hold."""
    kinds = {part.dtype.kind for part in parts}
    if "O" in kinds:
        return np.concatenate([part if part.dtype == object else cells.as_text(part) for part in parts])
    return np.concatenate([cells.as_dates("", part) for part in parts] if "M" in kinds else parts)
