"""`Regressor`."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.network.scaling import Scale, standardise
from sengi.reading.columns.marks import find_marks, without_marks
from sengi.tables.arguments import read_targets, read_weights
from sengi.tables.batch import Batch
from sengi.tables.columns.effects import Targets
from sengi.tables.columns.screening import ENOUGH_ROWS
from sengi.tables.frames import read_new
from sengi.tables.line import Line, find_line
from sengi.tables.updating import StreamingEstimator

_CLEARLY = 0.8  # of an error. A line stays unless networks do so much better without it.
_CONSTANT_SCALE = 1e-12  # of a constant target: so small that the networks cannot disturb it
_LEAST_SCALE = 0.05  # of a target's deviation. A line may leave less, but later rows may stray from it.


class Regressor(RegressorMixin, StreamingEstimator):  # type: ignore[misc]
    """Predicts one or several numbers from a table of numbers, text, booleans and dates, with gaps.

    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    >>> model = Regressor(random_state=0).fit(X, 100 + 10 * X[:, 0] * X[:, 1])
    >>> model.predict([[0.5, 0.8]]).round()
    array([104.])
    """

    classifying: ClassVar[Literal[False]] = False
    line_: Line | None
    target_scale_: Scale  # of what the line leaves
    target_marks_: list[list[float]]

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from more rows. The first call is a whole `fit`, and each later one is a pass over its rows.

        If the first has under 100, the call that brings the total to 100 fits afresh, and fixes the encoding.
        """
        with self._all_or_nothing():
            are_first = not self.__sklearn_is_fitted__()
            return self._partial_fit(X, *self._read_targets(y, sample_weight, are_first=are_first))

    def predict(self, X: Any) -> Array:
        return self._shaped(self._answers(*read_new(self, X)))

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Array, Array]:
        """Bounds that hold about a share `level` of new rows' targets, from the errors on held-out rows."""
        level, (table, rows) = checks.real("level", level, above=0, below=1), read_new(self, X)
        (ensemble,), predicted = self.ensembles_, self._answers(table, rows)
        half_widths = np.tile(_half_widths(ensemble.errors, level), (rows, 1))
        if ensemble.fallback and (strangers := self.encoding_.strangers(table, rows)).any():
            half_widths[strangers] = _half_widths(ensemble.fallback.errors, level)
        half_widths *= self.target_scale_.scale
        return self._shaped(predicted - half_widths), self._shaped(predicted + half_widths)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², as the mean over the targets. Each leaves out the rows where it is missing."""
        predicted = self._answers(*read_new(self, X))
        y = self._without_marks(read_targets(self._in_order(y), self, np.float64)[0])
        weights = read_weights(sample_weight, len(y))
        if len(y) != len(predicted) or not (known := ~np.isnan(y)).any():
            raise InputError(
                f"X has {len(predicted):,} rows, and y has {len(y):,}. They must pair up, with some target."
            )
        columns = zip(y.T, predicted.T, known.T, strict=True)
        scores = [r2_score(t[k], p[k], sample_weight=weights[k]) for t, p, k in columns if k.any()]
        return float(np.mean(scores))

    def _read_targets(self, y: Any, weights: Any, *, are_first: bool) -> tuple[Array, Array]:
        """The targets and the weights. A row whose only targets are marks such as -999 gets no weight."""
        array, is_vector, names = read_targets(y if are_first else self._in_order(y), self, np.float64)
        if (bad := np.isinf(array).any(axis=1) | np.isnan(array).all(axis=1)).any():
            raise InputError(
                f"Input y contains NaN or infinity at row {bad.argmax()}. Drop the rows that have no target."
            )
        weights = read_weights(weights, len(array))
        if are_first:
            self._is_vector, self.target_names_ = is_vector, names
            self.target_marks_ = [find_marks(y) if self.guess_missing else [] for y in array[weights > 0].T]
        array = self._without_marks(array)
        return array, weights * ~np.isnan(array).all(axis=1)

    def _without_marks(self, y: Array) -> Array:
        if y.shape[1] != len(self.target_marks_):
            raise InputError(
                f"y has {y.shape[1]} columns, but this model has {len(self.target_marks_)} targets."
            )
        found = (find_marks(values) if self.guess_missing else [] for values in y.T)
        columns = zip(y.T, self.target_marks_, found, strict=True)
        return np.column_stack([without_marks(values, old + new) for values, old, new in columns])

    def _numbered(self, y: Array) -> Targets:
        return Targets(y, are_classes=False)

    def _learn_targets(self, batch: Batch, copies: Array, glance: Callable[[], float], is_all: bool) -> None:
        """Learn their scale, and a line unless the networks do clearly better without it."""
        table, y, weights, *_ = batch
        (offset, scale), constant = standardise([y], weights)
        whole = Scale(offset, np.where(constant & is_all, _CONSTANT_SCALE * scale, scale))
        line = find_line(self.encoding_, table, y, weights, np.unique(copies, return_index=True)[1])
        self.line_, self.target_scale_ = None, whole
        if line is None:
            return

        def error_with(line: Line | None, scale: Scale) -> float:
            self.line_, self.target_scale_ = line, scale
            return glance() * np.mean((scale.scale / whole.scale) ** 2)

        (offset, left), _ = standardise([y - line(table)], weights)
        rest = Scale(offset, left.clip(_LEAST_SCALE * whole.scale, whole.scale) if is_all else whole.scale)
        with_line = error_with(line, rest)
        is_all_there_is = with_line > _CLEARLY * np.sum((left / scale)[~constant] ** 2)
        if is_all_there_is or error_with(None, whole) >= _CLEARLY * with_line:
            self.line_, self.target_scale_ = line, rest

    def _training_sets(self, batch: Batch) -> list[Batch]:
        offset, scale = self.target_scale_
        return [batch._replace(y=(batch.y - offset - (self.line_(batch.table) if self.line_ else 0)) / scale)]

    def _answers(self, table: list[Array], rows: int) -> Array:
        (outputs,), (offset, scale) = self._outputs(table, rows), self.target_scale_
        return outputs * scale + offset + (self.line_(table) if self.line_ else 0)

    def _restart_with_stand_ins(self, latest: Batch, every: Batch) -> None:
        """Fit afresh, but keep for intervals the errors that true rows met, since stand-ins have no noise."""
        earlier = self.ensembles_[0].errors * self.target_scale_.scale
        errors = np.concatenate([earlier, self._answers_to_all(latest.table) - latest.y])[-ENOUGH_ROWS:]
        super()._restart_with_stand_ins(latest, every)
        self.ensembles_ = [self.ensembles_[0]._replace(errors=errors / self.target_scale_.scale)]

    def _shaped(self, values: Array) -> Array:
        return values[:, 0] if self._is_vector else values

    def _remarks(self) -> list[str]:
        used = self.encoding_.used
        names = [repr(used[place].name) for place in self.line_.columns] if self.line_ else []
        marks = sorted({mark for marks in self.target_marks_ for mark in marks})
        return [
            *[f"Predictions follow a straight line in {', '.join(names)}."] * bool(names),
            *(f"The target {mark:g} was taken as missing." for mark in marks),
        ]


def _half_widths(errors: Array, level: float) -> Array:
    """For each target, a quantile of its errors, as in split conformal prediction."""
    half_widths = []
    for sizes in abs(errors.T):
        known = np.sort(sizes[~np.isnan(sizes)])
        rank = math.ceil((len(known) + 1) * level)
        if rank > len(known):
            raise InputError(
                f"Bounds at the level {level:g} need {math.ceil(level / (1 - level))} held-out errors, but this "
                f"model has {len(known)}. Fit it to more rows, or ask for a lower level."
            )
        half_widths.append(known[rank - 1])
    return np.array(half_widths, np.float64)
