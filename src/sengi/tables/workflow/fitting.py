"""A model for a table.

scikit-learn takes a second to import, so it waits until there is something to fit.
"""

import warnings
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from sengi.checks import Array
from sengi.errors import InputError
from sengi.tables.kinds import TableModel

Task: TypeAlias = Literal["regression", "classification"]


class Rows(NamedTuple):
    """A table to learn from. `groups` and `time` have a value for each row, if the user named such columns."""

    X: pl.DataFrame
    y: pl.Series
    groups: Array | None = None
    time: Array | None = None

    def take(self, rows: Array) -> "Rows":
        groups, time = (None if values is None else values[rows] for values in (self.groups, self.time))
        return Rows(self.X[rows], self.y[rows], groups, time)


def task_for(target: Array) -> Task:
    """Classification for text, booleans and two distinct values, and regression for other numbers."""
    return "regression" if target.dtype.kind in "iuf" and len(np.unique(target)) != 2 else "classification"


def fit_table(rows: Rows, task: Task, seed: int = 0, **options: Any) -> TableModel:
    """A `Regressor` or a `Classifier` with these options, fitted to every row."""
    return fitted(estimator_for(rows.y, task, seed, **options), *rows)


def fitted(
    model: TableModel, X: Any, y: pl.Series, groups: Array | None, time: Array | None = None
) -> TableModel:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # the summary counts them
        return model.fit(X, y, groups=groups, time=time)


def estimator_for(y: pl.Series, task: Task, seed: int, **options: Any) -> TableModel:
    from sengi.tables.classifier import Classifier
    from sengi.tables.regressor import Regressor

    if task == "classification" and y.n_unique() < 2:
        raise InputError(f"The column {y.name!r} holds one class alone. Check that it is the right column.")
    return (Regressor if task == "regression" else Classifier)(random_state=seed, **options)
