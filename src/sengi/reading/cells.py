"""A column from NumPy, pandas or Polars as one of three plain arrays.

Numbers are float64 with NaN for missing, dates are datetime64[us] with NaT, and text is objects with None.
Text is read by the rules for files, but without Polars, which hangs in a forked process.
"""

import numbers
import re
from typing import Any

import numpy as np

from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.reading import missing
from sengi.reading.columns import MANY_VALUES
from sengi.reading.dates import looks_like_date, parse_each_date
from sengi.reading.grid import CellError
from sengi.reading.labels import spelled
from sengi.reading.numerals import looks_like_number

_NO_LABEL, _NO_NUMBER = re.compile(missing.NO_LABEL), re.compile(missing.NO_NUMBER)
_SAMPLE = 2000  # cells, from which it is judged whether text is dates
_DATE = "datetime64[us]"


def plain(name: str, column: Any) -> Array:
    """A column as what it holds. Text that is mostly numbers or dates is never taken for categories."""
    if str(column.dtype).lower().startswith(("categor", "enum")):
        return as_text(column)
    array = _array(name, column)
    if array.dtype.kind == "M":
        return array.astype(_DATE)
    if array.dtype.kind not in "OUST":
        return as_numbers(name, array)
    distinct, codes = _factorised(array)
    cells = [_spelled(cell) for cell in distinct]
    present = codes[np.array([not _NO_NUMBER.match(cell) for cell in cells])[codes]]
    if 2 * np.array([_number(cell) is not None for cell in distinct])[present].sum() >= len(present):
        return as_numbers(name, array)
    some = [cells[code] for code in present[:: 1 + len(present) // _SAMPLE]]
    if 2 * sum(map(looks_like_date, some)) >= len(some):
        return as_dates(name, array)
    # A few spellings such as "2 bed" serve well as categories. Many, such as "1,5", are for the user to parse.
    is_measured = sum(map(looks_like_number, set(some))) >= max(MANY_VALUES, len(set(some)) / 2)
    return as_numbers(name, array) if is_measured else as_text(array)


def as_numbers(name: str, column: Any) -> Array:
    array = _array(name, column)
    if array.dtype.kind in "OUST":
        distinct, codes = _factorised(array)
        values = [_number(cell) for cell in distinct]
        _refuse_strays(name, distinct, values, "numbers", "a plain number such as 1234.5")
        array = np.array(values, float)[codes]
    elif array.dtype.kind == "m":
        array = array / np.timedelta64(1, "s")
    elif array.dtype.kind not in "biuf":
        raise InputError(f"The column {name!r} must hold real numbers, but it holds {array.dtype}.")
    if np.isinf(array).any():
        raise InputError(
            f"The column {name!r} holds infinity at row {np.isinf(array).argmax()}. Use NaN for a missing value."
        )
    return array.astype(np.float64, copy=False)


def as_dates(name: str, column: Any) -> Array:
    """Text is read as it is in a file."""
    array = _array(name, column)
    if array.dtype.kind == "M":
        return array.astype(_DATE)
    distinct, codes = _factorised(array)
    cells = ["" if _NO_NUMBER.match(cell) else cell for cell in map(_spelled, distinct)]
    try:
        dates = parse_each_date(cells)
    except CellError as error:
        raise InputError(
            f"The column {name!r} holds dates such as {brief(cells[error.row])}, whose day, month and year "
            "may be in more than one order. Parse it first, or write them as 2024-03-31."
        ) from None
    _refuse_strays(name, distinct, dates, "dates", "a date such as 2024-03-31")
    return np.array(dates, _DATE)[codes]


def as_text(column: Any) -> Array:
    """Each cell's label, with None for a missing one."""
    distinct, codes = _factorised(_array("", column))
    labels = (spelled(_spelled(cell)) for cell in distinct)
    return np.array([None if _NO_LABEL.match(label) else label for label in labels], object)[codes]


def _spelled(cell: Any) -> str:
    """As a file would hold it."""
    return "" if cell is None else str(cell).strip()


def _refuse_strays(name: str, cells: list[Any], values: list[Any], kind: str, form: str) -> None:
    for cell, value in zip(cells, values, strict=True):
        if value is None and not _NO_NUMBER.match(_spelled(cell)):
            raise InputError(
                f"The column {name!r} holds {kind}, but also {brief(cell)}. "
                f"Write that as {form}, or make the column categorical."
            )


def _array(name: str, column: Any) -> Array:
    if getattr(column.dtype, "time_zone", None):  # Polars would give UTC, where pandas gives the local time
        column = column.dt.replace_time_zone(None)
    array = np.asarray(column.to_numpy() if hasattr(column, "to_numpy") else column)
    if array.ndim != 1:
        raise InputError(f"The column {name!r} holds lists. Give each of their items a column.")
    return array


def _factorised(array: Array) -> tuple[list[Any], Array]:
    """The distinct cells, and each row's number among them."""
    numbered: dict[Any, int] = {}
    try:
        codes = np.fromiter(
            (numbered.setdefault(cell, len(numbered)) for cell in array.tolist()), np.intp, len(array)
        )
    except TypeError as error:
        raise InputError(
            f"A cell must be a number, text, a boolean or a date, but there is an {error}."
        ) from error
    return list(numbered), codes


def _number(cell: Any) -> float | None:
    try:
        return float(cell) if isinstance(cell, numbers.Number | np.bool_) or "_" not in str(cell) else None
    except (TypeError, ValueError):
        return None
