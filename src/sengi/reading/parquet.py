"""A Parquet file, spelled as its clean CSV would be, one column at a time."""

from functools import partial
from typing import IO

import numpy as np
import polars as pl

from sengi.checks import brief
from sengi.errors import InputError
from sengi.reading import limits
from sengi.reading.dialect import Dialect
from sengi.reading.grid import Grid, Sheet
from sengi.reading.layout import check_names

_SAMPLE = 1000  # rows, from which the unpacked size is foreseen


def read_parquet(file: IO[bytes], source: str, dialect: Dialect) -> Grid:
    """Columns of lists, structures or bytes are left out."""
    try:
        frame, others = _load(pl.scan_parquet(file.read()), source)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise InputError(f"{source} is damaged, or is not a Parquet file. Copy it again.") from None
    if frame.is_empty():
        raise InputError(f"There are no data rows of numbers, dates or text in {source}.")
    header = [name.strip() for name in frame.columns]
    check_names(header, source)
    rows, counts = np.arange(frame.height), np.full(frame.height, frame.width)
    sheet = Sheet(source, "", partial(_spell, frame, dialect.decimal or "."), [], counts, counts, rows + 1)
    notes = [f"Left out the column {brief(name)}, which holds lists, structures or bytes." for name in others]
    return Grid(sheet, header, True, rows, rows, notes)


def _load(scan: pl.LazyFrame, source: str) -> tuple[pl.DataFrame, list[str]]:
    schema, height = scan.collect_schema(), scan.select(pl.len()).collect().item()
    limits.check_shape(height, len(schema), source)
    others = [name for name, kind in schema.items() if kind.is_nested() or kind == pl.Binary]
    scan = scan.drop(others)
    limits.check_bytes(scan.head(_SAMPLE).collect().estimated_size() * height / _SAMPLE, source)
    frame = scan.collect()
    limits.check_bytes(frame.estimated_size(), source)
    return frame, others


def _spell(frame: pl.DataFrame, decimal: str, position: int) -> pl.Series:
    values = frame.to_series(position)
    if values.dtype == pl.Duration:
        values = values.dt.total_microseconds() / 1e6
    cells = values.cast(pl.String).fill_null("")
    return (
        cells.str.replace(".", decimal, literal=True)
        if values.dtype.is_numeric()
        else cells.str.strip_chars()
    )
