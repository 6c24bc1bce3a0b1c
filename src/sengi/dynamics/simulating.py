"""Running a network with memory over a log."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from sengi.checks import Array
from sengi.network.network import Network
from sengi.reading.logs import Log

_FAR = 1000  # standard deviations


def stretches(log: Log) -> list[slice]:
    """The runs of steps with no missing input and no gap in time."""
    known = np.isnan(log.u).sum(axis=1) == 0
    edges = np.union1d(np.flatnonzero(np.diff(known, prepend=False, append=False)), log.gaps)
    return [slice(start, stop) for start, stop in pairwise(edges) if known[start]]


def simulate(network: Network, log: Log, measured: int) -> Array:
    """The outputs at each step, or NaN where an input is missing.

    Each stretch starts afresh, and feeds back its first `measured` rows of the log's outputs.
    """
    outputs = np.full((len(log.u), network.topology.outputs), np.nan)
    for steps in stretches(log):
        predicted = network.predict(log.u[steps], log.y[steps][:measured] if measured else None)
        outputs[steps] = np.where(np.isnan(predicted), np.inf, predicted)
    return outputs


def blow_up(network: Network, outputs: Array) -> int | None:
    """The first step whose outputs have run away. An integrator may gain up to a standard deviation a step."""
    if network.scaling is None:
        far = abs(outputs) > 1e15  # nothing says what its units are
    else:
        offset, scale = network.scaling.outputs
        far = abs(outputs - offset) > max(_FAR, len(outputs)) * scale
    return int(far.any(axis=1).argmax()) if far.any() else None


def scored_run(network: Network, logs: Sequence[Log], *, one_step: bool = False) -> Array:
    """A free run, or one-step predictions, over the logs end to end. The warm-ups are NaN."""
    runs = [simulate(network, log, len(log.y) if one_step else network.warmup) for log in logs]
    for outputs, log in zip(runs, logs, strict=True):
        for steps in stretches(log):
            outputs[steps][: network.warmup] = np.nan
    return np.concatenate(runs)
