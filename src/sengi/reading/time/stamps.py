"""A log's time: the columns that hold it, read as a timeline."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from sengi.checks import brief
from sengi.errors import InputError
from sengi.reading.table import Table
from sengi.reading.time.candidates import (
    are_mostly_equal,
    counts_down,
    is_whole,
    likely_clocks,
    runs_like_a_clock,
    series_columns,
    time_columns,
)
from sengi.reading.time.clocks import Clock, column_clock, is_local
from sengi.reading.time.keys import by_options
from sengi.reading.time.names import calendar_part, claim
from sengi.reading.time.timing import StampError, Timeline, read_timeline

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
    clocks, _ = likely_clocks(table, [*dict.fromkeys([name, *time_columns(table, used)])])
    joint = [clock for clock in clocks if name in clock.names and clock.names[1:]]
    clock = joint[0] if joint and not is_whole(own) else own
    return clock.names, _read(table, clock, used, driven)


def find_time(table: Table, used: Collection[str], driven: bool) -> tuple[list[str], Timeline] | None:
    """The first unused columns that can be read as the time. If some run like a clock but none can, that is refused.

    A count of the rows is the last resort, and only if it falls, since a rising one changes nothing.
    """
    clocks, errors = likely_clocks(table, time_columns(table, used))
    for clock in clocks:
        # A count of the rows is always even, and would hide the gaps that the true stamps have.
        is_a_stand_in = errors and not clock.is_dated and claim(clock.names[0]) == "mention"
        if is_a_stand_in or not runs_like_a_clock(table, clock, used):
            continue
        try:
            return clock.names, _read(table, clock, used, driven)
        except StampError as error:
            is_doubtful = clock.stamps.dtype.kind == "f" and not are_mostly_equal(abs(np.diff(clock.stamps)))
            errors.append(InputError(f"{error}{' If the column is not the time, rename it.' * is_doubtful}"))
    if errors:
        raise errors[0]
    counter = next((name for name in table.names if name not in used and counts_down(table, name)), None)
    return None if counter is None else named_time(table, counter, used, driven)


def took(table: Table, names: Sequence[str]) -> list[str]:
    return [f"Took {' and '.join(map(brief, names))} in {table.source} as the time."]


def _read(table: Table, clock: Clock, used: Collection[str], driven: bool) -> Timeline:
    """The clock's timeline. A fault is told by its line, and by the column that tells several series apart."""
    name = f"The time column {brief(clock.names[-1])}"
    series = [] if clock.moments.kind == "clock" else series_columns(table, clock, used)
    cycles = () if series else _CYCLES.get(calendar_part(clock.names[-1]) or "", ())
    local = is_local(table, clock)
    try:
        return read_timeline(name, clock.stamps, len(table), driven=driven, cycles=cycles, local=local)
    except StampError as error:
        where = f"on line {table.lines[error.row]} of {table.source}"
        if series:
            remedy = "Give each its own file" + f", or to sengi forecast add {by_options(series)}" * (
                not driven
            )
            raise InputError(
                f"{name} repeats its stamps, as {where}, for the file holds several series, told apart by "
                f"{' and '.join(map(brief, series))}. {remedy}."
            ) from None
        before, after = (" ".join(table.cells(one)[error.row + i] for one in clock.names) for i in (-1, 0))
        told = f"from {before} to {after} {where}"
        raise StampError(re.sub(r"from .* \(counted from 0\)", lambda _: told, str(error), count=1)) from None
