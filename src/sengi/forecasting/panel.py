"""Rows of a table as series on even steps, in which an absent row is a missing value."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sengi.checks import Array, brief, count
from sengi.errors import InputError
from sengi.forecasting.labels import Labels, spelled
from sengi.forecasting.sources import Source
from sengi.reading.frames import zone_of
from sengi.reading.time.calendars import Calendar, UnevenError, shown_stamps
from sengi.reading.time.clock_changes import may_repeat
from sengi.reading.time.keys import by_options, parting_columns
from sengi.reading.time.moments import DAY, HOUR

_MOST_SERIES_FOR_A_CALENDAR = 500
_SPARSEST, _ALWAYS_ALLOWED = 100, 100_000  # steps for each row, and in all
_MOST_NAMED = 5
_SHORTEST_SERIES = 3  # rows, on average, for a column to be named as their key


class Series(NamedTuple):
    key: tuple[str, ...]
    values: Array  # from the first value to the last
    rows: Array  # of the source, from that of the first value on
    places: Array  # the step of each of those

    def stamps(self, source: Source, calendar: Calendar, steps: Array) -> Array:
        """Of the steps that come so many after the last value."""
        assert source.stamps is not None
        return calendar.stamps(source.stamps[self.rows[self.places < len(self.values)]], steps)


class Panel(NamedTuple):
    series: list[Series]  # that have a value
    places: Array  # of those, among all
    labels: list[Array]  # for each key column, the label of every series
    calendar: Calendar | None
    notes: list[str]

    def among_all(self, values: Array) -> Array:
        """From a row for each of these series, one for every series. The others have NaN."""
        rows = np.full((len(self.labels[0]) if self.labels else 1, *values.shape[1:]), np.nan)
        rows[self.places] = values
        return rows


def title(key: tuple[str, ...]) -> str:
    return " / ".join(map(brief, key))


def titles(keys: list[tuple[str, ...]]) -> str:
    more = f" and {len(keys) - _MOST_NAMED:,} more" if keys[_MOST_NAMED:] else ""
    return ", ".join(map(title, keys[:_MOST_NAMED])) + more


def of_series(key: tuple[str, ...]) -> str:
    return f" of the series {title(key)}" if key else ""


def read_panel(source: Source, calendar: Calendar | None = None) -> Panel:
    """With a model's `calendar`, the stamps must keep to it."""
    if (is_infinite := np.isinf(source.values)).any():
        raise InputError(f"The series is infinite on {source.where(int(is_infinite.argmax()))}.")
    codes, labels = _series_of_rows(source)
    order = np.argsort(codes, kind="stable").astype(np.int32)
    groups = np.split(order, np.bincount(codes, minlength=len(labels[0]) if labels else 1).cumsum()[:-1])
    keys = [tuple(map(spelled, key)) for key in zip(*labels, strict=True)] or [()]
    notes = list(source.notes)
    if (stamps := source.stamps) is not None and len(stamps):
        for rows in groups:
            _refuse_going_round(source, rows)
            rows[:] = rows[np.argsort(stamps[rows], kind="stable")]
        sample = [
            stamps[rows] for rows in groups[:: 1 + len(groups) // _MOST_SERIES_FOR_A_CALENDAR] if len(rows)
        ]
        calendar = _calendar(source, sample, calendar)
        if calendar.slots and (closed := int((~(is_open := calendar.is_open(stamps))).sum())):
            groups = [rows[is_open[rows]] for rows in groups]
            notes.append(f"Left out {count(closed, 'row')} on a day or at an hour that otherwise has none.")
    else:
        calendar = None
    found = [_series(source, key, rows, calendar) for key, rows in zip(keys, groups, strict=True)]
    series = [each for each in found if each]
    if not series:
        raise InputError(f"{brief(source.names.target)} has no values, so there is nothing to continue.")
    if empty := [key for key, each in zip(keys, found, strict=True) if not each]:
        notes.append(f"There is no forecast for the series {titles(empty)}, for want of any value.")
    if missing := sum(int(np.isnan(each.values).sum()) for each in series):
        notes.append(f"Took {count(missing, 'step')} with no row or no value as missing.")
    if (waiting := sum(int((each.places >= len(each.values)).sum()) for each in series)) and not source.known:
        notes.append(
            f"Left out {count(waiting, 'row')} with no value at the end: step 1 follows the last value."
        )
    return Panel(series, np.flatnonzero([each is not None for each in found]), labels, calendar, notes)


def _series_of_rows(source: Source) -> tuple[Array, list[Array]]:
    """The number of each row's series, and the labels of each series."""
    for name, (codes, _) in zip(source.names.by, source.keys, strict=False):
        if (codes < 0).any():
            raise InputError(
                f"The column {brief(name)} is empty on {source.where(int(codes.argmin()))}. Name that row's series."
            )
    if len(source.keys) == 1:
        return source.keys[0].codes, [source.keys[0].labels]
    joint = np.zeros(len(source.values), np.int64)
    for codes, labels in source.keys:
        _, firsts, joint = np.unique(joint * len(labels) + codes, return_index=True, return_inverse=True)
    return joint, [labels[codes[firsts]] for codes, labels in source.keys]


def _refuse_going_round(source: Source, rows: Array) -> None:
    """Weeks 51, 52, 1 and 2 must not be sorted."""
    if source.stamps is None or source.stamps.dtype.kind == "M" or len(rows) < 4:
        return
    steps = np.diff(numbers := source.stamps[rows])
    is_back = steps * np.median(steps) < 0
    if is_back.sum() == 1 and abs(steps[is_back]) == np.ptp(numbers) and len(np.unique(numbers)) == len(rows):
        where = source.where(int(rows[is_back.argmax() + 1]))
        raise InputError(
            f"The time column {brief(source.names.time)} starts again on {where}. Give whole dates, or add the years."
        )


def _calendar(source: Source, sample: list[Array], fitted: Calendar | None) -> Calendar:
    assert source.stamps is not None
    own = Calendar.of(sample)
    if fitted is None:
        return own.with_closed_times(np.unique(source.stamps))
    is_alike = own.unit == fitted.unit and abs(own.step / fitted.step - 1) < 0.1
    if (own.unit == "number") != (fitted.unit == "number") or (max(map(len, sample)) > 3 and not is_alike):
        raise InputError(
            f"The steps of {brief(source.names.time)} are {own.describe()}, but the model's are {fitted.describe()}."
        )
    return fitted


def _series(source: Source, key: tuple[str, ...], rows: Array, calendar: Calendar | None) -> Series | None:
    measured = np.flatnonzero(~np.isnan(source.values[rows]))
    if not len(measured):
        return None
    rows, measured = rows[measured[0] :], measured - measured[0]
    places = np.arange(len(rows)) if calendar is None else _places(source, key, rows, calendar)
    at, length = places[measured], places[measured[-1]] + 1
    with np.errstate(invalid="ignore"):  # an hour that came twice is the mean of both
        values = np.bincount(at, source.values[rows[measured]], length) / np.bincount(at, minlength=length)
    return Series(key, values, rows, places.astype(np.int32))


def _places(source: Source, key: tuple[str, ...], rows: Array, calendar: Calendar) -> Array:
    assert source.stamps is not None
    stamps = source.stamps[rows]

    def fault(problem: str, place: int, remedy: str) -> InputError:
        shown = [*map(str, shown_stamps(stamps[max(place - 1, 0) : place + 1]))]
        return InputError(
            f"The time column {brief(source.names.time)} {problem}{of_series(key)}: it "
            f"goes from {shown[0]} to {shown[-1]} on {source.where(int(rows[place]))}. {remedy}"
        )

    try:
        places = calendar.places(stamps)
    except UnevenError as error:
        raise fault("has uneven steps", error.place, f"Resample to steps of {calendar.describe()}.") from None
    gaps = np.diff(places)
    if len(again := 1 + np.flatnonzero(gaps == 0)):
        is_due = may_repeat(stamps[again]) | bool(zone_of(source.time_type))
        is_a_clock_change = is_due & calendar.is_within_an_hour & (np.diff(again, prepend=-1) > 1)
        is_a_clock_change &= len(again) * calendar.step <= HOUR * (
            2 + places[-1] * calendar.step / (300 * DAY)
        )
        if not is_a_clock_change.all():
            raise fault(
                "repeats a stamp", again[is_a_clock_change.argmin()], _remedy(rows, places, source.others)
            )
    if places[-1] > max(_ALWAYS_ALLOWED, _SPARSEST * len(rows)):
        raise fault("leaps", int(gaps.argmax()) + 1, "Correct the stamp, or leave out the rows before it.")
    return places


def _remedy(rows: Array, places: Array, others: Callable[[], Iterator[tuple[str, Labels]]]) -> str:
    """Name the columns that tell apart the rows of one stamp."""
    if names := parting_columns(
        places, ((name, codes[rows]) for name, (codes, _) in others()), _SHORTEST_SERIES
    ):
        return f"The rows are several series. Add {by_options(names)}, or in Python by={names!r}."
    return (
        "Correct the stamp that is wrong, keep one row of each step, or tell several series apart with --by."
    )
