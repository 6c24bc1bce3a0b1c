"""The errors that a model of a table will have on new rows, measured with twins that never saw those rows."""

import math
import statistics
import warnings
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from sengi.checks import Array
from sengi.errors import InputError
from sengi.tables.columns.effects import Targets
from sengi.tables.columns.identifiers import group_numbers
from sengi.tables.kinds import TableModel
from sengi.tables.search.splits import FIFTH, Fold, Kinship, find_kinship, forward_folds
from sengi.tables.workflow.fitting import Rows, fitted
from sengi.training.serial_blas import serial_blas

_FEWEST_TO_HOLD_OUT = 10  # rows
_ENOUGH_GROUPS = 40  # held out; fewer say little, so further folds are fitted
_MOST_REFITTED = 100_000  # rows, over those folds
_FOLD_STARTS = 2, 0, 4, 1, 3  # among each five groups. The middle one is first, so that shares are rounded.
_LINEAR_CELLS, _LINEAR_ROWS = 10_000_000, 100_000  # the most that the linear baseline is fitted to


class Assessment(NamedTuple):
    """The error on rows that neither training nor any choice saw, beside those of two baselines."""

    rows: int
    metric: Literal["RMSE", "error rate"]
    model: float
    linear: float
    constant: float
    folds: list[float]  # the model's error on each
    spread: float | None  # their standard deviation, if there are several
    full: float | None = None  # the error of the model that taught it, if it has `max_bytes`


class Guesses(NamedTuple):
    """A twin of the model. Then, for rows that it never saw, its guesses and those of its rivals."""

    twin: TableModel
    model: Array
    linear: Array
    constant: Array
    full: Array

    @classmethod
    def of(cls, twin: TableModel, X: Any, linear: Array, constant: Array) -> "Guesses":
        own = twin.predict(X)
        return cls(twin, own, linear, constant, twin.full_.predict(X) if twin.full_ else own)


class Trial(NamedTuple):
    """A model, and the rows that were held out from it, in random order. The assessment may cover more folds."""

    model: TableModel
    X: Any  # a frame, or windows
    y: Array
    predicted: Array
    assessment: Assessment


class Assessments(NamedTuple):
    main: Trial | None  # on new identifiers if there are any, and on later rows if the user named a time
    known: Trial | None  # on further rows of identifiers that training met
    forward: Trial | None  # on the latest dates, if the main one is not
    copies: int  # rows that have one


def assess(
    model: TableModel, rows: Rows, dates: Array | None, seed: int, parts: int | None = None
) -> Assessments:
    """The errors of a model that was fitted to these rows. `dates` are those of a column that orders them.

    With `parts`, the main one is cross-validated in so many folds.
    """
    kin, random = _kinship(model.full_ or model, rows), np.random.default_rng(seed)
    copies = int(np.sum(np.bincount(kin.copies)[kin.copies] > 1))
    if len(rows.y) < _FEWEST_TO_HOLD_OUT and not parts:
        return Assessments(None, None, None, copies)

    def folds(groups: Array, time: Array | None, parts: int | None = None) -> list[Fold]:
        if time is None:
            return random_folds(groups, rows.y if model.classifying else None, parts, random)
        return [Fold(*map(random.permutation, f)) for f in forward_folds(groups, time, parts or 1, random)]

    identifiers = [column.name for column in model.columns_ if column.identifies]
    rows = rows._replace(groups=kin.owners)
    anonymous = rows._replace(X=rows.X.with_columns(pl.lit(None).alias(name) for name in identifiers))
    return Assessments(
        _trial(model, anonymous, folds(kin.new, rows.time, parts)),
        None if kin.owners is None else _trial(model, rows, _known(folds(kin.known, rows.time), kin.owners)),
        _trial(model, rows, folds(kin.known, dates)) if dates is not None and rows.time is None else None,
        copies,
    )


def error(guess: Any, truth: Array, classifying: bool) -> float:
    """The error rate, or the RMSE."""
    if classifying:
        return float(np.mean(guess != truth))
    return float(np.hypot.reduce(guess - truth) / math.sqrt(len(truth)))


def _kinship(model: TableModel, rows: Rows) -> Kinship:
    from sengi.tables.frames import read_every  # it imports scikit-learn

    y = (rows.y.rank("dense").cast(int) - 1 if model.classifying else rows.y.cast(float)).to_numpy()
    targets = Targets(y[:, None], model.classifying)
    return find_kinship(model.encoding_, read_every(model, rows.X), targets, rows.groups)


