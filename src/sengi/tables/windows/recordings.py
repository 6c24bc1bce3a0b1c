"""The `X` of a call to an estimator, as recordings of (steps, channels)."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.network.arrays import as_numbers
from sengi.reading.frames import by_name, column_names
from sengi.tables.windows.filters import MAX_CHANNELS, MAX_STEPS, Filters

MAX_WINDOWS, MAX_READINGS = 1_000_000, 200_000_000  # in a call
_LARGEST = 1e30


def are_windows(X: Any) -> bool:
    """Whether it has three dimensions, or is a list of tables, or of rows of numbers that differ in length."""
    if not _is_listed(X):
        return len(getattr(X, "shape", ())) == 3
    if not len(X) or not _is_sized(first := X[0]):
        return False
    if len(getattr(first, "shape", ())) == 2 or (isinstance(first, list) and first and _is_sized(first[0])):
        return True
    return all(hasattr(row, "dtype") and _is_sized(row) for row in X) and len({len(row) for row in X}) > 1


def _is_listed(X: Any) -> bool:
    return isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 1)


def _is_sized(value: Any) -> bool:
    return isinstance(value, list | tuple) or bool(getattr(value, "shape", ()))


def first_names(X: Any) -> tuple[str, ...] | None:
    return column_names(X[0]) if _is_listed(X) else None


def read_recordings(X: Any, names: Sequence[str] | None, filters: Filters | None = None) -> list[Array]:
    """Frames are matched by `names`. With `filters`, the recordings must be like those that they were drawn for."""
    channels = len(filters.scale.scale) if filters else None
    check_total(*_totals(X), "Take fewer at a time, such as every tenth with X[::10].")
    if _is_listed(X):
        parts = [as_numbers(f"X[{i}]", by_name(f"X[{i}]", part, names)) for i, part in enumerate(X)]
    elif (whole := as_numbers("X", X)).ndim == 3 or (whole.ndim == 2 and channels == 1 < whole.shape[1]):
        parts = list(whole)
    else:
        raise InputError(
            f"X has shape {whole.shape}, but this model takes windows: (count, steps, channels), or a list of "
            "recordings. For one window, pass [X]."
        )
    recordings = [part[:, None] if part.ndim == 1 else part for part in parts]
    if not recordings:
        raise InputError("X holds no windows.")
    for number, recording in enumerate(recordings):
        _check(f"X[{number}]", recording, channels or recordings[0].shape[-1:][0], filters)
    return recordings


def check_total(windows: int, readings: int, remedy: str) -> None:
    if windows > MAX_WINDOWS or readings > MAX_READINGS:
        raise InputError(
            f"There are {count(windows, 'window')} with {readings:,} readings in all; the limits are "
            f"{MAX_WINDOWS:,} and {MAX_READINGS:,}. {remedy}"
        )


def _totals(X: Any) -> tuple[int, int]:
    """The windows and the readings, from shapes alone, since a sliding view shows far more than it stores."""
    if _is_listed(X):
        return len(X), sum(math.prod(getattr(part, "shape", ())) for part in X)
    shape = getattr(X, "shape", None) or (0,)
    return shape[0], math.prod(shape)


def _check(name: str, recording: Array, channels: int, filters: Filters | None) -> None:
    shape = f"{name} has shape {recording.shape}"
    if recording.ndim != 2 or not (
        0 < len(recording) <= MAX_STEPS and 0 < recording.shape[1] <= MAX_CHANNELS
    ):
        raise InputError(
            f"{shape}, but a window is (steps, channels), with 1 to {MAX_STEPS:,} steps and 1 to {MAX_CHANNELS:,} "
            "channels."
        )
    if recording.shape[1] != channels:
        hint = " Steps come before channels; try X.swapaxes(1, 2)." * (len(recording) == channels)
        raise InputError(f"{shape}, but each window must have {count(channels, 'channel')}.{hint}")
    if filters and filters.is_fixed and len(recording) != filters.window:
        raise InputError(
            f"{shape}, but this model was fitted to windows of {count(filters.window, 'step')} alone."
        )
    if (abs(recording) > np.float64(_LARGEST)).any():
        raise InputError(
            f"{name} holds a number that is infinite or beyond {_LARGEST:g}. Use NaN for a missing one."
        )
