"""The columns of a table that may be its clock, alone or together, and their cells as numbers or dates."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from sengi.checks import Array
from sengi.reading.columns.dates import has_offset, look_like_dates
from sengi.reading.columns.numerals import look_like_numbers
from sengi.reading.columns.respelling import PACKED
from sengi.reading.table import Table
from sengi.reading.time.moments import DAY, HOUR
from sengi.reading.time.names import calendar_part, claim

_PACKED_DATE = rf"^(?:[12]\d{{3}}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?|{PACKED})$"
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK_PARTS = {"hour": ("h", 24), "minute": ("m", 59), "second": ("s", 60)}
_FEWEST_LEAPS = 3
_START = np.datetime64("1970-01-01")


class Clock(NamedTuple):
    names: list[str]
    stamps: Array


def column_clock(table: Table, name: str) -> Clock:
    """One column, in which every cell must be a number or a date."""
    cells = table.cells(name)
    # As numbers, packed dates would leap at the end of each month or year.
    if holds_dates(cells) or cells.str.contains(_PACKED_DATE).all() or not holds_numbers(cells):
        moments = table.instants(name)
        _refuse_missing(table, name, moments.is_null().to_numpy())
        return Clock([name], _coarsest(moments.to_numpy()))
    if not (whole := cells.cast(pl.Int64, strict=False)).has_nulls():
        enough = 1 if cells.str.contains(r"^0\d{3}").any() else _FEWEST_LEAPS  # a few may be true gaps
        return Clock([name], _unpacked(whole.to_numpy(), enough))
    numbers = table.numbers([name], allow_missing=True)[:, 0]
    _refuse_missing(table, name, np.isnan(numbers))
    if cells.str.contains(r"^\d\d?\.[0-5]\d$").all():  # 9.50 and 10.00 may be times of day
        times = _unpacked((100 * numbers).round().astype(np.int64), enough=1)
        return Clock([name], times if times.dtype.kind == "M" else numbers)
    return Clock([name], numbers)


def joint_clocks(table: Table, names: Sequence[str], clocks: Sequence[Clock]) -> Iterator[Clock]:
    """Stamps that several columns hold between them: a day and a time of day, or a year, a month and so on.

    `clocks` are those of the columns that can be read alone.
    """
    dated = [clock for clock in clocks if clock.stamps.dtype.kind == "M"]
    times = [one for one in dated if _holds_times_of_day(table, one)]
    days = [one for one in dated if one.stamps.dtype in ("M8[D]", "M8[M]") and (one.stamps != _START).any()]
    parts = {part: one for name in names if (part := calendar_part(name)) and (one := _part(table, name))}
    calendar = _calendar(parts)
    if periods := next((_part(table, name) for name in names if claim(name) == "period"), None):
        coarse = [*days, *([calendar or parts["year"]] if "year" in parts else [])]
        yield from (_with_periods(one, periods) for one in coarse if _divides(periods, one))
    for day in [*days, *([calendar] if calendar else [])]:
        if day.stamps.dtype.kind != "M":
            yield day
        elif not times:
            if (joint := _with_hours(day, parts)).names[1:]:
                yield joint
        elif (day.stamps != day.stamps[0]).any() or len(np.unique(times[0].stamps)) < len(table):
            yield Clock([*day.names, *times[0].names], day.stamps + (times[0].stamps - _START))


def holds_dates(cells: pl.Series) -> bool:
    return 2 * look_like_dates(some := _glance(cells)).sum() >= len(some)


def holds_numbers(cells: pl.Series) -> bool:
    return 2 * look_like_numbers(some := _glance(cells)).sum() >= len(some)


def is_local(table: Table, clock: Clock) -> bool:
    """Whether stamps may follow the changes of the clocks, which those in UTC or with an offset do not."""
    name = clock.names[-1]
    return not re.search("(?i)utc|gmt", name) and not has_offset(table.cells(name)[0])


def _holds_times_of_day(table: Table, clock: Clock) -> bool:
    """An offset may move one into the day before or after."""
    reach = int(bool(has_offset(table.cells(clock.names[0])[0])))
    return bool(((clock.stamps >= _START - reach) & (clock.stamps <= _START + 1 + reach)).all())


def _unpacked(numbers: Array, enough: int) -> Array:
    """Times of day for numbers such as 0950, 1000 or 235959, if that evens `enough` leaps. Others stay as they are."""
    hours, rest = np.divmod(numbers * (100 if numbers.max() <= 2400 else 1), 10_000)
    minutes, seconds = np.divmod(rest, 100)
    if numbers.min() < 0 or hours.max() > 24 or max(minutes.max(), seconds.max()) > 59:
        return numbers
    times = HOUR * hours + 60 * minutes + seconds
    leaps, left = (np.count_nonzero(np.diff(steps)) for steps in (np.diff(numbers), np.diff(times) % DAY))
    return _START + times.astype("m8[s]") if leaps - left >= 2 * enough else numbers


def _glance(cells: pl.Series) -> pl.Series:
    """Some twenty cells from all over the column."""
    return cells.gather_every(1 + len(cells) // 20)


def _part(table: Table, name: str) -> Clock | None:
    """A column of whole numbers, or of the names of months or quarters."""
    cells = table.cells(name).str.to_lowercase().str.strip_prefix("q").str.strip_suffix(".0")
    with suppress(pl.exceptions.InvalidOperationError):
        return Clock([name], cells.cast(pl.Int64).to_numpy())
    months = cells.str.head(3).replace_strict(_MONTHS, range(1, 13), default=None)
    return None if months.has_nulls() else Clock([name], months.to_numpy().astype(np.int64))


def _calendar(parts: dict[str, Clock]) -> Clock | None:
    """A year with its months, days, weeks or quarters. Weeks are only counted, since their numbering varies."""

    def within(part: str, most: int) -> bool:
        return part in parts and bool(((parts[part].stamps >= 1) & (parts[part].stamps <= most)).all())

    def clock(stamps: Array, *used: str) -> Clock:
        return Clock([parts[part].names[0] for part in ("year", *used)], stamps)

    if not within("year", 9999):
        return None
    years = parts["year"].stamps
    starts = (np.where(years < 69, years + 2000, np.where(years < 100, years + 1900, years)) - 1970).astype(
        "M8[Y]"
    )
    if within("month", 12):
        months = starts.astype("M8[M]") + (parts["month"].stamps - 1)
        if within("day", 31) and parts["day"].stamps.max() > 7:
            return clock(months.astype("M8[D]") + (parts["day"].stamps - 1), "month", "day")
        if not within("week", 53):
            return clock(months, "month")
    if within("day", 366) and parts["day"].stamps.max() > 7:
        return clock(starts.astype("M8[D]") + (parts["day"].stamps - 1), "day")
    if within("week", 53):
        long_years = np.unique(years[parts["week"].stamps == 53])
        return clock(52 * years + np.searchsorted(long_years, years) + parts["week"].stamps, "week")
    if within("quarter", 4):
        return clock(starts.astype("M8[M]") + 3 * (parts["quarter"].stamps - 1), "quarter")
    return None


def _with_hours(day: Clock, parts: dict[str, Clock]) -> Clock:
    """Days that repeat, told apart by columns of hours, minutes and seconds."""
    for part, (unit, most) in _CLOCK_PARTS.items():
        if (
            part not in parts
            or parts[part].stamps.max() > most
            or len(np.unique(day.stamps)) == len(day.stamps)
        ):
            break
        day = Clock([*day.names, *parts[part].names], day.stamps + parts[part].stamps.astype(f"m8[{unit}]"))
    return day


def _divides(periods: Clock, coarse: Clock) -> bool:
    """Whether periods count within each day or year, and start again in the next."""
    steps = abs(np.diff(periods.stamps))
    is_within = np.diff(coarse.stamps.astype(np.int64)) == 0
    return bool(is_within.any() and (steps[is_within] == 1).mean() > 0.5 and (steps[~is_within] > 1).any())


def _with_periods(coarse: Clock, periods: Clock) -> Clock:
    each = np.ptp(periods.stamps) + 1
    return Clock([*coarse.names, *periods.names], each * coarse.stamps.astype(np.int64) + periods.stamps)


def _refuse_missing(table: Table, name: str, missing: Array) -> None:
    if missing.any():
        raise table.error(name, int(missing.argmax()), "is a missing stamp. Fill it in.")


def _coarsest(exact: Array) -> Array:
    """In the coarsest unit that holds them, which shows whether they are days."""
    rounded = (exact.astype(f"datetime64[{unit}]") for unit in ("M", "D", "s", "ms"))
    return next((dates for dates in rounded if (dates == exact).all()), exact)
