"""The steps that stamps count: seconds, months or plain numbers, on every day or only on those that are worked.

Dates are those on the wall, since that is the time by which people and their seasons go.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading.time.moments import DAY, HOUR
from sengi.reading.time.timing import JITTER

WEEK = 7 * DAY
_MONDAY = np.datetime64("1970-01-05", "us")
_UNITS = {unit: unit for unit in ("number", "second", "month")}
_SHORTEST_SLOT = 60  # seconds, in a week that has closed hours
_STRAY = 0.1  # of the usual number of rows: a weekday with no more is closed
_PROOF = 3  # days or weeks, in each of which an hour or a day must be absent to count as closed


class UnevenError(ValueError):
    def __init__(self, place: int) -> None:
        self.place = place  # of the first stamp that is out of step


class Calendar(NamedTuple):
    unit: Literal["number", "second", "month"]
    step: float
    slots: tuple[int, ...] = ()  # the steps of a week that count, from Monday's first, unless all do

    @classmethod
    def of(cls, several: Sequence[Array]) -> "Calendar":
        """From the rising stamps of some series."""
        gaps = np.concatenate([np.diff(_numbers(stamps)) for stamps in several])
        is_dated, gaps = several[0].dtype.kind == "M", gaps[gaps > 0]
        if not len(gaps):
            return cls("second", DAY) if is_dated else cls("number", 1)
        step = float(np.median(gaps[gaps < 1.5 * np.quantile(gaps, 0.2, method="lower")]))
        if not is_dated:
            return cls("number", step)
        if step > 26 * DAY and (gaps % gaps.min() > HOUR).any() | (gaps.min() % WEEK > HOUR):
            return cls("month", round(step / (30.44 * DAY)))
        if step > 1.2 * DAY and (abs(gaps - DAY * (days := (gaps / DAY).round())) <= HOUR).all():
            return cls("second", DAY * _days_in_a_step(days, round(step / DAY)))
        return cls(
            "second",
            next((whole for whole in (WEEK, DAY, HOUR, 60, 1) if abs(step / whole - 1) < 0.05), step),
        )

    def with_closed_times(self, stamps: Array) -> "Calendar":
        """Without the days of the week and the times of day at which there is none of these stamps."""
        if self.unit != "second" or self.step < _SHORTEST_SLOT or DAY % self.step:
            return self
        per_day, seconds = round(DAY / self.step), _numbers(stamps)
        days, hours = np.divmod(np.unique(self._slot(seconds)).astype(np.int64), per_day)
        rows = np.bincount(days % 7, minlength=7)
        open_days = np.flatnonzero((rows > _STRAY * rows.max()) | (np.ptp(days) < 7 * _PROOF - 3))
        open_hours = np.unique(hours) if len(np.unique(days)) >= _PROOF else np.arange(per_day)
        slots = (open_days[:, None] * per_day + open_hours).ravel()
        is_proved = len(days) > len(slots) * (np.ptp(days) + 1) / 7 / 2 and len(slots) < 7 * per_day
        return self._replace(slots=tuple(slots.tolist())) if is_proved else self

    def is_open(self, stamps: Array) -> Array:
        if not self.slots:
            return np.ones(len(stamps), bool)
        return np.isin(self._slot(_numbers(stamps)) % round(WEEK / self.step), self.slots)

    @property
    def is_within_an_hour(self) -> bool:
        return self.unit == "second" and self.step <= HOUR

    @property
    def seasons(self) -> tuple[int, ...]:
        """In steps: the day and the week, the week and 52 of them, or the year."""
        if self.unit != "second":
            cycles = [12 / self.step] * (self.unit == "month")
        elif self.step < DAY:
            days = len({slot * self.step // DAY for slot in self.slots}) or 7
            week = len(self.slots) or WEEK / self.step
            cycles = [week / days, week]
        else:
            week = len(self.slots) or WEEK / self.step
            cycles = [week, 52 * week]
        return tuple(
            dict.fromkeys(round(steps) for steps in cycles if steps > 1 and abs(steps - round(steps)) < 1e-6)
        )

    def describe(self) -> str:
        if self.unit != "second":
            return f"{self.step:g}" if self.unit == "number" else checks.count(round(self.step), "month")
        units = ((WEEK, "week"), (DAY, "day"), (HOUR, "hour"), (60, "minute"))
        size, name = next((unit for unit in units if self.step % unit[0] == 0), (1, "second"))
        length = f"{self.step / size:g} {name}{'s' * (self.step != size)}"
        return f"{length} ({len(self.slots):,} to the week)" if self.slots else length

    def places(self, stamps: Array) -> Array:
        """The step of each of some rising stamps, from 0."""
        ticks = self._ticks(stamps)
        if self.slots:
            weeks, slots = np.divmod(ticks, round(WEEK / self.step))
            if not (is_open := np.isin(slots, self.slots)).all():
                raise UnevenError(int(is_open.argmin()))
            ticks = weeks * len(self.slots) + np.searchsorted(self.slots, slots)
        return ticks - ticks[0]

    def stamps(self, known: Array, steps: Array) -> Array:
        """Those that lie so many steps after the last of the `known` ones."""
        last = known[-1]
        if self.unit == "number":
            return last + steps * (round(self.step) if known.dtype.kind == "i" else self.step)
        if self.unit == "month":
            return _months_on(known, steps * round(self.step))
        if self.slots:
            per_week = round(WEEK / self.step)
            slot = self._ticks(known)[-1] % per_week
            weeks, places = np.divmod(self.slots.index(slot) + steps, len(self.slots))
            steps = weeks * per_week + np.take(self.slots, places) - slot
        return last + np.round(steps * (self.step * 1e6)).astype("m8[us]")

    def _ticks(self, stamps: Array) -> Array:
        """Steps from a Monday, closed ones too. Each gap is rounded alone, so that a slow clock adds up to nothing."""
        numbers = stamps.astype("M8[M]").astype(float) if self.unit == "month" else _numbers(stamps)
        is_daily = self.unit == "second" and self.step == DAY
        gaps = np.diff(self._slot(numbers)) if is_daily else np.diff(numbers) / self.step
        if self.unit == "second" and HOUR < self.step < DAY:  # where the clocks change
            gaps = np.where(abs(np.diff(numbers) - self.step) == HOUR, 1, gaps)
        if (is_odd := (abs(gaps - gaps.round()) > JITTER) & (gaps < 50)).any():
            raise UnevenError(int(is_odd.argmax()) + 1)
        first = self._slot(numbers[:1]) if self.unit == "second" else 0
        return np.r_[first, gaps.round()].clip(-(2.0**52), 2.0**52).cumsum().astype(np.int64)

    def _slot(self, seconds: Array) -> Array:
        """A stamp may come a little early."""
        return np.floor(seconds / self.step + (1 / 24 + 1e-9 if self.step == DAY else 0.2))

    @classmethod
    def from_json(cls, data: list[Any]) -> "Calendar":
        unit, step, slots = (
            checks.named("unit", data[0], _UNITS),
            checks.real("step", data[1], above=0),
            data[2],
        )
        if (unit == "month" and step % 1) or (
            slots and (unit != "second" or DAY % step or slots != sorted({*slots}))
        ):
            raise ValueError("its calendar has no even steps")
        return cls(unit, step, tuple(checks.whole("A slot", slot, 0, WEEK / step - 1) for slot in slots))  # type: ignore[arg-type]


def _days_in_a_step(gaps: Array, usual: int) -> int:
    """The usual gap, if the others keep to it on the whole. Otherwise the rows are on some days and not on others."""
    steps = (gaps / usual).round()
    if (abs(gaps / usual - steps) <= JITTER).all() and abs(
        gaps.sum() - usual * steps.sum()
    ) <= 2 + gaps.sum() / 200:
        return usual
    if gaps.min() < 7:
        return 1
    raise InputError(
        f"The dates lie from {gaps.min():g} to {gaps.max():g} days apart, which is no even step of days or months. "
        "Number the periods in their place, and give the season."
    )


def shown_stamps(stamps: Array) -> Array:
    """Dates as text, with no more of the time of day than they need. Anything else stays as it is."""
    if stamps.dtype.kind != "M":
        return stamps
    unit = next(unit for unit in ("D", "s", "ms", "us") if (stamps.astype(f"M8[{unit}]") == stamps).all())
    return stamps.astype(f"M8[{unit}]").astype(str)


def _numbers(stamps: Array) -> Array:
    return (stamps - _MONDAY) / np.timedelta64(1, "s") if stamps.dtype.kind == "M" else stamps.astype(float)


def _months_on(known: Array, months: Array) -> Array:
    """On the day that is usual: the first, the last, or the like. If that is always a working day, so are these."""
    days = known[-24:].astype("M8[D]")
    own, starts = days.astype("M8[M]"), days[-1].astype("M8[M]") + months
    from_start, to_end = (days - own).astype(int), ((own + 1) - days).astype(int)
    lasts, is_at_the_end = (starts + 1).astype("M8[D]") - 1, to_end.max() <= 4 and np.ptp(from_start) > 0
    is_at_the_end |= to_end.max() == 1
    found = lasts if is_at_the_end else np.minimum(starts + np.timedelta64(from_start.min(), "D"), lasts)
    if np.is_busday(days).all() and np.ptp(to_end if is_at_the_end else from_start):
        found = np.busday_offset(found, 0, "backward" if is_at_the_end else "forward")
    return found + (known[-1] - days[-1])
