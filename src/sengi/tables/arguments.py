"""The arguments of `fit` other than X, checked in the words that scikit-learn's tools expect."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import check_array

from sengi.checks import Array, count, named
from sengi.errors import InputError
from sengi.reading import cells
from sengi.reading.frames import as_array, as_frame, column_names
from sengi.tables.columns.codes import as_number
from sengi.tables.columns.identifiers import folded, group_numbers


def read_targets(y: Any, estimator: object, dtype: Any) -> tuple[Array, bool, tuple[str, ...] | None]:
    """The targets as (rows, columns), whether they came as a vector, and their names if they have any."""
    if y is None:
        raise InputError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    name = getattr(y, "name", None)
    names = column_names(y) or ((name,) if isinstance(name, str) and name else None)
    given = as_array("y", y) if hasattr(y, "to_numpy") or as_frame(y) is not None else y
    array = check_array(
        given, dtype=dtype, ensure_2d=False, ensure_all_finite=False, input_name="y", estimator=estimator
    )
    return array.reshape(len(array), -1), array.ndim == 1, names


def read_weights(sample_weight: Any, rows: int) -> Array:
    if sample_weight is None:
        return np.ones(rows)
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((rows,), ()):
        raise InputError(
            f"sample_weight has shape {weights.shape}, but it must hold one number for each of {rows:,} rows."
        )
    if not ((weights >= 0) & (weights < np.inf)).all() or not weights.any():
        raise InputError("sample_weight must be finite and 0 or more, and the weights cannot all be zero.")
    return np.broadcast_to(weights, rows).copy()


def check_rows(rows: int, y: Array) -> None:
    if len(y) != rows:
        raise InputError(f"X has {count(rows, 'row')}, but y has {len(y):,}. They must pair up.")


def read_groups(groups: Any, names: Sequence[str], table: Sequence[Array]) -> Array | None:
    """A number for each row, from a value for each or a column's name. A row with no group is on its own."""
    if groups is None:
        return None
    numbers = group_numbers(folded(_cells("groups", groups, names, table, cells.as_text)))
    if len(numbers) > 1 and not numbers.any():
        raise InputError(
            "All the rows are in one group, so none could be held out. Check the groups, or give none."
        )
    return numbers


def read_time(time: Any, names: Sequence[str], table: Sequence[Array]) -> Array | None:
    """A number for each row, which rises with time."""
    if time is None:
        return None
    moments = _cells("time", time, names, table, partial(cells.plain, "time"))
    if moments.dtype == object:
        raise InputError("The time must be numbers or dates, but it holds labels.")
    moments = as_number(moments)
    if (gaps := np.isnan(moments)).any():
        raise InputError(
            f"The time is missing at row {gaps.argmax()} (counted from 0). Fill it in or drop the row."
        )
    if len(moments) > 1 and not np.ptp(moments):
        raise InputError("All the rows have the same time, so no later ones could be held out.")
    return moments


def _cells(
    argument: str, given: Any, names: Sequence[str], table: Sequence[Array], read: Callable[[Any], Array]
) -> Array:
    """The column that an argument names, or else its own values."""
    if isinstance(given, str):
        return named("column", given, dict(zip(names, table, strict=True)))
    if np.shape(given) != (rows := len(table[0]),):
        raise InputError(
            f"{argument} has shape {np.shape(given)}, but it must hold one value for each of {rows:,} rows."
        )
    return read(given if hasattr(given, "dtype") else np.array(given, object))
