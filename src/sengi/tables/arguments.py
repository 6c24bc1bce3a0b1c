"""The `groups` and `time` of a call to `fit`: a value for each row, or the name of a column of X."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sengi.checks import Array, named
from sengi.errors import InputError
from sengi.reading import cells
from sengi.tables.columns.codes import as_number
from sengi.tables.columns.identifiers import folded, group_numbers


def read_groups(groups: Any, names: Sequence[str], table: Sequence[Array]) -> Array | None:
    """A number for each row. A row with no group is on its own."""
    if groups is None:
        return None
    if isinstance(groups, str):
        numbers = group_numbers(folded(_column(groups, names, table)))
    else:
        numbers = group_numbers(folded(cells.as_text(_one_for_each_row("groups", groups, len(table[0])))))
    if len(numbers) > 1 and not numbers.any():
        raise InputError(
            "All the rows are in one group, so none could be held out. Check the groups, or give none."
        )
    return numbers


def read_time(time: Any, names: Sequence[str], table: Sequence[Array]) -> Array | None:
    """A number for each row, which rises with time."""
    if time is None:
        return None
    if isinstance(time, str):
        moments = _column(time, names, table)
    else:
        moments = cells.plain("time", _one_for_each_row("time", time, len(table[0])))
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


def _column(name: str, names: Sequence[str], table: Sequence[Array]) -> Array:
    return named("column", name, dict(zip(names, table, strict=True)))


def _one_for_each_row(name: str, values: Any, rows: int) -> Any:
    if np.shape(values) != (rows,):
        raise InputError(
            f"{name} has shape {np.shape(values)}, but it must hold one value for each of {rows:,} rows."
        )
    return values if hasattr(values, "dtype") else np.array(values, object)
