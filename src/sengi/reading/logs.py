"""A table whose rows are steps in time. No gap in it is ever closed silently."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.reading.stamps import day_and_clock, read_stamps, time_columns
from sengi.reading.table import Table


class Log(NamedTuple):
    """Inputs `u` and outputs `y` with a row for each step, and NaN for a missing cell.

    A row of bare separators is a step with nothing measured, unless there are stamps to say what is missing.
    """

    u: Array
    y: Array
    steps: Array  # the step of each row of the table
    time: str | None
    stamps: Array | None
    gaps: Array  # the steps that come after a gap in the stamps
    notes: list[str]


def read_log(table: Table, inputs: Sequence[str], outputs: Sequence[str], time: str | bool = True) -> Log:
    """`time` names the column of stamps. True looks for one by its name, and False reads none."""
    used = [table.find(name) for name in (*inputs, *outputs)]
    if twice := [name for name in used if used.count(name) > 1]:
        raise InputError(f"The column {brief(twice[0])} is named twice. Each is one input or one output.")
    names, notes = _stamp_columns(table, used, time)
    stamps, gaps = read_stamps(table, names) if names else (None, np.zeros(0, int))
    steps = np.arange(len(table)) if names else table.places
    values = np.full((steps[-1] + 1, len(used)), np.nan)
    values[steps] = table.numbers(used, allow_missing=True)
    name = " and ".join(names) or None
    return Log(values[:, : len(inputs)], values[:, len(inputs) :], steps, name, stamps, gaps, notes)


def read_training_log(table: Table, inputs: Sequence[str], outputs: Sequence[str], time: str | bool) -> Log:
    """As `read_log`, but a totals row would spoil a model, so it is refused."""
    log = read_log(table, inputs, outputs, time)
    table.refuse_sums(np.hstack([log.u, log.y]))
    return log


def _stamp_columns(table: Table, used: Sequence[str], time: str | bool) -> tuple[list[str], list[str]]:
    """The columns that hold the stamps, and what to tell the user about that choice."""
    if isinstance(time, str):
        return [table.find(time)], []
    names = time_columns(table, used) if time else []
    whole = [name for name in names if len(names) == 1 or table.cells(name).is_unique().all()]
    if taken := day_and_clock(table, names) or whole[:1]:
        shown = " and ".join(map(brief, taken))
        return taken, [f"Took {shown} in {table.source} as the time; --no-time turns that off."]
    parts = " and ".join(map(brief, names))
    note = f"Took each row of {table.source} as one step, since {parts} each hold only a part of the time."
    return [], [note] * bool(names)
