"""A forecast as a table, with a row for each step of each series."""

import sys
from typing import Any

import numpy as np
import polars as pl

from sengi.checks import Array
from sengi.forecasting.panel import Panel
from sengi.forecasting.sources import Source
from sengi.reading.frames import zone_of


def columns_of(
    source: Source, panel: Panel, answers: Array
) -> tuple[dict[str, Array], tuple[str, Any] | None]:
    """From the forecasts and both bounds, (3, series, steps). Also the column of stamps, and their own type."""
    (target, time, by, _), (count, steps) = source.names, answers.shape[1:]
    ahead, values = np.arange(1, steps + 1), [part.ravel() for part in answers]
    columns = dict(zip((str(target), f"{target}_lower", f"{target}_upper"), values, strict=True))
    stamped = None
    if panel.calendar and source.shows_stamps:
        name = _unused(source.stamps_name or str(time), columns, by)
        columns[name] = np.concatenate(
            [series.stamps(source, panel.calendar, ahead) for series in panel.series]
        )
        stamped = name, source.time_type
    for name, labels in zip(by or ["series"], panel.labels, strict=False):
        columns[_unused(name, columns, ())] = labels[panel.places].repeat(steps)
    return {_unused("step", columns, ()): np.tile(ahead, count), **columns}, stamped


def _unused(name: str, columns: dict[str, Array], others: tuple[str, ...]) -> str:
    return _unused(f"forecast_{name}", columns, others) if name in columns or name in others else name


def as_frame_like(columns: dict[str, Array], time: tuple[str, Any] | None, *, is_for_pandas: bool) -> Any:
    """In a zone, an hour that comes twice is taken as the first, and one that is skipped has no date."""
    name, kind = time or ("", None)
    zone = zone_of(kind)
    if is_for_pandas:
        frame = sys.modules["pandas"].DataFrame(columns)
        if zone:
            frame[name] = frame[name].dt.tz_localize(zone, np.ones(len(frame), bool), "NaT")
        return frame
    series = {
        key: pl.Series(key, values.tolist() if values.dtype == object else values)
        for key, values in columns.items()
    }
    if zone:
        series[name] = series[name].dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    if isinstance(kind, pl.Date | pl.Datetime):
        series[name] = series[name].cast(kind)
    return pl.DataFrame(series)
