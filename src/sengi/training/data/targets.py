"""What the targets say about the job: which loss suits it, and whether a row has one class or many labels."""

from collections.abc import Sequence

import numpy as np

from sengi.checks import Array
from sengi.model import activations
from sengi.model.losses import BINARY, CATEGORICAL, SQUARED, Loss
from sengi.model.topology import Layer
from sengi.network.arrays import chunks

SIGMOIDS = (activations.logis, activations.logissafe)
SUM_TOLERANCE = 1e-3  # of probabilities that should sum to 1
_SMOOTHING = 0.11  # yes and no are often written as 0.9 and 0.1


def gives_probabilities(output: Layer) -> bool:
    return output.activation in SIGMOIDS or output.activation == activations.softmax


def suitable_loss(output: Layer, targets: Sequence[Array]) -> Loss:
    """For a layer that gives probabilities: cross-entropy if the targets are classes, or else squared error."""
    is_softmax = output.activation == activations.softmax
    if all(_are_zeros_and_ones(rows) for _, rows in chunks(targets)):
        return CATEGORICAL if is_softmax else BINARY
    return (
        CATEGORICAL
        if is_softmax and all(_are_distributions(rows) for _, rows in chunks(targets))
        else SQUARED
    )


def _are_zeros_and_ones(rows: Array) -> bool:
    return bool(((rows == 0) | (rows == 1) | np.isnan(rows)).all())


def _are_distributions(rows: Array) -> bool:
    return not (((rows < 0) | (rows > 1)).any() or (abs(rows.sum(axis=1) - 1) > SUM_TOLERANCE).any())


def are_multi_label(output: Layer, targets: Sequence[Array], weights: Array) -> bool:
    """Whether several sigmoids are each taught a yes or no, and some row has other than exactly one yes."""
    if output.activation not in SIGMOIDS or output.units == 1:
        return False
    found = False
    for rows, chunk in chunks(targets):
        scored = chunk[weights[rows] > 0]
        yes, no, unknown = scored > 1 - _SMOOTHING, scored < _SMOOTHING, np.isnan(scored)
        if not (yes | no | unknown).all():
            return False
        found = found or bool((yes.sum(axis=1) > 1).any() or no.all(axis=1).any())
    return found
