"""What is known of the steps ahead: the user's columns, holidays and the day of the month."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.forecasting.panel import Panel, Series, title
from sengi.forecasting.rows import Rows, clipped, shifted
from sengi.forecasting.sources import Labels, Source, spelled
from sengi.reading.time.calendars import may_repeat
from sengi.reading.time.moments import DAY

MOST_TERMS = 100
_MOST_LABELS, _CURVED_FROM, _FAR = 30, 8, 6  # labels; distinct numbers; deviations
_SAMPLE = 200_000  # rows


class Driver(NamedTuple):
    """A number for each step. With `labels` it is the place of one, and the first has no effect."""

    name: str
    labels: tuple[str, ...] = ()
    centre: float = 0.0
    scale: float = 1.0
    is_curved: bool = False

    @property
    def size(self) -> int:
        return len(self.labels) - 1 if self.labels else 2 + self.is_curved

    def terms(self, x: Rows) -> list[Rows]:
        """A number acts at once and a step later, and perhaps by its square too. One that is missing is average."""
        if self.labels:
            return [np.where(x == place, 1.0, 0.0) for place in range(1, len(self.labels))]
        z = np.where(x == x, clipped((x - self.centre) / self.scale, -_FAR, _FAR), 0)
        return [z, shifted(z, 1) * (np.arange(z.shape[1]) > 0), *[z * z - 1] * self.is_curved]

    @classmethod
    def from_json(cls, data: list[Any]) -> "Driver":
        name, labels, centre, scale, is_curved = data
        numbers = checks.real("centre", centre, -np.inf), checks.real("scale", scale, above=0)
        return cls(str(name), tuple(map(str, labels)), *numbers, checks.flag("is_curved", is_curved))


DAY_OF_MONTH = Driver(
    "day of the month", ("another", "the first", "the second or third", "the 15th", "the last")
)


def drivers_of(source: Source, panel: Panel, holidays: str | None) -> list[Driver]:
    drivers = [
        _of_column(name, column) for name, column in zip(source.names.known, source.known, strict=True)
    ]
    if holidays is not None:
        if source.stamps is None or source.stamps.dtype.kind != "M":
            raise InputError("Holidays need dates, but the series has none.")
        names = _holidays(holidays, *_years(source.stamps))[1]
        drivers += [Driver("holidays"), Driver("holiday", ("none", *_commonest(names)))]
    if panel.calendar and panel.calendar[:2] == ("second", DAY):
        drivers.append(DAY_OF_MONTH)
    if (size := sum(driver.size for driver in drivers)) > MOST_TERMS:
        raise InputError(
            f"The known columns come to {size} terms, but the limit is {MOST_TERMS}. Give fewer."
        )
    return drivers


def driver_values(
    drivers: Sequence[Driver], holidays: str | None, source: Source, panel: Panel, steps: int
) -> list[Array]:
    """For each series, (drivers, its steps and those ahead)."""
    columns = [_as_numbers(driver, column) for driver, column in zip(drivers, source.known, strict=False)]
    dated, tables, shared = drivers[len(columns) :], [], {}
    if dated and (source.stamps is None or panel.calendar is None):
        raise InputError("This model reads the calendar, so its series need dates.")
    for series in panel.series:
        length = len(series.values) + steps
        table, inside = np.full((len(drivers), length), np.nan, np.float32), series.places < length
        for row, driver, column in zip(table, drivers, columns, strict=False):
            row[series.places[inside]] = column[series.rows[inside]]
            _refuse_unknown(driver, series, row[-steps:], source, panel)
        if dated and source.stamps is not None and panel.calendar:
            span = source.stamps[series.rows[0]], length
            if span not in shared:
                stamps = series.stamps(source, panel.calendar, np.arange(1 - len(series.values), steps + 2))
                shared[span] = np.array(
                    [_of_dates(driver, holidays, stamps.astype("M8[D]")) for driver in dated]
                )
            table[len(columns) :] = shared[span]
        tables.append(table)
    return tables


def _refuse_unknown(driver: Driver, series: Series, ahead: Array, source: Source, panel: Panel) -> None:
    missing = np.flatnonzero(np.isnan(ahead))
    if len(missing) and source.stamps is not None and panel.calendar and panel.calendar.is_within_an_hour:
        missing = missing[~may_repeat(series.stamps(source, panel.calendar, missing + 1))]  # or be skipped
    if len(missing):
        raise InputError(
            f"{brief(driver.name)} is not known for step {missing[0] + 1:,} ahead"
            f"{f' of the series {title(series.key)}' * bool(series.key)}. Add a row for each step ahead, with the "
            "known columns filled in and the target empty."
        )


def _of_column(name: str, column: Array | Labels) -> Driver:
    if isinstance(column, Labels):
        order = np.argsort(-np.bincount(column.codes[column.codes >= 0], minlength=1), kind="stable")
        return Driver(
            name, tuple(map(spelled, column.labels[order[: min(len(column.labels), _MOST_LABELS)]])) or ("",)
        )
    values = column[~np.isnan(column)]
    if not len(values):
        raise InputError(f"The known column {brief(name)} has no values.")
    distinct = len(np.unique(values[:: 1 + len(values) // _SAMPLE]))
    if distinct <= 2:  # a flag, whose effect is the whole way from off to on
        return Driver(name, (), float(np.median(values)), float(np.ptp(values)) or 1.0)
    spread = max(values.std(), abs(values - values.mean()).max() / _FAR)
    return Driver(name, (), float(values.mean()), float(spread), distinct >= _CURVED_FROM)


def _as_numbers(driver: Driver, column: Array | Labels) -> Array:
    """A label that is new, or an empty cell among labels, is taken as the first."""
    if isinstance(column, Labels) != bool(driver.labels):
        raise InputError(
            f"The known column {brief(driver.name)} should hold numbers, as it did when the model was fitted."
        )
    if not isinstance(column, Labels):
        return column
    places = {label: place for place, label in enumerate(driver.labels)}
    return np.array([*(places.get(spelled(label), 0) for label in column.labels), 0], np.float32)[
        column.codes
    ]


def _of_dates(driver: Driver, holidays: str | None, days: Array) -> Array:
    """For each of the days but the last, which ends the step before it."""
    if driver == DAY_OF_MONTH:
        day, is_last = (
            (days - days.astype("M8[M]")).astype(int) + 1,
            days[1:].astype("M8[M]") > days[:-1].astype("M8[M]"),
        )
        is_first = np.r_[day[0] == 1, is_last[:-1]]
        return np.select([is_first, is_last, day[:-1] <= 3, day[:-1] == 15], [1, 4, 2, 3])
    dates, names = _holidays(holidays, *_years(days))
    is_long = np.median(np.diff(days).astype(int)) > 4
    firsts, ends = dates.searchsorted(days[:-1]), dates.searchsorted(days[1:] if is_long else days[:-1] + 1)
    if not driver.labels:
        return ends - firsts
    places = np.array([*(driver.labels.index(name) if name in driver.labels else 0 for name in names), 0])
    return np.where(ends > firsts, places[firsts], 0)


def _years(stamps: Array) -> tuple[int, int]:
    first, last = (int(end.astype("M8[Y]").astype(int)) + 1970 for end in (stamps.min(), stamps.max()))
    return first, min(last, first + 300)


@lru_cache(maxsize=64)
def _holidays(place: str, first: int, last: int) -> tuple[Array, list[str]]:
    import holidays

    country, _, region = place.upper().partition("-")
    try:
        found = holidays.country_holidays(country, region or None, range(first, last + 1), language="en_US")
    except NotImplementedError:
        raise InputError(
            f"No holidays are known for {brief(place)}. Give the code of a country or a region, as US or DE-BY."
        ) from None
    return np.array(sorted(found), "M8[D]"), [found[day] for day in sorted(found)]


def _commonest(names: list[str]) -> list[str]:
    return sorted(dict.fromkeys(names), key=names.count, reverse=True)[:_MOST_LABELS]
