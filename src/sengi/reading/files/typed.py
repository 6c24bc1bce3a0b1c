"""What the formats that hold typed columns and nothing else have in common."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import numpy as np
import polars as pl

from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading.columns.zones import FIRST_DAY, LAST_DAY, wall_times
from sengi.reading.dialect import Dialect
from sengi.reading.files.grid import Grid, Sheet
from sengi.reading.files.layout import check_names


@contextmanager
def refusing_damage(source: str, kind: str, remedy: str = "Copy it again.") -> Iterator[None]:
    """One message for a library that fails to read a `kind` of file. On damage, each raises all sorts of errors."""
    try:
        yield
    except InputError:
        raise
    except (Exception, pl.exceptions.PanicException):
        raise InputError(f"{source} is damaged, or is not {kind}. {remedy}") from None


def typed_grid(
    frame: pl.DataFrame, header: list[str], source: str, dialect: Dialect, zones: Mapping[str, str]
) -> Grid:
    """A frame as a grid. Its times are in UTC in the columns that have `zones`."""
    check_names(header, source)
    rows, counts = np.arange(frame.height), np.full(frame.height, frame.width)
    spelled, typed = partial(_spelled, frame, dialect.decimal or "."), partial(_typed, frame, zones)
    return Grid(Sheet(source, "", spelled, [], counts, counts, rows + 1, typed), header, True, rows, rows, [])


def _column(frame: pl.DataFrame, position: int) -> pl.Series:
    """A date outside the calendar, as databases write for "infinity", is missing."""
    values = frame.to_series(position)
    if values.dtype not in (pl.Date, pl.Datetime):
        return values
    days = values.to_numpy().astype("datetime64[D]")
    return values.clone().scatter(np.flatnonzero((days < FIRST_DAY) | (days > LAST_DAY)), None)


def _spelled(frame: pl.DataFrame, decimal: str, position: int) -> pl.Series:
    """A column as its clean CSV file would spell it."""
    values = _column(frame, position)
    if values.dtype == pl.Duration:
        values = values.dt.total_microseconds() / 1e6
    texts = values.cast(pl.String).fill_null("").str
    return texts.replace(".", decimal, literal=True) if values.dtype.is_numeric() else texts.strip_chars()


def _typed(frame: pl.DataFrame, zones: Mapping[str, str], position: int, utc: bool) -> Array | None:
    values = _column(frame, position)
    if values.name in zones:
        times = values.to_numpy().astype("datetime64[us]")
        return times if utc else wall_times(times, zones[values.name])
    if values.dtype in (pl.Date, pl.Datetime, pl.Duration):
        return values.to_numpy()
    return values.cast(pl.Float64).to_numpy() if values.dtype.is_numeric() else None
