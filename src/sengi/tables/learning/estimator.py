"""What `Regressor` and `Classifier` share: reading the table, the search, and going on with more rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from sengi import checks
from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.model.activations import ActivationLike, as_activation
from sengi.tables.learning.codes import CategoryCode
from sengi.tables.learning.early import ENOUGH_ROWS, Batch
from sengi.tables.learning.encoding import Column, Encoding
from sengi.tables.learning.ensemble import MOST_ERRORS, Ensemble, RecipeSearch
from sengi.tables.learning.frames import read_every, read_first, read_new
from sengi.tables.learning.workshop import Lesson, Workshop
from sengi.training.fit import fit
from sengi.training.marquardt import LevenbergMarquardt
from sengi.training.plan import AnyTrainer, as_trainer
from sengi.training.progress import stage_bar
from sengi.training.serial_blas import serial_blas
from sengi.training.trainers import Adam, Trainer

_SMALL = 500  # rows, counted by weight


class Estimator(BaseEstimator):  # type: ignore[misc]
    """An ensemble of small networks. What is left at None is chosen from the data.

    hidden: the sizes of the hidden layers.
    trainer: any of sengi's, in place of Adam with weight decay.
    effort: trades time for accuracy. The time grows about in proportion.
    threads: networks that are trained at once. The result is the same with any number.
    """

    classifying: ClassVar[bool]
    encoding_: Encoding
    ensembles_: list[Ensemble]
    target_names_: tuple[str, ...] | None
    _early: Batch | None = None

    def __init__(
        self,
        *,
        effort: float = 1.0,
        hidden: Sequence[int] | None = None,
        epochs: int | None = None,
        activation: ActivationLike = "silu",
        trainer: AnyTrainer | str | None = None,
        threads: int = 1,
        progress: bool = False,
        random_state: Any = None,
    ) -> None:
        self.effort, self.hidden, self.epochs = effort, hidden, epochs
        self.activation, self.trainer = activation, trainer
        self.threads, self.progress, self.random_state = threads, progress, random_state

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

    def unseen(self, X: Any) -> dict[str, int]:
        """For each column that has any, how many cells hold a category that this model has no input for."""
        table, _ = read_new(self, X)
        pairs = zip(self.encoding_.used, table, strict=True)
        counts = {
            c.name: int((c.code.numbers(values) < 0).sum())
            for c, values in pairs
            if isinstance(c.code, CategoryCode)
        }
        return {name: number for name, number in counts.items() if number}

    def summary(self) -> str:
        """The networks, and how each column is read."""
        check_is_fitted(self)
        members = [member for ensemble in self.ensembles_ for member in ensemble.members]
        targets = f" of {', '.join(map(repr, self.target_names_))}" if self.target_names_ else ""
        shapes = ", ".join(dict.fromkeys("-".join(map(str, member.topology.widths)) for member in members))
        size = sum(member.params.size for member in members)
        lines = [
            f"{type(self).__name__}{targets}: {count(len(members), 'network')} of {shapes}, {size:,} parameters"
        ]
        return "\n".join(lines + [f"  {column.name!r}: {column.describe()}" for column in self.columns_])

    def record_file(self, names: Sequence[str], units: Mapping[str, str], decimal_comma: bool) -> None:
        """Remember the file that the inputs came from, so that a new one can be checked against it.

        `names` are all its columns but the target, for a file with no header to be matched by position. `units`
        are those that stood beside the numbers in some of them.
        """
        check_is_fitted(self)
        self.encoding_ = self.encoding_.within(names, units, decimal_comma)
        self.feature_names_in_, self.n_features_in_ = np.array(names, object), len(names)

    # What the two estimators fill in

    def _learn_targets(self, y: Array, weights: Array, more_to_come: bool) -> None:
        pass

    def _lessons(self, y: Array, weights: Array) -> list[tuple[Array, Array]]:
        """For each ensemble, its targets and its row weights."""
        raise NotImplementedError

    # Fitting

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A fit that fails or is interrupted leaves the model as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _fit(self, X: Any, y: Array, weights: Array, *, more_to_come: bool = False) -> Self:
        names, table = read_first(self, X)
        _check_rows(len(table[0]), y)
        batch = Batch(table, y, weights)
        self._early = deepcopy(batch) if more_to_come and len(y) < ENOUGH_ROWS else None
        return self._search(names, batch, more_to_come)

    def _search(self, names: Sequence[str], batch: Batch, more_to_come: bool) -> Self:
        effort, hidden, epochs, trainer = self._options()
        activation, threads = as_activation(self.activation), checks.whole("threads", self.threads, 1, 1024)
        table, y, weights = batch
        rows, weights = _canonical_rows(table, y, weights)
        table, y = [values[rows] for values in table], y[rows]
        self.encoding_ = encoding = Encoding.learn(names, table, keep_all=more_to_come)
        table = [
            column.read(values) for values, column in zip(table, encoding.columns, strict=True) if column.code
        ]
        self._learn_targets(y, weights, more_to_come)
        self._seed, self._updates = _draw_seed(self.random_state), 0
        has_fine = encoding.width(fine=True) > encoding.width(fine=False)
        may_drop = trainer is None or (isinstance(trainer, Trainer) and not trainer.full_batch)
        if isinstance(trainer, LevenbergMarquardt):  # an epoch costs the square of the parameters
            hidden, epochs, has_fine = (12,) if hidden is None else hidden, epochs or 40, False

        ensembles = []
        with stage_bar(shown=checks.flag("progress", self.progress)) as watcher, serial_blas():
            for targets, own_weights in self._lessons(y, weights):
                kept = slice(None) if own_weights.all() else own_weights > 0
                own_table, targets = [values[kept] for values in table], targets[kept]
                encode = partial(encoding.encode, own_table, len(targets))
                lesson = Lesson(encode, targets, own_weights[kept], self.classifying, encoding.groups())
                workshop = Workshop(lesson, activation, trainer, threads, watcher)
                search = RecipeSearch(workshop, effort, self._seed, may_drop=may_drop)
                ensembles.append(search.run(hidden, epochs, has_fine=has_fine))
                if search.whitening:
                    self.encoding_ = encoding._replace(relations=search.whitening.relations)
        self.ensembles_ = ensembles
        return self

    def _go_on(self, X: Any, y: Array, weights: Array) -> Self:
        """One pass of every member over new rows, at a low rate. Their errors before it are held-out ones."""
        table, rows = read_new(self, X)
        _check_rows(rows, y)
        lessons = self._lessons(y, weights)
        if self._early is not None:
            early = self._early.joined(Batch(read_every(self, X), y, weights))
            self._early = early if len(early.y) < ENOUGH_ROWS else None
            if self._early is None:  # the first few rows gave poor scales and few of the categories
                return self._search([column.name for column in self.columns_], early, more_to_come=True)
        inputs = self.encoding_.encode(table, rows, fine=True)
        ensembles, loss = [], "cross_entropy" if self.classifying else "mse"
        for ensemble, (targets, own_weights) in zip(self.ensembles_, lessons, strict=True):
            new_errors = (ensemble.predict(inputs) - targets)[own_weights > 0]
            errors = np.concatenate([ensemble.errors, new_errors])[-MOST_ERRORS:]
            trainer = self._options()[3] or _gentle_adam(new_errors)
            members = [member.copy() for member in ensemble.members]
            for number, member in enumerate(members):
                seed = self._seed + self._updates * len(members) + number
                own = inputs[:, : member.topology.inputs]
                result = fit(
                    member, own, targets, trainer, epochs=1, loss=loss, row_weights=own_weights, seed=seed
                )
                if result.reason == "interrupted":
                    raise KeyboardInterrupt
            ensembles.append(ensemble._replace(members=members, errors=errors))
        self.ensembles_, self._updates = ensembles, self._updates + 1
        return self

    def _options(self) -> tuple[float, tuple[int, ...] | None, int | None, AnyTrainer | None]:
        hidden = None if self.hidden is None else checks.listed("hidden", self.hidden, "[64, 64]")
        return (
            checks.real("effort", self.effort, above=0, most=1000),
            None if hidden is None else tuple(checks.whole("A hidden layer's size", size) for size in hidden),
            None if self.epochs is None else checks.whole("epochs", self.epochs),
            None if self.trainer is None else as_trainer(self.trainer),
        )

    # Predicting

    def _outputs(self, X: Any) -> list[Array]:
        """Each ensemble's mean outputs. Rows are encoded a chunk at a time."""
        table, rows = read_new(self, X)
        fine = max(ensemble.inputs for ensemble in self.ensembles_) > self.encoding_.width(fine=False)
        outputs = [np.empty((rows, ensemble.errors.shape[1])) for ensemble in self.ensembles_]
        for chunk in self.encoding_.chunks(rows):
            inputs = self.encoding_.encode(
                [values[chunk] for values in table], chunk.stop - chunk.start, fine=fine
            )
            for out, ensemble in zip(outputs, self.ensembles_, strict=True):
                out[chunk] = ensemble.predict(inputs)
        return outputs


