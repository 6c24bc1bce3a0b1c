"""Writable views of a network's parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sengi import checks
from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.network.arrays import as_numbers


def overwrite(name: str, view: Array, values: Any) -> None:
    """Copy finite values of the view's own shape, or one number, into it."""
    view[...] = _fitting(name, view, values)


def _fitting(name: str, view: Array, values: Any) -> Array:
    array = as_numbers(name, values)
    if not view.flags.writeable:
        raise InputError(f"{name} cannot be set: the layer was built with bias=False.")
    if array.ndim and array.shape != view.shape:
        hint = " Try the transpose." if array.shape[::-1] == view.shape else ""
        raise InputError(f"{name} has shape {view.shape}, but the new values have {array.shape}.{hint}")
    if not (abs(array.astype(np.float64)) <= np.finfo(view.dtype).max).all():
        raise InputError(f"{name} must be finite in {view.dtype}, but the new values are not.")
    return array


class Views(Sequence[Array]):
    """An array for each layer. Assigning to an item writes into the network, as changing it in place does."""

    def __init__(self, name: str, views: list[Array]) -> None:
        self._name, self._views = name, views

    def __len__(self) -> int:
        return len(self._views)

    def __getitem__(self, index: Any) -> Any:
        return self._views[index]

    def __setitem__(self, index: int, values: Any) -> None:
        overwrite(f"{self._name}[{index}]", self._views[index], values)

    def assign(self, values: Any) -> None:
        """Write every layer's array, or none if one is refused. A layer without biases takes only zeros."""
        given = checks.listed(self._name, values, "[first_layer, second_layer]")
        if len(given) != len(self):
            raise InputError(
                f"{self._name} takes an array for each of {count(len(self), 'layer')}, but got {len(given)}."
            )
        changes = [  # copies, since the new values may be views of the old
            (view, _fitting(f"{self._name}[{index}]", view, new).copy())
            for index, (view, new) in enumerate(zip(self._views, given, strict=True))
            if view.flags.writeable or as_numbers(self._name, new).any()
        ]
        for view, array in changes:
            view[...] = array

    def __repr__(self) -> str:
        return repr(self._views)
