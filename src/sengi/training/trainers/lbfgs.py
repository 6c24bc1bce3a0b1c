"""Limited-memory BFGS: SciPy's inverse Hessian and line search, on the compiled gradient."""

import math
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.kernels.buffers import copy_of
from sengi.training.data.job import Job
from sengi.training.evaluation import Score
from sengi.training.simulation import evaluation_of
from sengi.training.trainers.first_order import SecondOrder
from sengi.training.trainers.optimiser import Optimiser, Pace

_SHORTER_STEPS = 0.5 ** np.arange(1, 40)


@dataclass(frozen=True)
class LBFGS(SecondOrder):
    """Quasi-Newton steps on the full batch, from the last `memory` of them (Liu and Nocedal 1989).

    `weight_decay` adds λ·Σw² to the mean loss. It stops when the loss falls by less than the fraction
    `tolerance`. It is built from SciPy's parts because `minimize` cannot be checkpointed.
    """

    memory: int = 20
    weight_decay: float = 0.0
    tolerance: float = 1e-9

    def __post_init__(self) -> None:
        object.__setattr__(self, "memory", checks.whole("memory", self.memory, 1, 1000))
        self._check("weight_decay")
        self._check("tolerance", below=1)

    def optimiser(self, job: Job, pace: Pace) -> Optimiser:
        return QuasiNewton(job, self)


class _Point(NamedTuple):
    params: Array
    score: Score
    value: float  # with the weight decay
    gradient: Array


class QuasiNewton(Optimiser):
    """The state is the number of steps remembered, whether it has converged, the steps, and their changes
    of gradient."""

    def __init__(self, job: Job, trainer: LBFGS) -> None:
        self._trainer, self._params, self._trial = trainer, job.params, copy_of(job.params)
        self._evaluation = evaluation_of(job.at(self._trial))
        self.state = np.zeros(2 + 2 * trainer.memory * job.params.size)
        self._pairs = self.state[2:].reshape(2, trainer.memory, -1)
        self._last: _Point | None = None

    def accepts(self, state: Array) -> bool:
        return super().accepts(state) and state[0] in range(self._trainer.memory + 1)

    @property
    def has_converged(self) -> bool:
        return bool(self.state[1])

    def epoch(self, number: int) -> tuple[Score, None]:
        start = self._at(self._params)
        if not math.isfinite(start.value):
            return Score(math.nan, math.nan), None
        with np.errstate(all="ignore"):
            end = self._search(start, self._direction(start.gradient))
        if not start.value - end.value > self._trainer.tolerance * start.value:
            self.state[:2] = 0, self.state[0] == 0  # try once more without the memory before giving up
        elif (end.params - start.params) @ (end.gradient - start.gradient) > 0:
            self._pairs[:, :-1] = self._pairs[:, 1:]
            self._pairs[:, -1] = end.params - start.params, end.gradient - start.gradient
            self.state[0] = min(self.state[0] + 1, self._trainer.memory)
        self._params[:] = end.params
        return end.score, None

    def _direction(self, gradient: Array) -> Array:
        from scipy.optimize import LbfgsInvHessProduct

        if not self.state[0]:
            return -gradient / max(1.0, float(np.linalg.norm(gradient)))
        steps, changes = self._pairs[:, -int(self.state[0]) :]
        # SciPy's product starts from I, not scale·I.
        scale = steps[-1] @ changes[-1] / (changes[-1] @ changes[-1])
        return -scale * LbfgsInvHessProduct(steps / scale, changes).matvec(gradient)

    def _search(self, start: _Point, direction: Array) -> _Point:
        """A point that meets Wolfe's conditions, or else any lower one, or else the start."""
        from scipy.optimize import line_search

        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            functions = lambda x: self._at(x).value, lambda x: self._at(x).gradient
            length = line_search(*functions, start.params, direction, start.gradient, start.value)[0]
        for size in (length or 1) * np.append(1, _SHORTER_STEPS):
            if (point := self._at(start.params + size * direction)).value < start.value:
                return point
        return start

    @np.errstate(all="ignore")
    def _at(self, params: Array) -> _Point:
        """The loss and its gradient. Where a simulation has blown up, the value is infinite."""
        self._trial[:] = params
        if self._last is None or not np.array_equal(self._trial, self._last.params):
            w, decay = self._trial.astype(np.float64), self._trainer.weight_decay
            score, gradient = self._evaluation.with_gradient()
            value, gradient = score.scaled + decay * float(w @ w), gradient + 2 * decay * w
            is_sound = np.isfinite(value + gradient.sum())
            self._last = _Point(w, score, value if is_sound else math.inf, gradient)
        return self._last
