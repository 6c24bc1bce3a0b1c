"""Time stamps: whether the steps are even, and where some are missing."""

from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading.frames import as_array

_JITTER = 0.25  # of a step. Calendar months and a logger's clock stay well within it.
_MOST_GAPS = 0.1  # of the steps


def find_gaps(name: str, stamps: Any, rows: int) -> Array:
    """The rows that come after a gap in time. Stamps are numbers or dates."""
    shown, times = _as_times(name, stamps, rows)
    steps = np.diff(times)

    def refuse(where: Array, problem: str, remedy: str) -> None:
        if where.any():
            row = int(where.argmax())
            raise InputError(
                f"{name} {problem}: it goes from {shown[row]} to {shown[row + 1]} at row {row + 1} "
                f"(counted from 0). {remedy}"
            )

    refuse(steps < 0, "is not sorted", "Sort the rows by time, or pass separate recordings apart.")
    refuse(steps == 0, "repeats a stamp", "Drop or average the repeated rows.")
    if not len(steps):
        return np.zeros(0, int)
    relative = steps / np.median(steps)
    gaps = relative >= 2 - _JITTER
    resample = "Resample to even steps, or leave the stamps out to take each row as one step."
    refuse(~gaps & (abs(relative - 1) > _JITTER), "has uneven steps", resample)
    refuse(gaps & (gaps.sum() > max(1, _MOST_GAPS * len(steps))), "has uneven steps", resample)
    return np.flatnonzero(gaps) + 1


def _as_times(name: str, stamps: Any, rows: int) -> tuple[Array, Array]:
    shown = as_array(name, stamps)
    if shown.shape != (rows,):
        raise InputError(
            f"{name} has shape {shown.shape}, but it must hold one stamp for each of {rows:,} rows."
        )
    if not rows:
        return shown, np.zeros(0)
    try:
        if shown.dtype == object and hasattr(shown[0], "timestamp"):
            times = np.array([stamp.timestamp() for stamp in shown])
        elif shown.dtype == object and hasattr(shown[0], "ordinal"):  # the periods of pandas
            times = np.array([stamp.ordinal for stamp in shown])
        elif shown.dtype.kind in "iuf":
            times = shown.astype(np.longdouble)
        else:
            dates = shown if shown.dtype.kind in "mM" else shown.astype("datetime64")
            times = np.where(np.isnat(dates), np.nan, (dates - dates[0]).astype(np.int64))
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{name} must hold numbers or dates, but {error}.") from error
    if not (known := np.isfinite(times)).all():
        raise InputError(
            f"{name} has no stamp at row {known.argmin()} (counted from 0). Fill it in or drop the row."
        )
    return shown, times
