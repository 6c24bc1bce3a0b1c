"""Adam with a lasso on the first layer, so that each unit reads only the few inputs that earn their place."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sengi.training.data.job import Job
from sengi.training.trainers.first_order import Adam, State
from sengi.training.trainers.optimiser import Optimiser, Pace


@dataclass(frozen=True)
class SparseAdam(Adam):
    """After Adam's step, a weight of the first layer moves towards 0 by η·z·√(batch / rows) / (1 + easing·|w|).

    Adam divides a gradient by its deviation between batches, so √(batch / rows) is the standard error of its mean.
    A weight thus stays at 0 unless its gradient over all the rows is `z` standard errors large, whatever the noise.
    The pull eases as a weight grows, which spares the inputs that plainly matter.
    """

    z: float = 1.2
    easing: float = 2.0

    def start(self) -> tuple[float, ...]:
        return (*super().start(), 0.0)

    def update(self, w: Any, g: Any, state: State, rate: Any, step: Any) -> tuple[Any, State]:
        w, moments = super().update(w, g, state, rate, step)
        pull = rate * state[-1] / (1 + self.easing * abs(w))
        return w - np.clip(w, -pull, pull), (*moments, state[-1])

    def optimiser(self, job: Job, pace: Pace) -> Optimiser:
        optimiser, rows = super().optimiser(job, pace), len(job.samples.starts)
        (pulls,) = job.topology.tap_weights(optimiser.state[-1], 0)
        pulls[:] = self.z * math.sqrt(min(pace.batch_size or rows, rows) / rows)
        return optimiser
