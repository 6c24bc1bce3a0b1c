"""A table's time column: which it is, and its cells as numbers or dates."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.reading.columns import kind_of
from sengi.reading.dates import look_like_dates
from sengi.reading.numerals import look_like_numbers
from sengi.reading.table import Table
from sengi.reading.timing import find_gaps

# A capital T is more often a temperature. A unit may follow the name.
_TIME_NAME = r"(t|(?i:time([ _]?stamp)?|date([ _/]?time)?|year|month))(\s*[(\[].*[)\]]|_(s|ms|min|h))?"
_PACKED_DATE = r"^([12]\d{3})(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?$"
_NO_TIME = "To read no stamps, add --no-time."


def time_columns(table: Table, used: Collection[str]) -> list[str]:
    """The unused columns that are named like a time, or else those of dates that never repeat."""
    unused = [name for name in table.names if name not in used]
    named = [name for name in unused if re.fullmatch(_TIME_NAME, name)]
    return named or [name for name in unused if _are_moments(table.cells(name))]


def day_and_clock(table: Table, names: Sequence[str]) -> list[str]:
    """Of these columns, one of days and one of times of day, if there is such a pair."""
    dated = [name for name in names if kind_of(table.cells(name)) == "date"]
    days = [name for name in dated if not table.cells(name).str.contains(":", literal=True).any()]
    clocks = [name for name in dated if table.cells(name).str.contains(r"^\d\d?:").any()]
    return [*days, *clocks] if len(days) == len(clocks) == 1 else []


def read_stamps(table: Table, names: Sequence[str]) -> tuple[Array, Array]:
    """The stamps in one column, or in a day's and a clock's, and the rows that come after a gap.

    Stamps out of order or out of step are refused.
    """
    try:
        stamps = _dates(table, names) if names[1:] else _parse(table, names[0])
        return stamps, find_gaps(f"The time column {brief(names[-1])}", stamps, len(stamps))
    except InputError as error:
        message = re.sub(
            r"at row (\d+) \(counted from 0\)",
            lambda row: f"on line {table.lines[int(row[1])]} of {table.source}",
            str(error),
        )
        raise InputError(f"{message} {_NO_TIME}") from None


def _parse(table: Table, name: str) -> Array:
    cells = table.cells(name)
    # As numbers, packed dates would leap at the end of each month or year.
    if cells.str.contains(_PACKED_DATE).all() or not look_like_numbers(cells.head(1)).item():
        return _dates(table, [name])
    whole = cells.cast(pl.Int64, strict=False)
    return table.numbers([name])[:, 0] if whole.has_nulls() else whole.to_numpy()


def _are_moments(cells: pl.Series) -> bool:
    return bool(look_like_dates(cells.head(100)).all() and cells.is_unique().all())


def _dates(table: Table, names: Sequence[str]) -> Array:
    """In the coarsest unit that holds them, so that months are even steps."""
    exact = np.zeros(len(table), "datetime64[us]")
    for name in names:
        moments = table.instants(name)
        if moments.has_nulls():
            raise table.error(name, moments.is_null().arg_true()[0], "is a missing stamp. Fill it in.")
        exact += moments.to_physical().to_numpy().astype("timedelta64[us]")
    rounded = (exact.astype(f"datetime64[{unit}]") for unit in ("M", "D", "s", "ms"))
    return next((dates for dates in rounded if (dates == exact).all()), exact)
