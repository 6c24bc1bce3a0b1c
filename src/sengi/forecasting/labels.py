"""A column of labels, from any library, as numbers and the labels that they stand for."""

from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from sengi.checks import Array
from sengi.reading.frames import is_categorical


class Labels(NamedTuple):
    codes: Array  # the place of each row's label, or -1
    labels: Array  # in the order in which they first appear


def labels_of(column: Any) -> Labels:
    if hasattr(column, "factorize"):  # pandas, whose text would cost far more as Python's
        codes, labels = column.factorize()
        return Labels(codes.astype(np.int32), np.asarray(labels))
    is_object = getattr(column, "dtype", None) == np.dtype(object)
    cells = pl.Series(values=column.tolist() if is_object else column, strict=False)
    cells = (
        cells.cast(pl.String)
        if is_categorical(cells)
        else cells.fill_nan(None)
        if cells.dtype.is_float()
        else cells
    )
    ranks = cells.rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
    firsts = cells.arg_unique().to_numpy()
    firsts, places = firsts[ranks[firsts] > 0], np.full(len(firsts) + 1, -1, np.int32)
    places[ranks[firsts]] = np.arange(len(firsts))
    return Labels(places[ranks], cells.gather(firsts).to_numpy())


def spelled(label: Any) -> str:
    """A label as text, in which 1, 1.0 and "1" are alike."""
    return str(label).removesuffix(".0") if isinstance(label, Number) else str(label)
