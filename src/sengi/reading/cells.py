"""A column of an array or a data frame as one of three plain arrays.

Numbers are float64 with NaN for missing, dates are datetime64[us] with NaT, and text is objects with None.
Text is read as it is in a file.
"""

from typing import Any

import numpy as np

from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.reading.columns.dates import EPOCH
from sengi.reading.columns.distinct import CellError, Cells, some_rows
from sengi.reading.columns.kinds import CellRules, read_cells
from sengi.reading.columns.numerals import split_unit
from sengi.reading.frames import in_microseconds, is_categorical, to_numpy

_FORMS = {"number": "a plain number such as 1234.5", "date": "a date such as 2024-03-31"}


def plain(name: str, column: Any) -> Array:
    """A column as what it holds. Text that is mostly numbers or dates is never taken for categories."""
    return _read(column, CellRules(name), "category" if is_categorical(column) else None)


def as_numbers(name: str, column: Any, *, codes_are_gaps: bool | None = None) -> Array:
    """A column as numbers. With `codes_are_gaps`, as for a model that saw gaps in it, even a lone word is a gap."""
    return _read(column, CellRules(name, codes_are_gaps=codes_are_gaps), "number")


def as_dates(name: str, column: Any, *, near: np.datetime64 | None = None, utc: bool = False) -> Array:
    """A column as dates. One that they lie `near` settles the century of 3/15/65, and whether 18.03.04 is a time.

    With `utc`, the offset of a text such as 14:05+01:00 is taken off.
    """
    return _read(column, CellRules(name, near=near, utc=utc), "date")


def as_text(column: Any) -> Array:
    """Each cell's label, with None for a missing one."""
    return _read(column, CellRules(""), "category")


def unit_of(column: Any) -> str:
    """The unit that stands beside the numbers in a column of text, if any."""
    array = to_numpy(column)
    if array.dtype.kind not in "OUST":
        return ""
    return split_unit(Cells.of(array[some_rows(len(array))].tolist()).texts)[1]


def read_typed(array: Array, kind: str | None) -> Array | None:
    """An array of numbers, dates or spans of time as this `kind`, if that takes no reading of its cells."""
    match array.dtype.kind, kind:
        case "M", None | "date":
            return array.astype("datetime64[us]", copy=False)
        case "m", "date":
            return EPOCH + array.astype("timedelta64[us]")
        case "m", None | "number":
            return array / np.timedelta64(1, "s")
        case "b" | "i" | "u" | "f", None | "number" if not np.isinf(array).any():
            return np.asarray(array, np.float64)  # `astype` would keep a long double of the same size
    return None


def cells_of(array: Array) -> Cells:
    return Cells.of(in_microseconds(array).tolist())


def _read(column: Any, rules: CellRules, kind: str | None) -> Array:
    array, name = to_numpy(column), rules.name
    if array.ndim != 1:
        raise InputError(f"The column {name!r} holds lists. Give each of their items a column.")
    if (values := read_typed(array, kind)) is not None:
        return values
    if kind in (None, "number") and array.dtype.kind == "f":
        raise InputError(
            f"The column {name!r} holds infinity at row {np.isinf(array).argmax()}. Use NaN for a missing value."
        )
    if kind in (None, "number") and array.dtype.kind not in "OUST":
        raise InputError(f"The column {name!r} must hold real numbers, but it holds {array.dtype}.")
    cells = cells_of(array)
    try:
        return read_cells(cells, rules, kind).values[cells.codes]
    except CellError as error:
        raise _blamed(name, cells.cell(cells.codes[error.row]), error) from None


def _blamed(name: str, cell: Any, error: CellError) -> InputError:
    if error.among:
        return InputError(
            f"The column {name!r} holds {error.among}s, but also {brief(cell)} at row {error.row}. "
            f"Write that as {_FORMS[error.among]}, or make the column categorical."
        )
    return InputError(
        f"The column {name!r} holds {brief(cell)}, which {error.problem} Convert the column to numbers or dates "
        "first, or read its file with sg.read_table and an sg.Dialect."
    )
