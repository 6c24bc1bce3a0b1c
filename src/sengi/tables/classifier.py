"""`Classifier`."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from sengi import checks
from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.network.labels import are_missing, encode
from sengi.tables.arguments import read_targets, read_weights
from sengi.tables.batch import Batch
from sengi.tables.columns.effects import Targets
from sengi.tables.columns.identifiers import group_numbers
from sengi.tables.frames import read_new
from sengi.tables.updating import StreamingEstimator

MAX_CLASSES = 1000


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, StreamingEstimator):  # type: ignore[misc]
    """Predicts labels from a table of numbers, text, booleans and dates, with gaps.

    `class_weight` is "balanced" or a dict, or a list of those for several targets, which each get their own
    ensemble. The other options are those of `Regressor`.

    >>> X = [[1.0, "red"], [2.0, "red"], [1.0, "blue"], [2.5, "blue"]]
    >>> Classifier(random_state=0).fit(X, ["ripe", "ripe", "raw", "raw"]).predict([[1.5, "RED"]]).tolist()
    ['ripe']
    """

    class_weight: Any = None

    classifying: ClassVar[Literal[True]] = True
    _classes: list[Array] = field(init=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def classes_(self) -> Any:
        """The sorted labels, or a list of them for several targets."""
        return self._classes[0] if len(self._classes) == 1 else self._classes

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from more rows, as `Regressor` does. The first call fixes the classes: name any that it lacks."""
        with self._all_or_nothing():
            are_first = not self.__sklearn_is_fitted__()
            y, weights = self._read_targets(y, sample_weight, are_first=are_first)
            if classes is not None:
                self._take_classes([classes] if y.shape[1] == 1 else classes, are_first)
            return self._partial_fit(X, y, weights)

    def predict(self, X: Any) -> Array:
        labels = self._answers(*read_new(self, X))
        return labels[:, 0] if len(self._classes) == 1 else labels

    def predict_proba(self, X: Any) -> Any:
        """(rows, classes), in the order of `classes_`; or a list of those for several targets."""
        pairs = zip(self._outputs(*read_new(self, X)), self._classes, strict=True)
        chances = [p / p.sum(axis=1, keepdims=True) if len(c) > 1 else np.ones((len(p), 1)) for p, c in pairs]
        return chances[0] if len(chances) == 1 else chances

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose labels are all right. A missing label is left out."""
        predicted, (y, _, _) = self._answers(*read_new(self, X)), read_targets(self._in_order(y), self, None)
        weights = read_weights(sample_weight, len(y))
        if y.shape != predicted.shape:
            raise InputError(
                f"y has shape {y.shape}, but the predictions have {predicted.shape}. They must pair up."
            )
        gaps = are_missing(y.ravel()).reshape(y.shape)
        if not (weights := weights * ~gaps.all(axis=1)).any():
            raise InputError("y holds no label to score.")
        are_right = np.where(gaps, predicted.astype(object), y.astype(object)) == predicted.astype(object)
        return float(np.average(are_right.all(axis=1), weights=weights))

    def _read_targets(self, y: Any, weights: Any, *, are_first: bool) -> tuple[Array, Array]:
        array, _, names = read_targets(y if are_first else self._in_order(y), self, None)
        for labels in array.T:
            _check_labels(labels)
        if are_first:
            self._classes, self.target_names_ = [_distinct(labels) for labels in array.T], names
        elif array.shape[1] != len(self._classes):
            raise InputError(
                f"y has {array.shape[1]} columns, but this model has {len(self._classes)} targets."
            )
        return array, read_weights(weights, len(array))

    def _take_classes(self, classes: Any, are_first: bool) -> None:
        named = [_distinct(np.asarray(checks.listed("classes", each, "['no', 'yes']"))) for each in classes]
        if len(named) != len(self._classes):
            raise InputError(f"classes has {len(named)} lists, but y has {len(self._classes)} columns.")
        if are_first:
            self._classes = named
        for own, given in zip(self._classes, named, strict=True):
            if set(own.tolist()) != set(given.tolist()):
                raise InputError(
                    f"classes is {brief(given.tolist())}, but this model's were fixed as {brief(own.tolist())} "
                    "by its first call. Name them all in that call."
                )

    def _numbered(self, y: Array) -> Targets:
        return Targets(np.column_stack([group_numbers(labels) for labels in y.T]), are_classes=True)

    def _output_count(self, batch: Batch) -> int:
        return sum(max(len(classes), 2) for classes in self._classes)

    def _answers(self, table: list[Array], rows: int) -> Array:
        pairs = zip(self._outputs(table, rows), self._classes, strict=True)
        return np.column_stack([classes[p[:, : len(classes)].argmax(axis=1)] for p, classes in pairs])

    def _training_sets(self, batch: Batch) -> list[Batch]:
        y, training_sets = batch.y, []
        asked = self.class_weight if isinstance(self.class_weight, list) else [self.class_weight] * y.shape[1]
        if len(asked) != y.shape[1]:
            raise InputError(f"class_weight lists {len(asked)} entries, but y has {y.shape[1]} columns.")
        for labels, classes, class_weight in zip(y.T, self._classes, asked, strict=True):
            targets = encode("y", labels, classes, max(len(classes), 2))
            weights = _weighted(batch.weights, targets.argmax(axis=1), classes, class_weight)
            training_sets.append(batch._replace(y=targets, weights=weights))
        return training_sets


def _weighted(weights: Array, numbers: Array, classes: Array, class_weight: Any) -> Array:
    """Each row's weight times that of its class, given by number. These rows may lack some classes."""
    if class_weight is None:
        return weights
    if isinstance(class_weight, dict):
        try:
            factors = compute_class_weight(class_weight, classes=classes, y=classes)
        except ValueError as error:
            raise InputError(f"{error}. Check its labels: {brief(list(class_weight))}.") from error
    elif class_weight == "balanced":
        totals = np.bincount(numbers, weights)
        factors = totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, 1))
    else:
        raise InputError(f"class_weight must be 'balanced', a dict or None, but it is {brief(class_weight)}.")
    weights = weights * factors[numbers]
    if not (np.isfinite(factors) & (factors >= 0)).all() or not weights.any():
        raise InputError("class_weight must be finite and 0 or more, and must leave some row with a weight.")
    return weights


def _check_labels(labels: Array) -> None:
    if labels.dtype == object and not are_missing(labels).any():
        if len({isinstance(label, str) for label in labels}) > 1:
            raise InputError("The labels mix text with other values. Make them all text.")
        labels = np.array(labels.tolist())
    elif labels.dtype == object or (labels.dtype.kind in "fmM" and not np.isfinite(labels).all()):
        raise InputError("Input y contains NaN, infinity or None. Drop the rows that have no label.")
    if labels.dtype.kind == "f" and len(np.unique(labels)) > 2:
        check_classification_targets(labels)  # fractions are for regression


def _distinct(labels: Array) -> Array:
    classes = np.unique(labels)
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The target has {len(classes):,} classes, such as {brief(classes[:3].tolist())}; the limit is "
            f"{MAX_CLASSES:,}. Check that it is the right column, or regress it."
        )
    return classes
