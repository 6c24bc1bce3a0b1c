"""Which columns of a table may hold its time, judged by their names and by how their cells run."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading.table import Table
from sengi.reading.time.clocks import Clock, column_clock, holds_dates, holds_numbers, joint_clocks
from sengi.reading.time.keys import parting_columns
from sengi.reading.time.names import calendar_part, claim, names_a_counter
from sengi.reading.time.timing import StampError, read_timeline, usual_step

_MOSTLY = 0.8
_SHORTEST_SERIES = 6  # rows, on average


def counts_down(table: Table, name: str) -> bool:
    """Whether a column numbers the rows from the newest. A lone letter may be a speed, so it must fall by ones."""
    if not names_a_counter(name):
        return False
    steps = -np.diff(_plain_numbers(table.cells(name)))
    if 2 * (steps > 0).sum() <= len(table) or not are_mostly_equal(steps):
        return False
    return len(name) > 1 or usual_step(steps) == 1


def _plain_numbers(cells: pl.Series) -> Array:
    return cells.str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls().to_numpy()


def time_columns(table: Table, used: Collection[str]) -> list[str]:
    """The columns that are left, if their names or their cells suggest a time."""
    left = (name for name in table.names if name not in used)
    return [name for name in left if claim(name) or holds_dates(table.cells(name))]


def likely_clocks(table: Table, names: Sequence[str]) -> tuple[list[Clock], list[InputError]]:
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
    whole = [clock for clock in lone if claim(clock.names[0]) == "time" and is_whole(clock)]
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


def runs_like_a_clock(table: Table, clock: Clock, used: Collection[str]) -> bool:
    """Whether these are stamps, faulty or not. The less a name promises, the more its cells must prove."""
    times, said = clock.moments.times, "time" if clock.names[1:] else claim(clock.names[0])
    steps, distinct = np.diff(times), np.unique(times)
    is_dated, is_unique = clock.is_dated, len(distinct) == len(times)
    if len(distinct) == 1:
        return is_unique and said == "time"
    is_even = are_mostly_equal(np.diff(distinct))
    if not is_dated and said == "period" and (clock.stamps % 1).any():
        return False  # a length of time, and no count of periods
    if not is_dated and said == "mention":
        return is_even and is_unique and _is_readable(clock)
    if not is_unique and series_columns(table, clock, used):
        return is_even or (is_dated and _moves_one_way(times))
    if said != "time":
        return is_unique and ((_moves_one_way(times) and (is_dated or is_even)) or (is_dated and is_even))
    if not is_dated and _is_coarse_part(clock, steps):
        return False
    is_shuffled = is_even and is_unique
    has_days = is_dated and clock.moments.kind == "date"
    return _moves_one_way(times) or is_shuffled or has_days or _cycles_evenly(steps)


def series_columns(table: Table, clock: Clock, used: Collection[str]) -> list[str]:
    """The columns, such as a store's name, within each of whose values no stamp repeats."""
    stamps = pl.Series("stamp", clock.moments.times)
    if 1.2 * stamps.n_unique() > len(table):
        return []
    most = min(2 * stamps.unique_counts().to_numpy().max(), len(table) / _SHORTEST_SERIES)
    taken = {*used, *clock.names}
    others = (name for name in table.names if name not in taken and claim(name) in (None, "mention"))
    labels = (name for name in others if table.cells(name).n_unique() <= most)
    ranks = ((name, table.cells(name).rank("dense").to_numpy()) for name in labels)
    names = parting_columns(clock.moments.times, ranks, _SHORTEST_SERIES)
    keys = pl.DataFrame({str(i): table.cells(name) for i, name in enumerate(names)})
    return names if names and keys.n_unique() <= most else []


def is_whole(clock: Clock) -> bool:
    """Whether these are dates that need no other column to tell the rows apart."""
    return clock.is_dated and clock.moments.kind == "date" and clock.is_unique


def _moves_one_way(times: Array) -> bool:
    signs = np.sign(np.diff(times))
    return bool(max((signs > 0).sum(), (signs < 0).sum()) >= _MOSTLY * np.count_nonzero(signs))


def are_mostly_equal(steps: Array) -> bool:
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
