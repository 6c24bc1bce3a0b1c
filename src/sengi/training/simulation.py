"""The error of runs through time: free runs, and any run of a network with a hidden state."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.kernels.plans.unrolled import Unrolled, lead_in
from sengi.kernels.routines.randomness import Noise
from sengi.kernels.routines.tiles import widest_tile
from sengi.model.topology import Topology
from sengi.training.data.job import Job
from sengi.training.data.samples import Samples
from sengi.training.evaluation import Evaluation, Score, Tally


class Placing(NamedTuple):
    """Where runs lie on the tapes. Each step of each run in turn, with its lead-in, has an entry."""

    rows: Array  # of the samples
    steps: Array
    lanes: Array
    live: Array  # whether the step is computed
    warm: Array  # whether it comes after the warm-up
    early: Array  # whether it lies before the run's first row, at which `rows` stands meanwhile


def lengths_of(runs: Array, topology: Topology) -> Array:
    """The steps that each run takes on the tapes.

    Without a hidden state, the warm-up is all the lead-in that there is. With one it is computed too.
    """
    return runs[:, 2] - runs[:, 0] + lead_in(topology) * bool(topology.states)


def place(runs: Array, topology: Topology, lanes: Array) -> Placing:
    """Lay runs end to end in their `lanes`, which must ascend."""
    lengths = lengths_of(runs, topology)
    before = np.cumsum(lengths) - lengths
    starts = runs[:, 2] - lengths, before - before[np.searchsorted(lanes, lanes)]
    by_run = np.array([before, *starts, lanes, runs[:, 0], runs[:, 1]])
    before, rows, steps, lanes, begin, first = by_run.repeat(lengths, axis=1)
    taken = np.arange(len(before)) - before
    rows, live = rows + taken, taken >= lead_in(topology)
    return Placing(np.maximum(rows, begin), steps + taken, lanes, live, rows >= first, rows < begin)


def share_out(lengths: Array, most: int) -> Array:
    """An ascending group for each of some runs, such that up to `most` groups are about equally long."""
    groups = min(most, round(lengths.sum() / lengths.max()))
    return np.unique((np.cumsum(lengths) - lengths / 2) * groups // lengths.sum(), return_inverse=True)[1]


def load_runs(unrolled: Unrolled, samples: Samples, scored: Array, placing: Placing) -> None:
    """Fill the tapes. Steps that no run reaches stand at the blank sample, whose outputs are at rest."""
    blank, shape = len(samples.inputs) - 1, unrolled.live.shape[1:]
    places = placing.steps * shape[1] + placing.lanes

    def laid_out(values: Array, elsewhere: int) -> Array:
        tape = np.full(unrolled.live.size, elsewhere, values.dtype)
        tape[places] = values
        return tape.reshape(shape)

    def at(rows: Array, data: Array) -> Array:
        return data.take(rows, axis=0).transpose(2, 0, 1)

    rows, live, warm = laid_out(placing.rows, blank), laid_out(placing.live, 0), laid_out(placing.warm, 0)
    unrolled.live[:], unrolled.inputs[:] = live, at(rows, samples.inputs)
    unrolled.targets[:] = at(np.where(scored.take(rows) & warm, rows, blank), samples.targets)
    unrolled.weights[:] = 1 if samples.weights is None else at(rows, samples.weights)
    if samples.fed is not None and samples.gaps is not None:
        unrolled.free[:] = live & (at(rows, samples.gaps) | (warm & samples.free_run))
        rows.reshape(-1)[places[placing.early]] = blank
        unrolled.fed[:] = at(rows, samples.fed)


def scored_rows(samples: Samples, warmup: int) -> Array:
    scored = np.zeros(len(samples.inputs), bool)
    scored[samples.starts + warmup] = True
    return scored


class Simulation:
    """As `Evaluation`, over all the runs of the samples. Given `noise`, there is dropout."""

    def __init__(self, job: Job, noise: Noise | None = None) -> None:
        topology, params, objective, samples, _ = job
        assert samples.runs is not None
        lanes = share_out(lengths_of(samples.runs, topology), widest_tile(params.dtype))
        self.placing = placing = place(samples.runs, topology, lanes)
        self.unrolled = Unrolled(topology, params, objective, placing.steps.max() + 1, lanes[-1] + 1, noise)
        load_runs(self.unrolled, samples, scored_rows(samples, topology.warmup), placing)
        self._tally, self._divisor = Tally(job), job.divisor

    def __call__(self) -> Score:
        self.unrolled.simulate()
        return self._tally(self.unrolled.totals[None])

    def with_gradient(self) -> tuple[Score, Array]:
        score = self()
        self.unrolled.backpropagate()
        return score, self.unrolled.gradient / self._divisor

    def chord_to(self, other: "Simulation") -> Callable[[], Array]:
        """As in `Evaluation`. Both must have been run at their present parameters."""

        def gradient() -> Array:
            self.unrolled.errors[:] = other.unrolled.errors
            self.unrolled.backpropagate()
            return self.unrolled.gradient / self._divisor

        return gradient


def evaluation_of(job: Job) -> Evaluation | Simulation:
    """The error through time if the samples are cut into runs, and otherwise the ordinary one."""
    return Evaluation(job) if job.samples.runs is None else Simulation(job)
