"""`sengi forecast`, and `sengi predict` for its model."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import sengi
from sengi.checks import count
from sengi.cli.common import (
    THREADS,
    Effort,
    Json,
    NoTime,
    Report,
    Seed,
    Threads,
    Time,
    column_option,
    interval_option,
    remark,
    time_choice,
)
from sengi.cli.dialect import reads_files
from sengi.cli.outputs import Outputs
from sengi.reading.table import Dialect, read_table
from sengi.reading.time.calendars import shown_stamps
from sengi.reading.writing import write_csv

if TYPE_CHECKING:
    from sengi.forecasting.model import Forecast


@reads_files
def forecast(
    series: Annotated[
        Path,
        typer.Argument(metavar="SERIES", help="A file with a row for each step, or - for standard input."),
    ],
    target: Annotated[str, column_option("The column to continue.")],
    steps: Annotated[int, typer.Option(min=1, max=1_000_000, help="How far ahead.", metavar="N")],
    by: Annotated[
        list[str] | None, column_option("A column that tells several series apart. Repeatable.")
    ] = None,
    known: Annotated[
        list[str] | None,
        column_option("A column that is known ahead, in last rows with no target. Repeatable."),
    ] = None,
    holidays: Annotated[
        str | None,
        typer.Option(help="Learn the effects of a place's holidays, such as US or DE-BY.", metavar="PLACE"),
    ] = None,
    season: Annotated[
        list[int] | None,
        typer.Option(
            min=1, help="Steps in a season, or 1 for none. Repeat for a second. [default: found]", metavar="N"
        ),
    ] = None,
    level: Annotated[float, interval_option("The share of true values that the bounds should hold.")] = 0.9,
    model: Annotated[
        Path | None,
        typer.Option("--model", "-o", help="Save the model here. [default: nowhere]", metavar="MODEL"),
    ] = None,
    report: Report = None,
    time: Time = None,
    no_time: NoTime = False,
    effort: Effort = 1.0,
    threads: Threads = THREADS,
    seed: Seed = 0,
    as_json: Json = False,
    *,
    dialect: Dialect,
) -> None:
    """Continue one series or many, with bounds.

    The forecast goes to standard output as CSV, and the summary to standard error.

    \b
    Example:
      sengi forecast sales.csv --target units --by store --steps 28 > ahead.csv
    """
    outputs, chosen = Outputs.checked(model, report, series), time_choice(time, no_time)
    columns: dict[str, Any] = {
        "target": target,
        "time": None if chosen is True else chosen,
        "by": by,
        "known": known,
    }
    table = read_table(series, dialect)
    ahead = sengi.forecast(
        table, steps, season or None, level, effort, threads, seed, holidays=holidays, **columns
    )

    read, found = sum(len(each.values) for each in ahead.panel.series), len(ahead.panel.series)
    opening = [f"Read {count(read, 'step')}{f' of {found:,} series' * bool(by)}.", *ahead.notes]
    parts: Sequence[str] = []
    if outputs.report:
        from sengi.report.forecasting import forecast_parts

        parts = forecast_parts(ahead, opening)
    outputs.write(ahead.model, f"Forecasting {ahead.model.names.target}", parts)
    if as_json:
        print(json.dumps({"steps_read": read, **_summary(ahead), **outputs.to_json()}, indent=2))
    else:
        write_forecast(ahead)
        remark([*opening, ahead.model.summary(), ahead.describe_backtest(), *outputs.describe()])


def write_forecast(ahead: "Forecast") -> None:
    write_csv(sys.stdout, {name: shown_stamps(values) for name, values in ahead.columns.items()})


def _summary(ahead: "Forecast") -> dict[str, Any]:
    model, tested = ahead.model, ahead.backtest
    _, point, lower, upper, *others = ahead.columns
    return {
        "target": model.names.target,
        "time": model.names.time or None,
        "notes": ahead.notes,
        **{
            key: ahead.columns[name].tolist()
            for key, name in {"forecast": point, "lower": lower, "upper": upper}.items()
        },
        "rows": {name: shown_stamps(ahead.columns[name]).tolist() for name in others},
        "level": ahead.level,
        "seasons": model.seasons,
        "weights": model.weights,
        "backtest": tested and {"mae": tested.mae, "mase": tested.mase},
        "coverage": tested
        and {
            "share": tested.coverage,
            "steps": tested.steps,
            "origins": tested.origins,
            "held_out_steps": tested.held_out_steps,
        },
    }
