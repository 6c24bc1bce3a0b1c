"""The column to predict: whether it is regressed or classified, and what its classes are called."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading import cells
from sengi.reading.table import Table
from sengi.tables.columns.effects import Targets, chance_of_no_effect, some_rows
from sengi.tables.columns.identifiers import group_numbers
from sengi.tables.columns.screening import learn_encoding
from sengi.tables.columns.spellings import are_codes, common_spellings, families, leader, significance
from sengi.tables.workflow.fitting import Task, task_for

_PLAIN_INTEGER = r"0|-?[1-9][0-9]{0,17}"
_SLIPS = 0.05  # of a class: so few rows in another letter case were mistyped


class TargetColumn(NamedTuple):
    task: Task
    values: Array  # of the rows that have one
    present: Array  # for each row of the table


def read_target(table: Table, name: str, task: Task | None = None) -> TargetColumn:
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
        return TargetColumn("regression", values, present)

    if values.dtype != object:
        values = _as_spelled(values, table.labels(name)[present])
    if values.dtype == object and all(re.fullmatch(_PLAIN_INTEGER, label) for label in set(values.tolist())):
        values = values.astype(np.int64)  # the same spelling, in numerical order
    return TargetColumn("classification", values, present)


def case_merges(X: pl.DataFrame, y: pl.Series, keep_case: bool | None) -> dict[str, str]:
    """For each class that is only another letter case of a commoner one, that one.

    Unless `keep_case` decides, the spellings and the inputs must agree. Words that the inputs do not tell apart
    are one class, and codes that they do tell apart are several. Anything else is an error.
    """
    if keep_case or y.dtype != pl.String:
        return {}
    labels = y.to_numpy()
    cased = families(labels.tolist(), str.lower)
    if keep_case is None and len(cased) == 1:  # there would be nothing left to classify
        return {}
    alike = [family for family in cased if len(family) > 1]
    merged = alike if keep_case is False else _one_class_each(X, labels, y.name, alike)
    return {label: leader(family) for family in merged for label in family if label != leader(family)}


def _one_class_each(
    X: pl.DataFrame, labels: Array, name: str, alike: list[Counter[str]]
) -> list[Counter[str]]:
    differ = [_chance_of_one_class(X, labels, family) * len(alike) < significance(family) for family in alike]
    case_matters = any(differs and are_codes(family) for family, differs in zip(alike, differ, strict=True))
    for family, differs in zip(alike, differ, strict=True):
        are_slips = family.total() - family[leader(family)] <= _SLIPS * family.total()
        if not (case_matters or are_slips) if are_codes(family) else differs:
            raise InputError(
                f"The classes {' and '.join(map(repr, sorted(family)))} in {name!r} differ only in letter case, "
                "and may be one class or several. Add --merge-case or --keep-case."
            )
    return [family for family in alike if not (case_matters and are_codes(family))]


def _chance_of_one_class(X: pl.DataFrame, labels: Array, family: Counter[str]) -> float:
    """The p-value of the inputs being alike for each of these spellings."""
    if len(common := common_spellings(family)) < 2:
        return 1.0
    rows = np.flatnonzero(np.isin(labels, common))
    rows = rows[some_rows(len(rows))]
    levels, table = group_numbers(labels[rows]), [cells.plain(column.name, column) for column in X[rows]]
    encoding = learn_encoding(X.columns, table, Targets(levels[:, None], are_classes=True))
    inputs = encoding.encode(encoding.read(table), len(rows), fine=False)
    return chance_of_no_effect(levels, np.hstack([inputs, abs(inputs)]))


def _as_spelled(numbers: Array, labels: Array) -> Array:
    """The cells of a two-valued column, unless a value has several spellings or a decimal comma."""
    spellings = set(labels)
    return labels if len(spellings) == 2 and not any("," in cell for cell in spellings) else numbers
