"""The columns of a file that say whose each row is, and when it was taken. They need not be inputs."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading import cells
from sengi.reading.table import Table
from sengi.tables.columns.codes import as_number
from sengi.tables.columns.identifiers import find_identifier, folded, group_numbers

_BIRTH = re.compile(r"(?i)birth|born|(^|[\W_])dob($|[\W_])|geburt|naissance")
_FEWEST_DATES = 5


def ignored_columns(table: Table, names: Sequence[str], present: Array) -> list[pl.Series]:
    """Those of these columns that can be read. One may have been ignored because it cannot."""
    columns = []
    for name in names:
        with suppress(InputError):
            columns.append(table.frame([name])[name].filter(present))
    return columns


def find_groups(columns: Sequence[pl.Series]) -> tuple[str | None, Array | None]:
    """The identifier among these columns, and a number for each row that its rows share."""
    table = {c.name: cells.as_text(c) if c.dtype == pl.String else cells.plain(c.name, c) for c in columns}
    name = find_identifier(list(table), list(table.values()), [False] * len(table))
    return name, None if name is None else group_numbers(folded(table[name]))


def named_groups(table: Table, name: str, present: Array) -> Array:
    return group_numbers(folded(cells.as_text(table.frame([name], {name: "category"})[name].filter(present))))


def named_time(table: Table, name: str, present: Array) -> Array:
    column = table.frame([name])[name]
    if column.dtype == pl.String:
        raise InputError(f"--time needs a column of numbers or dates, but {name!r} holds labels.")
    if (gaps := column.is_null().to_numpy() & present).any():
        raise table.error(name, int(gaps.argmax()), "is a missing time. Fill it in or delete the row.")
    return as_number(cells.plain(name, column.filter(present)))


def find_dates(columns: Sequence[pl.Series]) -> tuple[str | None, Array | None]:
    """The first column of dates that may say when its rows were taken, in days. A missing one comes first.

    Birthdays do not say so, nor do times of day, which all fall on the first day of 1970.
    """
    for column in columns:
        if column.dtype == pl.Datetime and not _BIRTH.search(column.name):
            days = as_number(cells.as_dates(column.name, column))
            known = days[~np.isnan(days)]
            if 2 * len(known) > len(days) and len(np.unique(known)) >= _FEWEST_DATES and abs(known).max() > 1:
                return column.name, np.nan_to_num(days, nan=known.min())
    return None, None
