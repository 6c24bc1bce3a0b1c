"""`partial_fit`: fresh fits while a stream is young, and then one pass over each batch of rows."""

from copy import deepcopy
from typing import Any, Self

import numpy as np

from sengi.checks import Array
from sengi.errors import InputError
from sengi.tables.arguments import check_rows
from sengi.tables.batch import Batch
from sengi.tables.columns.screening import ENOUGH_ROWS
from sengi.tables.frames import read_every, read_first, read_new
from sengi.tables.learning import LearningEstimator
from sengi.tables.search.ensemble import Ensemble
from sengi.tables.search.members import BETA2
from sengi.tables.streams import Early, row_hashes, stand_ins
from sengi.tables.windows.recordings import are_windows
from sengi.training.fit import fit
from sengi.training.trainers.first_order import Adam

_RATE = 2e-3  # of a pass: well below that of a fit, so that it keeps what was learned
_FULL_ROWS, _FULL_ERROR = 32, 0.5  # that earn the whole rate


class StreamingEstimator(LearningEstimator):
    """An estimator that can go on with more rows."""

    def _partial_fit(self, X: Any, y: Array, weights: Array) -> Self:
        if are_windows(X) or getattr(self, "filters_", None):
            raise InputError("partial_fit is for tables. Pass the old and the new windows to fit together.")
        if not self.__sklearn_is_fitted__():
            columns, table = read_first(self, X)
            check_rows(len(table[0]), y)
            batch = Batch(table, y, weights)
            self._search(columns, batch, more_to_come=True)
            if len(y) < ENOUGH_ROWS:
                self._stream = self._stream._replace(early=Early(deepcopy(batch)))
            return self
        table, rows = read_new(self, X)
        check_rows(rows, y)
        training_sets, early = self._training_sets(Batch(table, y, weights)), self._stream.early
        if not (early and self._restarts(early, Batch(read_every(self, X), y, weights))) and weights.any():
            self._pass_over(Batch(table, y, weights), training_sets)
        return self

    def _restarts(self, early: Early, batch: Batch) -> bool:
        """Keep these early rows, and fit afresh if that is due. The first few gave poor scales and few labels."""
        later = early.with_rows(batch)
        assert later.rows is not None
        if len(later.rows.y) >= max(ENOUGH_ROWS, later.lost):
            self._search(self.columns_, later.rows, more_to_come=True)
            return True
        if is_due := later.lost > 0 and (later.stand_ins is None or early.total < ENOUGH_ROWS <= later.total):
            seed = self._stream.seed + early.total
            made = later.stand_ins or stand_ins(self.columns_, batch, later.lost, self._answers_to_all, seed)
            self._restart_with_stand_ins(batch, later.rows.joined(made))
            later = later._replace(stand_ins=made)
        self._stream = self._stream._replace(early=later)
        return is_due

    def _restart_with_stand_ins(self, latest: Batch, every: Batch) -> None:
        self._search(self.columns_, every, more_to_come=True)

    def _answers_to_all(self, table: list[Array]) -> Array:
        return self._answers(self.encoding_.read(table), len(table[0]))

    def _pass_over(self, batch: Batch, training_sets: list[Batch]) -> None:
        encoding, stream, table, rows = self.encoding_, self._stream, batch.table, len(batch.y)
        inputs, hashes = encoding.encode(table, rows, fine=True), row_hashes(encoding, table, rows)
        is_new = stream.surely_new(hashes) & ~encoding.strangers(table, rows) & (batch.weights > 0)
        ensembles = []
        for ensemble, data in zip(self.ensembles_, training_sets, strict=True):
            seed = stream.seed + stream.updates * len(ensemble.members)
            if fallback := ensemble.fallback:  # no row is surely new to it, since it may have met their kin
                anonymous = encoding.encode(encoding.anonymous(table), rows, fine=True)
                fallback = self._updated(fallback, anonymous, data, seed)
            ensemble = self._tested(ensemble, inputs[is_new], batch.take(is_new))
            ensembles.append(self._updated(ensemble, inputs, data, seed)._replace(fallback=fallback))
        self.ensembles_, self.full_ = ensembles, None
        counts = batch.weights > 0
        self.domain_ = self.domain_ and self.domain_.extended(
            encoding, batch.take(counts).table, inputs[counts]
        )
        self._stream = stream.having_met(hashes)._replace(updates=stream.updates + 1)

    def _tested(self, ensemble: Ensemble, inputs: Array, new: Batch) -> Ensemble:
        """The ensemble, with what rows that are new to it say of its errors."""
        return ensemble

    def _updated(self, ensemble: Ensemble, inputs: Array, data: Batch, seed: int) -> Ensemble:
        """A copy after the pass."""
        y, weights = data.y, data.weights
        trainer = self._options().trainer or gentle_adam((ensemble.predict(inputs) - y)[weights > 0])
        members, loss = [m.copy() for m in ensemble.members], "cross_entropy" if self.classifying else "mse"
        for own_seed, member in enumerate(members, seed):
            X = inputs[:, : member.topology.inputs]
            result = fit(member, X, y, trainer, epochs=1, loss=loss, row_weights=weights, seed=own_seed)
            if result.reason == "interrupted":
                raise KeyboardInterrupt
        return ensemble._replace(members=members)


def gentle_adam(errors: Array) -> Adam:
    """Adam at a rate that shrinks with the rows and with their errors.

    A new Adam moves every weight by its full rate, however small the gradient, which would spoil a precise model.
    """
    size = np.sqrt(np.nansum(errors**2) / max(len(errors), 1))
    rate = _RATE * min(1, len(errors) / _FULL_ROWS) ** 0.5 * min(1, size / _FULL_ERROR)
    return Adam(max(rate, 1e-12), beta2=BETA2)
