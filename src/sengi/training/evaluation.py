"""The loss over a whole set of samples, and the judgement that training has diverged."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.errors import DivergenceError
from sengi.kernels.buffers import allocate_rows
from sengi.kernels.program import Program
from sengi.training.data.blocks import Scorer, full_batch
from sengi.training.data.job import Job

BLOW_UP = 1e6


class Score(NamedTuple):
    """A mean loss. Training and stopping go by `scaled`, in which no target counts for more by its units."""

    scaled: float
    in_user_units: float


class Tally:
    """Turns a scorer's totals over all the samples into a score."""

    def __init__(self, job: Job) -> None:
        loss, scales = job.objective
        self._divisor, self._unit = job.divisor, math.prod([float(scales.max())] * loss.power)

    def __call__(self, totals: Array) -> Score:
        scaled, relative = map(sum, zip(*totals.tolist(), strict=True))
        return Score(scaled / self._divisor, relative / self._divisor * self._unit)


class Evaluation:
    """Scores the job's parameters, as they stand at each call, on all the samples with no noise or dropout."""

    def __init__(self, job: Job) -> None:
        self._job, self._blocks = job, full_batch(job.topology, job.samples)

    def __call__(self) -> Score:
        return self._scoring()[0]

    def with_gradient(self) -> tuple[Score, Array]:
        """The score, and the gradient of its scaled loss, for a network with no noise or dropout."""
        return self._differentiating()

    def chord_to(self, other: "Evaluation") -> Callable[[], Array]:
        """A function for the errors at the other's parameters, carried back through the Jacobian at these."""
        differentiate = self._planned(gradient=True, errors_at=other._job.params)
        return lambda: differentiate()[1]

    @cached_property
    def _scoring(self) -> Callable[[], tuple[Score, Any]]:
        return self._planned(gradient=False)

    @cached_property
    def _differentiating(self) -> Callable[[], tuple[Score, Array]]:
        return self._planned(gradient=True)

    def _planned(self, *, gradient: bool, errors_at: Array | None = None) -> Callable[[], tuple[Score, Any]]:
        job, params, blocks = self._job, self._job.params, self._blocks
        gradients = allocate_rows(blocks.shards, params.size, params.dtype) if gradient else None
        program, tally = Program(), Tally(job)
        scorer = Scorer(job, blocks, gradients, 1 / job.divisor, errors_at)
        scorer.add_to(program)

        def run() -> tuple[Score, Any]:
            scorer.totals[:] = 0
            program.run()
            return tally(scorer.totals), None if gradients is None else gradients[0]

        return run


def has_diverged(params: Array, loss: float, loss_at_start: float) -> bool:
    """Whether the weights or the loss are no longer finite, or the loss has grown a millionfold."""
    return not (loss <= BLOW_UP * max(loss_at_start, 1) and loss < math.inf and np.isfinite(params).all())


def divergence(when: str, learning_rate: float, loss: float, loss_at_start: float) -> DivergenceError:
    if not math.isfinite(loss_at_start):
        return DivergenceError(
            f"Training diverged {when}: the loss was {loss_at_start} before any step, so no learning "
            "rate can help. An activation overflows or is undefined at these "
            "weights; choose another, scale the data, or use dtype='float64'."
        )
    return DivergenceError(
        f"Training diverged {when}: the loss went from {loss_at_start:.4g} to {loss:.4g}. The learning rate "
        f"is probably too high: try learning_rate={learning_rate / 10:g} instead of {learning_rate:g}. "
        "The network keeps its last good weights."
    )
