"""Data frames and other array-likes, as NumPy arrays and the names of their columns.

A Polars frame is only ever asked for single columns, since its queries hang in a forked process.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sengi.checks import Array, suggestion
from sengi.errors import InputError
from sengi.reading.columns.zones import wall_times


@dataclass(frozen=True)
class Frame:
    """The columns of any kind of data frame, as its own library holds them."""

    names: tuple[Any, ...]
    series: list[Any]
    rows: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, len(self.series)

    def __len__(self) -> int:
        return self.rows

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        arrays = [as_array("A column", column) for column in self.series]
        if not all(array.dtype.kind in "biuf" for array in arrays):
            arrays = [in_microseconds(array).astype(object) for array in arrays]
        return np.asarray(np.stack(arrays, axis=1) if arrays else np.empty(self.shape), dtype)


def as_frame(data: Any) -> Frame | None:
    """Any data frame that Narwhals knows, an Arrow record batch, a dict of columns or a structured array."""
    if isinstance(data, np.ndarray):
        names = data.dtype.names
        return Frame(names, [data[name] for name in names], len(data)) if names and data.ndim == 1 else None
    if isinstance(data, Frame):
        return data
    if isinstance(data, Mapping) and not hasattr(data, "toarray"):  # one kind of sparse matrix is a dict
        return _from_mapping(data)
    if is_pandas(data):  # whose names may repeat, which Narwhals refuses
        return Frame(tuple(data.columns), [c for _, c in data.items()], len(data)) if data.ndim == 2 else None
    if not hasattr(type(data), "columns"):
        return None
    import narwhals as nw

    is_batch = isinstance(data, getattr(sys.modules.get("pyarrow"), "RecordBatch", ()))
    frame = nw.from_native(sys.modules["pyarrow"].table(data) if is_batch else data, pass_through=True)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    if not isinstance(frame, nw.DataFrame):
        return None
    return Frame(tuple(frame.columns), [column.to_native() for column in frame.iter_columns()], len(frame))


def as_array(name: str, data: Any) -> Array:
    if isinstance(data, np.ma.MaskedArray):
        return np.where(data.mask, np.array(np.nan if data.dtype.kind in "biuf" else None), data.data)
    if hasattr(data, "toarray"):
        raise InputError(f"{name} is a sparse matrix, but sengi takes dense arrays. Try {name}.toarray().")
    if not is_pandas(data) and (frame := as_frame(data)) is not None:
        return np.asarray(frame)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(
            f"The rows of {name} have unequal lengths. For separate recordings, pass a list of 2-D arrays."
        ) from error
    if array.dtype == object and hasattr(data, "isna"):  # pandas' NA is no float
        return np.where(data.isna(), np.nan, array)
    return array


def column_names(data: Any) -> tuple[str, ...] | None:
    """The names of a data frame's columns, if they are distinct and all text."""
    if is_pandas(data):
        names = tuple(data.columns.tolist()) if data.ndim == 2 else ()
    else:
        names = () if (frame := as_frame(data)) is None else frame.names
    are_distinct_texts = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    return names if names and are_distinct_texts else None


def by_name(name: str, data: Any, wanted: Sequence[str] | None) -> Any:
    """The columns `wanted` of a data frame, in that order. Anything else passes as it is."""
    if wanted is None or (found := column_names(data)) is None or found == tuple(wanted):
        return data
    frame = as_frame(data)
    assert frame is not None
    return Frame(tuple(wanted), [frame.series[place] for place in places_of(name, found, wanted)], frame.rows)


def places_of(name: str, found: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Those of the columns `wanted`, among the ones `found` in a data frame."""
    places = {column: place for place, column in enumerate(found)}
    for column in wanted:
        if column not in places:
            raise InputError(
                f"{name} has no column {column!r}, which this network was fitted with."
                f"{suggestion(column, found)} To match columns by position, pass an array."
            )
    return [places[column] for column in wanted]


def to_numpy(column: Any) -> Array:
    """One column. A time with a zone becomes the one on the wall, and a period becomes its start."""
    if isinstance(column, np.ndarray):
        return as_array("A column", column) if np.ma.isMaskedArray(column) else column
    kind = type_of(column)
    if is_pandas(column):
        if str(kind).startswith("period"):
            column = column.dt.to_timestamp()
        elif getattr(kind, "tz", None):
            column = column.dt.tz_localize(None)
        return column.to_numpy()
    if kind is None:
        return np.array(column, object)
    if is_categorical(column) and hasattr(kind, "value_type"):  # Arrow would fill the gaps with some label
        column = column.cast(kind.value_type)
    is_series = hasattr(column, "dtype") and hasattr(column, "to_numpy")
    array = column.to_numpy() if is_series else np.asarray(column)
    return wall_times(array, zone) if (zone := zone_of(kind)) else array


def in_microseconds(array: Array) -> Array:
    """Round dates and spans of time to microseconds. Finer ones would become bare numbers as Python objects."""
    return array.astype(f"{array.dtype.kind}8[us]") if array.dtype.kind in "mM" else array


def is_categorical(column: Any) -> bool:
    return str(type_of(column)).lower().startswith(("categor", "enum", "dictionary"))


def type_of(column: Any) -> Any:
    return column.dtype if hasattr(column, "dtype") else getattr(column, "type", None)


def zone_of(kind: Any) -> str | None:
    """The time zone in a column's type, if any."""
    zone = getattr(kind, "time_zone", None) or getattr(kind, "tz", None)
    return zone and str(zone)


def is_pandas(data: Any) -> bool:
    return hasattr(type(data), "iloc")


def _from_mapping(data: Mapping[Any, Any]) -> Frame | None:
    if not data or not all(hasattr(c, "__len__") and not isinstance(c, str) for c in data.values()):
        return None
    lengths = {name: len(column) for name, column in data.items()}
    if len(set(lengths.values())) > 1:
        short, long = min(lengths, key=lengths.__getitem__), max(lengths, key=lengths.__getitem__)
        raise InputError(
            f"The column {short!r} has {lengths[short]:,} rows, but {long!r} has {lengths[long]:,}. "
            "Give every column one cell for each row."
        )
    return Frame(tuple(data), list(data.values()), max(lengths.values()))
