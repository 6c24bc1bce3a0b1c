"""The column to predict: whether it is regressed or classified, and what its classes are called."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading.table import Table
from sengi.tables.recipes.fitting import Task, task_for

_PLAIN_INTEGER = r"0|-?[1-9][0-9]{0,17}"


class Target(NamedTuple):
    task: Task
    values: Array  # of the rows that have one
    present: Array  # for each row of the table
    merged: dict[str, str]  # the label that each other letter case of it was taken as


def read_target(table: Table, name: str, task: Task | None = None, *, keep_case: bool = False) -> Target:
    """Numbers to regress, or labels to classify in the spelling of their cells."""
    column = table.labels(name) if task == "classification" else table.target(name)
    present = np.array([cell is not None for cell in column]) if column.dtype == object else ~np.isnan(column)
    if not present.any():
        raise InputError(f"The column {name!r} has no values, so there is nothing to learn.")
    values = column[present]
    if (task or task_for(values)) == "regression":
        if values.dtype == object:
            raise InputError(
                f"The column {name!r} holds text such as {values[0]!r}, which cannot be regressed. Drop --task."
            )
        return Target("regression", values, present, {})

    if values.dtype != object:
        values = _as_spelled(values, table.labels(name)[present])
    spellings = Counter(values.tolist() if values.dtype == object else ())
    merged = {} if keep_case else _case_merges(spellings)
    if spellings and all(re.fullmatch(_PLAIN_INTEGER, label) for label in spellings):
        values = values.astype(np.int64)  # the same spelling, in numerical order
    elif merged:
        values = np.array([merged.get(label, label) for label in values], object)
    return Target("classification", values, present, merged)


def _as_spelled(numbers: Array, cells: Array) -> Array:
    """The cells of a two-valued column, unless a value has several spellings or a decimal comma."""
    spellings = set(cells)
    return cells if len(spellings) == 2 and not any("," in cell for cell in spellings) else numbers


def _case_merges(spellings: Counter[str]) -> dict[str, str]:
    """The commonest spelling stands for the others, or the earliest if there is a tie."""
    leaders: dict[str, str] = {}
    merged = {label: leaders.setdefault(label.lower(), label) for label, _ in spellings.most_common()}
    return {label: leader for label, leader in merged.items() if label != leader}
