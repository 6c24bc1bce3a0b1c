"""What `sengi fit` does alike for a table and for the windows of a log."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading.table import Table
from sengi.tables.kinds import TableModel
from sengi.tables.workflow.fitting import Task
from sengi.tables.workflow.targets import read_target


class Choices(NamedTuple):
    """What the user said of the columns."""

    target: str
    task: Task | None
    ignore: Sequence[str]
    category: Sequence[str]
    group: str | None
    time: str | None
    keep_case: bool | None

    def found_in(self, table: Table) -> "Choices":
        """With the names as the file spells them."""
        target, ignore, category = (
            table.find(self.target),
            [*map(table.find, self.ignore)],
            [*map(table.find, self.category)],
        )
        group, time = (name and table.find(name) for name in (self.group, self.time))
        if target in (group, time):
            raise InputError(f"{target!r} is the target, so it cannot also be --group or --time.")
        return Choices(target, self.task, ignore, category, group, time, self.keep_case)

    def inputs(self, table: Table) -> list[str]:
        if not (inputs := [name for name in table.names if name not in (self.target, *self.ignore)]):
            raise InputError(
                f"There is no column to predict {self.target!r} from: {table.source} needs at least one more."
            )
        return inputs

    def read_target(self, table: Table) -> tuple[Task, pl.Series, Array]:
        """The task, the values of the rows that have one, and whether each row does."""
        asked = self.task or ("classification" if self.target in self.category else None)
        task, values, present = read_target(table, self.target, asked)
        return task, pl.Series(self.target, values.tolist() if values.dtype == object else values), present


class FitJob(NamedTuple):
    options: dict[str, Any]  # of the estimator
    nonnegative: bool | None
    seed: int
    folds: int | None
    has_report: bool

    def options_for(self, task: Task) -> dict[str, Any]:
        if task == "regression":
            return self.options | {"nonnegative": self.nonnegative}
        if self.nonnegative is not None:
            raise InputError(
                "--nonnegative and --allow-negative are for a regression. Add --task regression."
            )
        return self.options


class Fitted(NamedTuple):
    model: TableModel
    summary: dict[str, Any]  # for --json
    lines: list[str]
    parts: list[str]  # of the report


def file_summary(table: Table, task: Task, y: pl.Series, merged: dict[str, str]) -> dict[str, Any]:
    return {
        "task": task,
        "target": y.name,
        "rows": len(y),
        "rows_without_target": len(table) - len(y),
        "unnamed_columns": table.unnamed,
        "units": dict(table.units),
        "marks": dict(table.marks),
        "decimal_comma": table.has_decimal_commas,
        "merged_labels": merged,
        "notes": list(table.notes),
    }
