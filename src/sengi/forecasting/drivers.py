"""What is known of the steps ahead: the user's columns, holidays and the day of the month."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array, brief, count
from sengi.errors import InputError
from sengi.forecasting.days import KINDS_OF_DAY, holiday_names, holidays_on, kinds_of_day
from sengi.forecasting.labels import Labels, spelled
from sengi.forecasting.panel import Panel, Series, of_series, titles
from sengi.forecasting.rows import Rows, clipped, shifted
from sengi.forecasting.sources import Source
from sengi.reading.time.clock_changes import may_repeat
from sengi.reading.time.moments import DAY

MOST_TERMS = 100
_MOST_LABELS, _CURVED_FROM, _FAR = 30, 8, 6  # labels; distinct numbers; deviations
_SHAPES = {shape: shape for shape in ("straight", "curved", "logarithm")}
_SAMPLE = 300  # series


class Driver(NamedTuple):
    """A number for each step. With `labels` it is the place of one, and the first has no effect."""

    name: str
    labels: tuple[str, ...] = ()
    centre: float = 0.0
    scale: float = 1.0
    shape: str = "straight"  # or "curved", or "logarithm"

    @property
    def size(self) -> int:
        return len(self.labels) - 1 if self.labels else 2 + (self.shape == "curved")

    def terms(self, x: Rows) -> list[Rows]:
        """A number acts at once and a step later, and perhaps by its square too."""
        if self.labels:
            return [np.where(x == place, 1.0, 0.0) for place in range(1, len(self.labels))]
        z = ((np.log(np.maximum(x, 1e-300)) if self.shape == "logarithm" else x) - self.centre) / self.scale
        z = np.where(x == x, clipped(z, -_FAR, _FAR) if self.shape == "curved" else z, 0)
        earlier = shifted(np.where(x == x, 1.0, 0.0), 1)
        terms = [z, np.where(earlier, shifted(z, 1), z)]
        return [*terms, z * z - 1] if self.shape == "curved" else terms

    @classmethod
    def from_json(cls, data: list[Any]) -> "Driver":
        name, labels, centre, scale, shape = data
        numbers = checks.real("centre", centre, -np.inf), checks.real("scale", scale, above=0)
        return cls(str(name), tuple(map(str, labels)), *numbers, checks.named("shape", shape, _SHAPES))


DAY_OF_MONTH = Driver("day of the month", KINDS_OF_DAY)


def drivers_of(source: Source, panel: Panel, holidays: str | None) -> list[Driver]:
    drivers = [
        _of_column(name, column, panel) for name, column in zip(source.names.known, source.known, strict=True)
    ]
    if holidays is not None:
        if source.stamps is None or source.stamps.dtype.kind != "M":
            raise InputError("Holidays need dates, but the series has none.")
        names = holiday_names(source.stamps, holidays)[:_MOST_LABELS]
        drivers += [Driver("holidays"), Driver("holiday", ("none", *names))]
    if panel.calendar and panel.calendar[:2] == ("second", DAY):
        drivers.append(DAY_OF_MONTH)
    if (size := sum(driver.size for driver in drivers)) > MOST_TERMS:
        raise InputError(
            f"The known columns come to {size} terms, but the limit is {MOST_TERMS}. Give fewer."
        )
    return drivers


def driver_values(
    drivers: Sequence[Driver], holidays: str | None, source: Source, panel: Panel, steps: int
) -> tuple[Panel, list[Array]]:
    """The series whose drivers are known for the steps ahead, and for each (drivers, its steps and those ahead)."""
    pairs = list(zip(drivers, source.known, strict=False))
    columns, dated = [_as_numbers(*pair) for pair in pairs], drivers[len(pairs) :]
    if dated and (source.stamps is None or panel.calendar is None):
        raise InputError("This model reads the calendar, so its series need dates.")
    tables, shared, faults = [], {}, {}
    for place, series in enumerate(panel.series):
        length = len(series.values) + steps
        table, inside = np.full((len(drivers), length), np.nan, np.float32), series.places < length
        for row, driver, column in zip(table, drivers, columns, strict=False):
            row[series.places[inside]] = column[series.rows[inside]]
            if step := _first_unknown(series, row[-steps:], source, panel):
                faults[place] = (
                    f"{brief(driver.name)} is not known for step {step:,} ahead{of_series(series.key)}."
                )
            row[:] = np.nan_to_num(row) if driver.labels else _bridged(row)
        if dated and source.stamps is not None and panel.calendar:
            if (span := (source.stamps[series.rows[0]], length)) not in shared:
                stamps = series.stamps(source, panel.calendar, np.arange(1 - len(series.values), steps + 2))
                shared[span] = np.array(
                    [_of_dates(driver, holidays, stamps.astype("M8[D]")) for driver in dated]
                )
            table[len(columns) :] = shared[span]
        tables.append(table)
    remedy = "Add a row for each step ahead, with the known columns filled in and the target empty."
    if len(faults) == len(tables):
        raise InputError(f"{faults[0]} {remedy}")
    notes = [note for pair in pairs for note in _strange_labels(*pair)]
    if faults:
        names = titles([panel.series[place].key for place in faults])
        notes.append(f"There is no forecast for the series {names}. {next(iter(faults.values()))} {remedy}")
    kept = [place for place in range(len(tables)) if place not in faults]
    rest = panel._replace(
        series=[panel.series[k] for k in kept], places=panel.places[kept], notes=panel.notes + notes
    )
    return rest, [tables[place] for place in kept]


def _first_unknown(series: Series, ahead: Array, source: Source, panel: Panel) -> int | None:
    """An hour that the clocks skip has no row."""
    missing = 1 + np.flatnonzero(np.isnan(ahead))
    if len(missing) and source.stamps is not None and panel.calendar and panel.calendar.is_within_an_hour:
        missing = missing[~may_repeat(series.stamps(source, panel.calendar, missing))]
    return int(missing[0]) if len(missing) else None


def _bridged(values: Array) -> Array:
    """A missing number is the one before it, or at the start the first."""
    is_known = ~np.isnan(values)
    return values[np.maximum.accumulate(np.where(is_known, np.arange(len(values)), is_known.argmax()))]


def _strange_labels(driver: Driver, column: Array | Labels) -> Iterator[str]:
    if isinstance(column, Labels) and (
        others := [*(x for x in map(spelled, column.labels) if x not in driver.labels)]
    ):
        yield (
            f"Took {count(len(others), 'new or rare label')} of {brief(driver.name)}, such as {brief(others[0])}, "
            f"as {brief(driver.labels[0])}."
        )


def _of_column(name: str, column: Array | Labels, panel: Panel) -> Driver:
    if isinstance(column, Labels):
        counts = np.bincount(column.codes + 1, minlength=len(column.labels) + 1)
        labels = ["", *map(spelled, column.labels)]  # an empty cell is a label too, often that of no event
        return Driver(
            name, tuple(labels[k] for k in np.argsort(-counts, kind="stable")[:_MOST_LABELS] if counts[k])
        )
    sample = (column[series.rows] for series in panel.series[:: 1 + len(panel.series) // _SAMPLE])
    parts = [known for part in sample if len(known := part[~np.isnan(part)])]
    if not parts:
        raise InputError(f"The known column {brief(name)} has no values.")
    distinct = len(np.unique(values := np.concatenate(parts)))
    if distinct <= 2:  # a flag, whose effect is the whole way from off to on
        return Driver(name, (), float(np.median(values)), float(np.ptp(values)) or 1.0)
    if np.median([part.std() for part in parts]) > values.std() / 2:
        spread = max(values.std(), abs(values - values.mean()).max() / _FAR)
        return Driver(
            name,
            (),
            float(values.mean()),
            float(spread),
            "curved" if distinct >= _CURVED_FROM else "straight",
        )
    # Each series has a level of its own, as prices do. What they can share is the effect of a change in proportion.
    is_positive = not (column <= 0).any()
    parts = [np.log(part) if is_positive else part for part in parts]
    spread = np.median([part.std() for part in parts if np.ptp(part)] or [1])
    return Driver(
        name,
        (),
        float(np.concatenate(parts).mean()),
        float(spread),
        "logarithm" if is_positive else "straight",
    )


def _as_numbers(driver: Driver, column: Array | Labels) -> Array:
    """A label that is new is taken as the first."""
    if isinstance(column, Labels) != bool(driver.labels):
        raise InputError(
            f"The known column {brief(driver.name)} should hold numbers, as it did when the model was fitted."
        )
    if not isinstance(column, Labels):
        return column
    places = {label: place for place, label in enumerate(driver.labels)}
    return np.array(
        [*(places.get(spelled(label), 0) for label in column.labels), places.get("", 0)], np.float32
    )[column.codes]


def _of_dates(driver: Driver, holidays: str | None, days: Array) -> Array:
    return kinds_of_day(days) if driver == DAY_OF_MONTH else holidays_on(days, str(holidays), driver.labels)
