"""Inputs, targets and row weights as the user gave them, checked against a network."""

from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.model.losses import BINARY, CATEGORICAL, Loss
from sengi.network.arrays import as_numbers, as_recordings, blank_inputs, chunks, for_each_recording
from sengi.network.labels import encode, find_classes
from sengi.network.network import Network
from sengi.reading.frames import as_array, by_name, column_names
from sengi.training.data.targets import SUM_TOLERANCE, are_multi_label, gives_probabilities, suitable_loss

MAX_ROWS = 2_000_000_000


class Examples(NamedTuple):
    """One or more recordings. `weights` runs through them all, and is 0 for a row that is not scored."""

    inputs: list[Array]
    targets: list[Array]
    weights: Array
    heaviest: float  # the weights have been divided by this
    in_time_order: bool
    prefix: str  # of the names in messages
    loss: Loss


def read_examples(
    network: Network, loss: Loss | None, X: Any, Y: Any, weights: Any, prefix: str = ""
) -> Examples:
    """Check the data. A network that has no column names or classes yet takes them from it.

    A `loss` of None, for a network that gives probabilities, is chosen to suit the targets.
    """
    topology = network.topology
    if X is None and not topology.inputs:
        X = blank_inputs(f"{prefix}Y", Y, topology)
    inputs, several, _ = as_recordings(f"{prefix}X", X, topology, network.input_names)
    lengths = [len(part) for part in inputs]
    if sum(lengths) > MAX_ROWS:
        raise InputError(f"{prefix}X has {sum(lengths):,} rows; the limit is {MAX_ROWS:,}.")
    _check_lengths(prefix, lengths, topology.warmup)
    given = _for_each_recording(f"{prefix}Y", Y, len(inputs), several)
    targets = _read_targets(network, loss, given, lengths)
    loss = loss or suitable_loss(topology.layers[-1], targets)

    row_weights = _read_weights(f"{prefix}row_weights", weights, lengths, several)
    heaviest = float(row_weights.max()) or 1.0
    row_weights /= heaviest
    for rows, chunk in chunks(targets):
        row_weights[rows] *= _observed(f"{prefix}Y", chunk, loss)
    if topology.warmup:
        for start in np.cumsum([0, *lengths[:-1]]):
            row_weights[start : start + topology.warmup] = 0
    if not row_weights.any():
        after = f" after the warm-up of {count(topology.warmup, 'step')}" if topology.warmup else ""
        raise InputError(f"{prefix}Y has nothing to score: every target{after} is NaN or has weight 0.")
    if not prefix:
        if are_multi_label(topology.layers[-1], targets, row_weights):
            network.multi_label, network.classes = True, None
        _learn_names(network, X[0] if several else X, next(iter(given.values())))
    return Examples(inputs, targets, row_weights, heaviest, several or topology.warmup > 0, prefix, loss)


def _check_lengths(prefix: str, lengths: list[int], warmup: int) -> None:
    for number, length in enumerate(lengths):
        if length <= warmup:
            name = f"{prefix}X[{number}]" if len(lengths) > 1 else f"{prefix}X"
            why = f", since it looks {count(warmup, 'step')} back" if warmup else ""
            raise InputError(
                f"{name} has {count(length, 'sample')}, but this network needs at least {warmup + 1}{why}."
            )


def _for_each_recording(name: str, data: Any, recordings: int, several: bool) -> dict[str, Any]:
    return for_each_recording(name, data, recordings) if several else {name: data}


def _as_columns(name: str, data: Any, length: int) -> Array:
    array = as_array(name, data)
    array = array.reshape(-1, 1) if array.ndim < 2 and data is not None else array
    if array.ndim != 2:
        raise InputError(
            f"{name} has shape {array.shape}, but it must have a row for each row of the inputs."
        )
    if len(array) != length:
        hint = f"Rows are samples; try {name}.T." if array.shape[1] == length else "They must pair up."
        raise InputError(f"{name} has {count(len(array), 'row')}, but the inputs have {length:,}. {hint}")
    return array


