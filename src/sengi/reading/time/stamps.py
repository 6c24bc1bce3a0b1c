"""A table's time: which columns hold it, judged by their names and by how their cells run."""

import re
import shlex
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.reading.table import Table
from sengi.reading.time.clocks import Clock, column_clock, holds_dates, holds_numbers, is_local, joint_clocks
from sengi.reading.time.names import calendar_part, claim, names_a_counter
from sengi.reading.time.timing import StampError, Timeline, read_timeline, usual_step
from sengi.reading.time.weeks import as_mondays

_MOSTLY = 0.8
_SHORTEST_SERIES = 6  # rows, on average
_CYCLES = {
    "quarter": (4,),
    "month": (12,),
    "week": (52, 53),
    "day": (5, 7, 28, 29, 30, 31, 365, 366),
    "hour": (24,),
    "minute": (60,),
    "second": (60,),
}


def named_time(table: Table, name: str, used: Collection[str], driven: bool) -> tuple[list[str], Timeline]:
    """The time in the column that the user names, with any others that complete it, as a day does a clock."""
    own = column_clock(table, name)
    clocks, _ = _clocks(table, [*dict.fromkeys([name, *_unused(table, used)])])
    joint = [clock for clock in clocks if name in clock.names and clock.names[1:]]
    clock = joint[0] if joint and not _is_whole(own) else own
    return clock.names, _read(table, clock, used, driven)


def find_time(table: Table, used: Collection[str], driven: bool) -> tuple[list[str], Timeline] | None:
    """The first unused columns that can be read as the time. If some run like a clock but none can, that is refused.

    A count of the rows is the last resort, and only if it falls, since a rising one changes nothing.
    """
    clocks, errors = _clocks(table, _unused(table, used))
    for clock in clocks:
        # A count of the rows is always even, and would hide the gaps that the true stamps have.
        is_a_stand_in = errors and not clock.is_dated and claim(clock.names[0]) == "mention"
        if is_a_stand_in or not _runs_like_a_clock(table, clock, used):
            continue
        try:
            return clock.names, _read(table, clock, used, driven)
        except StampError as error:
            is_doubtful = clock.stamps.dtype.kind == "f" and not _are_mostly_equal(abs(np.diff(clock.stamps)))
            errors.append(InputError(f"{error}{' If the column is not the time, rename it.' * is_doubtful}"))
    if errors:
        raise errors[0]
    counter = next((name for name in table.names if name not in used and _counts_down(table, name)), None)
    return None if counter is None else named_time(table, counter, used, driven)


class SeriesStamps(NamedTuple):
    columns: list[str]
    stamps: Array | None  # for each row: dates as on the wall, or numbers
    notes: list[str]
    are_as_written: bool = True

    @property
    def name(self) -> str | None:
        return self.columns[0] if self.columns else None


def series_stamps(table: Table, time: str | bool, used: Collection[str], *, several: bool) -> SeriesStamps:
    """The stamps of one series or `several`, in any order and with any gaps. `time` is as in `read_log`.

    Those that go round, as times of day or the months of a year do, are counted through in the order of the rows.
    """
    if time is False:
        return SeriesStamps([], table.places, [], are_as_written=False)
    named = [table.find(time)] if isinstance(time, str) else []
    for name in named or (name for name in table.names if name not in used):
        if (mondays := as_mondays(name, table.cells(name))) is not None:
            return SeriesStamps([name], mondays, [] if named else took(table, [name]))
    if clock := _unordered_clock(table, named, used, several=several):
        is_whole = not clock.names[1:]
        has_offsets = clock.is_dated and is_whole and not is_local(table, clock)
        stamps = (
            table.frame(clock.names, {clock.names[0]: "date"}).to_series() if has_offsets else clock.stamps
        )
        stamps = np.asarray(stamps, "M8[us]" if clock.is_dated else None)
        return SeriesStamps(
            clock.names, stamps, [] if named else took(table, clock.names), is_whole or clock.is_dated
        )
    if several:
        if unread := named or [name for name in _unused(table, used) if claim(name) in ("time", "period")]:
            raise InputError(
                f"The time column {brief(unread[0])} holds neither whole dates nor numbers. Write it so, or add "
                "--no-time if the rows of each series are its steps, the oldest first."
            )
        return SeriesStamps([], None, ["Took the rows of each series as its steps, the oldest first."])
    found = named_time(table, named[0], used, driven=False) if named else find_time(table, used, driven=False)
    if found is None:
        return SeriesStamps([], table.places, [], are_as_written=False)
    names, timeline = found
    written, counted = column_clock(table, names[0]).stamps, timeline.times[timeline.order]
    is_plain = not names[1:] and written.dtype.kind != "M" and np.allclose(written - written.min(), counted)
    notes = [*([] if named else took(table, names)), *timeline.notes]
    return SeriesStamps(names, written if is_plain else counted, notes, bool(is_plain))


