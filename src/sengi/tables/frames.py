"""The `X` of a call to an estimator, as the cells of its columns."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading import cells
from sengi.reading.columns.units import conversion, describe_mismatch
from sengi.reading.frames import Frame, as_frame, by_name, column_names
from sengi.tables.columns.codes import DateCode, NumberCode
from sengi.tables.columns.encoding import MAX_COLUMNS, Column
from sengi.tables.kinds import has_names
from sengi.tables.windows.filters import Pooled
from sengi.tables.windows.recordings import read_recordings

if TYPE_CHECKING:
    from sengi.tables.estimator import Estimator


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
    for name, values in zip(names, _columns(X), strict=True):
        table.append(read := cells.plain(name, values))
        columns.append(Column(name, "unjudged", unit=cells.unit_of(values) if read.dtype.kind == "f" else ""))
    return columns, table


def read_new(estimator: "Estimator", X: Any) -> tuple[list[Array], int]:
    """The cells of the columns that are used, and the number of rows. A frame may lack the other columns.

    Windows give one array instead, of their pooled filters.
    """
    check_is_fitted(estimator)
    if isinstance(X, Pooled):
        return [X.means], len(X.means)
    if estimator.filters_:
        recordings = read_windows(estimator, X)
        return [estimator.filters_.pooled(recordings)], len(recordings)
    X, used = _as_table(X, estimator), estimator.encoding_.used
    given = _matched(estimator, X, [column.name for column in used])
    return [_as_fitted(column, values) for column, values in zip(used, given, strict=True)], X.shape[0]


def read_windows(estimator: "Estimator", X: Any) -> list[Array]:
    names = [column.name for column in estimator.encoding_.used] if has_names(estimator) else None
    return read_recordings(X, names, estimator.filters_)


def read_every(estimator: "Estimator", X: Any) -> list[Array]:
    """The cells of all the columns, since one that is left out may prove useful with more rows."""
    names = [column.name for column in estimator.columns_]
    given = _matched(estimator, _as_table(X, estimator), names)
    return [cells.plain(name, values) for name, values in zip(names, given, strict=True)]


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


def _matched(estimator: "Estimator", X: Any, names: list[str]) -> list[Any]:
    """The columns of X that have these names: by name if both sides have any, and else by position."""
    if has_names(estimator) and column_names(X):
        return _columns(by_name("X", X, names)) if names else []
    if X.shape[1] != estimator.n_features_in_:
        raise InputError(
            f"X has {X.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    given = dict(zip((column.name for column in estimator.columns_), _columns(X), strict=True))
    return [given[name] for name in names]


def _as_table(X: Any, estimator: "Estimator") -> Any:
    if (frame := as_frame(X)) is not None:
        return frame
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, object)  # keep the numbers among text as they are
    return check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator)


def _columns(table: Frame | Array) -> list[Any]:
    return table.series if isinstance(table, Frame) else list(table.T)
