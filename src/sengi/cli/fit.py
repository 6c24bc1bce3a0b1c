"""`sengi fit`."""

import json
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any

import polars as pl
import typer

from sengi.cli.common import THREADS, Data, Effort, Json, NewModel, Report, Seed, Threads
from sengi.cli.dialect import reads_files
from sengi.cli.matching import typed_frame
from sengi.cli.outputs import Outputs, named_after
from sengi.cli.summary import (
    describe_columns,
    describe_error,
    describe_fit,
    describe_giveaways,
    group_columns,
)
from sengi.errors import InputError
from sengi.reading.table import Dialect, Table, read_table
from sengi.tables.recipes.fitting import Task, fit_table, try_table
from sengi.tables.recipes.giveaways import find_giveaways
from sengi.tables.recipes.targets import read_target


class Kind(StrEnum):
    REGRESSION = "regression"
    CLASSIFICATION = "classification"


@reads_files
def fit(
    data: Data,
    target: Annotated[str, typer.Option(help="The column to predict.", metavar="COLUMN")],
    model: NewModel = None,
    report: Report = None,
    task: Annotated[
        Kind | None,
        typer.Option(
            help="regression or classification. [default: classification for text or two distinct values]",
            metavar="KIND",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(help="A column to leave out. Repeatable.", metavar="COLUMN")
    ] = None,
    category: Annotated[
        list[str] | None, typer.Option(help="A column to read as labels. Repeatable.", metavar="COLUMN")
    ] = None,
    keep_case: Annotated[
        bool, typer.Option("--keep-case", help="Keep classes apart that differ only in letter case.")
    ] = False,
    effort: Effort = 1.0,
    hidden: Annotated[
        list[int] | None,
        typer.Option(min=1, help="A hidden layer's size. Repeatable. [default: chosen]", metavar="N"),
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="Passes over the rows. [default: chosen]", metavar="N")
    ] = None,
    threads: Threads = THREADS,
    seed: Seed = 0,
    as_json: Json = False,
    *,
    dialect: Dialect,
) -> None:
    """Fit a model that predicts one column of a table from the others.

    \b
    Example:
      sengi fit houses.csv --target price -o houses.sengi --report houses.html
    """
    outputs = Outputs.checked(model or named_after(data), report, data)
    X, y, names, summary = _examples(
        read_table(data, dialect),
        target,
        task.value if task else None,
        ignore or [],
        category or [],
        keep_case,
    )

    options = {
        "effort": effort,
        "hidden": hidden or None,
        "epochs": epochs,
        "threads": threads,
        "progress": True,
    }
    trial = try_table(X, y, summary["task"], seed, **options)
    fitted = fit_table(X, y, summary["task"], seed, **options)
    fitted.record_file(names, summary["units"], {}, summary["decimal_comma"])
    inputs, held_out = [column.name for column in fitted.encoding_.used], trial.assessment if trial else None
    summary |= {
        "classes": fitted.classes_.tolist() if fitted.classifying else None,
        "inputs": inputs,
        "columns": {column.name: column.describe() for column in fitted.columns_},
        "giveaways": find_giveaways(X[inputs], y, fitted.classifying),
        "layers": fitted.ensembles_[0].members[0].topology.widths,
        "networks": len(fitted.ensembles_[0].members),
        "held_out": held_out and held_out._asdict(),
        **outputs.to_json(),
    }

    opening, parts = describe_fit(summary), []
    verdict = [describe_error(held_out), *describe_giveaways(summary["giveaways"], y.name)]
    if report:
        from sengi.report.fitting import fitting_parts

        parts = fitting_parts(fitted, trial, opening + verdict, group_columns(fitted.columns_), seed)
    outputs.write(fitted, f"Predicting {y.name}", parts)
    lines = [*opening, *describe_columns(fitted.columns_), *verdict, *outputs.describe()]
    print(json.dumps(summary, indent=2) if as_json else "\n".join(lines))


def _examples(
    table: Table,
    target: str,
    task: Task | None,
    ignore: Sequence[str],
    category: Sequence[str],
    keep_case: bool,
) -> tuple[pl.DataFrame, pl.Series, list[str], dict[str, Any]]:
    """Inputs and targets, the names of all columns but the target, and a summary. None keeps the file's text."""
    target, ignored, categories = table.find(target), {*map(table.find, ignore)}, {*map(table.find, category)}
    names = [name for name in table.names if name != target]
    inputs = [name for name in names if name not in ignored]
    if not inputs:
        raise InputError(
            f"There is no column to predict {target!r} from: {table.source} needs at least one more."
        )
    task = task or ("classification" if target in categories else None)
    task, y, present, merged = read_target(table, target, task, keep_case=keep_case)
    measured = [*inputs, target] if task == "regression" else inputs  # all of which a row of totals would sum
    X = typed_frame(table, measured, {name: "category" for name in inputs if name in categories})[inputs]
    summary = {
        "task": task,
        "target": target,
        "rows": len(y),
        "rows_without_target": len(table) - len(y),
        "unnamed_columns": table.unnamed,
        "units": table.units,
        "decimal_comma": table.has_decimal_commas,
        "merged_labels": merged,
        "notes": table.notes,
    }
    return X.filter(present), pl.Series(target, y.tolist() if y.dtype == object else y), names, summary
