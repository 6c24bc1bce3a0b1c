"""A log of sensor readings: which columns are its channels, and where one recording ends and the next begins.

A sensor's clock jitters, and starts again with each recording, so it need only show the gaps.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.reading.time.names import claim, names_a_counter

_GAP = 3  # times the usual step
_MOSTLY = 0.8  # of a clock's changes, that go one way
_EVEN = 0.9  # of a counter's steps, that are alike
_SHORTEST = 0.25  # of a window: a column that changes more often does not number recordings


class Layout(NamedTuple):
    """`order` puts the rows oldest first. `pieces` has, in that order, a number for each unbroken run of rows."""

    order: Array
    pieces: Array
    roles: dict[str, str]  # of the columns that are no channels
    sample_time: float | None


def find_layout(
    columns: Sequence[pl.Series], window: int, time: str | None, group: str | None = None
) -> Layout:
    """`time` and `group` name any columns that the user gave those roles."""
    roles = {c.name: role for c in columns if (role := _role(c, window, time, group))}
    clocks = sorted(
        (c for c in columns if roles.get(c.name) in ("time", "counter")), key=lambda c: c.name != time
    )
    clock = next((c for c in clocks if roles[c.name] == "time"), clocks[0] if clocks else None)
    order, sample_time = np.arange(len(columns[0])), None
    breaks = np.zeros(len(order) - 1, bool)
    for column in (c for c in columns if roles.get(c.name) == "recording"):
        breaks |= changes(column)
    if clock is not None and (abs(steps := np.diff(_stamps(clock))) > 0).any():
        if np.sum(steps < 0) > np.sum(steps > 0):
            order, steps, breaks = order[::-1], -steps[::-1], breaks[::-1]
        breaks = breaks | (steps < 0) | (steps > _GAP * np.median(steps[steps > 0]))
        if roles[clock.name] == "time" and (usual := steps[~breaks & ~np.isnan(steps)]).any():
            sample_time = float(f"{usual.mean():.4g}")
    return Layout(order, np.append(0, breaks.cumsum()), roles, sample_time)


def changes(column: pl.Series) -> Array:
    """Whether each row after the first differs from the one before. An empty cell repeats that one."""
    filled = column.fill_null(strategy="forward").fill_null(strategy="backward")
    return filled.ne_missing(filled.shift()).to_numpy()[1:]


def _role(column: pl.Series, window: int, time: str | None, group: str | None) -> str | None:
    is_text, count = (
        not (column.dtype.is_numeric() or column.dtype == pl.Datetime),
        int(changes(column).sum()),
    )
    if column.name == time and is_text:
        raise InputError(f"--time needs a column of numbers or dates, but {brief(time)} holds labels.")
    if column.name in (time, group):
        return "time" if column.name == time else "recording"
    if not count:
        return "constant"
    is_steady = len(column) / (count + 1) >= max(_SHORTEST * window, 2)
    if is_text:
        return "recording" if is_steady else "text"
    steps = np.diff(_stamps(column.drop_nulls()))
    rises = np.mean(steps[steps != 0] > 0)
    is_one_way = max(rises, 1 - rises) >= _MOSTLY
    if column.dtype == pl.Datetime or (is_one_way and claim(column.name) in ("time", "mention")):
        return "time"
    if is_steady and not (steps % 1).any() and (rises >= _MOSTLY or column.n_unique() == count + 1):
        return "recording"
    is_even = (usual := np.median(steps)) != 0 and np.isclose(steps, usual).mean() >= _EVEN
    return "counter" if is_even or (is_one_way and names_a_counter(column.name)) else None


def _stamps(column: pl.Series) -> Array:
    """Dates count in seconds."""
    if column.dtype != pl.Datetime:
        return column.cast(pl.Float64).to_numpy()
    microseconds = column.dt.epoch("us")
    return (microseconds - microseconds.min()).cast(pl.Float64).to_numpy() / 1e6
