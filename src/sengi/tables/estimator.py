"""What `Regressor` and `Classifier` share: their options, and what a fitted one holds and tells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from sengi import checks
from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.model.activations import ActivationLike, as_activation
from sengi.network.budget import as_budget
from sengi.reading.frames import by_name
from sengi.tables.bounds.domain import Domain
from sengi.tables.columns.codes import CategoryCode
from sengi.tables.columns.encoding import Column, Encoding
from sengi.tables.frames import read_new, read_windows
from sengi.tables.search.ensemble import Ensemble
from sengi.tables.search.goals import CLASSES, VALUES
from sengi.tables.search.members import SearchOptions
from sengi.tables.streams import StreamState
from sengi.tables.windows.filters import Filters
from sengi.training.plan import as_trainer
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

    def _answers(self, table: list[Array], rows: int) -> Array:
        """The predictions as (rows, targets), given the cells of the columns that are used."""
        raise NotImplementedError

    def _remarks(self) -> list[str]:
        return []

    def _in_order(self, y: Any) -> Any:
        """The targets in the order of fitting. Several in a frame are matched by name."""
        return by_name("y", y, self.target_names_) if len(self.target_names_ or ()) > 1 else y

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
        encoding, outputs = self.encoding_, [np.empty((rows, each.outputs)) for each in self.ensembles_]
        plain = encoding.width(fine=False)
        fine = any(network.topology.inputs > plain for each in self.ensembles_ for network in each.networks)
        for chunk, inputs in encoding.in_chunks(table, rows, fine=fine):
            for out, ensemble in zip(outputs, self.ensembles_, strict=True):
                out[chunk] = ensemble.predict(inputs)
                if (
                    ensemble.fallback
                    and (new := encoding.strangers([v[chunk] for v in table], len(inputs))).any()
                ):
                    out[chunk][new] = ensemble.fallback.predict(inputs[new])
        return outputs
