"""What the targets say of each label, in a column that has too many to give each an input (Micci-Barreca 2001)."""

from collections.abc import Sequence

import numpy as np

from sengi.checks import Array
from sengi.tables.columns.codes import FEWEST_RARE, OWN_INPUTS, CategoryCode
from sengi.tables.columns.effects import Targets
from sengi.tables.columns.encoding import Encoding

_FOLDS = 10
_MOST_EFFECTS = 5  # the commonest classes, or the first targets
_DIGITS = 3  # that are stored


def with_effects(
    encoding: Encoding, table: Sequence[Array], targets: Targets, groups: Array, seed: int
) -> tuple[Encoding, Array]:
    """The encoding with its labels' effects, and those inputs for the rows of `table`, which has the used columns.

    A row gets the effects that rows of other `groups` give. Otherwise its inputs would hold its own target.
    """
    folds = np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % _FOLDS
    columns, inputs, cells = [], [np.zeros((len(groups), 0), np.float32)], iter(table)
    for column in encoding.columns:
        code, values = column.code, next(cells) if column.code else None
        if isinstance(code, CategoryCode) and values is not None and len(code.labels) > OWN_INPUTS:
            places, responses = code.numbers(values), _responses(targets)
            effects = _effects(places, responses, len(code.labels))
            inputs.append(np.empty((len(groups), effects.shape[1]), np.float32))
            for own in (folds == fold for fold in range(_FOLDS)):
                inputs[-1][own] = _effects(places[~own], responses[~own], len(code.labels))[places[own]]
            code = code._replace(effects=effects[:-1].T.round(_DIGITS).tolist())
        columns.append(column._replace(code=code))
    return encoding._replace(columns=columns), np.hstack(inputs)


def _responses(targets: Targets) -> Array:
    """Columns of variance 1. Of two classes, one says it all."""
    matrix = targets.matrix(np.arange(len(targets.values)))
    matrix = matrix[:, : 1 if targets.are_classes and matrix.shape[1] == 2 else _MOST_EFFECTS]
    return matrix / (matrix.std(axis=0) + 1e-12)


def _effects(places: Array, responses: Array, labels: int) -> Array:
    """For each label, its mean responses, shrunk as far as labels are alike, and then how common it is.

    A label with an input of its own gets no mean: a network would compare that with the label's, and so read
    each row's target. The last row, of zeros, is for the place −1.
    """
    places = places % (labels + 1)
    counts = np.bincount(places, minlength=labels + 1)[:, None]
    is_kept = counts >= FEWEST_RARE
    is_kept[-1] = False
    sums = is_kept * np.column_stack([np.bincount(places, y, labels + 1) for y in responses.T])
    counts = is_kept * counts
    # A mean of n rows has the variance v + (1 − v) / n, where v is that of the labels' true effects.
    excess = np.sum(sums**2 / counts.clip(1) - is_kept, axis=0)
    variance = np.clip(excess / max(np.sum(counts - is_kept), 1), 1e-3, 0.9)
    sums[:OWN_INPUTS] = 0
    return np.hstack([sums / (counts + 1 / variance - 1), np.log1p(counts) / 4])
