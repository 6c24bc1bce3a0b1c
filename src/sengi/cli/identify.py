"""`sengi identify`."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import sengi
from sengi.checks import count
from sengi.cli.common import (
    THREADS,
    Effort,
    Json,
    MaxBytes,
    NewModel,
    NoTime,
    Report,
    Seed,
    Threads,
    Time,
    column_option,
    time_choice,
)
from sengi.cli.dialect import reads_files
from sengi.cli.matching import refuse_other_units
from sengi.cli.outputs import Outputs, named_after, same_file
from sengi.cli.sizes import describe_size, size_of
from sengi.dynamics.model import IdentifiedModel
from sengi.dynamics.sampling import even_step, refuse_other_sample_time
from sengi.errors import InputError
from sengi.formats.model_file import load
from sengi.reading.logs import read_training_log
from sengi.reading.table import Dialect, read_table


@reads_files
def identify(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="LOG", help="Files with a row for each step. Each is a recording."),
    ],
    inputs: Annotated[
        list[str] | None, column_option("A column that drives the plant. Repeatable.", "--input")
    ] = None,
    outputs: Annotated[
        list[str] | None, column_option("A column to simulate. Repeatable.", "--output")
    ] = None,
    earlier: Annotated[
        Path | None,
        typer.Option(
            "--from", help="Update this model with the logs. It knows its columns.", metavar="MODEL"
        ),
    ] = None,
    model: NewModel = None,
    report: Report = None,
    time: Time = None,
    no_time: NoTime = False,
    structure: Annotated[
        Literal["linear", "narx", "state_space"] | None,
        typer.Option(help="Search among these models alone.", show_default=False),
    ] = None,
    feedthrough: Annotated[
        bool | None,
        typer.Option(
            "--feedthrough/--no-feedthrough",
            help="Whether an input acts within its own step. [default: if the data demand it]",
        ),
    ] = None,
    max_bytes: MaxBytes = None,
    effort: Effort = 1.0,
    threads: Threads = THREADS,
    seed: Seed = 0,
    as_json: Json = False,
    *,
    dialect: Dialect,
) -> None:
    """Find a model that simulates a plant's outputs from its inputs.

    For a lone series, use forecast.

    \b
    Example:
      sengi identify log.csv --input valve --output level -o plant.sengi
    """
    destinations = Outputs.checked(model or named_after(files[0]), report, *files)
    known = None if earlier is None else _to_update(earlier, structure, feedthrough, max_bytes)
    inputs = _columns("--input", inputs, known.input_names if known else None)
    outputs = _columns("--output", outputs, known.output_names if known else None)
    if earlier and destinations.report and same_file(destinations.report, earlier):
        raise InputError(f"The report would replace the model in {earlier}. Give --report another name.")
    if len({path.resolve() for path in files}) < len(files):
        raise InputError(
            "A file is named twice, so the model would be judged on steps it has seen. Drop one."
        )
    logs, notes, sample_time = [], [], None
    units = dict(known.units) if known else {}
    for path in files:
        table = read_table(path, dialect)
        logs.append(read_training_log(table, inputs, outputs, time_choice(time, no_time)))
        notes += [*table.notes, *logs[-1].notes]
        if len(logs) == 1:
            inputs, outputs = [*map(table.find, inputs)], [*map(table.find, outputs)]
        refuse_other_units(table, units)
        refuse_other_sample_time(
            table.source, step := even_step(logs[-1].stamps), sample_time, "an earlier log"
        )
        sample_time = sample_time or step
        units = {
            name: unit for name in (*inputs, *outputs) if (unit := table.units.get(table.find(name)))
        } | units

    u, y, stamps = zip(*((log.u, log.y, log.stamps) for log in logs), strict=True)
    if known:
        network = known.update(list(u), list(y), time=list(stamps), seed=seed)
    else:
        options: dict[str, Any] = {
            "structure": structure,
            "feedthrough": feedthrough,
            "max_bytes": max_bytes,
            "effort": effort,
            "threads": threads,
        }
        network = sengi.identify(list(u), list(y), time=list(stamps), seed=seed, progress=True, **options)
    network.input_names, network.output_names, network.units = tuple(inputs), tuple(outputs), units

    interrupted = bool(network.report and network.report.interrupted)
    destinations = destinations.interrupted() if interrupted else destinations
    steps, parts = sum(map(len, y)), []
    opening = [f"Read {count(steps, 'step')} in {count(len(logs), 'recording')}.", *notes]
    if destinations.report:
        from sengi.report.dynamics import plant_parts

        parts = plant_parts(network, logs, opening)
    destinations.write(network, f"Simulating {', '.join(outputs)}", parts)
    if as_json:
        summary = {
            "inputs": inputs,
            "outputs": outputs,
            "time": [log.time for log in logs],
            "recordings": len(logs),
            "steps_read": steps,
            "notes": notes,
            "interrupted": interrupted,
            "bytes": size_of(network),
            **_model_json(network),
            **destinations.to_json(),
        }
        print(json.dumps(summary, indent=2))
    else:
        print(*opening, network.summary(), describe_size(network), *destinations.describe(), sep="\n")
    if interrupted:
        raise typer.Exit(130)


def _model_json(network: IdentifiedModel) -> dict[str, Any]:
    has_lags = network.structure == "narx"
    return {
        "structure": network.structure,
        "layers": network.topology.widths,
        "input_lags": network.input_lags if has_lags else None,
        "feedback_lags": network.feedback_lags if has_lags else None,
        "sample_time": network.sample_time,
        "held_out": network.findings["report"],
    }


def _to_update(path: Path, *options: object) -> IdentifiedModel:
    if not isinstance(model := load(path), IdentifiedModel) or not model.topology.inputs:
        raise InputError(f"--from takes a plant from sengi identify, and {path} holds another kind of model.")
    if any(option is not None for option in options):
        raise InputError(
            "An updated model keeps its structure, so leave out --structure, --feedthrough and --max-bytes."
        )
    return model


def _columns(option: str, given: list[str] | None, known: tuple[str, ...] | None) -> list[str]:
    """Those of a model that is updated keep its order."""
    if not given and not known:
        raise InputError(f"Missing option '{option}'. Name a column with it.")
    if given and known and sorted(given) != sorted(known):
        raise InputError(f"The model has {option} {', '.join(map(repr, known))}. Leave {option} out.")
    return list(known or given or ())
