"""What `Regressor` and `Classifier` share: reading the table, fitting to it, and predicting."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from sengi import checks
from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.model.activations import ActivationLike, as_activation
from sengi.network.budget import FLOAT, as_budget, refuse_below
from sengi.network.network import Network
from sengi.reading.frames import by_name
from sengi.tables.arguments import check_rows, read_groups, read_time
from sengi.tables.batch import Batch
from sengi.tables.bounds.domain import Domain
from sengi.tables.budget.costs import PER_TARGET
from sengi.tables.budget.pupils import least_cost
from sengi.tables.budget.shrinking import shrunk
from sengi.tables.budget.teacher import Teacher
from sengi.tables.columns.codes import CategoryCode
from sengi.tables.columns.effects import Targets
from sengi.tables.columns.encoding import Column, Encoding
from sengi.tables.columns.label_effects import with_effects
from sengi.tables.columns.screening import learn_encoding
from sengi.tables.frames import read_first, read_new, read_windows
from sengi.tables.line import Line
from sengi.tables.search.ensemble import Ensemble
from sengi.tables.search.goals import CLASSES, VALUES
from sengi.tables.search.members import SearchOptions
from sengi.tables.search.mixing import Found, find_ensemble, glance
from sengi.tables.search.splits import find_kinship
from sengi.tables.search.trials import RecipeTrials
from sengi.tables.streams import StreamState, row_hashes
from sengi.tables.windows.filters import Filters
from sengi.tables.windows.fitting import fit_windows
from sengi.tables.windows.recordings import are_windows
from sengi.training.plan import as_trainer
from sengi.training.progress import Watcher, stage_bar
from sengi.training.serial_blas import serial_blas
from sengi.training.trainers.first_order import Trainer


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(BaseEstimator):  # type: ignore[misc]
    """An ensemble of small networks. What is left at None is chosen from the data.

    max_bytes: the most that a float export's constants may take. The ensemble then teaches one small network.
    hidden: the sizes of the hidden layers.
    activation: that of the hidden layers.
    trainer: any of sengi's, in place of Adam with weight decay.
    effort: trades time for accuracy. The time grows about in proportion.
    guess_missing: whether a mark such as -999, far below the rest of its column, is a missing number.
    threads: networks that are trained at once. The result is the same with any number.
    """

    effort: float = 1.0
    max_bytes: int | None = None
    hidden: Sequence[int] | None = None
    epochs: int | None = None
    activation: ActivationLike | None = None
    trainer: Trainer | str | None = None
    guess_missing: bool = True
    threads: int = 1
    progress: bool = False
    random_state: Any = None

    classifying: ClassVar[bool]
    encoding_: Encoding = field(init=False)
    filters_: Filters | None = field(init=False)  # in a model of windows, whose columns are its channels
    ensembles_: list[Ensemble] = field(init=False)
    domain_: Domain | None = field(init=False)  # None in a model from 0.1.0
    full_: Any = field(init=False)  # the model that taught this one, or None. It is not saved.
    target_names_: tuple[str, ...] | None = field(init=False)
    _stream: StreamState = field(init=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.multi_output = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "ensembles_")

    @property
    def columns_(self) -> list[Column]:
        """How each column was read: its `name`, its `kind`, and `describe()`."""
        return self.encoding_.columns

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Learn y from X. With several targets to regress, a row may lack some of them.

        X is a table, or windows: (count, steps, channels), or a list of recordings of (steps, channels).

        The search holds rows out: whole `groups`, the latest in `time`, or else `X_val` and `y_val`, which
        are never trained on. `groups` and `time` are a value for each row, or the name of a column of X.
        """
        if (X_val is None) != (y_val is None):
            raise InputError("X_val and y_val go together, but only one was given.")
        with self._all_or_nothing():
            y, weights = self._read_targets(y, sample_weight, are_first=True)
            validation = None if X_val is None else (X_val, y_val)
            if are_windows(X):
                fit_windows(
                    self, X, Batch([], y, weights), groups, time, validation, _draw_seed(self.random_state)
                )
                return self
            columns, table = read_first(self, X)
            check_rows(len(table[0]), y)
            names = [column.name for column in columns]
            batch = Batch(table, y, weights, read_groups(groups, names, table), read_time(time, names, table))
            self._search(columns, batch, validation)
        return self

    def unseen(self, X: Any) -> dict[str, int]:
        """For each column that has any, how many cells hold a category that this model has no input for."""
        table, _ = read_new(self, X)
        if self.filters_:
            return {}
        pairs = zip(self.encoding_.used, table, strict=True)
        counts = {
            c.name: int((c.code.numbers(values) < 0).sum())
            for c, values in pairs
            if isinstance(c.code, CategoryCode)
        }
        return {name: number for name, number in counts.items() if number}

    def outside(self, X: Any) -> Array:
        """Whether each row is unlike any in training: out of a column's range, a new combination, or a new label."""
        check_is_fitted(self)
        if self.filters_ and (domain := self.domain_):
            return np.array(
                [(abs(x - domain.middles) > domain.reaches).any() for x in read_windows(self, X)], bool
            )
        table, rows = read_new(self, X)
        if self.domain_ is None:
            raise InputError(
                "This model is from sengi 0.1.0, which did not note where its rows lay. Fit it again."
            )
        chunks = self.encoding_.in_chunks(table, rows, fine=False)
        parts = (self.domain_.remoteness(self.encoding_, [v[chunk] for v in table], x) for chunk, x in chunks)
        return np.concatenate([np.zeros(0), *parts]) > 1

    def summary(self) -> str:
        """The networks, and how each column is read."""
        check_is_fitted(self)
        members = [network for ensemble in self.ensembles_ for network in ensemble.networks]
        targets = f" of {', '.join(map(repr, self.target_names_))}" if self.target_names_ else ""
        shapes = ", ".join(dict.fromkeys("-".join(map(str, member.topology.widths)) for member in members))
        size = sum(member.params.size for member in members)
        networks = f"{count(len(members), 'network')} of {shapes}, {size:,} parameters"
        if filters := self.filters_:
            size += sum(bank.network.params.size for bank in filters.banks)
            steps = f"{'up to ' * (not filters.is_fixed)}{count(filters.window, 'step')}"
            networks = f"{count(filters.width, 'filter')} pooled over {steps}, {size:,} parameters"
        columns = [f"  {column.name!r}: {column.describe()}" for column in self.columns_]
        return "\n".join([f"{type(self).__name__}{targets}: {networks}", *columns, *self._remarks()])

    def record_file(
        self,
        names: Sequence[str],
        units: Mapping[str, str],
        marks: Mapping[str, list[float]],
        decimal_comma: bool,
    ) -> None:
        """Remember the file that the inputs came from, so that a new one can be checked against it.

        `names` are all its columns but the target, for a file with no header to be matched by position. `units`
        are those that stood beside the numbers in some of them, and `marks` the numbers that were missing.
        """
        check_is_fitted(self)
        columns = {name: Column(name, "ignored") for name in names}
        for column in self.columns_:
            in_file = column._replace(unit=units.get(column.name, ""), decimal_comma=decimal_comma)
            columns[column.name] = in_file.with_marks(marks.get(column.name, ()))
        self.encoding_ = self.encoding_._replace(columns=[columns[name] for name in names])
        self.feature_names_in_, self.n_features_in_ = np.array(names, object), len(names)

    # What the two estimators fill in

    def _read_targets(self, y: Any, weights: Any, *, are_first: bool) -> tuple[Array, Array]:
        """The targets as (rows, columns), and the row weights. The first ones set what later ones must be."""
        raise NotImplementedError

    def _numbered(self, y: Array) -> Targets:
        raise NotImplementedError

    def _learn_targets(self, batch: Batch, copies: Array, glance: Callable[[], float], is_all: bool) -> None:
        """Learn their scale from a `batch` that `is_all` the rows or not. A `glance` tries the present scale."""

    def _scale_targets(self, batch: Batch) -> None:
        """Learn their scale, with no line."""

    def _graded(self, network: Network, held_outputs: Array, y: Array) -> Ensemble:
        """An ensemble of one, with what its outputs say of its errors. They are NaN for a row never held out."""
        return Ensemble([network], [])

    def _training_sets(self, batch: Batch) -> list[Batch]:
        """For each ensemble, the same rows with the targets and weights that its networks learn."""
        raise NotImplementedError

    def _finished(self, trials: RecipeTrials, found: Found, batch: Batch) -> Ensemble:
        """The ensemble, with what its held-out rows say of its errors. `batch` has the targets as they were given."""
        return found.ensemble

    def _answers(self, table: list[Array], rows: int) -> Array:
        """The predictions as (rows, targets), given the cells of the columns that are used."""
        raise NotImplementedError

    def _teacher(self) -> Teacher:
        return Teacher(self.encoding_, self.ensembles_, self._outputs, None, None)

    def _follow(self, line: Line | None) -> None:
        """Take the part of its line that a pupil keeps."""

    def _remarks(self) -> list[str]:
        return []

    def _in_order(self, y: Any) -> Any:
        """The targets in the order of fitting. Several in a frame are matched by name."""
        return by_name("y", y, self.target_names_) if len(self.target_names_ or ()) > 1 else y

    # Fitting

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Leave the model as it was, if a fit fails or is interrupted."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _search(
        self, columns: list[Column], batch: Batch, validation: Any = None, *, more_to_come: bool = False
    ) -> None:
        """Learn the encoding, then the targets' scale, and then the ensembles."""
        options, seed, self.filters_ = self._options(), _draw_seed(self.random_state), None
        names, (batch, origins) = [column.name for column in columns], batch.canonical()
        targets, guess = self._numbered(batch.y), checks.flag("guess_missing", self.guess_missing)
        with stage_bar(shown=checks.flag("progress", self.progress)) as watcher, serial_blas():
            encoding = learn_encoding(names, batch.table, targets, batch.groups, more_to_come, guess)
            pairs = zip(encoding.columns, columns, strict=True)
            encoding = Encoding([new._replace(unit=given.unit) for new, given in pairs])
            self._refuse_budget(lambda outputs: least_cost(encoding, outputs), batch)
            kin = find_kinship(encoding, batch.table, targets, batch.groups, origins)
            table = encoding.read(batch.table)
            encoding, effects = with_effects(encoding, table, targets, kin.known, seed)
            batch, self.encoding_, self.ensembles_ = (
                batch._replace(table=table, effects=effects),
                encoding,
                [],
            )
            every = batch if validation is None else batch.joined(self._validation(*validation))

            def trials(data: Batch, groups: Array) -> RecipeTrials:
                data = data._replace(groups=groups, time=batch.time)
                return RecipeTrials(encoding, data, options, seed, watcher)

            def first_error() -> float:
                return glance(trials(self._training_sets(every)[0], kin.known))

            self._learn_targets(batch, kin.copies, first_error, not more_to_come)
            for data in self._training_sets(every):
                anonymous = data._replace(table=encoding.anonymous(data.table))
                ensemble = self._found(trials(anonymous, kin.new), every)
                if encoding.identifier_input is not None:
                    ensemble = self._found(trials(data, kin.known), every)._replace(fallback=ensemble)
                self.ensembles_.append(ensemble)
            self.full_ = None
            self._note_rows(table, kin.new, seed)
            if self.max_bytes is not None:
                self._shrink(batch, kin.new, seed, watcher)

    def _note_rows(self, table: list[Array], groups: Array, seed: int) -> None:
        """Remember where the rows lay, and which they were."""
        self.domain_ = Domain.learn(self.encoding_, table, groups, seed)
        self._stream = StreamState(seed).having_met(row_hashes(self.encoding_, table, len(groups)))

    def _refuse_budget(self, least: Callable[[int], int], batch: Batch) -> None:
        """Before any long work. `least` gives the fewest numbers that a model with so many outputs holds."""
        numbers = least(self._output_count(batch)) + self._target_cost(batch)
        refuse_below(FLOAT * numbers, as_budget(self.max_bytes))

    def _target_cost(self, batch: Batch) -> int:
        return PER_TARGET * batch.y.shape[1] * (not self.classifying)

    def _output_count(self, batch: Batch) -> int:
        return batch.y.shape[1]

    def _full_copy(self) -> Self:
        return copy(self).set_params(max_bytes=None)

    def _shrink(self, batch: Batch, groups: Array, seed: int, watcher: Watcher) -> None:
        room = int(as_budget(self.max_bytes)) // FLOAT - self._target_cost(batch)
        if small := shrunk(self._teacher(), batch, room, self._options(), seed, watcher):
            self.full_, self.encoding_, self.ensembles_ = (
                self._full_copy(),
                small.reading.encoding,
                small.ensembles,
            )
            self._follow(small.reading.line)
            self._note_rows(small.reading.cells(batch.table), groups, seed)

    def _validation(self, X: Any, y: Any) -> Batch:
        (table, rows), (y, weights) = read_new(self, X), self._read_targets(y, None, are_first=False)
        if len(y) != rows or not weights.any():
            raise InputError(
                f"X_val has {count(rows, 'row')}, and y_val {len(y):,}. They must pair up, and not be empty."
            )
        return Batch(table, y, weights)

    def _found(self, trials: RecipeTrials, batch: Batch) -> Ensemble:
        """The best ensemble. If it reads whitened inputs, the encoding learns to infer the gaps in them."""
        found = find_ensemble(trials)
        if found.whitening:
            self.encoding_ = self.encoding_._replace(relations=found.whitening.relations)
        return self._finished(trials, found, batch)

    def _options(self) -> SearchOptions:
        as_budget(self.max_bytes)
        hidden = None if self.hidden is None else checks.listed("hidden", self.hidden, "[64, 64]")
        return SearchOptions(
            checks.real("effort", self.effort, above=0, most=1000),
            None if hidden is None else tuple(checks.whole("A hidden layer's size", size) for size in hidden),
            None if self.epochs is None else checks.whole("epochs", self.epochs),
            None if self.trainer is None else as_trainer(self.trainer),
            None if self.activation is None else as_activation(self.activation),
            checks.whole("threads", self.threads, 1, 1024),
            CLASSES if self.classifying else VALUES,
        )

    def _outputs(self, table: list[Array], rows: int) -> list[Array]:
        """Each ensemble's mean outputs, given the cells of the columns that are used."""
        if self.filters_:
            return [ensemble.predict(table[0]) for ensemble in self.ensembles_]
        widest = max(network.topology.inputs for e in self.ensembles_ for network in e.networks)
        fine = widest > self.encoding_.width(fine=False)
        outputs = [np.empty((rows, ensemble.outputs)) for ensemble in self.ensembles_]
        strangers = self.encoding_.strangers(table, rows)
        for chunk, inputs in self.encoding_.in_chunks(table, rows, fine=fine):
            for out, ensemble in zip(outputs, self.ensembles_, strict=True):
                out[chunk] = ensemble.predict(inputs)
                if ensemble.fallback and (new := strangers[chunk]).any():
                    out[chunk][new] = ensemble.fallback.predict(inputs[new])
        return outputs


def _draw_seed(random_state: Any) -> int:
    """The seed of a fit. For None, scikit-learn would draw from NumPy's global generator, and so move it on."""
    source = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return int(source.randint(2**31 - 1))
