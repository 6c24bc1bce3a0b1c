"""`sengi predict` for a network with memory: where its run starts, and what the user is told."""

from collections.abc import Iterator, Sequence

import numpy as np

from sengi.checks import Array, brief, count
from sengi.cli.common import remark
from sengi.cli.matching import network_inputs
from sengi.dynamics.bands import NOTABLE, Bands
from sengi.dynamics.model import IdentifiedModel
from sengi.dynamics.sampling import even_step, refuse_other_sample_time
from sengi.dynamics.simulating import blow_up, simulate, stretches
from sengi.errors import InputError
from sengi.network.network import Network
from sengi.reading.logs import Log, read_log
from sengi.reading.table import Table

_UNLIKE = (
    "the inputs leave the range of training",
    "the inputs change faster, or are held for longer, than in training",
    "the outputs leave the range of training",
)


def simulated(
    network: Network,
    table: Table,
    time: str | bool,
    measured: int | None,
    one_step: bool,
    level: float | None,
) -> list[Array]:
    """The outputs for each row of the table, and with a `level` their lower and upper bounds."""
    if table.separator == "\t":  # a network does not record the decimal mark of the log that it was fitted to
        table.assumes_point = False
    feedback = network.topology.has_feedback
    names = _output_columns(network, table, one_step or bool(measured)) if feedback else []
    inputs = network_inputs(network, table, [*names, *([table.find(time)] if isinstance(time, str) else [])])
    log = read_log(table, inputs, names if measured != 0 else [], time)
    refuse_other_sample_time(table.source, even_step(log.stamps), network.sample_time, "this model")
    if measured is not None and measured > len(log.y):
        raise InputError(
            f"--measured is {measured:,}, but {table.source} has only {count(len(log.y), 'row')}."
        )
    if not stretches(log):
        raise InputError(f"No row of {table.source} has all its inputs, so there is nothing to simulate.")
    rows = 0 if not log.y.size else len(log.y) if one_step else measured or network.warmup
    outputs = simulate(network, log, rows)
    if feedback and (step := blow_up(network, outputs)) is not None:
        line = table.lines[abs(log.steps - step).argmin()]
        raise InputError(
            f"The simulation blows up at line {line} of {table.source}. The model is unstable there: check that "
            "the inputs have the units and the range that it was fitted to."
        )
    remark(log.notes + [_how_it_ran(log, rows, one_step)] * feedback + _breaks(log))
    bounds = np.full((2 * (level is not None), *outputs.shape), np.nan)
    if isinstance(network, IdentifiedModel) and network.bands:
        remark(_doubts(network, network.bands, log, outputs, rows, table))
        if level is not None:
            for steps in stretches(log):
                known = log.y[steps][:rows] if rows else None
                bounds[:, steps] = network.predict_interval(log.u[steps], known, level)
    return [values[log.steps] for values in (outputs, *bounds)]


def _doubts(
    model: IdentifiedModel, bands: Bands, log: Log, outputs: Array, rows: int, table: Table
) -> Iterator[str]:
    """Where the run goes beyond what the model was shown."""
    unlike = np.zeros((len(outputs), len(_UNLIKE)), bool)
    for steps in stretches(log):
        unlike[steps] = (
            bands.excess(model.logged, *model.standardised(log.u[steps], outputs[steps])) > NOTABLE
        )
    for what, where in zip(_UNLIKE, unlike[log.steps].T, strict=True):
        if where.any():
            first = table.lines[where.argmax()]
            yield f"In {count(where.sum(), 'row')}, from line {first} on, {what}, so expect larger errors."
    free = max(steps.stop - steps.start for steps in stretches(log)) - rows
    if model.report and model.report.trusted_steps is not None and free > model.report.trusted_steps:
        yield from model.report.describe_trust()


def _how_it_ran(log: Log, rows: int, one_step: bool) -> str:
    first, *later = (int(np.isfinite(log.y[steps][:rows]).any(axis=1).sum()) for steps in stretches(log))
    if one_step and (first or any(later)):
        return "Predicted one step ahead, from the measured outputs before each row."
    if first:
        return f"Ran free after {count(first, 'row')} of measured outputs."
    return "Ran free from rest, with no measured outputs to start from."


def _breaks(log: Log) -> list[str]:
    breaks, missing = len(stretches(log)) - 1, int(np.isnan(log.u).any(axis=1).sum())
    return [f"Started afresh after {count(breaks, 'gap')}."] * bool(breaks) + [
        f"Left {count(missing, 'row')} empty where an input is missing."
    ] * bool(missing)


def _output_columns(network: Network, table: Table, needed: bool) -> Sequence[str]:
    """The columns of measured outputs: all of them or none."""
    topology = network.topology
    is_bare_series = not topology.inputs and len(table.names) == topology.outputs
    names = network.output_names or (table.names if is_bare_series else ())
    found = [name for name in names if name in table]
    if not found and not topology.inputs:
        raise InputError(
            f"This model has no inputs, so {table.source} must hold its series, "
            f"{', '.join(map(brief, names)) or 'and no other column'}. To continue a series, use sengi forecast."
        )
    if needed and not names:
        raise InputError("This model knows no names for its outputs, so it can only run from rest.")
    return [table.find(name) for name in names] if found or needed else []
