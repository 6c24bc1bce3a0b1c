"""The layer that reads the pooled filters."""

from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.model.activations import ident, softmax
from sengi.network.builders import MLP
from sengi.tables.batch import Batch
from sengi.tables.windows.ridge import ridge

_SHARPNESSES, _USUAL_SHARPNESS = np.geomspace(1, 40, 41), 5.0
_FEWEST_GROUPS = 3  # to hold one out


class Head(NamedTuple):
    """Scores that were fitted to the targets by least squares. Times `sharpness`, they are a classifier's logits."""

    matrix: Array
    sharpness: float | None
    held_outputs: Array  # for each row, or NaN if it was never held out

    @property
    def network(self) -> MLP:
        sizes = [len(self.matrix) - 1, self.matrix.shape[1]]
        network = MLP(sizes, [softmax if self.sharpness else ident], seed=0)
        matrix = self.matrix
        if self.sharpness:
            matrix = self.sharpness * (matrix - matrix.mean(axis=1, keepdims=True))
        network.params, network.origin = matrix.ravel(), "learned"
        return network


def fit_head(
    features: Array, data: Batch, groups: Array, classifying: bool, random: np.random.Generator
) -> Head:
    """The rows that have `groups` are trained on, and any after them are for validation."""
    held_outputs, parts = np.full(data.y.shape, np.nan), []
    has_gaps = np.isnan(data.y).any()
    for targets in np.arange(data.y.shape[1]).reshape((-1, 1) if has_gaps else (1, -1)):
        rows = np.flatnonzero((data.weights > 0) & ~np.isnan(data.y[:, targets[0]]))
        y, own = data.y[np.ix_(rows, targets)], groups[rows[rows < len(groups)]]
        if not len(own):
            parts.append(np.zeros((features.shape[1] + 1, len(targets))))
            continue
        turns = _turns(own, y[: len(own)] if classifying else None, random)
        fit = ridge(
            features if len(rows) == len(features) else features[rows], y, data.weights[rows], turns, len(own)
        )
        held_outputs[np.ix_(rows[fit.held], targets)] = fit.held_outputs
        parts.append(fit.matrix)
    return Head(np.hstack(parts), _sharpness(held_outputs, data) if classifying else None, held_outputs)


def _turns(groups: Array, classes: Array | None, random: np.random.Generator) -> list[Array]:
    """The rows of each group, in random order. One that has all of a class cannot be judged without it."""
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    turns = [members[place] for place in random.permutation(len(members))] * (len(members) >= _FEWEST_GROUPS)
    if classes is None:
        return turns
    totals = classes.sum(axis=0)
    return [rows for rows in turns if not ((classes[rows].sum(axis=0) == totals) & (totals > 0)).any()]


def _sharpness(scores: Array, data: Batch) -> float:
    """The likeliest on the held-out rows. One more row is taken to be wrong, so that none is certain (Platt 1999)."""
    held = ~np.isnan(scores[:, 0])
    if not held.any():
        return _USUAL_SHARPNESS
    doubt = 1 / (held.sum() + 2)
    y = data.y[held] * (1 - doubt) + doubt / scores.shape[1]

    def surprise(sharpness: float) -> float:
        return -(y * np.log(softmax(sharpness * scores[held]) + 1e-300)).sum(axis=1) @ data.weights[held]

    return min(_SHARPNESSES.tolist(), key=surprise)
