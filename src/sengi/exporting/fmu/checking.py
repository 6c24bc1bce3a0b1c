"""Validating a unit with FMPy, and running it there as a tool would."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.errors import ExportError
from sengi.exporting.blueprint import Blueprint
from sengi.exporting.checks.comparing import FAILED
from sengi.exporting.checks.probing import TOLERANCE, Probe, errors, in_python, probe_for
from sengi.exporting.checks.running import ExportedProgram
from sengi.extras import import_extra

_MULTIPLES = 1, 3  # of the sample time, one for each instance
_STEPS = 24  # beyond the warm-up: few, since a free run piles up its rounding


def verify_unit(program: ExportedProgram) -> float:
    """Two instances take steps of different lengths in turn, are reset, and run again. Gives the largest error."""
    fmpy, validation = (
        import_extra(name, "fmu", "The check of an FMU", ExportError) for name in ("fmpy", "fmpy.validation")
    )
    blueprint, double_arguments, probe = (
        program.blueprint,
        program.double_arguments,
        probe_for(program.blueprint),
    )
    x = (probe if double_arguments else probe.in_float()).x[:, : _STEPS + blueprint.warmup]
    with tempfile.TemporaryDirectory(prefix="sengi-") as folder, ExitStack() as stack:
        path = Path(folder, "checked.fmu")
        path.write_bytes(program.files[".fmu"])
        if problems := validation.validate_fmu(str(path)):
            raise ExportError(f"{FAILED} FMPy finds it invalid: {' '.join(problems)}")
        try:
            unpacked, described = (
                fmpy.extract(str(path), Path(folder, "unit")),
                fmpy.read_model_description(str(path)),
            )
            units = [fmpy.instantiate_fmu(unpacked, described, "CoSimulation") for _ in _MULTIPLES]
            for unit in units:
                stack.callback(unit.freeInstance)
            found = np.array([_run(units, rows, blueprint) for rows in x])
        except Exception as error:  # FMPy raises the plain kind
            raise ExportError(f"{FAILED} FMPy could not run it: {error}") from error
    worst, resolution = 0.0, np.float64 if double_arguments else np.float32
    for number, multiple in enumerate(_MULTIPLES):
        held = x.repeat(multiple, axis=1)
        expected = in_python(
            blueprint, Probe(held, np.full((*held.shape[:2], found.shape[-1]), np.nan)), np.float64
        )
        shares = errors(found[:, :, number], expected[:, ::multiple], blueprint.scaling.outputs, resolution)
        worst = max(worst, float(shares.max()))
    if worst > TOLERANCE:
        raise ExportError(
            f"{FAILED} In FMPy it strays from Python by {worst:.2g} of the output's scale; the limit is {TOLERANCE:g}."
        )
    return worst


def _run(units: list[Any], rows: Array, blueprint: Blueprint) -> list[list[list[float]]]:
    """For each row and each instance, the outputs at the start of its step."""
    inputs, step = rows.shape[1], blueprint.sample_time or 1
    outputs, found = range(inputs, inputs + len(blueprint.output_names)), []
    for unit in units:
        unit.reset()
        unit.setupExperiment()
        unit.enterInitializationMode()
        unit.exitInitializationMode()
    for number, row in enumerate(rows.tolist()):
        for unit in units:
            unit.setReal(range(inputs), row)
        found.append([unit.getReal(outputs) for unit in units])
        for unit, multiple in zip(units, _MULTIPLES, strict=True):
            unit.doStep(number * multiple * step, multiple * step)
    return found