def _gentle_adam(errors: Array) -> Adam:
    """A new Adam moves every weight by its full rate, however small the gradient. So the rate shrinks with the
    rows and with their errors, or else a few more rows would spoil a precise model."""
    size = np.sqrt(np.nansum(errors**2) / max(len(errors), 1))
    rate = 2e-3 * min(1, len(errors) / 32) ** 0.5 * min(1, 2 * size)
    return Adam(max(rate, 1e-12), beta2=0.95)


def _draw_seed(random_state: Any) -> int:
    """For None, scikit-learn would draw from NumPy's global generator, and so move it on."""
    source = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return int(source.randint(2**31 - 1))


def _check_rows(rows: int, y: Array) -> None:
    if len(y) != rows:
        raise InputError(f"X has {count(rows, 'row')}, but y has {len(y):,}. They must pair up.")


def _canonical_rows(table: list[Array], y: Array, weights: Array) -> tuple[Any, Array]:
    """The rows to train on, and their weights. In a small table, a whole weight becomes so many rows and
    the rows are sorted, so that neither their order nor the way of repeating them changes the model."""
    if weights.sum() > _SMALL or (weights != weights.round()).any():
        kept = slice(None) if weights.all() else weights > 0
        return kept, weights[kept]
    rows = np.repeat(np.arange(len(y)), weights.astype(int))
    keys = [values[rows].astype(str) if values.dtype == object else values[rows] for values in (*y.T, *table)]
    return rows[np.lexsort(keys)], np.ones(len(rows))
