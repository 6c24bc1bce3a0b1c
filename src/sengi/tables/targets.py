"""Targets and row weights, checked in the words that scikit-learn's tools expect."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading.frames import as_array, as_frame, column_names


def read_targets(y: Any, estimator: Any, dtype: Any) -> tuple[Array, bool, tuple[str, ...] | None]:
    """The targets as (rows, columns), whether they came as a vector, and their names if they have any."""
    if y is None:
        raise InputError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    name = getattr(y, "name", None)
    names = column_names(y) or ((name,) if isinstance(name, str) and name else None)
    given = as_array("y", y) if hasattr(y, "to_numpy") or as_frame(y) is not None else y
    array = check_array(
        given, dtype=dtype, ensure_2d=False, ensure_all_finite=False, input_name="y", estimator=estimator
    )
    return array.reshape(len(array), -1), array.ndim == 1, names


def read_weights(sample_weight: Any, rows: int) -> Array:
    if sample_weight is None:
        return np.ones(rows)
    weights = np.array(sample_weight, np.float64)
    if weights.shape not in ((rows,), ()):
        raise InputError(
            f"sample_weight has shape {weights.shape}, but it must hold one number for each of {rows:,} rows."
        )
    if not ((weights >= 0) & (weights < np.inf)).all() or not weights.any():
        raise InputError("sample_weight must be finite and 0 or more, and the weights cannot all be zero.")
    return np.broadcast_to(weights, rows).copy()
