"""A table whose rows are steps in time. No gap in it is ever closed silently."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.reading.table import Table
from sengi.reading.time.names import claim
from sengi.reading.time.stamps import find_time, named_time, took
from sengi.reading.time.timing import Timeline


class Log(NamedTuple):
    """Inputs `u` and outputs `y` with a row for each step, the oldest first, and NaN for a missing cell.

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
    """`time` names the column of stamps. True looks for one, and False reads none."""
    used = [table.find(name) for name in (*inputs, *outputs)]
    if twice := [name for name in used if used.count(name) > 1]:
        raise InputError(f"The column {brief(twice[0])} is named twice. Each is one input or one output.")
    names, timeline = _time(table, used, time, driven=bool(inputs))
    steps = np.arange(len(table))[timeline.order] if names else table.places
    values = np.full((steps.max() + 1, len(used)), np.nan)
    values[steps] = table.numbers(used, allow_missing=True)
    u, y = values[:, : len(inputs)], values[:, len(inputs) :]
    stamps = timeline.times if names else None
    return Log(u, y, steps, " and ".join(names) or None, stamps, timeline.gaps, timeline.notes)


def read_training_log(table: Table, inputs: Sequence[str], outputs: Sequence[str], time: str | bool) -> Log:
    """As `read_log`, but a totals row would spoil a model, so it is refused."""
    log = read_log(table, inputs, outputs, time)
    table.refuse_sums(np.hstack([log.u, log.y])[log.steps])
    return log


def _time(table: Table, used: Sequence[str], time: str | bool, driven: bool) -> tuple[list[str], Timeline]:
    """The columns that hold the stamps, if any do, and their timeline."""
    if isinstance(time, str):
        return named_time(table, table.find(time), used, driven)
    if time and (found := find_time(table, used, driven)):
        names, timeline = found
        return names, timeline._replace(notes=[*took(table, names), *timeline.notes])
    passed = [brief(name) for name in table.names if time and name not in used and claim(name) == "time"]
    note = (
        f"Took each row of {table.source} as one step, since the steps do not show in {' or '.join(passed)}."
    )
    return [], Timeline(slice(None), np.zeros(0), np.zeros(0, int), [note] * bool(passed))
