"""`export`: the target by the file's suffix, the precision, the check, and then the files."""

import warnings
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from sengi import checks
from sengi.errors import InputError
from sengi.exporting.blueprint import Blueprint, blueprint_of
from sengi.exporting.c import source as c
from sengi.exporting.checks.comparing import verify
from sengi.exporting.checks.running import ExportedProgram, onnx_module
from sengi.exporting.fmu.archive import archive
from sengi.exporting.fmu.checking import verify_unit
from sengi.exporting.javascript import module as javascript
from sengi.exporting.precision import (
    BEARABLE,
    arguments_fit_float,
    needs_double,
    needs_double_arguments,
    rounding_loss,
    weights_fit_float,
)
from sengi.exporting.toy_json import toy_json
from sengi.forecasting.kinds import is_forecaster
from sengi.storage.atomic import PathLike, as_path, writable_path, write_together

_SUFFIXES = ".c", ".onnx", ".fmu", ".mjs", ".js", ".json"


class Exported(NamedTuple):
    """The files written, the precision of the arithmetic and of the arguments, and the check's largest error."""

    paths: list[Path]
    precision: str
    arguments: str
    error: float | None


def export(
    model: Any,
    path: PathLike,
    *,
    precision: Literal["float", "double"] | None = None,
    check: bool = False,
    interval: float | None = None,
) -> Exported:
    """Write a network, a fitted estimator or a forecaster as a program that needs no Python.

    The suffix chooses C (`.c`, with its `.h`), ONNX (`.onnx`), an FMI unit (`.fmu`), an ES module (`.mjs` or `.js`), or
    the form of Toy-Neural-Network-JS (`.json`). By default C and ONNX use floats, and doubles for the arithmetic or the
    arguments only where floats would not reproduce the model. `precision` fixes both.

    With an `interval` such as 0.9, a regressor's predictions are followed by their lower and upper bounds.

    `check` first runs the program, with the compiler in `CC` (or `cc`), Node or ONNX Runtime. Unless each
    step agrees with Python to 1e-5 of the output's scale, it raises `ExportError` and writes nothing.
    """
    path, check = as_path(path), checks.flag("check", check)
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"Cannot tell the format from the name {path.name!r}. End it in one of {', '.join(_SUFFIXES)}."
        )
    paths = [path, path.with_suffix(".h")] if path.suffix.lower() == ".c" else [path]
    for target in paths:
        writable_path(target)
    for header in paths[1:]:  # the user did not name it
        if header.exists() and b"exported by sengi" not in header.read_bytes()[:200]:
            raise InputError(
                f"{header} exists and was not written by sengi. Move it, or choose another name."
            )
    if is_forecaster(model):
        from sengi.exporting.forecasters.files import forecaster_files

        contents, error = forecaster_files(model, path, precision, interval, check=check)
        write_together(dict(zip(paths, contents, strict=True)))
        return Exported(paths, "double", "double", error)
    program = program_for(model, path, precision, interval)
    error = (verify_unit if program.suffix == ".fmu" else verify)(program) if check else None
    write_together(dict(zip(paths, program.files.values(), strict=True)))
    arithmetic, arguments = (
        "double" if wide else "float" for wide in (program.double, program.double_arguments)
    )
    return Exported(paths, arithmetic, arguments, error)


def program_for(
    model: Any, path: Path, precision: str | None, interval: float | None = None
) -> ExportedProgram:
    blueprint, stem, suffix = blueprint_of(model, interval), path.stem, path.suffix.lower()
    if precision is not None:
        checks.named("precision", precision, dict.fromkeys(["float", "double"]))
    if not all(np.isfinite(member.params).all() for member in blueprint.networks):
        raise InputError("This model holds NaN or infinite parameters, so an export would be of no use.")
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
    if precision == "double" or needs_double_arguments(blueprint):
        return True, True
    return needs_double(blueprint), False


def _mind_floats(blueprint: Blueprint) -> None:
    if not (arguments_fit_float(blueprint) and weights_fit_float(blueprint)):
        raise InputError("This model's numbers lie beyond the range of a float. Leave the precision out.")
    if (loss := rounding_loss(blueprint)) > BEARABLE:
        warnings.warn(
            f"An input or output has so large an offset that passing floats moves an output by {loss:.2g} "
            "of its scale. Leave the precision out to pass doubles instead.",
            stacklevel=5,
        )
