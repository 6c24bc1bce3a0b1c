"""Levenberg–Marquardt, with MacKay's evidence updates on request."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import DivergenceError, InputError
from sengi.kernels.buffers import copy_of
from sengi.model.losses import SQUARED
from sengi.training.data.job import Job
from sengi.training.evaluation import Score
from sengi.training.simulation import Simulation, evaluation_of
from sengi.training.trainers.curvature import Curvature, most_shards
from sengi.training.trainers.factoring import Factor
from sengi.training.trainers.first_order import SecondOrder
from sengi.training.trainers.optimiser import Optimiser, Pace

MAX_PARAMETERS = 10_000
_CORRECTIONS = 3
_LARGEST_DAMPING = 1e12
_FIRST_DECAY = 1e-5  # of the summed loss: so little that the data is fitted before the evidence is weighed


@dataclass(frozen=True)
class LevenbergMarquardt(SecondOrder):
    """Damped Gauss–Newton steps on the full batch (Marquardt 1963), as in MATLAB's `trainlm`.

    Each epoch solves (H + μI)·δ = −g, where H is JᵀJ, and raises μ until the loss falls; μ starts at
    `damping` and follows Nielsen (1999). `weight_decay` adds λ·Σw² to the mean loss. It stops when the loss
    falls by less than the fraction `tolerance`.

    With `bayesian`, λ is found from the data as in `trainbr` (MacKay 1992; Foresee and Hagan 1997):
    λ = γ·σ² / (n·Σw²), where γ is the effective number of parameters and σ² = SSE / (n − γ).
    A linear shortcut has a λ of its own then, and is otherwise not decayed.
    """

    bayesian: bool = False
    weight_decay: float = 0.0
    damping: float = 0.01
    tolerance: float = 1e-9

    def __post_init__(self) -> None:
        object.__setattr__(self, "bayesian", checks.flag("bayesian", self.bayesian))
        self._check("weight_decay")
        self._check("damping", above=0, below=_LARGEST_DAMPING)
        self._check("tolerance", below=1)
        if self.bayesian and self.weight_decay:
            raise InputError("bayesian=True finds the weight decay itself. Leave weight_decay at 0.")

    def optimiser(self, job: Job, pace: Pace) -> Optimiser:
        return Marquardt(job, self)


class Guidance(NamedTuple):
    """What a search knows of its problem, beyond the user's settings."""

    fixed: Array  # orthonormal rows, along which no step may move
    groups: Array  # for each parameter, the number of the λ that it shares
    redundancy: float = 1.0  # how many errors in a row say as much as one independent error
    first_decay: float = _FIRST_DECAY
    # What to take in place of a step's parameters, or None if the step must be refused. It is also given a
    # function that divides a vector by the damped Hessian.
    confine: Callable[[Array, Callable[[Array], Array]], Array | None] = lambda params, solve: params
    stride: int = 1  # JᵀJ is estimated from one row in so many
    shared: bool = True  # whether threads may come to share it
    enough: float = math.inf  # the share of its promised gain from which a step is corrected no further


