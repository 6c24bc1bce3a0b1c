"""`sengi predict`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import polars as pl
import typer

from sengi.checks import Array, as_typed, count
from sengi.cli.common import Data, Model, NoTime, Time, interval_option, remark, time_choice
from sengi.cli.dialect import reads_files
from sengi.cli.forecast import write_forecast
from sengi.cli.matching import estimator_inputs, expected_header, network_inputs, refuse_other_units
from sengi.cli.replaying import simulated
from sengi.cli.sliding import slide
from sengi.errors import InputError, ModelFileError
from sengi.forecasting.kinds import is_forecaster
from sengi.formats.model_file import load
from sengi.network.labels import decisions_for, labels_for
from sengi.network.network import Network
from sengi.reading.table import Dialect, Table, read_table
from sengi.reading.writing import write_csv
from sengi.tables.columns.codes import NumberCode
from sengi.tables.kinds import TableModel

_MOST_PLACES = 5


@reads_files
def predict(
    model: Model,
    data: Data,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each class.")
    ] = False,
    interval: Annotated[
        float | None, interval_option("Add bounds that hold this share of true values, such as 0.9.")
    ] = None,
    measured: Annotated[
        int | None,
        typer.Option(
            min=0,
            help="Rows of measured outputs that a free run starts from. [default: the warm-up]",
            metavar="N",
        ),
    ] = None,
    one_step: Annotated[
        bool, typer.Option("--one-step", help="Predict each row from the measured outputs before it.")
    ] = False,
    time: Time = None,
    no_time: NoTime = False,
    *,
    dialect: Dialect,
) -> None:
    """Run a saved model on a file, and write CSV to standard output.

    Columns are matched by name. A plant is simulated, and a forecaster continues the file's series.

    \b
    Example:
      sengi predict houses.sengi new.csv --interval 0.9 > prices.csv
    """
    loaded = _load(model, data)
    if is_forecaster(loaded):
        if probabilities or one_step or measured is not None or time is not None or no_time:
            raise InputError(
                f"{model} is a forecaster, so it takes no option but --interval and those for files."
            )
        write_forecast(ahead := loaded.forecast(read_table(data, dialect), level=interval))
        remark(ahead.notes)
        return
    network = loaded if isinstance(loaded, Network) else None
    if probabilities and not _is_classifying(loaded):
        raise InputError(f"{model} predicts numbers, not classes, so it has no probabilities.")
    has_bounds = getattr(network, "bands", None) if network else not _is_classifying(loaded)
    if interval is not None and not has_bounds:
        raise InputError(
            f"{model} has no intervals: they are for a regression from sengi fit, and for a plant from this "
            "version's sengi identify."
        )
    if one_step and measured is not None:
        raise InputError("--one-step reads all the measured outputs, so it takes no --measured.")
    if (one_step or measured is not None) and not (network and network.topology.has_feedback):
        raise InputError(f"{model} does not feed its outputs back, so it takes no --measured or --one-step.")
    if time is not None and not (network.warmup if network else loaded.filters_):
        raise InputError(f"{model} has no memory of earlier rows, so it takes no --time.")

    if network is None:  # an estimator knows the marks of the table that it was fitted to
        dialect = replace(dialect, guess_missing=False)
    table = read_table(data, dialect, expected_header(loaded))
    table.refuse_doubtful_units()  # a row skipped by mistake would shift all the others
    refuse_other_units(table, network.units if network else {})
    if not isinstance(loaded, Network) and loaded.filters_:
        columns = _from_windows(loaded, table, time_choice(time, no_time), probabilities, interval)
    elif not isinstance(loaded, Network):
        columns = _from_estimator(loaded, table, probabilities, interval)
    elif loaded.warmup:
        outputs, *bounds = simulated(loaded, table, time_choice(time, no_time), measured, one_step, interval)
        columns = _from_network(loaded, outputs, probabilities)
        columns |= _bounds([*columns], *bounds) if bounds else {}
    else:
        outputs = loaded.predict(table.numbers(network_inputs(loaded, table)))
        columns = _from_network(loaded, outputs, probabilities)
    remark(table.notes)
    write_csv(sys.stdout, {name: _in_place(values, table) for name, values in columns.items()})


def _load(model: Path, data: Path) -> Any:
    try:
        return load(model)
    except (ModelFileError, FileNotFoundError) as error:
        try:
            load(data)
        except (ModelFileError, OSError):
            raise error from None
    command = f"sengi predict {as_typed(str(data))} {as_typed(str(model))}"
    raise InputError(f"The model comes first, then the data: {command}")


def _is_classifying(model: "Network | TableModel") -> bool:
    return model.classes is not None or model.multi_label if isinstance(model, Network) else model.classifying


def _answers(
    model: TableModel, X: Any, rows: int, probabilities: bool, level: float | None
) -> dict[str, Array]:
    predicted = model.predict(X).reshape(rows, -1)
    names = model.target_names_ or _unnamed(predicted)
    columns = dict(zip(names, predicted.T, strict=True))
    if probabilities:
        pairs = model.classes_, model.predict_proba(X)
        for name, classes, chances in zip(names, *(p if names[1:] else [p] for p in pairs), strict=True):
            columns |= _by_class(name, classes, chances.T)
    if level is not None:
        columns |= _bounds(names, *(bound.reshape(rows, -1) for bound in model.predict_interval(X, level)))
    return columns


def _from_windows(
    model: TableModel, table: Table, time: str | bool, probabilities: bool, level: float | None
) -> dict[str, Array]:
    columns: dict[str, Array] = {}
    for windows, rows in slide(model, table, time):
        for name, values in _answers(model, windows, len(rows), probabilities, level).items():
            if name not in columns:
                columns[name] = np.full(len(table), np.nan if values.dtype.kind == "f" else None)
            columns[name][rows] = values
    return columns


def _from_estimator(
    model: TableModel, table: Table, probabilities: bool, level: float | None
) -> dict[str, Array]:
    X = estimator_inputs(model, table)
    columns = _answers(model, X, len(X), probabilities, level)
    remark(
        f"Took {count(cells, 'cell')} of {name!r} as average, for a category that the model does not know."
        for name, cells in model.unseen(X).items()
    )
    remark(
        f"Took {count(cells, 'missing cell')} of {column.name!r} as its median. The model saw no gaps there, "
        "so those rows may be far off."
        for column in model.columns_
        if isinstance(column.code, NumberCode)
        and not (column.code.flags_missing or model.encoding_.is_inferred(column.code))
        and (cells := X[column.name].null_count())
    )
    remark(_outside(model, X, table))
    return columns


def _outside(model: TableModel, X: pl.DataFrame, table: Table) -> list[str]:
    """A remark on rows unlike any in training. They are counted as in the output, from 1 below its header."""
    rows = np.asarray(table.places)[model.outside(X)] + 1 if model.domain_ else np.zeros(0)
    places = ", ".join(map(str, rows[:_MOST_PLACES])) + " and more" * (len(rows) > _MOST_PLACES)
    found = f"Found {count(len(rows), 'row')} outside the training data, where predictions may be far off"
    return [f"{found}: row{'s' * (len(rows) > 1)} {places}."] * bool(len(rows))


def _from_network(network: Network, outputs: Array, probabilities: bool) -> dict[str, Array]:
    if network.multi_label:
        names = network.output_names or _unnamed(outputs)
        decisions = np.where(np.isnan(outputs), np.array(None), decisions_for(outputs))
        each = {f"{name}=1": p for name, p in zip(names, outputs.T, strict=True) if probabilities}
        return dict(zip(names, decisions.T, strict=True)) | each
    if network.classes is None:
        return dict(zip(network.output_names or _unnamed(outputs), outputs.T, strict=True))
    (name,) = network.output_names or ["y"]
    labels, unknown = labels_for(outputs, network.classes), np.isnan(outputs[:, 0])
    columns = {name: np.where(unknown, np.array(None), labels) if unknown.any() else labels}
    if probabilities:
        chances = outputs if outputs.shape[1] > 1 else np.hstack([1 - outputs, outputs])
        columns |= _by_class(name, network.classes, chances.T)
    return columns


def _bounds(names: Sequence[str], lower: Array, upper: Array) -> dict[str, Array]:
    """An output may itself be named y_lower, so a bound's name gains underscores until it is free."""
    columns: dict[str, Array] = {}
    for name, low, high in zip(names, lower.T, upper.T, strict=True):
        for title, bound in (f"{name}_lower", low), (f"{name}_upper", high):
            while title in names or title in columns:
                title += "_"
            columns[title] = bound
    return columns


def _unnamed(outputs: Array) -> Sequence[str]:
    return ["y"] if outputs.shape[1] == 1 else [f"y{i + 1}" for i in range(outputs.shape[1])]


def _by_class(name: str, classes: Array, chances: Array) -> dict[str, Array]:
    return {f"{name}={label}": p for label, p in zip(classes, chances, strict=True)}


def _in_place(values: Array, table: Table) -> Array:
    """With an empty cell for each row of bare separators, so that the output lines up with the file."""
    rows = table.places[-1] + 1
    if rows == len(values):
        return values
    spread = np.full(rows, np.nan, values.dtype) if values.dtype.kind == "f" else np.full(rows, None)
    spread[table.places] = values
    return spread
