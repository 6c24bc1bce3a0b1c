"""What `Regressor` and `Classifier` share: reading the table, the search, and going on with more rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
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
from sengi.network.network import Network
from sengi.reading.frames import by_name
from sengi.tables.arguments import read_groups, read_time
from sengi.tables.batch import Batch
from sengi.tables.columns.codes import CategoryCode
from sengi.tables.columns.effects import Targets
from sengi.tables.columns.encoding import Column, Encoding
from sengi.tables.columns.identifiers import group_numbers
from sengi.tables.columns.screening import ENOUGH_ROWS, learn_encoding
from sengi.tables.frames import read_every, read_first, read_new
from sengi.tables.search.copies import fingerprints
from sengi.tables.search.ensemble import Ensemble, RecipeSearch, Wishes
from sengi.tables.search.members import MemberTraining, TrainingSet
from sengi.tables.search.splits import find_kinship
from sengi.tables.streams import Early, Sketch, stand_ins
from sengi.tables.updating import updated
from sengi.training.plan import as_trainer
from sengi.training.progress import Watcher, stage_bar
from sengi.training.serial_blas import serial_blas
from sengi.training.trainers.first_order import Trainer
from sengi.training.trainers.marquardt import LevenbergMarquardt


class Estimator(BaseEstimator):  # type: ignore[misc]
    """An ensemble of small networks. What is left at None is chosen from the data.

    hidden: the sizes of the hidden layers.
    trainer: any of sengi's, in place of Adam with weight decay.
    effort: trades time for accuracy. The time grows about in proportion.
    guess_missing: whether a mark such as -999, far below the rest of its column, is a missing number.
    threads: networks that are trained at once. The result is the same with any number.
    """

    classifying: ClassVar[bool]
    encoding_: Encoding
    ensembles_: list[Ensemble]
    target_names_: tuple[str, ...] | None
    _early: Early | None = None
    _sketch = Sketch()

    def __init__(
        self,
        *,
        effort: float = 1.0,
        hidden: Sequence[int] | None = None,
        epochs: int | None = None,
        activation: ActivationLike = "silu",
        trainer: Trainer | str | None = None,
        guess_missing: bool = True,
        threads: int = 1,
        progress: bool = False,
        random_state: Any = None,
    ) -> None:
        self.effort, self.hidden, self.epochs = effort, hidden, epochs
        self.activation, self.trainer, self.guess_missing = activation, trainer, guess_missing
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
        members = self._members()
        targets = f" of {', '.join(map(repr, self.target_names_))}" if self.target_names_ else ""
        shapes = ", ".join(dict.fromkeys("-".join(map(str, member.topology.widths)) for member in members))
        size = sum(member.params.size for member in members)
        lines = [
            f"{type(self).__name__}{targets}: {count(len(members), 'network')} of {shapes}, {size:,} parameters"
        ]
        lines += [f"  {column.name!r}: {column.describe()}" for column in self.columns_]
        return "\n".join(lines + self._remarks())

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
        self.encoding_ = self.encoding_.within(names, units, marks, decimal_comma)
        self.feature_names_in_, self.n_features_in_ = np.array(names, object), len(names)

    # What the two estimators fill in

    def _read_targets(self, y: Any, weights: Any, *, are_first: bool) -> tuple[Array, Array]:
        """The targets as (rows, columns), and the row weights. The first ones set what later ones must be."""
        raise NotImplementedError

    def _numbered(self, y: Array) -> Targets:
        raise NotImplementedError

    def _learn_targets(
        self,
        batch: Batch,
        every: Batch,
        copies: Array,
        search: Callable[[Batch], RecipeSearch],
        more_to_come: bool,
    ) -> None:
        """Learn their scale from the training `batch`. A `search` takes `every` row, with those for validation."""

    def _training_targets(self, table: list[Array], y: Array, weights: Array) -> list[tuple[Array, Array]]:
        """For each ensemble, its targets and its row weights."""
        raise NotImplementedError

    def _answers(self, table: list[Array], rows: int) -> Array:
        """The predictions as (rows, targets), given the cells of the columns that are used."""
        raise NotImplementedError

    def _remarks(self) -> list[str]:
        return []

    def _in_order(self, y: Any) -> Any:
        """Several targets in a frame are matched by name."""
        return by_name("y", y, self.target_names_) if len(self.target_names_ or ()) > 1 else y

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

    def _fit(self, X: Any, y: Any, weights: Any, groups: Any, time: Any, X_val: Any, y_val: Any) -> Self:
        if (X_val is None) != (y_val is None):
            raise InputError("X_val and y_val go together, but only one was given.")
        y, weights = self._read_targets(y, weights, are_first=True)
        columns, table = read_first(self, X)
        _check_rows(len(table[0]), y)
        names = [column.name for column in columns]
        batch = Batch(table, y, weights, read_groups(groups, names, table), read_time(time, names, table))
        self._early = None
        return self._search(columns, batch, None if X_val is None else (X_val, y_val))

    def _partial_fit(self, X: Any, y: Array, weights: Array) -> Self:
        if not self.__sklearn_is_fitted__():
            columns, table = read_first(self, X)
            _check_rows(len(table[0]), y)
            batch = Batch(table, y, weights)
            self._early = Early(deepcopy(batch)) if len(y) < ENOUGH_ROWS else None
            return self._search(columns, batch, more_to_come=True)
        table, rows = read_new(self, X)
        _check_rows(rows, y)
        training_targets = self._training_targets(table, y, weights)
        if self._early and self._restarts(self._early, Batch(read_every(self, X), y, weights)):
            return self
        return self._pass_over(table, training_targets) if weights.any() else self

    def _restarts(self, early: Early, batch: Batch) -> bool:
        """Keep these early rows, and fit afresh if that is due. The first few gave poor scales and few labels."""
        self._early = later = early.with_rows(batch)
        assert later.rows is not None
        if len(later.rows.y) >= max(ENOUGH_ROWS, later.lost):
            self._early = None
            self._search(self.columns_, later.rows, more_to_come=True)
        elif later.lost and (later.stand_ins is None or early.total < ENOUGH_ROWS <= later.total):
            seed = self._seed + early.total
            made = later.stand_ins or stand_ins(self.columns_, batch, later.lost, self._answers_to_all, seed)
            self._early = later._replace(stand_ins=made)
            self._restart_with_stand_ins(batch, later.rows.joined(made))
        else:
            return False
        return True

    def _restart_with_stand_ins(self, latest: Batch, every: Batch) -> None:
        self._search(self.columns_, every, more_to_come=True)

    def _answers_to_all(self, table: list[Array]) -> Array:
        return self._answers(self.encoding_.read(table), len(table[0]))

    def _search(
        self, columns: list[Column], batch: Batch, validation: Any = None, *, more_to_come: bool = False
    ) -> Self:
        self._options()
        names = [column.name for column in columns]
        batch, origins = batch.canonical()
        targets, guess = self._numbered(batch.y), checks.flag("guess_missing", self.guess_missing)
        self._seed, self._updates, self.ensembles_ = _draw_seed(self.random_state), 0, []
        with stage_bar(shown=checks.flag("progress", self.progress)) as watcher, serial_blas():
            learned = learn_encoding(
                names, batch.table, targets, batch.groups, keep_all=more_to_come, guess_missing=guess
            )
            pairs = zip(learned.columns, columns, strict=True)
            self.encoding_ = encoding = Encoding(
                [column._replace(unit=given.unit) for column, given in pairs]
            )
            kin = find_kinship(encoding, batch.table, targets, batch.groups, origins)
            batch = batch._replace(table=encoding.read(batch.table))
            self._sketch = Sketch().with_rows(self._fingerprints(batch.table, len(batch.y)))
            every = batch if validation is None else batch.joined(self._validation(*validation))
            search = partial(self._recipe_search, time=batch.time, watcher=watcher)
            self._learn_targets(batch, every, kin.copies, partial(search, groups=kin.known), more_to_come)
            for data in self._training_targets(every.table, every.y, every.weights):
                ensemble = self._found(search(Batch(encoding.anonymous(every.table), *data), kin.new))
                if encoding.identifier_input is not None:
                    known = self._found(search(Batch(every.table, *data), kin.known))
                    ensemble = known._replace(fallback=ensemble)
                self.ensembles_.append(ensemble)
        return self

    def _validation(self, X: Any, y: Any) -> Batch:
        (table, rows), (y, weights) = read_new(self, X), self._read_targets(y, None, are_first=False)
        if len(y) != rows or not weights.any():
            raise InputError(
                f"X_val has {count(rows, 'row')}, and y_val {len(y):,}. They must pair up, and not be empty."
            )
        return Batch(table, y, weights)

    def _recipe_search(
        self, batch: Batch, groups: Array, time: Array | None, watcher: Watcher
    ) -> RecipeSearch:
        """A search for networks that give `batch.y`. The rows past the last of `groups` are for validation."""
        effort, hidden, epochs, trainer = self._options()
        encoding = self.encoding_._replace(relations=None)
        has_fine = encoding.width(fine=True) > encoding.width(fine=False)
        may_drop = trainer is None or not trainer.full_batch
        if isinstance(trainer, LevenbergMarquardt):  # an epoch costs the square of the parameters
            hidden, epochs, has_fine = (12,) if hidden is None else hidden, epochs or 40, False
        if not (kept := batch.weights > 0).all():
            batch, kept = batch.take(kept), kept[: len(groups)]
            groups, time = group_numbers(groups[kept]), None if time is None else time[kept]

        encode = partial(encoding.encode, batch.table, len(batch.y))
        data = TrainingSet(encode, batch.y, batch.weights, self.classifying, encoding.groups(), groups, time)
        threads = checks.whole("threads", self.threads, 1, 1024)
        training = MemberTraining(data, as_activation(self.activation), trainer, threads, watcher)
        return RecipeSearch(training, Wishes(effort, hidden, epochs, may_drop, has_fine), self._seed)

    def _found(self, search: RecipeSearch) -> Ensemble:
        ensemble = search.run()
        if search.whitening:
            self.encoding_ = self.encoding_._replace(relations=search.whitening.relations)
        return ensemble

    def _pass_over(self, table: list[Array], training_targets: list[tuple[Array, Array]]) -> Self:
        encoding, rows = self.encoding_, len(training_targets[0][0])
        inputs, hashes = encoding.encode(table, rows, fine=True), self._fingerprints(table, rows)
        is_new, is_stranger = self._sketch.surely_new(hashes), encoding.strangers(table, rows)
        ensembles, loss = [], "cross_entropy" if self.classifying else "mse"
        for ensemble, data in zip(self.ensembles_, training_targets, strict=True):
            seed = self._seed + self._updates * len(ensemble.members)
            update = partial(updated, trainer=self._options()[3], loss=loss, seed=seed)
            if fallback := ensemble.fallback:
                anonymous = encoding.encode(encoding.anonymous(table), rows, fine=True)
                fallback = update(
                    fallback, anonymous, *data, np.zeros(rows, bool)
                )  # it may have met their kin
            ensembles.append(
                update(ensemble, inputs, *data, is_new & ~is_stranger)._replace(fallback=fallback)
            )
        self.ensembles_, self._updates = ensembles, self._updates + 1
        self._sketch = self._sketch.with_rows(hashes)
        return self

    def _fingerprints(self, table: list[Array], rows: int) -> Array:
        return np.concatenate(
            [fingerprints(inputs) for _, inputs in self.encoding_.in_chunks(table, rows, fine=False)]
        )

    def _options(self) -> tuple[float, tuple[int, ...] | None, int | None, Trainer | None]:
        hidden = None if self.hidden is None else checks.listed("hidden", self.hidden, "[64, 64]")
        return (
            checks.real("effort", self.effort, above=0, most=1000),
            None if hidden is None else tuple(checks.whole("A hidden layer's size", size) for size in hidden),
            None if self.epochs is None else checks.whole("epochs", self.epochs),
            None if self.trainer is None else as_trainer(self.trainer),
        )

    # Predicting

    def _members(self) -> list[Network]:
        return [
            member for e in self.ensembles_ for part in (e, e.fallback) if part for member in part.members
        ]

    def _outputs(self, table: list[Array], rows: int) -> list[Array]:
        """Each ensemble's mean outputs, given the cells of the columns that are used."""
        fine = max(ensemble.inputs for ensemble in self.ensembles_) > self.encoding_.width(fine=False)
        outputs = [np.empty((rows, ensemble.errors.shape[1])) for ensemble in self.ensembles_]
        strangers = self.encoding_.strangers(table, rows)
        for chunk, inputs in self.encoding_.in_chunks(table, rows, fine=fine):
            for out, ensemble in zip(outputs, self.ensembles_, strict=True):
                out[chunk] = ensemble.predict(inputs)
                if ensemble.fallback and (new := strangers[chunk]).any():
                    out[chunk][new] = ensemble.fallback.predict(inputs[new])
        return outputs


def _draw_seed(random_state: Any) -> int:
    """For None, scikit-learn would draw from NumPy's global generator, and so move it on."""
    source = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return int(source.randint(2**31 - 1))


def _check_rows(rows: int, y: Array) -> None:
    if len(y) != rows:
        raise InputError(f"X has {count(rows, 'row')}, but y has {len(y):,}. They must pair up.")