class Marquardt(Optimiser):
    """The state is μ, whether it has converged, γ, and λ for each group: by default the layers and the shortcut."""

    def __init__(self, job: Job, trainer: LevenbergMarquardt, guidance: Guidance | None = None) -> None:
        topology, self._params, _, samples, _ = job
        _check(job, trainer)
        self._trainer, self._trial = trainer, copy_of(job.params)
        self._here, self._there = evaluation_of(job), evaluation_of(job.at(self._trial))
        self._chord_gradient = self._here.chord_to(self._there)  # type: ignore[arg-type]
        simulation = self._here if isinstance(self._here, Simulation) else None
        guidance = guidance or Guidance(np.zeros((0, topology.size)), topology.is_shortcut().astype(np.intp))
        fixed, self._groups, redundancy, first_decay, self._confine, stride, shared, self._enough = guidance
        self._curvature, self._factor = Curvature(job, simulation, stride, shared=shared), Factor(fixed)
        self._unsettled = max(0.01, 100 * trainer.tolerance)  # effective parameters that a λ may yet move
        # Weights above 1 count as repeated rows, and weights below it do not make the rows fewer.
        self._targets = max(samples.mass * samples.heaviest, len(samples.starts)) / redundancy
        groups = max(2, self._groups.max() + 1)
        decays = [first_decay / self._targets] * groups if trainer.bayesian else [trainer.weight_decay, 0]
        self.state = np.array([trainer.damping, 0, math.nan, *decays])

    def accepts(self, state: Array) -> bool:
        """A damping of zero would never grow, so an epoch might never end."""
        return super().accepts(state) and state[0] > 0 and all(0 <= decay < math.inf for decay in state[3:])

    @property
    def has_converged(self) -> bool:
        return bool(self.state[1])

    @property
    def effective_parameters(self) -> float | None:
        return float(self.state[2]) if self._trainer.bayesian else None

    def epoch(self, number: int) -> tuple[Score, None]:
        start, score = self._params.astype(np.float64), self._here()
        if not math.isfinite(score.scaled):
            return score, None
        gradient, hessian = self._curvature()
        if not (np.isfinite(gradient).all() and np.isfinite(hessian.diagonal()).all()):
            raise DivergenceError(
                f"The derivatives overflowed in epoch {number}. In a free run that means chaos or instability: "
                "fit the one-step error first, or shorter runs, as with free_run=50."
            )
        hessian = self._factor.projected(hessian)
        settled = self._weigh_evidence(hessian, start, score.scaled) if self._trainer.bayesian else True
        decay = self.state[3:][self._groups]
        gradient, before = gradient + 2 * decay * start, score.scaled + decay @ start**2

        growth = 2.0
        while (damping := self.state[0]) < _LARGEST_DAMPING:
            if self._factor.factorise(hessian, 2 * decay + damping):
                step = self._factor.solve(-gradient)
                promised = step @ (damping * step - gradient) / 2
                goal = float(before) - self._enough * float(promised)
                value, reached, params = self._corrected(start, step, decay, goal)
                if value < before:
                    agreement = min((before - value) / promised, 1)
                    self.state[0] = max(damping * max(1 / 3, 1 - (2 * agreement - 1) ** 3), 1e-20)
                    self.state[1] = settled and before - value < self._trainer.tolerance * before
                    self._params[:] = params
                    return reached, None
            self.state[0] *= growth
            growth *= 2
        self.state[:2] = self._trainer.damping, settled
        return score, None

    @np.errstate(all="ignore")
    def _corrected(self, start: Array, step: Array, decay: Array, goal: float) -> tuple[float, Score, Array]:
        """The value, score and parameters after a step, bent to follow the valley while that helps and the
        value is above `goal`.

        A correction is another step with the same J and the errors at the trial point (the chord method).
        It costs only a gradient, and does the work of geodesic acceleration (Transtrum and Sethna 2012).
        """
        solve, damping = self._factor.solve, self.state[0]
        best: tuple[float, Score, Array] = math.inf, Score(math.inf, math.inf), start
        for corrections in range(_CORRECTIONS + 1):
            if corrections:
                step = step - solve(self._chord_gradient() + 2 * decay * (start + step) + damping * step)
            params = self._confine(start + step, solve)
            if params is None or not (point := self._at(params, decay))[0] < best[0]:
                break
            best, step = point, point[2] - start
            if best[0] <= goal:
                break
        return best

    def _at(self, params: Array, decay: Array) -> tuple[float, Score, Array]:
        """The value with the weight decay, the score, and the parameters as the network's type holds them."""
        self._trial[:] = params
        score, held = self._there(), self._trial.astype(np.float64)
        return score.scaled + float(decay @ held**2), score, held

    def _weigh_evidence(self, hessian: Array, params: Array, loss: float) -> bool:
        """Move each λ towards its best value, by at most a factor of two. Says whether they have settled."""
        decays = self.state[3:]
        ridge = 2 * decays[self._groups]
        if not self._factor.factorise(hessian, ridge):  # so little decay that rounding hides it
            decays *= 2
            return False
        determined = np.bincount(self._groups, 1 - ridge * self._factor.inverse_diagonal(), len(decays)).clip(
            0
        )
        sizes = np.bincount(self._groups, params**2, len(decays))
        variance = loss / max(self._targets - determined.sum(), 1e-3 * self._targets)  # σ² / n
        wanted = np.divide(determined * variance, sizes, out=decays.copy(), where=sizes > 0).clip(1e-18, 1e6)
        settled = bool((abs(np.log(wanted / decays)) * determined < self._unsettled).all())
        self.state[2], self.state[3:] = determined.sum(), wanted.clip(decays / 2, decays * 2)
        return settled


def _check(job: Job, trainer: LevenbergMarquardt) -> None:
    size = job.params.size
    if size > MAX_PARAMETERS:
        needed = size**2 * (most_shards(size) * job.params.itemsize + 3 * 8)
        raise InputError(
            f"Levenberg-Marquardt takes up to {MAX_PARAMETERS:,} parameters. This network has {size:,}, and its "
            f"matrices would need {needed / 1e9:,.1f} GB. Use a smaller network, or sg.LBFGS() or sg.Adam()."
        )
    if trainer.bayesian and job.objective.loss is not SQUARED:
        raise InputError(
            f"bayesian=True assumes Gaussian noise, so it needs loss='mse', not {job.objective.loss.name!r}."
        )
