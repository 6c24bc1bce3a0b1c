"""`sengi fit`."""

import json
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

import polars as pl
import typer

from sengi.checks import Array
from sengi.cli.common import THREADS, Data, Effort, Json, NewModel, Report, Seed, Threads
from sengi.cli.dialect import reads_files
from sengi.cli.matching import typed_frame
from sengi.cli.outputs import Outputs, named_after
from sengi.cli.summary import describe_columns, describe_errors, describe_fit, describe_leaks, group_columns
from sengi.errors import InputError
from sengi.reading.table import Dialect, Table, read_table
from sengi.tables.kinds import TableModel
from sengi.tables.workflow.assessing import Assessments, assess
from sengi.tables.workflow.fitting import Rows, Task, fit_table
from sengi.tables.workflow.leaks import find_leaks
from sengi.tables.workflow.ordering import find_dates, find_groups, ignored_columns, named_groups, named_time
from sengi.tables.workflow.targets import case_merges, read_target


class Kind(StrEnum):
    REGRESSION = "regression"
    CLASSIFICATION = "classification"


def _column(help: str) -> Any:
    return typer.Option(help=help, metavar="COLUMN")


@reads_files
def fit(
    data: Data,
    target: Annotated[str, _column("The column to predict.")],
    model: NewModel = None,
    report: Report = None,
    task: Annotated[
        Kind | None,
        typer.Option(
            help="regression or classification. [default: classification for text or two distinct values]",
            metavar="KIND",
        ),
    ] = None,
    ignore: Annotated[list[str] | None, _column("A column to leave out. Repeatable.")] = None,
    category: Annotated[list[str] | None, _column("A column to read as labels. Repeatable.")] = None,
    group: Annotated[
        str | None, _column("Rows that share this column are held out together. [default: an identifier]")
    ] = None,
    time: Annotated[str | None, _column("Hold out the rows that are latest in this column.")] = None,
    keep_case: Annotated[
        bool | None,
        typer.Option(
            "--keep-case/--merge-case",
            help="Whether classes that differ only in letter case are several.",
            show_default=False,
        ),
    ] = None,
    nonnegative: Annotated[
        bool | None,
        typer.Option(
            "--nonnegative/--allow-negative",
            help="Whether predictions and bounds stop at zero. [default: for counts, prices and the like]",
            show_default=False,
        ),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, help="Cross-validate the error in so many folds.", metavar="N")
    ] = None,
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
    kind: Task | None = task.value if task else None
    choices = _Choices(target, kind, ignore or [], category or [], group, time, keep_case)
    rows, dates, names, summary = _examples(read_table(data, dialect), choices)
    options = {"effort": effort, "hidden": hidden or None, "epochs": epochs, "threads": threads}
    options |= {"guess_missing": dialect.guess_missing, "progress": True}
    if summary["task"] == "regression":
        options["nonnegative"] = nonnegative
    elif nonnegative is not None:
        raise InputError("--nonnegative and --allow-negative are for a regression. Add --task regression.")
    fitted = fit_table(rows, summary["task"], seed, **options)
    trials = assess(fitted, rows, dates, seed, folds)
    fitted.record_file(names, summary["units"], summary["marks"], summary["decimal_comma"])
    summary |= _findings(fitted, rows, trials, summary["group"]) | outputs.to_json()

    opening, parts = describe_fit(summary), []
    verdict = describe_errors(trials, summary["group"], summary["time"] if time or trials.forward else None)
    verdict += describe_leaks(summary["giveaways"], rows.y.name)
    if report:
        from sengi.report.fitting import fitting_parts

        parts = fitting_parts(fitted, trials.main, opening + verdict, group_columns(fitted.columns_), seed)
    outputs.write(fitted, f"Predicting {rows.y.name}", parts)
    lines = [*opening, *describe_columns(fitted.columns_), *verdict, *outputs.describe()]
    print(json.dumps(summary, indent=2) if as_json else "\n".join(lines))


class _Choices(NamedTuple):
    """What the user said of the columns."""

    target: str
    task: Task | None
    ignore: Sequence[str]
    category: Sequence[str]
    group: str | None
    time: str | None
    keep_case: bool | None


def _examples(table: Table, choices: _Choices) -> tuple[Rows, Array | None, list[str], dict[str, Any]]:
    """The rows, their dates, the names of all columns but the target, and a summary. None keeps the file's text."""
    target, ignored = table.find(choices.target), {*map(table.find, choices.ignore)}
    categories = {*map(table.find, choices.category)}
    group, time = (name and table.find(name) for name in (choices.group, choices.time))
    names = [name for name in table.names if name != target]
    inputs = [name for name in names if name not in ignored]
    if not inputs:
        raise InputError(
            f"There is no column to predict {target!r} from: {table.source} needs at least one more."
        )
    if target in (group, time):
        raise InputError(f"{target!r} is the target, so it cannot also be --group or --time.")
    asked = choices.task or ("classification" if target in categories else None)
    task, values, present = read_target(table, target, asked)
    measured = [*inputs, target] if task == "regression" else inputs  # all of which a row of totals would sum
    kinds = {name: "category" for name in inputs if name in categories}
    X = typed_frame(table, measured, kinds)[inputs].filter(present)
    y = pl.Series(target, values.tolist() if values.dtype == object else values)
    merged = case_merges(X, y, choices.keep_case)
    summary = {
        "task": task,
        "target": target,
        "rows": len(y),
        "rows_without_target": len(table) - len(y),
        "unnamed_columns": table.unnamed,
        "units": dict(table.units),
        "marks": dict(table.marks),
        "decimal_comma": table.has_decimal_commas,
        "merged_labels": merged,
        "notes": list(table.notes),
    }

    others = ignored_columns(table, [name for name in names if name in ignored], present)
    group, groups = (group, named_groups(table, group, present)) if group else find_groups(others)
    when, dates = (time, named_time(table, time, present)) if time else find_dates([*X, *others])
    rows = Rows(X, y.replace(merged) if merged else y, groups, dates if time else None)
    return rows, dates, names, summary | {"group": group, "time": when}


def _findings(fitted: TableModel, rows: Rows, trials: Assessments, group: str | None) -> dict[str, Any]:
    inputs = [column.name for column in fitted.encoding_.used]
    line = None if fitted.classifying else fitted.line_
    held_out = zip(("held_out", "held_out_known", "held_out_forward"), trials[:3], strict=True)
    return {
        "classes": fitted.classes_.tolist() if fitted.classifying else None,
        "inputs": inputs,
        "columns": {column.name: column.describe() for column in fitted.columns_},
        "linear_in": [inputs[place] for place in line.columns] if line else [],
        "nonnegative": not fitted.classifying and bool(fitted.nonnegative_.all()),
        "group": group or next((column.name for column in fitted.columns_ if column.identifies), None),
        "copies": trials.copies,
        "giveaways": find_leaks(rows.X[inputs], rows.y, fitted.classifying),
        "layers": fitted.ensembles_[0].members[0].topology.widths,
        "networks": len(fitted.ensembles_[0].members),
        **{key: trial and trial.assessment._asdict() for key, trial in held_out},
    }
