"""`sengi fit`."""

import json
from typing import Annotated, Any, Literal

import typer

from sengi.checks import Array
from sengi.cli.common import (
    THREADS,
    Data,
    Effort,
    Json,
    MaxBytes,
    NewModel,
    Report,
    Seed,
    Threads,
    column_option,
)
from sengi.cli.dialect import reads_files
from sengi.cli.fitting import Choices, FitJob, Fitted, file_summary
from sengi.cli.matching import typed_frame
from sengi.cli.outputs import Outputs, named_after
from sengi.cli.sizes import describe_size, size_of
from sengi.cli.summary import describe_columns, describe_errors, describe_fit, describe_leaks, group_columns
from sengi.cli.windows import fit_log
from sengi.reading.table import Dialect, Table, read_table
from sengi.tables.kinds import TableModel
from sengi.tables.workflow.assessing import Assessments, assess
from sengi.tables.workflow.fitting import Rows, fit_table
from sengi.tables.workflow.leaks import find_leaks
from sengi.tables.workflow.ordering import find_dates, find_groups, ignored_columns, named_groups, named_time
from sengi.tables.workflow.targets import case_merges


@reads_files
def fit(
    data: Data,
    target: Annotated[str, column_option("The column to predict.")],
    model: NewModel = None,
    report: Report = None,
    task: Annotated[
        Literal["regression", "classification"] | None,
        typer.Option(help="What the target is. [default: classification for text or two distinct values]"),
    ] = None,
    ignore: Annotated[list[str] | None, column_option("A column to leave out. Repeatable.")] = None,
    category: Annotated[list[str] | None, column_option("A column to read as labels. Repeatable.")] = None,
    group: Annotated[
        str | None,
        column_option("Rows that share this column are held out together. [default: an identifier]"),
    ] = None,
    time: Annotated[str | None, column_option("Hold out the rows that are latest in this column.")] = None,
    window: Annotated[
        int | None,
        typer.Option(
            min=2,
            max=100_000,
            help="Take the rows as a log, and learn from windows of so many.",
            metavar="STEPS",
        ),
    ] = None,
    max_bytes: MaxBytes = None,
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
    Examples:
      sengi fit houses.csv --target price -o houses.sengi --report houses.html
      sengi fit log.csv --target gesture --window 64 --max-bytes 4096
    """
    outputs = Outputs.checked(model or named_after(data), report, data)
    choices = Choices(target, task, ignore or [], category or [], group, time, keep_case)
    options = {"effort": effort, "hidden": hidden or None, "epochs": epochs, "threads": threads}
    options |= {"guess_missing": dialect.guess_missing, "progress": True, "max_bytes": max_bytes}
    job = FitJob(options, nonnegative, seed, folds, has_report=bool(report))
    if window is None:
        examples = _examples(read_table(data, dialect), choices)
        fitted, summary, lines, parts = _fit_rows(examples, job, bool(time))
    else:
        fitted, summary, lines, parts = fit_log(read_table(data, dialect), choices, window, job)
    outputs.write(fitted, f"Predicting {summary['target']}", parts)
    summary |= {"bytes": size_of(fitted), **outputs.to_json()}
    lines += [describe_size(fitted), *outputs.describe()]
    print(json.dumps(summary, indent=2) if as_json else "\n".join(lines))


def _fit_rows(
    examples: tuple[Rows, Array | None, list[str], dict[str, Any]], job: FitJob, in_time: bool
) -> Fitted:
    rows, dates, names, summary = examples
    fitted = fit_table(rows, summary["task"], job.seed, **job.options_for(summary["task"]))
    trials = assess(fitted, rows, dates, job.seed, job.folds)
    fitted.record_file(names, summary["units"], summary["marks"], summary["decimal_comma"])
    summary |= _findings(fitted, rows, trials, summary["group"])

    opening, columns, parts = describe_fit(summary), group_columns(fitted.columns_), []
    verdict = describe_errors(
        trials, summary["group"], summary["time"] if in_time or trials.forward else None
    )
    verdict += describe_leaks(summary["giveaways"], rows.y.name)
    if job.has_report:
        from sengi.report.fitting import fitting_parts

        parts = fitting_parts(fitted, trials.main, opening + verdict, columns, job.seed)
    return Fitted(fitted, summary, [*opening, *describe_columns(columns), *verdict], parts)


def _examples(table: Table, choices: Choices) -> tuple[Rows, Array | None, list[str], dict[str, Any]]:
    """The rows, their dates, the names of all columns but the target, and a summary. None keeps the file's text."""
    choices = choices.found_in(table)
    (target, _, ignored, categories, group, time, _), inputs = choices, choices.inputs(table)
    names = [name for name in table.names if name != target]
    task, y, present = choices.read_target(table)
    measured = [*inputs, target] if task == "regression" else inputs  # all of which a row of totals would sum
    kinds = {name: "category" for name in inputs if name in categories}
    X = typed_frame(table, measured, kinds)[inputs].filter(present)
    merged = case_merges(X, y, choices.keep_case)
    summary = file_summary(table, task, y, merged)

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
