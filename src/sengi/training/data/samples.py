"""Training data in the network's own units and type: the one copy that training makes."""

from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import allocate, copy_of
from sengi.kernels.program import Program
from sengi.network.arrays import chunks, refuse_values
from sengi.network.network import Network
from sengi.network.scaling import Scale
from sengi.training.data.examples import Examples


class Samples(NamedTuple):
    """Recordings end to end, and which of their rows to score.

    A sample is named by the first row of its window, so its target lies `warmup` rows further on. Rows
    that are never scored have NaN targets, and that is why no tap reaches from one recording into the next.
    The last window is a blank, a copy of a real one with no target, which fills the spare lanes of a block.
    """

    inputs: Array
    targets: Array
    weights: Array | None  # a column
    starts: Array  # of the samples, ascending
    blank: int
    mass: float  # the sum of the weights of all the targets that are scored
    heaviest: float  # the user's row weights are this many times as large
    fed: Array | None = None  # with feedback: the measured outputs, and the rest value in their gaps
    gaps: Array | None = None  # with feedback: where no output was measured
    runs: Array | None = None  # to go through time: each run's first row, first after its warm-up, and end
    free_run: bool = False  # whether runs are fed their own outputs after the warm-up


def pack(network: Network, examples: Examples, parts: list[Array]) -> list[Samples]:
    """Scale the examples once, and give a view of them for each mask of rows in `parts`."""
    weights, warmup, dtype = examples.weights, network.warmup, network.dtype
    scaling, rows = network.scaling_or_neutral, len(weights)
    prefix, length = examples.prefix, rows + warmup + 1
    inputs = _scaled(f"{prefix}X", examples.inputs, scaling.inputs, length, dtype, nan_allowed=False)
    targets = _scaled(f"{prefix}Y", examples.targets, scaling.outputs, length, dtype, nan_allowed=True)
    first = int((weights > 0).argmax())
    inputs[rows:] = inputs[first - warmup : first + 1]
    targets[rows:] = np.nan
    fed = gaps = None
    if network.topology.has_feedback:
        fed, gaps = copy_of(targets), np.isnan(targets)
        np.copyto(fed, network.scaled_rest, where=gaps)
    np.copyto(targets[:rows], np.nan, where=weights[:, None] == 0)

    column = None
    if ((weights != 0) & (weights != 1)).any():
        column = allocate((len(inputs), 1), dtype)
        column[:rows, 0] = weights

    def part(mask: Array) -> Samples:
        starts = np.arange(-warmup, rows - warmup, dtype=np.int32)[mask]
        mass = sum(
            float(np.where(mask[span], weights[span] * (chunk == chunk).sum(axis=1), 0).sum())
            for span, chunk in chunks([targets[:rows]])
        )
        return Samples(inputs, targets, column, starts, rows, mass, examples.heaviest, fed, gaps)

    return [part(mask) for mask in parts]


def _scaled(
    name: str, arrays: list[Array], scale: Scale, rows: int, dtype: np.dtype, *, nan_allowed: bool
) -> Array:
    out, faults = allocate((rows, len(scale.scale)), dtype), np.zeros(2)
    for span, chunk in chunks(arrays):
        program = Program()
        scale.inward(program, out[span], chunk, faults)
        program.run()
    if faults[0] or (faults[1] and not nan_allowed):
        refuse_values(name, arrays, dtype, nan_allowed=nan_allowed)
    return out
