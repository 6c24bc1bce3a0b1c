"""How a model's predictions change along one input, and how true its probabilities are."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from sengi.checks import Array
from sengi.tables.columns.encoding import Column
from sengi.tables.kinds import TableModel
from sengi.tables.workflow.assessing import Trial

_ROWS, _POINTS, _MOST_LABELS, _MOST_CLASSES = 200, 30, 10, 5
_ENDS = 0.02, 0.98  # the quantiles that a curve spans
_ROWS_PER_BIN, _MOST_BINS = 20, 10


class Effect(NamedTuple):
    values: Array  # of the input: numbers, dates or labels
    curves: dict[str, Array]  # the mean prediction at each, or the mean probability of some classes


def effect(model: TableModel, trial: Trial, column: Column) -> Effect:
    """The mean over some held-out rows, with the column set to each value in turn (Friedman 2001)."""
    cells, X = trial.X[column.name], trial.X[:_ROWS]
    values = column.read(cells)
    if not len(rows := _commonest(values) if column.kind == "category" else _spread(values)):
        return Effect(values[:0], {})
    grid = pl.concat([X] * len(rows)).with_columns(cells[rows.repeat(len(X))])
    if not model.classifying:
        return Effect(values[rows], {"": model.predict(grid).reshape(len(rows), -1).mean(axis=1)})
    chances = model.predict_proba(grid).reshape(len(rows), len(X), -1).mean(axis=1)
    classes = list(model.classes_)
    shown = classes[1:] if len(classes) == 2 else [c for c, _ in Counter(trial.y).most_common(_MOST_CLASSES)]
    return Effect(values[rows], {str(label): chances[:, classes.index(label)] for label in shown})


def calibration(trial: Trial) -> tuple[Array, Array, Array]:
    """For bins of held-out rows: the mean probability that was given, how often it came true, and the rows.

    Of two classes that is the second's probability, and of more, the likeliest one's.
    """
    assert trial.model.classifying
    chances, classes = trial.model.predict_proba(trial.X), trial.model.classes_
    named = np.ones(len(chances), int) if len(classes) == 2 else chances.argmax(axis=1)
    given, came_true = chances[np.arange(len(named)), named], classes[named] == trial.y
    bins = np.array_split(np.argsort(given), np.clip(len(given) // _ROWS_PER_BIN, 1, _MOST_BINS))
    said, found, rows = np.transpose([(given[own].mean(), came_true[own].mean(), len(own)) for own in bins])
    return said, found, rows


def _commonest(labels: Array) -> Array:
    """A row for each of the commonest labels."""
    cells = labels.tolist()
    return np.array([cells.index(label) for label, _ in Counter(cells).most_common(_MOST_LABELS)], int)


def _spread(values: Array) -> Array:
    """Rows with distinct values, at even quantiles."""
    known = np.flatnonzero(values == values)
    if len(distinct := known[np.unique(values[known], return_index=True)[1]]) <= _POINTS:
        return distinct
    rows = known[np.argsort(values[known])][(np.linspace(*_ENDS, _POINTS) * len(known)).astype(int)]
    return rows[np.unique(values[rows], return_index=True)[1]]
