"""The `X` of a call to an estimator, as the cells of its columns."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading import cells
from sengi.reading.columns.units import conversion, describe_mismatch
from sengi.reading.frames import Frame, as_frame, column_names, is_pandas, places_of
from sengi.tables.columns.codes import DateCode, NumberCode
from sengi.tables.columns.encoding import MAX_COLUMNS, Column
from sengi.tables.kinds import has_names
from sengi.tables.windows.filters import Pooled
from sengi.tables.windows.recordings import read_recordings

if TYPE_CHECKING:
    from sengi.tables.estimator import Estimator

_FEW_ROWS = 200  # of pandas, up to which objects are quicker to make than a series of each column


def read_first(estimator: "Estimator", X: Any) -> tuple[list[Column], list[Array]]:
    """The columns that `estimator` is being fitted to, with any unit in their text, and their cells."""
    X = _as_table(X, estimator)
    validate_data(estimator, np.empty((0, X.shape[1])), skip_check_array=True)
    if given := column_names(X):
        estimator.feature_names_in_ = np.array(given, object)
    if not 0 < X.shape[1] <= MAX_COLUMNS or not X.shape[0]:
        raise InputError(f"X has shape {X.shape}, but it must have rows, and 1 to {MAX_COLUMNS:,} columns.")
    names = list(given or (f"x{number}" for number in range(X.shape[1])))
    columns, table = [], []
    for name, values in zip(names, _columns(X, range(len(names))), strict=True):
        table.append(read := cells.plain(name, values))
        columns.append(Column(name, "unjudged", unit=cells.unit_of(values) if read.dtype.kind == "f" else ""))
    return columns, table


def read_new(estimator: "Estimator", X: Any) -> tuple[list[Array], int]:
    """The cells of the columns that are used, and the number of rows. A frame may lack the other columns.

    Windows give one array instead, of their pooled filters.
    """
    if not estimator.__sklearn_is_fitted__():  # asked first, since scikit-learn's check is slow
        check_is_fitted(estimator)
    if isinstance(X, Pooled):
        return [X.means], len(X.means)
    if estimator.filters_:
        recordings = read_windows(estimator, X)
        return [estimator.filters_.pooled(recordings)], len(recordings)
    X, encoding = _as_table(X, estimator), estimator.encoding_
    places, array = _matched(estimator, X, encoding.places), _as_array(X)
    read = {} if array is None else encoding.blocks.read(array, places)
    if len(read) < len(places):
        left = [number for number in range(len(places)) if number not in read]
        for number, given in zip(left, _columns(X, places[left]), strict=True):
            read[number] = _as_fitted(encoding.used[number], given)
    return [*map(read.__getitem__, range(len(places)))], len(X)


def read_windows(estimator: "Estimator", X: Any) -> list[Array]:
    names = [column.name for column in estimator.encoding_.used] if has_names(estimator) else None
    return read_recordings(X, names, estimator.filters_)


def read_every(estimator: "Estimator", X: Any) -> list[Array]:
    """The cells of all the columns, since one that is left out may prove useful with more rows."""
    X, columns = _as_table(X, estimator), estimator.columns_
    given = _columns(X, _matched(estimator, X, np.arange(len(columns))))
    return [cells.plain(column.name, values) for column, values in zip(columns, given, strict=True)]


def hints(column: Column) -> dict[str, Any]:
    """What fitting showed of a column, which a few new rows may not: whether it has gaps, and when its dates lie."""
    if isinstance(column.code, NumberCode):
        return {"codes_are_gaps": column.code.flags_missing}
    if isinstance(column.code, DateCode):
        return {"near": np.datetime64(int(np.mean(_ends(column.code.days))), "D")}
    return {}


def in_fitted_unit(column: Column, unit: str, values: Array, source: str) -> Array:
    """New numbers in this `unit`, converted to the one that the column was fitted to, or else refused."""
    assert isinstance(column.code, NumberCode)
    factor = conversion(unit, column.unit, values, max(map(abs, _ends(column.code))))
    if factor is None:
        raise InputError(f"The column {column.name!r} of {source} {describe_mismatch(unit, column.unit)}")
    return values if factor == 1 else factor * values


def _ends(code: NumberCode) -> tuple[float, float]:
    """The lowest and highest values in fitting, as far as the code shows them."""
    values = code.knots or [code.centre - code.scale, code.centre + code.scale]
    return values[0], values[-1]


def _as_fitted(column: Column, given: Any) -> Array:
    if column.kind == "date":
        return cells.as_dates(column.name, given, **hints(column))
    if column.kind != "number":
        return column.read(given)
    values, unit = column.read(cells.as_numbers(column.name, given, **hints(column))), cells.unit_of(given)
    return in_fitted_unit(column, unit, values, "X") if unit else values


def _matched(estimator: "Estimator", X: Any, wanted: Array) -> Array:
    """The places in X of some of the estimator's columns: by name if both sides have any, and else by position."""
    if has_names(estimator) and (found := column_names(X)):
        columns = estimator.columns_
        return np.array(places_of("X", found, [columns[place].name for place in wanted.tolist()]), int)
    if X.shape[1] != estimator.n_features_in_:
        raise InputError(
            f"X has {X.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    return wanted


def _as_table(X: Any, estimator: "Estimator") -> Any:
    """An array, a frame of pandas, or a `Frame`."""
    if isinstance(X, list | tuple):
        array = np.asarray(X)
        X = np.array(X, object) if array.dtype.kind in "US" else array  # numbers among text stay numbers
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind != "c":
        return X  # it would pass scikit-learn's checks, which take longer than a row does
    if is_pandas(X) and X.ndim == 2:
        return X
    frame = as_frame(X)
    return (
        check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator) if frame is None else frame
    )


def _as_array(table: Any) -> Array | None:
    """All its cells, if that is quicker than taking each column."""
    if isinstance(table, np.ndarray):
        return table
    return table.to_numpy(object) if is_pandas(table) and len(table) <= _FEW_ROWS else None


def _columns(table: Any, places: Iterable[int]) -> list[Any]:
    if isinstance(table, Frame):
        return [table.series[place] for place in places]
    return [getattr(table, "iloc", table)[:, place] for place in places]
