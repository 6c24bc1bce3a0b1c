"""The `X` of a call to an estimator, as the cells of its columns."""

from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading import cells
from sengi.reading.frames import by_name, column_names
from sengi.tables.learning.encoding import MAX_COLUMNS


def read_first(estimator: Any, X: Any) -> tuple[list[str], list[Array]]:
    """The names and cells of the table that `estimator` is being fitted to."""
    X = _as_table(X, estimator)
    validate_data(estimator, X, skip_check_array=True)
    if not 0 < X.shape[1] <= MAX_COLUMNS or not X.shape[0]:
        raise InputError(f"X has shape {X.shape}, but it must have rows, and 1 to {MAX_COLUMNS:,} columns.")
    names = list(column_names(X) or (f"x{number}" for number in range(X.shape[1])))
    return names, [cells.plain(name, given) for name, given in zip(names, _columns(X), strict=True)]


def read_new(estimator: Any, X: Any) -> tuple[list[Array], int]:
    """The cells of the columns that are used, and the number of rows. A frame may lack the other columns."""
    check_is_fitted(estimator)
    X, used = _as_table(X, estimator), estimator.encoding_.used
    given = _matched(estimator, X, [column.name for column in used])
    return [column.read(values) for column, values in zip(used, given, strict=True)], X.shape[0]


def read_every(estimator: Any, X: Any) -> list[Array]:
    """The cells of all the columns, since one that is left out may prove useful with more rows."""
    names = [column.name for column in estimator.columns_]
    given = _matched(estimator, _as_table(X, estimator), names)
    return [cells.plain(name, values) for name, values in zip(names, given, strict=True)]


def _matched(estimator: Any, X: Any, names: list[str]) -> list[Any]:
    """By name if both sides have names, and else by position."""
    if hasattr(estimator, "feature_names_in_") and column_names(X):
        return _columns(by_name("X", X, names)) if names else []
    if X.shape[1] != estimator.n_features_in_:
        raise InputError(
            f"X has {X.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    given = dict(zip((column.name for column in estimator.columns_), _columns(X), strict=True))
    return [given[name] for name in names]


def _as_table(X: Any, estimator: Any) -> Any:
    if _is_frame(X):
        return X
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, object)  # keep the numbers among text as they are
    return check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator)


def _is_frame(data: Any) -> bool:
    return hasattr(data, "columns") and hasattr(data, "dtypes")


def _columns(data: Any) -> list[Any]:
    if not _is_frame(data):
        return list(data.T)
    return [data.iloc[:, i] for i in range(data.shape[1])] if hasattr(data, "iloc") else data.get_columns()
