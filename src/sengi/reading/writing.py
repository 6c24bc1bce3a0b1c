"""Columns written as CSV that programs read back exactly and spreadsheets never run."""

from collections.abc import Mapping
from typing import Any, TextIO

import polars as pl
from numpy.typing import NDArray

_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_ROWS_AT_ONCE = 10_000


def write_csv(stream: TextIO, columns: Mapping[str, NDArray[Any]]) -> None:
    """Write columns, each shaped (rows,), with commas, decimal points and every digit that matters.

    NaN and None become empty cells. Text that a spreadsheet would take for a formula gains an apostrophe.

    >>> import sys, numpy as np
    >>> write_csv(sys.stdout, {"size, m": np.array([0.1, -2.0]), "label": np.array(["=A1", "b"])})
    "size, m",label
    0.1,'=A1
    -2.0,b
    """
    frame = pl.DataFrame({str(i): _column(values) for i, values in enumerate(columns.values())})
    stream.write(",".join(_text(pl.Series(list(columns), dtype=pl.String))) + "\n")
    # A lone empty cell is quoted, because most readers skip an empty line.
    missing = '""' if len(columns) == 1 else ""
    for rows in frame.iter_slices(_ROWS_AT_ONCE):
        stream.write(rows.write_csv(include_header=False, quote_style="never", null_value=missing))


def _column(values: NDArray[Any]) -> pl.Series:
    if values.dtype.kind in "iuf":
        return pl.Series(values, nan_to_null=True)
    return _text(pl.Series(values.tolist(), dtype=pl.String, strict=False))


def _text(cells: pl.Series) -> pl.Series:
    """Cells defused, and quoted if they hold anything that some reader takes for a separator."""
    formula = cells.str.contains(r"^[-=+@\t\r]") & ~cells.str.contains(_NUMBER)
    cells = ("'" + cells).zip_with(formula, cells)
    quoted = '"' + cells.str.replace_all('"', '""', literal=True) + '"'
    return quoted.zip_with(cells.str.contains(r'^$|[,;"\t\r\n]'), cells)
