"""Class labels of any type, and the targets that stand for them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sengi.checks import Array, brief
from sengi.errors import InputError


def decided(outputs: Array | list[Array], classes: Array | None, multi_label: bool) -> Any:
    """The decisions for the outputs of one recording, or of a list of them."""
    if isinstance(outputs, list):
        return [decided(part, classes, multi_label) for part in outputs]
    return decisions_for(outputs) if multi_label else labels_for(outputs, classes)


def labels_for(outputs: Array, classes: Array | None) -> Any:
    """The class with the largest output. A lone output is the probability of the second of two classes."""
    numbers = decisions_for(outputs[..., 0]) if outputs.shape[-1] == 1 else outputs.argmax(axis=-1)
    return numbers if classes is None else classes[numbers]


def decisions_for(outputs: Array) -> Any:
    """1 for each label that is likelier than not, and 0 for the others."""
    return (outputs > 0.5).astype(np.int64)


def find_classes(labels: Sequence[Array], outputs: int) -> Array:
    """The class of each output, in sorted order. Numbers from 0 up name the outputs themselves."""
    wanted, every = max(outputs, 2), np.concatenate(labels)
    found = _distinct(every[~are_missing(every)])
    if found.dtype.kind in "biuf" and np.isin(found, np.arange(wanted)).all() and len(found) < wanted:
        found = np.unique(np.arange(wanted).astype(found.dtype))
    if len(found) != wanted:
        raise InputError(
            f"Y holds {len(found):,} distinct labels, {brief(found.tolist())}, but this network tells "
            f"{wanted} classes apart. Give it a 'softmax' output for each class, "
            "or one 'logis' output for two classes."
        )
    return found


def encode(name: str, labels: Array, classes: Array, outputs: int) -> Array:
    """A row of zeros and ones for each label, and of NaN for a missing one."""
    present, numbers = ~are_missing(labels), {label: number for number, label in enumerate(classes.tolist())}
    try:
        codes = np.fromiter(map(numbers.__getitem__, labels[present].tolist()), np.intp)
    except KeyError as error:
        raise InputError(
            f"{name} holds the label {brief(error.args[0])}, but this network's classes are "
            f"{brief(classes.tolist())}. Drop those rows, or fit a new network."
        ) from None
    targets = np.full((len(labels), outputs), np.nan, np.float16)
    targets[present] = codes[:, None] == (np.arange(outputs) if outputs > 1 else 1)
    return targets


def are_missing(labels: Array) -> Array:
    if labels.dtype != object:
        return np.not_equal(labels, labels)
    # pandas' NA answers a comparison with neither True nor False.
    return np.array([label is None or str(label == label) != "True" for label in labels], bool)


def _distinct(labels: Array) -> Array:
    if labels.dtype != object:
        return np.unique(labels)
    seen = list(dict.fromkeys(labels))
    try:
        seen.sort()
    except TypeError:
        seen.sort(key=repr)
    return np.fromiter(seen, object, len(seen))
