"""Data frames and other array-likes, as NumPy arrays and the names of their columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sengi.checks import Array, suggestion
from sengi.errors import InputError


def as_array(name: str, data: Any) -> Array:
    if isinstance(data, np.ma.MaskedArray):
        return np.where(data.mask, np.array(np.nan if data.dtype.kind in "biuf" else None), data.data)
    if hasattr(data, "toarray"):
        raise InputError(f"{name} is a sparse matrix, but sengi takes dense arrays. Try {name}.toarray().")
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(
            f"The rows of {name} have unequal lengths. For separate recordings, pass a list of 2-D arrays."
        ) from error
    if array.dtype == object and hasattr(data, "isna"):  # pandas' NA is no float
        return np.where(data.isna(), np.nan, array)
    return array


def column_names(data: Any) -> tuple[str, ...] | None:
    """The names of a data frame's columns, if they are distinct and all text."""
    names = tuple(getattr(data, "columns", ()))
    return (
        names if names and all(isinstance(n, str) for n in names) and len(set(names)) == len(names) else None
    )


def by_name(name: str, data: Any, wanted: Sequence[str] | None) -> Any:
    """The columns `wanted` of a data frame, in that order. Anything else passes as it is."""
    if wanted is None or (found := column_names(data)) is None:
        return data
    for column in wanted:
        if column not in found:
            raise InputError(
                f"{name} has no column {column!r}, which this network was fitted with."
                f"{suggestion(column, found)} To match columns by position, pass an array."
            )
    return data[list(wanted)]
