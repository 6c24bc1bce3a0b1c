"""A Parquet file, with the periods, offsets and index that pandas leaves in it."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import numpy as np
import polars as pl

from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.reading.columns.zones import Zoned
from sengi.reading.dialect import Dialect
from sengi.reading.files import limits
from sengi.reading.files.grid import Grid, typed_grid
from sengi.reading.files.layout import check_names

_SAMPLE = 1000  # rows, from which the unpacked size is foreseen
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_UNITS = {"min": "m", "T": "m", "H": "h", "S": "s", "L": "ms", "U": "us", "N": "ns"}  # where NumPy's differ


def read_parquet(file: IO[bytes], source: str, dialect: Dialect) -> Grid:
    """Columns of lists, structures or bytes are left out, and so is an index of pandas that only numbers rows."""
    data = file.read()
    try:
        pandas = json.loads(pl.read_parquet_metadata(io.BytesIO(data)).get("pandas", "{}"))
        with _fixed_offsets_allowed():
            frame, others = _load(pl.scan_parquet(data), source)
            zones = {
                name: zone for name, kind in frame.schema.items() if (zone := getattr(kind, "time_zone", ""))
            }
            frame = pl.DataFrame([_plain(column) for column in frame])
        frame, renamed = _with_index(frame, pandas.get("index_columns", []))
    except (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        ValueError,
        KeyError,
        TypeError,
    ) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{source} is damaged, or is not a Parquet file. Copy it again.") from None
    if frame.is_empty():
        raise InputError(f"There are no data rows of numbers, dates or text in {source}.")
    header = [renamed.get(name, name).strip() for name in frame.columns]
    check_names(header, source)
    notes = [f"Left out the column {brief(name)}, which holds lists, structures or bytes." for name in others]
    columns = partial(spell_column, frame, dialect.decimal or "."), partial(typed_column, frame, zones)
    return typed_grid(source, header, frame.height, columns, notes)


def spell_column(frame: pl.DataFrame, decimal: str, position: int) -> pl.Series:
    """As its clean CSV file would."""
    values = frame.to_series(position)
    if values.dtype == pl.Duration:
        values = values.dt.total_microseconds() / 1e6
    cells = values.cast(pl.String).fill_null("")
    return (
        cells.str.replace(".", decimal, literal=True)
        if values.dtype.is_numeric()
        else cells.str.strip_chars()
    )


def typed_column(frame: pl.DataFrame, zones: dict[str, str], position: int) -> Array | Zoned | None:
    values = frame.to_series(position)
    if values.name in zones:
        return Zoned(values.to_numpy().astype("datetime64[us]"), zones[values.name])
    if values.dtype in (pl.Date, pl.Datetime, pl.Duration):
        return values.to_numpy()
    return values.cast(pl.Float64).to_numpy() if values.dtype.is_numeric() else None


@contextmanager
def _fixed_offsets_allowed() -> Iterator[None]:
    """Polars refuses a zone such as +05:30, unless this variable is set."""
    was_set = _ANY_ZONE in os.environ
    os.environ.setdefault(_ANY_ZONE, "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(_ANY_ZONE, None)


def _load(scan: pl.LazyFrame, source: str) -> tuple[pl.DataFrame, list[str]]:
    schema, height = scan.collect_schema(), scan.select(pl.len()).collect().item()
    limits.check_shape(height, len(schema), source)
    stored = {
        name: kind.ext_storage() if isinstance(kind, pl.Extension) else kind for name, kind in schema.items()
    }
    others = [name for name, kind in stored.items() if kind.is_nested() or kind == pl.Binary]
    scan = scan.drop(others)
    limits.check_bytes(scan.head(_SAMPLE).collect().estimated_size() * height / _SAMPLE, source)
    frame = scan.collect()
    limits.check_bytes(frame.estimated_size(), source)
    return frame, others


def _plain(column: pl.Series) -> pl.Series:
    """A time with a zone in UTC, and a period as its start."""
    kind = column.dtype
    if isinstance(kind, pl.Datetime) and kind.time_zone:
        return column.to_physical().cast(pl.Datetime(kind.time_unit, "UTC"))
    if not isinstance(kind, pl.Extension):
        return column
    stored = column.ext.storage()
    if kind.ext_name() != "pandas.period":
        return stored
    starts = _starts(stored.fill_null(0).to_numpy(), json.loads(kind.ext_metadata() or "")["freq"])
    return pl.Series(column.name, starts.astype("datetime64[us]")).set(stored.is_null(), None)


def _starts(ordinals: Array, frequency: str) -> Array:
    """When the periods of pandas begin. They are counted from 1970, and "Q-MAR" has years that end in March."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if months := _MONTHS_IN.get(unit.removesuffix("E")):
        return (months * ordinals + _MONTHS.index(end or "DEC") - 11).astype("datetime64[M]")
    if unit == "W":
        return np.datetime64("1969-12-22") + 7 * ordinals + _WEEKDAYS.index(end or "SUN")
    if unit == "B":
        return np.busday_offset(np.zeros(1, "datetime64[D]"), ordinals)
    return ordinals.astype(f"datetime64[{_UNITS.get(unit, unit)}]")


def _with_index(frame: pl.DataFrame, levels: list[Any]) -> tuple[pl.DataFrame, dict[str, str]]:
    """With each level of the index that has a name or holds dates, and the names for the latter."""
    renamed: dict[str, str] = {}
    for level in levels:
        if isinstance(level, dict):  # a range, of which only the ends are stored
            numbers = range(level["start"], level["stop"], level["step"])
            if level["name"] and level["name"] not in frame and len(numbers) == frame.height:
                frame = frame.with_columns(pl.Series(str(level["name"]), numbers))
        elif level.startswith("__index_level_") and level in frame:
            if frame[level].dtype.is_temporal():
                name = "elapsed" if frame[level].dtype == pl.Duration else "index"
                renamed[level] = level if renamed or name in frame else name
            else:
                frame = frame.drop(level)
    return frame, renamed