def _known(folds: Sequence[Fold], owners: Array) -> list[Fold]:
    """The first fold, with only the held-out rows whose identifier is met in training, if there are any."""
    met = (Fold(training, held[np.isin(owners[held], owners[training])]) for training, held in folds[:1])
    return [fold for fold in met if len(fold.held)]


def random_folds(
    groups: Array, classes: pl.Series | None, parts: int | None, random: np.random.Generator
) -> list[Fold]:
    """Every fifth group of a shuffle, or each of its `parts`. Sorted by class first, each class gives its share."""
    rows = random.permutation(len(groups))
    groups = group_numbers(groups[rows])
    first = np.unique(groups, return_index=True)[1]
    order = np.arange(len(first))
    if classes is not None:
        order = classes[rows[first]].rank("ordinal").arg_sort().to_numpy()
    wanted = math.ceil(_ENOUGH_GROUPS * FIFTH / len(first)) if len(first) < len(rows) else 1
    starts = [start for start in _FOLD_STARTS if start < len(first)] if len(first) > 1 else []
    affordable = starts[: min(wanted, 1 + _MOST_REFITTED // len(rows))]
    if parts and parts > len(first):
        raise InputError(
            f"{parts:,} folds need as many rows or groups, but there are {len(first):,}. Ask for fewer."
        )
    masks = (
        np.isin(groups, order[start :: parts or FIFTH]) for start in (range(parts) if parts else affordable)
    )
    return [Fold(rows[~is_held], rows[is_held]) for is_held in masks]


def _trial(model: TableModel, rows: Rows, folds: Sequence[Fold]) -> Trial | None:
    if not folds:
        return None
    guesses = [_guesses(model, rows.take(fold.training), rows.X[fold.held]) for fold in folds]
    return trial_of(guesses, [rows.y[fold.held].to_numpy() for fold in folds], rows.X[folds[0].held])


def trial_of(guesses: Sequence[Guesses], truths: Sequence[Array], X: Any) -> Trial:
    """From each fold's guesses and true values. `X` has the inputs of the first."""
    twin, truth = guesses[0].twin, np.concatenate(truths)
    ours, linear, constant, full = (
        error(np.concatenate(parts), truth, twin.classifying)
        for parts in zip(*(own[1:] for own in guesses), strict=True)
    )
    each = [error(own.model, y, twin.classifying) for own, y in zip(guesses, truths, strict=True)]
    assessment = Assessment(
        len(truth),
        "error rate" if twin.classifying else "RMSE",
        ours,
        linear,
        constant,
        each,
        statistics.stdev(each) if each[1:] else None,
        None if twin.max_bytes is None else full,
    )
    return Trial(twin, X, truths[0], guesses[0].model, assessment)


def _guesses(model: TableModel, seen: Rows, new: pl.DataFrame) -> Guesses:
    from sklearn.base import clone

    groups, time = (None if v is None or len(set(v.tolist())) < 2 else v for v in (seen.groups, seen.time))
    twin = fitted(clone(model), seen.X, seen.y, groups, time)
    full = twin.full_ or twin
    few = min(_LINEAR_ROWS, _LINEAR_CELLS // full.encoding_.width(fine=False))
    constant = seen.y.mode().min() if model.classifying else seen.y.mean()
    linear = _linear_guess(full, seen.X[:few], seen.y[:few].to_numpy(), new)
    return Guesses.of(twin, new, linear, np.full(len(new), constant))


def _linear_guess(model: TableModel, X: pl.DataFrame, y: Array, new: pl.DataFrame) -> Array:
    """Ridge or logistic regression on the inputs that the model's networks get, less the fine ones."""
    from sklearn.linear_model import LogisticRegression, RidgeCV

    def encoded(frame: pl.DataFrame) -> Array:
        cells = [column.read(frame[column.name]) for column in model.encoding_.used]
        return model.encoding_.encode(cells, len(frame), fine=False).astype(float)

    def guess(linear: Any) -> Array:
        return np.concatenate([linear.predict(encoded(rows)) for rows in new.iter_slices(10_000)])

    with serial_blas(), warnings.catch_warnings(action="ignore"):  # a baseline need not fully converge
        if not model.classifying:
            offset, scale = np.median(y), model.target_scale_.scale
            ridge = RidgeCV(np.logspace(-3, 3, 7)).fit(encoded(X), (y - offset) / scale)
            return offset + scale * guess(ridge)
        classes, numbers = np.unique(y, return_inverse=True)
        if len(classes) == 1:
            return classes.repeat(len(new))
        return classes[guess(LogisticRegression(max_iter=200).fit(encoded(X), numbers))]
