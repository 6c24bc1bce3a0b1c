"""`sengi export`."""

import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from sengi.cli.common import Model, interval_option, remark
from sengi.cli.matching import estimator_inputs, expected_header, network_inputs
from sengi.cli.outputs import same_file
from sengi.errors import InputError
from sengi.exporting.export import export as export_model
from sengi.forecasting.kinds import is_forecaster
from sengi.formats.model_file import load
from sengi.network.network import Network
from sengi.reading.table import read_table


def export(
    model: Model,
    path: Annotated[
        Path,
        typer.Argument(
            metavar="PATH",
            help="A .c (written with its .h), .zip (for Arduino), .onnx, .fmu, .mjs, .js or .json file.",
        ),
    ],
    check: Annotated[
        bool, typer.Option("--check", help="First run the program, and compare it with Python.")
    ] = False,
    precision: Annotated[
        Literal["float", "double", "int16"] | None,
        typer.Option(
            help="For C and ONNX. int16 is C with no floating point. [default: float, or double if needed]"
        ),
    ] = None,
    calibration: Annotated[
        Path | None,
        typer.Option(help="Typical rows, to scale int16 for a model that has no ranges.", metavar="DATA"),
    ] = None,
    interval: Annotated[
        float | None, interval_option("Also give a regression's bounds at this level, such as 0.9.")
    ] = None,
    activation: Annotated[
        str | None,
        typer.Option(
            help="The activation of a network in the JSON of nn.js. [default: sigmoid]", metavar="NAME"
        ),
    ] = None,
) -> None:
    """Write a model as C, an Arduino library, ONNX, JavaScript or an FMU.

    \b
    Examples:
      sengi export plant.sengi plant.c --check
      sengi export gestures.sengi Gestures.zip --precision int16
    """
    loaded = load(model, activation)
    if same_file(path, model):
        raise InputError(f"The export would replace the model in {model}. Give it another name.")
    rows = None if calibration is None else _calibration_rows(loaded, calibration)
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        done = export_model(
            loaded, path, precision=precision, check=check, interval=interval, calibration=rows
        )
    remark(str(warning.message) for warning in caught or [])
    aside = f", with {done.arguments} arguments" * (done.arguments != done.precision)
    print(f"Wrote {' and '.join(map(str, done.paths))}, in {done.precision} precision{aside}.")
    if done.constants is not None:
        print(f"Size: its constants take {done.constants:,} bytes of flash. The header gives the RAM.")
    if done.scaling:
        print(
            f"Its largest error is {done.error:.2%} of an output's spread{', and C gives the same' * check}."
        )
        remark(
            ["Words of 16 bits would not stay within 1%, so it computes in 32."] * (done.precision == "int32")
        )
    elif done.error is not None:
        print(f"Checked: it agrees with Python to {max(done.error, 1e-15):.1g} of the output's scale.")


def _calibration_rows(model: Any, path: Path) -> Any:
    if is_forecaster(model):
        raise InputError("A forecaster has no integer export, so it takes no --calibration.")
    table = read_table(path, expected=expected_header(model))
    if isinstance(model, Network):
        return table.numbers(network_inputs(model, table))
    return estimator_inputs(model, table)
