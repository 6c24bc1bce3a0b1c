"""Comparing an exported program with Python."""

import numpy as np

from sengi.checks import Array
from sengi.errors import ExportError
from sengi.exporting.checks.probing import BEARABLE, errors, in_python, probe_for, tolerance
from sengi.exporting.checks.running import ExportedProgram, run
from sengi.exporting.precision import rounding_loss
from sengi.network.actions import Actions

FAILED = "The exported program failed its check, so nothing was written."


def verify(program: ExportedProgram) -> float:
    """The largest error for one step, as a share of the output's scale. Too large a one is an `ExportError`."""
    blueprint, probe = program.blueprint, probe_for(program.blueprint)
    if not program.double_arguments and (loss := rounding_loss(blueprint)) > BEARABLE:
        raise ExportError(
            f"{FAILED} Passing its numbers as floats moves an output by {loss:.2g} of its scale; "
            f"the limit is {BEARABLE:g}. Try double precision."
        )
    probe, resolution = (probe, np.float64) if program.double_arguments else (probe.in_float(), np.float32)
    found, actions = np.split(run(program, probe), [len(blueprint.output_names)], axis=2)
    expected = in_python(blueprint, probe)
    if not np.isfinite(expected).any():
        raise ExportError("The export cannot be checked: the model itself gives no finite output.")
    # A float32 model has rounding errors of its own, which a program need not repeat.
    references = expected, in_python(blueprint, probe, np.float64)
    shares = np.minimum(*(errors(found, y, blueprint.scaling.outputs, resolution) for y in references))
    worst = which, step, output = np.unravel_index(shares.argmax(), shares.shape)
    if shares[worst] > (limit := tolerance(blueprint)):
        where = f"step {step}{' after a reset' * int(which)}" if blueprint.warmup else "one of the probe rows"
        raise ExportError(
            f"{FAILED} At {where} it gives "
            f"{found[worst]:.9g} for {blueprint.output_names[output]!r}, and Python {expected[worst]:.9g}. "
            f"That is {shares[worst]:.2g} of the output's scale; the limit is {limit:g}."
            + " Try double precision."
            * (not program.double)
        )
    if blueprint.actions and actions.size:
        _verify_actions(blueprint.actions, found, actions)
    return float(shares[worst])


def _verify_actions(rule: Actions, outputs: Array, actions: Array) -> None:
    """Python acts on the program's own outputs, so that a near tie cannot fall the other way."""
    finite = np.isfinite(outputs).all(axis=2)
    outputs, actions = outputs[finite], actions[finite]
    expected = rule.take(outputs).reshape(actions.shape)
    agrees = np.isclose(actions, expected, rtol=float(np.finfo(np.float32).eps), atol=0).all(axis=1)
    if not agrees.all():
        row = agrees.argmin()
        raise ExportError(
            f"{FAILED} On the outputs {outputs[row]} it takes the action {actions[row]}, "
            f"and Python {expected[row]}."
        )
