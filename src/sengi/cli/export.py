"""`sengi export`."""

import warnings
from pathlib import Path
from typing import Annotated, Literal

import typer

from sengi.cli.common import Model, remark
from sengi.cli.outputs import same_file
from sengi.errors import InputError
from sengi.exporting.export import export as export_model
from sengi.formats.model_file import load


def export(
    model: Model,
    path: Annotated[
        Path,
        typer.Argument(
            metavar="PATH", help="A .c (written with its .h), .onnx, .fmu, .mjs, .js or .json file."
        ),
    ],
    check: Annotated[
        bool, typer.Option("--check", help="First run the program, and compare it with Python.")
    ] = False,
    precision: Annotated[
        Literal["float", "double"] | None,
        typer.Option(help="For C and ONNX. [default: float, or double where the model needs it]"),
    ] = None,
    interval: Annotated[
        float | None,
        typer.Option(help="Also give a regression's bounds at this level, such as 0.9.", metavar="LEVEL"),
    ] = None,
    activation: Annotated[
        str | None,
        typer.Option(
            help="That of a model in JSON, which does not record it. [default: sigmoid]", metavar="NAME"
        ),
    ] = None,
) -> None:
    """Write a model as C, ONNX, JavaScript or an FMU."""
    loaded = load(model, activation)
    if same_file(path, model):
        raise InputError(f"The export would replace the model in {model}. Give it another name.")
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        done = export_model(loaded, path, precision=precision, check=check, interval=interval)
    remark(str(warning.message) for warning in caught or [])
    aside = f", with {done.arguments} arguments" * (done.arguments != done.precision)
    print(f"Wrote {' and '.join(map(str, done.paths))}, in {done.precision} precision{aside}.")
    if done.error is not None:
        print(f"Checked: it agrees with Python to {max(done.error, 1e-15):.1g} of the output's scale.")