def _unordered_clock(table: Table, named: list[str], used: Collection[str], *, several: bool) -> Clock | None:
    """One whose stamps need no order of the rows to be understood: dates, or numbers in a file of several series."""
    own = [column_clock(table, name) for name in named]
    clocks, errors = _clocks(table, [*dict.fromkeys([*named, *_unused(table, used)])])
    for clock in (clock for clock in clocks if set(named) <= set(clock.names)):
        clock = own[0] if own and _is_whole(own[0]) else clock
        is_meant = named or clock.names[1:] or claim(clock.names[0]) == "time"
        if clock.is_dated:
            if clock.moments.kind == "date" and (
                is_meant or several or _runs_like_a_clock(table, clock, used)
            ):
                return clock
        elif several and not errors and (is_meant or claim(clock.names[0]) == "period"):
            return clock
    if several and errors:
        raise errors[0]
    return None


def took(table: Table, names: Sequence[str]) -> list[str]:
    return [f"Took {' and '.join(map(brief, names))} in {table.source} as the time."]


def _counts_down(table: Table, name: str) -> bool:
    """Whether a column numbers the rows from the newest. A lone letter may be a speed, so it must fall by ones."""
    if not names_a_counter(name):
        return False
    steps = -np.diff(_plain_numbers(table.cells(name)))
    if 2 * (steps > 0).sum() <= len(table) or not _are_mostly_equal(steps):
        return False
    return len(name) > 1 or usual_step(steps) == 1


def _plain_numbers(cells: pl.Series) -> Array:
    return cells.str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls().to_numpy()


def _unused(table: Table, used: Collection[str]) -> list[str]:
    """The columns that are left, if their names or their cells suggest a time."""
    left = (name for name in table.names if name not in used)
    return [name for name in left if claim(name) or holds_dates(table.cells(name))]


def _clocks(table: Table, names: Sequence[str]) -> tuple[list[Clock], list[InputError]]:
    """The clocks in these columns, the likeliest first, and the faults of those that should have been one."""
    clocks, errors = [], []
    for name in names:
        try:
            clocks.append(column_clock(table, name))
        except InputError as error:
            errors += [error] * _is_meant_as_time(name, table.cells(name))
    clocks.sort(key=lambda one: (claim(one.names[0]) != "time", not one.is_dated))
    joint = list(joint_clocks(table, names, clocks))
    if errors:  # a time of day alone must not stand in for days that cannot be read
        clocks = [clock for clock in clocks if clock.moments.kind != "clock"]
    joint = [clock for clock in joint if _moves_one_way(clock.moments.times)] or joint
    parts = {name for clock in joint for name in clock.names}
    lone = [clock for clock in clocks if clock.names[0] not in parts]
    whole = [clock for clock in lone if claim(clock.names[0]) == "time" and _is_whole(clock)]
    return [*whole, *joint, *lone], errors


def _is_meant_as_time(name: str, cells: pl.Series) -> bool:
    """Whether a column with a cell that cannot be read should have been the clock."""
    if holds_dates(cells):
        are_moments = cells.is_unique().all() and not cells.str.contains(r"^\d+:").any()
        return cells.n_unique() > 1 if claim(name) == "time" else bool(are_moments)
    if claim(name) != "time":
        return False
    numbers = _plain_numbers(cells)
    if holds_numbers(cells) and 2 * len(numbers) > len(cells):
        return _moves_one_way(numbers)
    return 2 * cells.filter(cells.str.contains(r"\d")).n_unique() > len(cells)