def _read_targets(
    network: Network, loss: Loss | None, given: dict[str, Any], lengths: list[int]
) -> list[Array]:
    outputs = network.topology.outputs
    wanted = network.output_names if outputs > 1 and network.classes is None else None
    arrays = {
        name: _as_columns(name, by_name(name, part, wanted), length)
        for (name, part), length in zip(given.items(), lengths, strict=True)
    }
    if _are_labels(network, loss, list(arrays.values())):
        if network.classes is None:
            network.classes = find_classes([array[:, 0] for array in arrays.values()], outputs)
            network.multi_label = False
        return [encode(name, array[:, 0], network.classes, outputs) for name, array in arrays.items()]
    for name, array in arrays.items():
        if array.shape[1] != outputs or array.dtype.kind in "UST":
            raise InputError(
                f"{name} has {count(array.shape[1], 'column')} of {array.dtype}, but this network gives "
                f"{count(outputs, 'number')} for each row. For class labels, end it in 'softmax' with a unit "
                "for each class."
            )
    return [as_numbers(name, array) for name, array in arrays.items()]


def _are_labels(network: Network, loss: Loss | None, targets: list[Array]) -> bool:
    """One column is labels for a network that gives probabilities, unless it holds probabilities itself."""
    if not gives_probabilities(network.topology.layers[-1]) or any(t.shape[1] != 1 for t in targets):
        return False
    if network.topology.outputs > 1 or any(t.dtype.kind not in "iuf" for t in targets):
        return True
    return loss in (BINARY, None) and not any((np.mod(t[np.isfinite(t)], 1) > 0).any() for t in targets)


def _learn_names(network: Network, X: Any, Y: Any) -> None:
    """Name the inputs, and either the outputs or the one column of labels that they stand for."""
    network.input_names = network.input_names or column_names(X)
    name, size = getattr(Y, "name", None), network.topology.outputs if network.classes is None else 1
    options = network.output_names, column_names(Y), (name,) if isinstance(name, str) and name else None
    network.output_names = next((names for names in options if names and len(names) == size), None)


def _read_weights(name: str, weights: Any, lengths: list[int], several: bool) -> Array:
    if weights is None:
        return np.ones(sum(lengths), np.float32)
    parts = _for_each_recording(name, weights, len(lengths), several).items()
    columns = [
        as_numbers(n, _as_columns(n, part, length)) for (n, part), length in zip(parts, lengths, strict=True)
    ]
    if any(column.shape[1] != 1 for column in columns):
        raise InputError(f"{name} must hold one number for each row, but it has several columns.")
    joined = np.concatenate(columns, dtype=np.float64)[:, 0]
    if (bad := ~((joined >= 0) & (joined < np.inf))).any():
        raise InputError(
            f"{name} holds {joined[bad][0]} at row {bad.argmax()}; weights must be finite and 0 or more."
        )
    return joined


def _observed(name: str, targets: Array, loss: Loss) -> Array:
    """Which rows have a target to score."""
    low, high = loss.target_range
    if low > -np.inf and (outside := (targets < low) | (targets > high)).any():
        allowed = f"{low:g} or more" if high == np.inf else f"from {low:g} to {high:g}"
        raise InputError(
            f"{name} holds {targets[outside][0]:g}, but the loss {loss.name!r} takes targets {allowed}."
        )
    if loss is CATEGORICAL:
        sums = targets.sum(axis=1)
        if (wrong := abs(sums - 1) > SUM_TOLERANCE).any():
            raise InputError(
                f"A row of {name} sums to {sums[wrong][0]:g}, but softmax targets must sum to 1. "
                "For several labels on one row, end the network in 'logis'."
            )
        return ~np.isnan(sums)
    return (targets == targets).any(axis=1)
