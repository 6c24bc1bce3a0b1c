"""Time stamps as even steps: which way they run, where some are missing, and why others cannot be read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading.time.clock_changes import are_due
from sengi.reading.time.moments import DAY, HOUR, Moments, have_zone, read_moments
from sengi.reading.time.weeks import weekdays

JITTER = 0.25  # of a step. Calendar months and a logger's clock stay well within it.
_MOST_GAPS = 0.1  # of the steps
_SHORTEST_RUN = 8  # rows, between two starts of a clock
_MIDNIGHTS = (1440, DAY, 1000 * DAY)  # for a number that counts the minutes, seconds or milliseconds of a day
_SORT = "Sort the rows by time."
_APART = "Give each its own file, or in Python its own array."


class Timeline(NamedTuple):
    """`order` puts the rows in the order of time, which the other fields have."""

    order: slice
    times: Array  # numbers that need no calendar to be read
    gaps: Array  # the steps that do not follow from the one before
    notes: list[str]


class StampError(InputError):
    """Stamps that are no even steps. A table can tell the `row` by its line."""

    row = 0


def read_timeline(
    name: str, stamps: Any, rows: int, *, driven: bool, cycles: Sequence[float] = (), local: bool = True
) -> Timeline:
    """Read stamps that rise or fall, and refuse those that are out of order or out of step.

    A plant that is `driven` by inputs runs on through weekends, and its log may hold several recordings.
    A lone series may count working days alone. A number may start again after one of the `cycles`.
    Dates with no zone may follow the changes of the clocks, if they are `local`.
    """
    moments = read_moments(name, stamps, rows)
    is_falling = np.sign(np.diff(moments.times)).sum() < 0
    order = slice(None, None, -1 if is_falling else 1)
    moments = moments._replace(shown=moments.shown[order], times=moments.times[order])
    notes = ["Read the rows from last to first, since the newest comes first."] * bool(is_falling)
    steps = np.diff(moments.times)
    if (steps > 0).any():
        steps = _past_midnight(moments, steps, cycles)
    if (steps > 0).any() and moments.kind == "date":
        if local and not have_zone(stamps):
            steps = _past_clock_changes(moments, steps, notes)
        steps = steps if driven else _past_weekends(moments, steps, notes)
    if fault := _disorder(moments, steps, driven) or _unevenness(moments, steps):
        where, problem, remedy = fault
        step = int(np.flatnonzero(where)[order][0])
        row, (before, after) = (
            rows - 1 - step if is_falling else step + 1,
            moments.shown[step : step + 2][order],
        )
        error = StampError(
            f"{name} {problem}: it goes from {before} to {after} at row {row} (counted from 0). {remedy}"
        )
        error.row = row
        raise error
    gaps = np.flatnonzero((steps < 0) | (steps >= (2 - JITTER) * usual_step(steps))) + 1
    return Timeline(order, np.r_[0, steps.cumsum()][:rows], gaps, notes)


def usual_step(steps: Array) -> float:
    forward = steps[steps > 0]
    return float(np.median(forward)) if forward.size else 1.0


def _past_midnight(moments: Moments, steps: Array, cycles: Sequence[float]) -> Array:
    """A clock that falls back by a whole turn has gone on by one step."""
    usual, is_clock = usual_step(steps), moments.kind == "clock"
    for turn in (DAY, DAY / 2, HOUR) if is_clock else (*cycles, *_MIDNIGHTS):
        fits = 0 <= moments.origin + moments.times.max() <= turn
        if (is_clock and turn > HOUR) or (moments.kind != "date" and fits):
            is_next = abs(steps + turn - usual) <= JITTER * usual
            steps = np.where((steps < 0) & is_next, steps + turn, steps)
    return np.where(steps < -DAY / 2, steps + DAY, steps) if is_clock else steps


def _past_clock_changes(moments: Moments, steps: Array, notes: list[str]) -> Array:
    """Local time skips or repeats one hour, early on certain Sundays."""
    usual = usual_step(steps)
    odd = np.flatnonzero(abs(abs(steps - usual) - HOUR) <= JITTER * min(usual, HOUR / 2))
    shifts, reach = np.sign(steps[odd] - usual), usual * (1 + JITTER)
    due = moments.origin + moments.times[odd] + reach
    is_change = are_due(due, shifts) & (due % HOUR <= reach)
    if not is_change.any() or usual > 6 * HOUR:
        return steps
    notes.append("Took the stamps as local time, in which the clocks change.")
    steps = steps.copy()
    steps[odd[is_change]] -= HOUR * shifts[is_change]
    return steps


def _past_weekends(moments: Moments, steps: Array, notes: list[str]) -> Array:
    if (week := _working_week(moments, steps)) is None:
        return steps
    notes.append(f"Took the {sum(week)} days of the week that have rows as the steps.")
    days = _days(moments).astype("M8[D]")
    return DAY * np.busday_count(days[:-1], days[1:], weekmask=week).astype(float)


def _working_week(moments: Moments, steps: Array) -> list[bool] | None:
    """Which days of the week have rows, if a daily series of some weeks always lacks the others."""
    if (
        moments.kind != "date"
        or abs(usual_step(steps) / DAY - 1) > JITTER
        or np.ptp(moments.times) < 21 * DAY
    ):
        return None
    week = np.isin(np.arange(7), weekdays(DAY * _days(moments)))
    return None if week.all() else [*map(bool, week)]


def _days(moments: Moments) -> Array:
    """Counted from the first stamp, so that a change of the clocks moves none across midnight."""
    return np.asarray(moments.origin // DAY + np.round(moments.times / DAY), np.int64)


def _disorder(moments: Moments, steps: Array, driven: bool) -> tuple[Array, str, str] | None:
    """Where stamps go back or repeat, the cause, and its remedy."""
    back, same = steps < 0, steps == 0
    if same.sum() > max(1, _MOST_GAPS * len(steps)):
        finer = "If they are one series that is faster than its stamps show, write the stamps more finely."
        return same, "repeats its stamps", f"The rows may be several series. {_APART} {finer}"
    runs = np.diff(np.r_[-1, np.flatnonzero(back), len(steps)])
    is_a_slip = back & (steps > (1.5 - _SHORTEST_RUN) * usual_step(steps))
    if _is_put_back(moments, steps) and not (driven and back.any() and not is_a_slip.any()):
        remedy = "If the clocks were changed, write the stamps in UTC. If not, correct the stamp."
        return back | same, "repeats an hour of the night", remedy
    if is_a_slip.any() or (back.any() and runs.min() < _SHORTEST_RUN):
        several = f"Correct the stamp if it is wrong. Otherwise the rows may be several recordings. {_APART}"
        return back, "is not sorted", _SORT if _is_one_shuffled_series(moments, steps) else several
    if back.any() and not driven:
        several = f"The rows may be several series. {_APART} If they are one, give them their full dates."
        return back, "starts again", _SORT if _is_one_shuffled_series(moments, steps) else several
    if same.any():
        return (
            same,
            "repeats a stamp",
            "Correct the stamp that is wrong, or if one step was written twice, keep one.",
        )
    return None


def _is_put_back(moments: Moments, steps: Array) -> bool:
    """Whether stamps go back only by an hour at night, on a day when that is not known to be due."""
    faults, usual = np.flatnonzero(steps <= 0), usual_step(steps)
    is_night = (moments.origin + moments.times[faults]) % DAY < 4 * HOUR
    is_an_hour = abs(steps[faults] - usual + HOUR) <= JITTER * usual
    return moments.kind != "number" and faults.size > 0 and bool((is_night & is_an_hour).all())


def _is_one_shuffled_series(moments: Moments, steps: Array) -> bool:
    """Whether sorting gives even steps, and cannot undo the turn of a clock that started again."""
    usual = usual_step(ordered := np.diff(np.sort(moments.times)))
    has_turned = (np.diff(moments.times) != steps).any() or moments.times[0] - moments.times[-1] == usual
    may_turn = moments.kind == "clock" or (moments.kind == "number" and has_turned)
    is_scattered = (steps < 0).mean() > _MOST_GAPS and ordered.all()  # so its gaps part no recordings
    uneven = np.mean(abs(ordered / usual - 1) > JITTER)
    return not may_turn and bool(uneven <= _MOST_GAPS * is_scattered)


def _unevenness(moments: Moments, steps: Array) -> tuple[Array, str, str] | None:
    """Where steps differ in length by more than a few gaps explain, the cause, and its remedy."""
    relative = steps / usual_step(steps)
    gaps = relative >= 2 - JITTER
    resample = "Resample to even steps."
    if (odd := ~gaps & (steps > 0) & (abs(relative - 1) > JITTER)).any():
        return odd, "has uneven steps", resample
    if gaps.sum() <= max(1, _MOST_GAPS * len(steps)):
        return None
    if (abs(relative - relative.round())[gaps] > JITTER).any():
        return gaps, "has uneven steps", resample
    cause = "weekends" if _working_week(moments, steps) else f"rows in {gaps.sum():,} places"
    fill = "Add a row for each absent step, with any inputs as they were and the measured values left empty."
    return gaps, f"has uneven steps, for it lacks {cause}", fill
