"""The columns that a forecast needs, from a data frame, a file's table or plain arrays."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from sengi import checks
from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.forecasting.labels import Labels, labels_of
from sengi.network.arrays import as_numbers
from sengi.reading.frames import Frame, as_frame, is_categorical, is_pandas, to_numpy, type_of
from sengi.reading.table import Table
from sengi.reading.time.clocks import holds_dates
from sengi.reading.time.moments import typed_stamps
from sengi.reading.time.names import claim
from sengi.reading.time.series import series_stamps
from sengi.reading.time.weeks import as_mondays


class Names(NamedTuple):
    """Of the columns. A `time` of None is looked for, and False is not."""

    target: str | None = None
    time: str | bool | None = None
    by: tuple[str, ...] = ()
    known: tuple[str, ...] = ()


class Source(NamedTuple):
    names: Names  # as they were found
    values: Array
    stamps: Array | None  # dates as on the wall, or numbers
    keys: list[Labels]  # that tell the series apart. For a list, one that has no name.
    known: list[Array | Labels]
    notes: list[str]
    others: Callable[[], Iterator[tuple[str, Labels]]] = lambda: iter(())  # the columns that are left
    where: Callable[[int], str] = "row {} (counted from 0)".format
    time_type: Any = None  # that of the stamps in their own library
    stamps_name: str | None = None  # if not that of their first column
    shows_stamps: bool = True  # whether they are as the user wrote them


def read_source(data: Any, names: Names, categories: Sequence[str] = ()) -> Source:
    """The known columns among `categories` are labels, even if they look like numbers."""
    if isinstance(data, Table):
        return _from_table(data, names, categories)
    if (
        getattr(getattr(data, "index", None), "nlevels", 1) > 1
    ):  # the levels of a pandas index are columns too
        data = data.reset_index()
    if (frame := as_frame(data)) is not None:
        return _from_frame(frame, _date_index(data), names, categories)
    if names.by or names.known or isinstance(names.time, str):
        raise InputError(f"time, by and known name the columns of a data frame, but got {brief(data)}.")
    return _from_arrays(data, names)


def _from_arrays(data: Any, names: Names) -> Source:
    is_list = isinstance(data, list | tuple) and any(hasattr(part, "__len__") for part in data[:1])
    parts = list(data) if is_list else [data]
    series = [_series(f"Series {place}" if is_list else "series", part) for place, part in enumerate(parts)]
    indexes = [None if names.time is False else _date_index(part) for part in parts]
    is_dated = all(index is not None for index in indexes)
    stamps = np.concatenate([_stamps("The index", index) for index in indexes]) if is_dated else None
    places, own = np.arange(len(series)), getattr(data, "name", None)
    return Source(
        Names(
            names.target or (own if isinstance(own, str) and own else "y"), is_dated and _name_of(indexes[0])
        ),
        np.concatenate(series),
        stamps,
        [Labels(places.repeat([*map(len, series)]), places)] * is_list,
        [],
        [],
        time_type=type_of(indexes[0]),
    )


def _series(name: str, data: Any) -> Array:
    values = np.asarray(as_numbers(name, data), float)
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise InputError(
            f"{name} has shape {values.shape}, but a series has one value for each step. For several, pass a list: "
            "list(X) if each is a row, or list(X.T) if each is a column."
        )
    return values.ravel()


def _from_frame(frame: Frame, index: Any, names: Names, categories: Sequence[str]) -> Source:
    columns = dict(zip(map(str, frame.names), frame.series, strict=True))
    for name in (names.target, names.time, *names.by, *names.known):
        if (
            isinstance(name, str)
            and name not in columns
            and not (index is not None and name == _name_of(index))
        ):
            raise InputError(f"There is no column {brief(name)}.{checks.suggestion(name, columns)}")
    left = [name for name in columns if name not in (names.target, names.time, *names.by, *names.known)]
    time = names.time
    if time is None and index is None:
        dated = (name for name in left if _holds_dates(columns[name]) or _spells_dates(name, columns[name]))
        time = next(dated, None) or next((name for name in left if claim(name) == "time"), False)
    elif time is None:
        time = _name_of(index)
    left = [name for name in left if name != time]
    if names.target is None and len(left) != 1:
        raise _no_target(left)
    target, clock = names.target or left.pop(), columns.get(time, index) if isinstance(time, str) else None
    return Source(
        _distinct(names._replace(target=target, time=time)),
        _series(f"The column {brief(target)}", to_numpy(columns[target])),
        None if clock is None else _stamps(f"The column {brief(time)}", clock),
        [labels_of(columns[name]) for name in names.by],
        [_numbers_or_labels(name, columns[name], is_category=name in categories) for name in names.known],
        ["Found no column of dates, so took the rows as steps, the oldest first."]
        * (names.time is None and not time),
        lambda: ((name, labels_of(columns[name])) for name in left),
        time_type=type_of(clock),
    )


def _from_table(table: Table, names: Names, categories: Sequence[str]) -> Source:
    if names.target is None:
        raise _no_target(table.names)
    target, by, known = (
        table.find(names.target),
        (*map(table.find, names.by),),
        (*map(table.find, names.known),),
    )
    values = table.numbers([target], allow_missing=True)
    table.refuse_sums(values)
    time = True if names.time is None else names.time
    clock = series_stamps(table, time, [target, *by, *known], several=bool(by))
    found = _distinct(Names(target, clock.name or False, by, known))
    typed = table.frame(
        [*by, *known], dict.fromkeys([*by, *(name for name in known if name in categories)], "category")
    )
    left = [name for name in table.names if name not in (target, *clock.columns, *by, *known)]
    return Source(
        found,
        values[:, 0],
        clock.stamps,
        [labels_of(_with_own_names(typed[name], table.cells(name))) for name in by],
        [_numbers_or_labels(name, typed[name], is_category=False) for name in known],
        [*table.notes, *clock.notes],
        lambda: ((name, labels_of(table.cells(name))) for name in left),
        lambda row: f"line {table.lines[row]} of {table.source}",
        stamps_name="date" if clock.columns[1:] else None,
        shows_stamps=clock.are_as_written,
    )


def _no_target(columns: Sequence[str]) -> InputError:
    return InputError(
        f"Say which column to forecast: target= takes one of {', '.join(map(brief, columns[:8]))}."
    )


def _with_own_names(labels: pl.Series, cells: pl.Series) -> pl.Series:
    """A series may be called NA."""
    return cells.zip_with(labels.is_null() & (cells != ""), labels) if labels.has_nulls() else labels


def _numbers_or_labels(name: str, column: Any, *, is_category: bool) -> Array | Labels:
    if _holds_dates(column):
        raise InputError(f"The known column {brief(name)} holds dates. It takes numbers or labels.")
    if is_category or is_categorical(column):
        return labels_of(column)
    found = labels_of(column[:1000] if isinstance(column, np.ndarray | list | pl.Series) else column)
    if not all(isinstance(label, Number | np.bool_) for label in found.labels[:1000]):
        return labels_of(column)
    values = _series(
        f"The known column {brief(name)}", column if hasattr(column, "isna") else to_numpy(column)
    )
    if np.isinf(values).any():
        raise InputError(f"The known column {brief(name)} holds an infinite value.")
    return values


def _distinct(names: Names) -> Names:
    used = [names.target, *[names.time] * bool(names.time), *names.by, *names.known]
    if twice := [name for name in used if used.count(name) > 1]:
        raise InputError(f"The column {brief(twice[0])} is named twice. Give each one part to play.")
    return names


def _holds_dates(column: Any) -> bool:
    return str(type_of(column)).lower().startswith(("date", "period", "timestamp"))


def _spells_dates(name: str, column: Any) -> bool:
    """Whether it starts with Python's dates, or with the text of dates or of weeks."""
    first = to_numpy(column.iloc[:20] if is_pandas(column) else column[:20])
    cells = [cell for cell in first.tolist() if isinstance(cell, date | str)]
    is_dated = 2 * len(cells) > len(first) and holds_dates(pl.Series([*map(str, cells)]))
    return is_dated or as_mondays(name, first) is not None


def _date_index(data: Any) -> Any:
    index: Any = getattr(data, "index", None)
    return index.to_series() if hasattr(index, "to_series") and _holds_dates(index) else None


def _name_of(index: Any) -> str:
    return index.name if isinstance(index.name, str) else "date"


def _stamps(name: str, column: Any) -> Array:
    mondays = as_mondays(name, cells := to_numpy(column))
    return typed_stamps(name, cells) if mondays is None else mondays
