"""A model for the windows of a log, and its error on stretches that a twin never saw."""

import warnings
from typing import NamedTuple

import numpy as np
import polars as pl

from sengi.checks import Array
from sengi.tables.kinds import TableModel
from sengi.tables.search.splits import Fold
from sengi.tables.workflow.assessing import Guesses, Trial, random_folds, trial_of
from sengi.tables.workflow.cutting import clear_of
from sengi.tables.workflow.fitting import fitted
from sengi.training.serial_blas import serial_blas


class Windows(NamedTuple):
    X: Array  # (count, steps, channels)
    y: pl.Series
    groups: Array
    ends: Array  # among the rows of the log

    def take(self, rows: Array) -> "Windows":
        return Windows(self.X[rows], self.y[rows], self.groups[rows], self.ends[rows])


def fitted_to(model: TableModel, windows: Windows) -> TableModel:
    return fitted(model, windows.X, windows.y, windows.groups if np.ptp(windows.groups) else None)


def assess_windows(model: TableModel, windows: Windows, seed: int, parts: int | None) -> Trial | None:
    """Whole groups are held out, and a window that shares a row with one of them is not trained on."""
    if not np.ptp(windows.groups):
        return None
    classes, steps = windows.y if model.classifying else None, windows.X.shape[1]
    folds = [
        Fold(training[clear_of(windows.ends[training], windows.ends[held], steps)], held)
        for training, held in random_folds(windows.groups, classes, parts, np.random.default_rng(seed))
    ]
    if not (folds := [fold for fold in folds if len(fold.training)]):
        return None
    guesses = [_guesses(model, windows.take(training), windows.X[held]) for training, held in folds]
    return trial_of(guesses, [windows.y[held].to_numpy() for _, held in folds], windows.X[folds[0].held])


def _guesses(model: TableModel, seen: Windows, new: Array) -> Guesses:
    """The linear baseline reads each channel's mean and deviation."""
    from sklearn.base import clone
    from sklearn.linear_model import LogisticRegression, RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    def moments(X: Array) -> Array:
        return np.nan_to_num(np.hstack([np.nanmean(X, axis=1), np.nanstd(X, axis=1)]))

    twin, y = fitted_to(clone(model), seen), seen.y.to_numpy()
    linear = constant = np.full(len(new), seen.y.mode().min() if model.classifying else seen.y.mean())
    if seen.y.n_unique() > 1:
        with serial_blas(), warnings.catch_warnings(action="ignore"):
            last = LogisticRegression(max_iter=200) if model.classifying else RidgeCV()
            linear = make_pipeline(StandardScaler(), last).fit(moments(seen.X), y).predict(moments(new))
    return Guesses.of(twin, new, linear, constant)
