"""The free-run error: the network goes on from a measured start, feeding back its own outputs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.kernels.plans.unrolled import Unrolled
from sengi.kernels.routines.tiles import widest_tile
from sengi.training.data.job import Job
from sengi.training.data.samples import Samples
from sengi.training.evaluation import Evaluation, Score, Tally


class Placing(NamedTuple):
    """Where runs lie on the tapes. Each step of each run in turn, warm-up included, has an entry."""

    rows: Array  # of the samples
    steps: Array
    lanes: Array
    ages: Array  # steps since the run began; negative in its warm-up


def place(runs: Array, warmup: int, lanes: Array) -> Placing:
    """Lay runs end to end in their `lanes`, which must ascend."""
    lengths = runs[:, 1] - runs[:, 0] + warmup
    before = np.cumsum(lengths) - lengths
    ages = np.arange(lengths.sum()) - np.repeat(before + warmup, lengths)
    in_lane = before - before[np.searchsorted(lanes, lanes)]
    rows, steps = (np.repeat(first, lengths) + ages for first in (runs[:, 0], in_lane + warmup))
    return Placing(rows, steps, np.repeat(lanes, lengths), ages)


def share_out(runs: Array, warmup: int, most: int) -> Array:
    """An ascending group for each run, such that up to `most` groups are about equally long."""
    lengths = runs[:, 1] - runs[:, 0] + warmup
    groups = min(most, round(lengths.sum() / lengths.max()))
    return np.unique((np.cumsum(lengths) - lengths / 2) * groups // lengths.sum(), return_inverse=True)[1]


def load_runs(unrolled: Unrolled, samples: Samples, scored: Array, placing: Placing) -> None:
    """Fill the tapes. Steps that no run reaches stand at the blank sample."""
    rows = np.full(unrolled.free.shape[1:], len(samples.inputs) - 1)
    rows[placing.steps, placing.lanes] = placing.rows
    unrolled.free[:] = 0
    unrolled.free[0, placing.steps, placing.lanes] = placing.ages >= 0
    assert samples.fed is not None
    for tape, data in (
        (unrolled.inputs, samples.inputs),
        (unrolled.fed, samples.fed),
        (unrolled.targets, samples.targets),
    ):
        tape[:] = data.T[:, rows]
    unrolled.targets[:, ~scored[rows] | (unrolled.free[0] == 0)] = np.nan
    unrolled.weights[:] = 1 if samples.weights is None else samples.weights[rows, 0]


def scored_rows(samples: Samples, warmup: int) -> Array:
    scored = np.zeros(len(samples.inputs), bool)
    scored[samples.starts + warmup] = True
    return scored


class Simulation:
    """As `Evaluation`, for the free-run error over all the runs of the samples."""

    def __init__(self, job: Job) -> None:
        topology, params, objective, samples, _ = job
        assert samples.runs is not None
        warmup = topology.warmup
        self.placing = placing = place(
            samples.runs, warmup, share_out(samples.runs, warmup, widest_tile(params.dtype))
        )
        self.unrolled = Unrolled(topology, params, objective, placing.steps.max() + 1, placing.lanes[-1] + 1)
        load_runs(self.unrolled, samples, scored_rows(samples, warmup), placing)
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
    """The free-run error if the samples are cut into runs, and otherwise the ordinary one."""
    return Evaluation(job) if job.samples.runs is None else Simulation(job)