def _runs_like_a_clock(table: Table, clock: Clock, used: Collection[str]) -> bool:
    """Whether these are stamps, faulty or not. The less a name promises, the more its cells must prove."""
    times, said = clock.moments.times, "time" if clock.names[1:] else claim(clock.names[0])
    steps, distinct = np.diff(times), np.unique(times)
    is_dated, is_unique = clock.is_dated, len(distinct) == len(times)
    if len(distinct) == 1:
        return is_unique and said == "time"
    is_even = _are_mostly_equal(np.diff(distinct))
    if not is_dated and said == "period" and (clock.stamps % 1).any():
        return False  # a length of time, and no count of periods
    if not is_dated and said == "mention":
        return is_even and is_unique and _is_readable(clock)
    if not is_unique and _series_columns(table, clock, used):
        return is_even or (is_dated and _moves_one_way(times))
    if said != "time":
        return is_unique and ((_moves_one_way(times) and (is_dated or is_even)) or (is_dated and is_even))
    if not is_dated and _is_coarse_part(clock, steps):
        return False
    is_shuffled = is_even and is_unique
    has_days = is_dated and clock.moments.kind == "date"
    return _moves_one_way(times) or is_shuffled or has_days or _cycles_evenly(steps)


def _read(table: Table, clock: Clock, used: Collection[str], driven: bool) -> Timeline:
    """The clock's timeline. A fault is told by its line, and by the column that tells several series apart."""
    name = f"The time column {brief(clock.names[-1])}"
    series = [] if clock.moments.kind == "clock" else _series_columns(table, clock, used)
    cycles = () if series else _CYCLES.get(calendar_part(clock.names[-1]) or "", ())
    local = is_local(table, clock)
    try:
        return read_timeline(name, clock.stamps, len(table), driven=driven, cycles=cycles, local=local)
    except StampError as error:
        where = f"on line {table.lines[error.row]} of {table.source}"
        if series:
            options = " ".join(f"--by {shlex.quote(one)}" for one in series)
            remedy = "Give each its own file" + f", or to sengi forecast add {options}" * (not driven)
            raise InputError(
                f"{name} repeats its stamps, as {where}, for the file holds several series, told apart by "
                f"{' and '.join(map(brief, series))}. {remedy}."
            ) from None
        before, after = (" ".join(table.cells(one)[error.row + i] for one in clock.names) for i in (-1, 0))
        told = f"from {before} to {after} {where}"
        raise StampError(re.sub(r"from .* \(counted from 0\)", lambda _: told, str(error), count=1)) from None


def _series_columns(table: Table, clock: Clock, used: Collection[str]) -> list[str]:
    """The columns, such as a store's name, within each of whose values no stamp repeats."""
    stamps = pl.Series("stamp", clock.moments.times)
    if 1.2 * stamps.n_unique() > len(table):
        return []
    most = stamps.unique_counts().to_numpy().max()
    taken = {*used, *clock.names}
    others = [name for name in table.names if name not in taken and claim(name) in (None, "mention")]
    labels = [name for name in others if 1 < table.cells(name).n_unique() <= 2 * most]
    most_series = min(2 * most, len(table) / _SHORTEST_SERIES)
    for names in [*([name] for name in labels), labels] if labels else []:
        keys = pl.DataFrame({str(i): table.cells(name) for i, name in enumerate(names)})
        if keys.n_unique() <= most_series and keys.with_columns(stamps).is_unique().all():
            return names
    return []


def _is_whole(clock: Clock) -> bool:
    """Whether these are dates that need no other column to tell the rows apart."""
    return clock.is_dated and clock.moments.kind == "date" and clock.is_unique


def _moves_one_way(times: Array) -> bool:
    signs = np.sign(np.diff(times))
    return bool(max((signs > 0).sum(), (signs < 0).sum()) >= _MOSTLY * np.count_nonzero(signs))


def _are_mostly_equal(steps: Array) -> bool:
    """Whether most steps are the usual one, to within the lengths of months."""
    return bool(np.mean(abs(steps / usual_step(steps) - 1) < 0.1) >= _MOSTLY)


def _is_coarse_part(clock: Clock, steps: Array) -> bool:
    """Whether a rising column such as `day` holds only a part of the time, with many rows to each value."""
    is_part = len(clock.names) == 1 and calendar_part(clock.names[0]) is not None
    return is_part and 2 * (steps == 0).sum() >= len(steps) and np.sign(steps).sum() >= 0


def _cycles_evenly(steps: Array) -> bool:
    """Whether stamps go round as quarters and six-hourly clocks do, which start again too often to move one way."""
    has_two_steps = len(np.unique(steps)) == 2 and bool(steps.all())
    return len(steps) > 8 and has_two_steps and np.sign(steps).sum() ** 2 > 1


def _is_readable(clock: Clock) -> bool:
    try:
        read_timeline("", clock.stamps, len(clock.stamps), driven=False)
    except StampError:
        return False
    return True
