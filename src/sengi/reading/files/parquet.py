"""A Parquet file, with the periods, offsets and index that pandas leaves in it."""

import io
import json
import os
from contextlib import ExitStack
from dataclasses import replace
from itertools import compress
from typing import IO, Any

import numpy as np
import polars as pl

from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.reading.columns.days import MONTHS
from sengi.reading.columns.zones import wall_times
from sengi.reading.dialect import Dialect
from sengi.reading.files import limits
from sengi.reading.files.grid import Grid
from sengi.reading.files.typed import refusing_damage, typed_grid

_SAMPLE = 1000  # rows, from which the unpacked size is foreseen
# Without this variable, Polars refuses a zone such as +05:30.
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_UNITS = {"min": "m", "T": "m", "H": "h", "S": "s", "L": "ms", "U": "us", "N": "ns"}  # where NumPy's differ


def read_parquet(file: IO[bytes], source: str, dialect: Dialect) -> Grid:
    """Read a Parquet file, but for columns of lists, structures or bytes and an index that only numbers rows."""
    data = file.read()
    with refusing_damage(source, "a Parquet file"), ExitStack() as stack:
        if _ANY_ZONE not in os.environ:
            os.environ[_ANY_ZONE] = "1"
            stack.callback(os.environ.pop, _ANY_ZONE, None)
        pandas = json.loads(pl.read_parquet_metadata(io.BytesIO(data)).get("pandas", "{}"))
        stored, others = _load(pl.scan_parquet(data), source)
        zones = {column.name: zone for column in stored if (zone := getattr(column.dtype, "time_zone", ""))}
        for zone in zones.values():  # one that is unknown fails here, and not when its column is read
            wall_times(np.zeros(1, "datetime64[us]"), zone)
        frame, renamed = _with_index(pl.DataFrame([*map(_plain, stored)]), pandas.get("index_columns", []))
    if frame.is_empty():
        raise InputError(f"There are no data rows of numbers, dates or text in {source}.")
    header = [renamed.get(name, name).strip() for name in frame.columns]
    notes = [f"Left out the column {brief(name)}, which holds lists, structures or bytes." for name in others]
    return replace(typed_grid(frame, header, source, dialect, zones), notes=notes)


def _load(scan: pl.LazyFrame, source: str) -> tuple[pl.DataFrame, list[str]]:
    schema, height = scan.collect_schema(), scan.select(pl.len()).collect().item()
    limits.check_shape(height, len(schema), source)
    stored = (kind.ext_storage() if isinstance(kind, pl.Extension) else kind for kind in schema.dtypes())
    others = list(compress(schema, (kind.is_nested() or kind == pl.Binary for kind in stored)))
    scan = scan.drop(others)
    limits.check_bytes(scan.head(_SAMPLE).collect().estimated_size() * height / _SAMPLE, source)
    frame = scan.collect()
    limits.check_bytes(frame.estimated_size() + sum(map(_label_bytes, frame)), source)
    return frame, others


def _label_bytes(column: pl.Series) -> int:
    """What a categorical column grows by when each of its cells is spelled out."""
    if column.dtype not in (pl.Categorical, pl.Enum):
        return 0
    labels, counts = column.alias("label").value_counts()
    return int((labels.cast(pl.String).str.len_bytes() * counts.cast(pl.Int64)).sum())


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
        return (months * ordinals + MONTHS.index(end.lower() or "dec") - 11).astype("datetime64[M]")
    if unit == "W":
        return np.datetime64("1969-12-22") + 7 * ordinals + _WEEKDAYS.index(end or "SUN")
    if unit == "B":
        return np.busday_offset(np.zeros(1, "datetime64[D]"), ordinals)
    return ordinals.astype(f"datetime64[{_UNITS.get(unit, unit)}]")


def _with_index(frame: pl.DataFrame, levels: list[Any]) -> tuple[pl.DataFrame, dict[str, str]]:
    """The frame with each level of the index that has a name or holds dates, and the names for the latter."""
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
