"""The stamps of a table of series to forecast, whose rows may come in any order."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.reading.table import Table
from sengi.reading.time.candidates import is_whole, likely_clocks, runs_like_a_clock, time_columns
from sengi.reading.time.clocks import Clock, column_clock, is_local
from sengi.reading.time.names import claim
from sengi.reading.time.stamps import find_time, named_time, took
from sengi.reading.time.weeks import as_mondays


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
        is_alone = not clock.names[1:]
        has_offsets = clock.is_dated and is_alone and not is_local(table, clock)
        stamps = (
            table.frame(clock.names, {clock.names[0]: "date"}).to_series() if has_offsets else clock.stamps
        )
        stamps = np.asarray(stamps, "M8[us]" if clock.is_dated else None)
        return SeriesStamps(
            clock.names, stamps, [] if named else took(table, clock.names), is_alone or clock.is_dated
        )
    if several:
        if unread := named or [
            name for name in time_columns(table, used) if claim(name) in ("time", "period")
        ]:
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
    clocks, errors = likely_clocks(table, [*dict.fromkeys([*named, *time_columns(table, used)])])
    for clock in (clock for clock in clocks if set(named) <= set(clock.names)):
        clock = own[0] if own and is_whole(own[0]) else clock
        is_meant = named or clock.names[1:] or claim(clock.names[0]) == "time"
        if clock.is_dated:
            if clock.moments.kind == "date" and (
                is_meant or several or runs_like_a_clock(table, clock, used)
            ):
                return clock
        elif several and not errors and (is_meant or claim(clock.names[0]) == "period"):
            return clock
    if several and errors:
        raise errors[0]
    return None
