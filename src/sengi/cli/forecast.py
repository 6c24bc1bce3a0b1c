"""`sengi forecast`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import sengi
from sengi import checks
from sengi.checks import Array, count
from sengi.cli.common import THREADS, Effort, Json, NoTime, Report, Seed, Threads, Time, remark, time_choice
from sengi.cli.dialect import reads_files
from sengi.cli.outputs import Outputs
from sengi.cli.summary import identified_json
from sengi.dynamics.model import IdentifiedModel
from sengi.dynamics.simulating import blow_up
from sengi.errors import InputError
from sengi.forecasting.coverage import Coverage, measure_coverage
from sengi.reading.logs import Log, read_training_log
from sengi.reading.table import Dialect, read_table
from sengi.reading.writing import write_csv

_LONGEST_HORIZON = 100  # that a model is chosen for


@reads_files
def forecast(
    series: Annotated[
        Path,
        typer.Argument(metavar="SERIES", help="A file with a row for each step, or - for standard input."),
    ],
    target: Annotated[str, typer.Option(help="The column to continue.", metavar="COLUMN")],
    steps: Annotated[int, typer.Option(min=1, max=1_000_000, help="How far ahead.", metavar="N")],
    level: Annotated[
        float,
        typer.Option(
            "--interval", help="The share of true values that the bounds should hold.", metavar="LEVEL"
        ),
    ] = 0.9,
    model: Annotated[
        Path | None, typer.Option("--model", "-o", help="Save the model here too.", metavar="MODEL")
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
    """Continue a series, with bounds.

    The forecast goes to standard output as CSV, and the summary to standard error.

    \b
    Example:
      sengi forecast sales.csv --target units --steps 12 > ahead.csv
    """
    level = checks.real("--interval", level, above=0, below=1)
    outputs = Outputs.checked(model, report, series)
    table = read_table(series, dialect)
    target = table.find(target)
    log = _up_to_last_value(read_training_log(table, [], [target], time_choice(time, no_time)), target)

    def identified(y: Array, time: Any) -> IdentifiedModel:
        horizon = min(steps, _LONGEST_HORIZON)
        return sengi.identify(
            None, y, time=time, horizon=horizon, effort=effort, threads=threads, seed=seed, progress=True
        )

    def whole_search(y: Array, time: Any) -> IdentifiedModel:
        twin = identified(y, time)
        if twin.report and twin.report.interrupted:  # its bounds say nothing of a whole search's
            raise KeyboardInterrupt
        return twin

    network = identified(log.y, log.stamps)
    network.output_names = (target,)
    values, lower, upper = _continued(network, log, steps, level)
    coverage, interrupted = None, bool(network.report and network.report.interrupted)
    try:
        coverage = None if interrupted else measure_coverage(whole_search, log.y, steps, level, log.stamps)
    except KeyboardInterrupt:
        interrupted = True
    outputs = outputs.interrupted() if interrupted else outputs

    notes, parts = [*table.notes, *log.notes], []
    opening, held = [f"Read {count(len(log.y), 'step')}.", *notes], _describe(coverage, level, interrupted)
    if outputs.report:
        from sengi.report.dynamics import forecast_parts

        parts = forecast_parts(network, log, (values, lower, upper), level, [*opening, held])
    outputs.write(network, f"Forecasting {target}", parts)

    if as_json:
        summary = {
            "target": target,
            "time": log.time,
            "steps_read": len(log.y),
            "notes": notes,
            "interrupted": interrupted,
            "forecast": values.tolist(),
            "lower": lower.tolist(),
            "upper": upper.tolist(),
            "level": level,
            "coverage": coverage and coverage._asdict(),
            **identified_json(network),
            **outputs.to_json(),
        }
        print(json.dumps(summary, indent=2))
    else:
        step = "forecast_step" if target == "step" else "step"
        bounds = {f"{target}_lower": lower, f"{target}_upper": upper}
        write_csv(sys.stdout, {step: np.arange(1, steps + 1), target: values, **bounds})
        remark([*opening, network.summary(), held, *outputs.describe()])
    if interrupted:
        raise typer.Exit(130)


def _up_to_last_value(log: Log, target: str) -> Log:
    """Cut the log after its last value, since rows that wait for their values are not the past."""
    known = np.flatnonzero(~np.isnan(log.y[:, 0]))
    if not len(known):
        raise InputError(f"The column {target!r} has no values, so there is nothing to continue.")
    end = int(known[-1]) + 1
    left_out = count(len(log.y) - end, "row")
    note = f"Left out {left_out} with no value at the end: step 1 follows the last value."
    return log._replace(
        u=log.u[:end],
        y=log.y[:end],
        stamps=None if log.stamps is None else log.stamps[:end],
        gaps=log.gaps[log.gaps < end],
        notes=log.notes + [note] * (end < len(log.y)),
    )


def _continued(network: IdentifiedModel, log: Log, steps: int, level: float) -> list[Array]:
    """The forecast and its bounds, from the steps since the last gap in time."""
    past = log.y[log.gaps.max(initial=0) :]
    if len(past) < network.warmup:
        raise InputError(
            f"The series ends {count(len(past), 'step')} after a gap in time, but its model needs the last "
            f"{network.warmup}. Add a row with an empty value for each missing step, to simulate through them."
        )
    values = network.forecast(past, steps)
    if (step := blow_up(network, values)) is not None:
        raise InputError(f"The forecast blows up at step {step + 1:,}. Ask for fewer --steps.")
    return [column[:, 0] for column in (values, *network.forecast_interval(past, steps, level))]


def _describe(coverage: Coverage | None, level: float, interrupted: bool) -> str:
    if interrupted:
        return f"The run was interrupted before it measured how often the {100 * level:g}% bounds hold."
    if coverage is None:
        return f"The series is too short to measure how often the {100 * level:g}% bounds hold."
    share, steps, origins, held_out = coverage
    return (
        f"The {100 * level:g}% bounds of a model that never saw the last {held_out:,} steps held {share:.1%} "
        f"of them, up to {count(steps, 'step')} ahead of {count(origins, 'origin')}."
    )
