"""`export`: the target by the file's suffix, the precision, the check, and then the files."""

import warnings
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from sengi import checks
from sengi.errors import ExportError, InputError
from sengi.exporting.blueprint import Blueprint, blueprint_of
from sengi.exporting.c import source as c
from sengi.exporting.c.arduino import library, library_name
from sengi.exporting.c.files import flash_bytes
from sengi.exporting.checks.comparing import verify
from sengi.exporting.checks.probing import BEARABLE
from sengi.exporting.checks.running import ExportedProgram, onnx_module
from sengi.exporting.fmu.archive import archive
from sengi.exporting.fmu.checking import verify_unit
from sengi.exporting.integer.files import integer_files
from sengi.exporting.javascript import module as javascript
from sengi.exporting.precision import (
    arguments_fit_float,
    needs_double,
    needs_double_arguments,
    rounding_loss,
    weights_fit_float,
)
from sengi.exporting.toy_json import toy_json
from sengi.forecasting.kinds import is_forecaster
from sengi.network.scaling import Scaling
from sengi.storage.atomic import PathLike, as_path, writable_path, write_together

_SUFFIXES = ".c", ".zip", ".onnx", ".fmu", ".mjs", ".js", ".json"


class Exported(NamedTuple):
    """The files written, the precision of the arithmetic and of the arguments, and the check's largest error.

    In C, `constants` is their size in bytes. In integers, the error is always known, and is a share of the
    output's spread. A value is then offset + scale × its integer, by the `scaling` of the inputs or outputs.
    """

    paths: list[Path]
    precision: str
    arguments: str
    error: float | None
    constants: int | None = None
    scaling: Scaling | None = None


def export(
    model: Any,
    path: PathLike,
    *,
    precision: Literal["float", "double", "int16"] | None = None,
    check: bool = False,
    interval: float | None = None,
    calibration: Any = None,
) -> Exported:
    """Write a network, a fitted estimator or a forecaster as a program that needs no Python.

    The suffix chooses C (`.c`, with its `.h`), ONNX (`.onnx`), an FMI unit (`.fmu`), an ES module (`.mjs` or `.js`), or
    the form of Toy-Neural-Network-JS (`.json`). By default C and ONNX use floats, and doubles for the arithmetic or the
    arguments only where floats would not reproduce the model. `precision` fixes both.

    `.zip` gives the C as an Arduino library. "int16" gives C with no floating point, which stays within 1% of each
    output's spread or is refused. It is scaled for the ranges of training, and of any `calibration` rows.

    With an `interval` such as 0.9, a regressor's predictions are followed by their lower and upper bounds.

    `check` first runs the program, with the compiler in `CC` (or `cc`), Node or ONNX Runtime. Unless each
    step agrees with Python to 1e-5 of the output's scale, it raises `ExportError` and writes nothing.
    """
    path, check = as_path(path), checks.flag("check", check)
    paths, suffix = _paths_for(path), path.suffix.lower()
    is_c = suffix in (".c", ".zip")
    if precision == "int16" and not is_c:
        raise InputError("int16 is for C. End the name in .c or .zip, or leave the precision out.")
    if calibration is not None and precision != "int16":
        raise InputError('calibration sets the scales of integers, so it needs precision="int16".')
    if is_forecaster(model):
        from sengi.exporting.forecasters.files import forecaster_files

        contents, error = forecaster_files(model, path, precision, interval, check=check)
        write_together(dict(zip(paths, contents, strict=True)))
        return Exported(paths, "double", "double", error)
    source = path.with_name(f"{library_name(path.stem)}.c") if suffix == ".zip" else path
    if precision == "int16":
        program, error = integer_files(_sound(model, interval), source.stem, calibration, check=check)
    else:
        program = program_for(model, source, precision, interval)
        error = (verify_unit if suffix == ".fmu" else verify)(program) if check else None
    if constants := flash_bytes(program.files[".h"]) if is_c else None:
        _mind_budget(program, constants, precision)
    contents = [library(program)] if suffix == ".zip" else [*program.files.values()]
    write_together(dict(zip(paths, contents, strict=True)))
    arithmetic = f"int{program.bits}" if program.bits else "double" if program.double else "float"
    return Exported(paths, arithmetic, program.arguments.removesuffix("_t"), error, constants, program.coding)


