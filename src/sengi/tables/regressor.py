"""`Regressor`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.network.network import Network
from sengi.network.scaling import Scale, standardise
from sengi.reading.columns.marks import find_marks, without_marks
from sengi.tables.arguments import read_targets, read_weights
from sengi.tables.batch import Batch
from sengi.tables.bounds.floor import floored, stops_at_zero
from sengi.tables.bounds.margins import Margins
from sengi.tables.bounds.noise import MOST_ERRORS, Noise
from sengi.tables.bounds.sizing import learn_noise
from sengi.tables.budget.teacher import Teacher
from sengi.tables.columns.effects import Targets
from sengi.tables.columns.screening import ENOUGH_ROWS
from sengi.tables.frames import read_new
from sengi.tables.line import Line, find_line
from sengi.tables.search.ensemble import Ensemble
from sengi.tables.search.mixing import Found
from sengi.tables.search.trials import RecipeTrials
from sengi.tables.updating import StreamingEstimator

_CLEARLY = 0.8  # of an error. A line stays unless networks do so much better without it.
_CONSTANT_SCALE = 1e-12  # of a constant target: so small that the networks cannot disturb it
_LEAST_SCALE = 0.05  # of a target's deviation. A line may leave less, but later rows may stray from it.


@dataclass(kw_only=True, eq=False, repr=False)
class Regressor(RegressorMixin, StreamingEstimator):  # type: ignore[misc]
    """Predicts one or several numbers from a table of numbers, text, booleans and dates, with gaps.

    `nonnegative` says whether predictions and bounds stop at zero. By default they do for a target that piles up
    at zero or shrinks towards it.

    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    >>> model = Regressor(random_state=0).fit(X, 100 + 10 * X[:, 0] * X[:, 1])
    >>> model.predict([[0.5, 0.8]]).round()
    array([104.])
    """

    nonnegative: bool | None = None

    classifying: ClassVar[Literal[False]] = False
    line_: Line | None = field(init=False)
    target_scale_: Scale = field(init=False)  # of what the line leaves
    target_marks_: list[list[float]] = field(init=False)
    nonnegative_: Array = field(init=False)  # for each target

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from more rows. The first call is a whole `fit`, and each later one is a pass over its rows.

        If the first has under 100, the call that brings the total to 100 fits afresh, and fixes the encoding.
        """
        with self._all_or_nothing():
            are_first = not self.__sklearn_is_fitted__()
            y, weights = self._read_targets(y, sample_weight, are_first=are_first)
            self._partial_fit(X, y, weights)
            if self.nonnegative is None:
                self.nonnegative_ = self.nonnegative_ & ~(y[weights > 0] < 0).any(axis=0)
            else:
                self.nonnegative_ = np.full_like(self.nonnegative_, self.nonnegative)
            return self

    def predict(self, X: Any) -> Array:
        return self._shaped(self._answers(*read_new(self, X)))

    @np.errstate(over="ignore", invalid="ignore")
    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Array, Array]:
        """Bounds that hold about a share `level` of new rows' targets. Each row has its own width."""
        (table, rows), (offset, scale) = read_new(self, X), self.target_scale_
        margins = Margins.of(self.ensembles_[0], self.domain_, checks.real("level", level, above=0, below=1))
        predicted = self._unbounded(table, rows)
        if self.filters_:
            half_widths = scale * margins.noises[0][1]
        else:
            half_widths = scale * margins(self.encoding_, table, (predicted - offset) / scale)
        lower, upper = (floored(predicted + sign * half_widths, self.nonnegative_) for sign in (-1, 1))
        return self._shaped(lower), self._shaped(upper)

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

    def _scale_targets(self, batch: Batch) -> None:
        (offset, scale), constant = standardise([batch.y], batch.weights)
        self.line_, self.target_scale_ = (
            None,
            Scale(offset, np.where(constant, _CONSTANT_SCALE * scale, scale)),
        )

    def _graded(self, network: Network, held_outputs: Array, y: Array) -> Ensemble:
        held = np.flatnonzero(~np.isnan(held_outputs).all(axis=1))[:MOST_ERRORS]
        predicted = self._in_user_units(held_outputs[held], [])
        errors = (predicted - y[held]) / self.target_scale_.scale
        self._learn_floors(y, predicted, errors)
        return Ensemble([network], [], Noise.even(errors)._replace(are_zero=y[held] == 0))

    def _learn_floors(self, y: Array, predicted: Array, errors: Array) -> None:
        if self.nonnegative is None:
            self.nonnegative_ = np.array([*map(stops_at_zero, y.T, predicted.T, errors.T)])
        else:
            self.nonnegative_ = np.full(y.shape[1], checks.flag("nonnegative", self.nonnegative))

    def _training_sets(self, batch: Batch) -> list[Batch]:
        offset, scale = self.target_scale_
        return [batch._replace(y=(batch.y - offset - (self.line_(batch.table) if self.line_ else 0)) / scale)]

    def _finished(self, trials: RecipeTrials, found: Found, batch: Batch) -> Ensemble:
        """Learn the noise, and which targets stop at zero."""
        held, (offset, scale) = batch.take(np.flatnonzero(batch.weights)[trials.held]), self.target_scale_
        predicted = self._in_user_units(found.held_outputs, held.table)
        errors = (predicted - held.y) / scale
        self._learn_floors(batch.y, predicted, errors)
        return found.ensemble._replace(
            noise=learn_noise(trials, found.team, (predicted - offset) / scale, errors, held.y == 0)
        )

    def _teacher(self) -> Teacher:
        return super()._teacher()._replace(line=self.line_, scale=self.target_scale_.scale)

    def _follow(self, line: Line | None) -> None:
        self.line_ = line

    def _tested(self, ensemble: Ensemble, inputs: Array, new: Batch) -> Ensemble:
        if not (len(inputs) and (noise := ensemble.noise)):
            return ensemble
        predicted, (offset, scale) = (
            self._in_user_units(ensemble.predict(inputs), new.table),
            self.target_scale_,
        )
        errors = (predicted - new.y) / scale / noise.sizes((predicted - offset) / scale, inputs)
        return ensemble._replace(noise=noise.with_more(errors, new.y == 0))

    def _answers(self, table: list[Array], rows: int) -> Array:
        return floored(self._unbounded(table, rows), self.nonnegative_)

    def _unbounded(self, table: list[Array], rows: int) -> Array:
        return self._in_user_units(self._outputs(table, rows)[0], table)

    def _in_user_units(self, outputs: Array, table: list[Array]) -> Array:
        offset, scale = self.target_scale_
        values = outputs * scale + offset
        return values + self.line_(table) if self.line_ else values

    def _restart_with_stand_ins(self, latest: Batch, every: Batch) -> None:
        """Fit afresh, but keep for intervals the errors that true rows met, since stand-ins have no noise."""
        noise = self.ensembles_[0].noise
        assert noise is not None
        errors = np.vstack(
            [noise.errors * self.target_scale_.scale, self._answers_to_all(latest.table) - latest.y]
        )
        super()._restart_with_stand_ins(latest, every)
        noise = Noise.even(errors[-ENOUGH_ROWS:] / self.target_scale_.scale)
        self.ensembles_ = [self.ensembles_[0]._replace(noise=noise)]

    def _shaped(self, values: Array) -> Array:
        return values[:, 0] if self._is_vector else values

    def _remarks(self) -> list[str]:
        used = self.encoding_.used
        names = [repr(used[place].name) for place in self.line_.columns] if self.line_ else []
        marks = sorted({mark for marks in self.target_marks_ for mark in marks})
        return [
            *[f"Predictions follow a straight line in {', '.join(names)}."] * bool(names),
            *["Predictions stop at zero."] * bool(self.nonnegative_.any()),
            *(f"The target {mark:g} was taken as missing." for mark in marks),
        ]
