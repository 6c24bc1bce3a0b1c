"""`fit`: reading the table, searching for its ensembles, and shrinking them to any budget."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from sengi import checks
from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.network.budget import FLOAT, as_budget, refuse_below
from sengi.network.network import Network
from sengi.tables.arguments import check_rows, read_groups, read_time
from sengi.tables.batch import Batch
from sengi.tables.bounds.domain import Domain
from sengi.tables.budget.costs import PER_TARGET
from sengi.tables.budget.pupils import least_cost
from sengi.tables.budget.shrinking import shrunk
from sengi.tables.budget.teacher import Teacher
from sengi.tables.columns.effects import Targets
from sengi.tables.columns.encoding import Column, Encoding
from sengi.tables.columns.label_effects import with_effects
from sengi.tables.columns.screening import learn_encoding
from sengi.tables.estimator import Estimator
from sengi.tables.frames import read_first, read_new
from sengi.tables.line import Line
from sengi.tables.search.ensemble import Ensemble
from sengi.tables.search.mixing import Found, find_ensemble, glance
from sengi.tables.search.splits import find_kinship
from sengi.tables.search.trials import RecipeTrials
from sengi.tables.streams import StreamState, row_hashes
from sengi.tables.windows.fitting import fit_windows
from sengi.tables.windows.recordings import are_windows
from sengi.training.progress import Watcher, stage_bar
from sengi.training.serial_blas import serial_blas


class LearningEstimator(Estimator):
    """An estimator that can be fitted."""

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

    def _teacher(self) -> Teacher:
        return Teacher(self.encoding_, self.ensembles_, self._outputs, None, None)

    def _follow(self, line: Line | None) -> None:
        """Take the part of its line that a pupil keeps."""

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


def _draw_seed(random_state: Any) -> int:
    """The seed of a fit. For None, scikit-learn would draw from NumPy's global generator, and so move it on."""
    source = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return int(source.randint(2**31 - 1))