def _paths_for(path: Path) -> list[Path]:
    """The files of an export, which are known to be free to write."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"Cannot tell the format from the name {path.name!r}. End it in one of {', '.join(_SUFFIXES)}."
        )
    writable_path(path)
    if path.suffix.lower() != ".c":
        return [path]
    header = path.with_suffix(".h")  # which the user did not name
    if writable_path(header).exists() and b"exported by sengi" not in header.read_bytes()[:200]:
        raise InputError(f"{header} exists and was not written by sengi. Move it, or choose another name.")
    return [path, header]


def _sound(model: Any, interval: float | None) -> Blueprint:
    blueprint = blueprint_of(model, interval)
    if not all(np.isfinite(member.params).all() for member in blueprint.networks):
        raise InputError("This model holds NaN or infinite parameters, so an export would be of no use.")
    return blueprint


def program_for(
    model: Any, path: Path, precision: str | None, interval: float | None = None
) -> ExportedProgram:
    blueprint, stem, suffix = _sound(model, interval), path.stem, path.suffix.lower()
    if precision is not None:
        checks.named("precision", precision, dict.fromkeys(["float", "double", "int16"]))
    if suffix not in (".c", ".onnx", ".fmu"):
        if precision == "float":
            raise InputError("JavaScript computes in double alone. Leave the precision out.")
        text = toy_json(model) if suffix == ".json" else javascript.source(blueprint)
        return ExportedProgram(blueprint, stem, {suffix: text.encode()})

    double, double_arguments = _doubles(blueprint, precision or ("double" if suffix == ".fmu" else None))
    if suffix == ".c":
        sources = c.sources(blueprint, stem, double, double_arguments)
        files = {key: sources[key].encode() for key in (".c", ".h")}
    elif suffix == ".fmu":
        files = {suffix: archive(blueprint, stem, double, double_arguments)}
    else:
        graph = onnx_module("sengi.exporting.onnx.graph").model(blueprint, double, double_arguments)
        files = {suffix: graph.SerializeToString()}
    return ExportedProgram(blueprint, stem, files, double, double_arguments)


def _doubles(blueprint: Blueprint, precision: str | None) -> tuple[bool, bool]:
    """Whether the arithmetic is in double, and whether the arguments are."""
    if precision == "float":
        _mind_floats(blueprint)
        return False, False
    wide_arguments = precision == "double" or needs_double_arguments(blueprint)
    return wide_arguments or needs_double(blueprint), wide_arguments


def _mind_budget(program: ExportedProgram, constants: int, precision: str | None) -> None:
    """Only a precision that was asked for may break it, and the cost of doubles is no surprise."""
    if not (budget := program.blueprint.max_bytes) or constants <= budget:
        return
    over = f"its constants take {constants:,} bytes, and its max_bytes is {budget:,}"
    if program.double and not precision:
        raise ExportError(
            f"Floats would not reproduce this model, but in double {over}. Nothing was written. Choose: "
            "--precision double is exact, and --precision float fits but errs."
        )
    if program.bits:
        warnings.warn(f"In integers {over}. In float they fit.", stacklevel=3)


def _mind_floats(blueprint: Blueprint) -> None:
    if not (arguments_fit_float(blueprint) and weights_fit_float(blueprint)):
        raise InputError("This model's numbers lie beyond the range of a float. Leave the precision out.")
    if (loss := rounding_loss(blueprint)) > BEARABLE:
        warnings.warn(
            f"An input or output has so large an offset that passing floats moves an output by {loss:.2g} "
            "of its scale. Leave the precision out to pass doubles instead.",
            stacklevel=5,
        )
