"""Training and judging candidate models on the folds, within a budget of work."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.dynamics.errors import rms, simulation_errors
from sengi.dynamics.folds import TimeFold, length, make_folds, thinned, with_past
from sengi.dynamics.lags import Limits, Pattern
from sengi.dynamics.networks import lags_of, level_directions, units_of, weights_of
from sengi.dynamics.records import Records
from sengi.errors import DivergenceError, InputError
from sengi.network.narx import NARX
from sengi.training.data.job import Job
from sengi.training.fit import fit
from sengi.training.progress import Watcher
from sengi.training.trainers.marquardt import LevenbergMarquardt, Marquardt
from sengi.training.trainers.optimiser import Optimiser, Pace

RUN = 1024  # steps in a free run while training
FIRST_ROWS = 16_000  # that the search trains on, until more are shown to pay
WORTH_IT = 0.97  # the share of the error that something more complex must come down to
NEGLIGIBLE = 1e-9  # an error in standard units
_BUDGET = 8e11  # estimated processor cycles at an effort of 1
_PATIENCE = 12  # epochs without a gain on the held-out steps
_ANY = Pattern(1)


class Candidate(NamedTuple):
    """A model for each fold, and their error on the steps that each did not see: in all, and by quarters."""

    members: list[NARX]
    pattern: Pattern
    error: float
    quarters: Array

    @property
    def is_exact(self) -> bool:
        return self.error < 2 * NEGLIGIBLE


@dataclass(frozen=True, eq=False, kw_only=True)
class _Constrained(LevenbergMarquardt):
    fixed: Callable[[], Array]  # the directions, behind a function since settings must be hashable

    def optimiser(self, job: Job, pace: Pace) -> Optimiser:
        return Marquardt(job, self, self.fixed())


class Trials(ABC):
    """What a search asks of its data. A plant and a lone series each answer in their own way.

    Work is counted in estimated processor cycles, never by the clock, so a seed fixes the result.
    """

    free_run: ClassVar[int | bool]  # how networks are trained
    short_orders: ClassVar[tuple[int, ...]]  # of the linear models that networks always start from
    # A wandering output will leave the range of the data, where only an integrator still holds.
    integrator_discount: ClassVar[float]
    horizon: int | None = None

    def __init__(
        self, records: Records, limits: Limits, effort: float, threads: int, watcher: Watcher, seed: int
    ) -> None:
        self.records, self.limits, self.folds = records, limits, make_folds(records, limits.any)
        self.effort, self.random, self.rows = effort, np.random.default_rng(seed), FIRST_ROWS
        self._budget, self._spent = effort * _BUDGET, 0.0
        self._threads, self._watcher = threads, watcher

    @abstractmethod
    def patterns(self) -> list[Pattern]:
        """The lags of the linear models to try."""

    @abstractmethod
    def errors(self, members: Sequence[NARX]) -> Array:
        """The held-out errors by which models are chosen."""

    @abstractmethod
    def judged(self, members: list[NARX], pattern: Pattern = _ANY) -> Candidate:
        """The members with their errors."""

    @abstractmethod
    def refined(self, linear: Candidate) -> Candidate:
        """A least-squares model, fitted on in the way that it is judged."""

    @abstractmethod
    def margin(self, network: Candidate, simpler: Candidate) -> float:
        """By how much a network must lower the logarithm of the error, to be chosen."""

    def baselines(self) -> list[Candidate]:
        """Further linear models that may be chosen."""
        return []

    def stops_early(self, member: NARX) -> bool:
        return False

    def frozen_linear(self, member: NARX, levels: Array) -> Array:
        """The directions among the linear weights that training must leave alone."""
        return np.kron(levels, np.eye(self.records.outputs))

    def simulation_errors(self, members: Sequence[NARX], *, one_step: bool) -> Array:
        pairs = zip(members, self.folds, strict=True)
        return np.concatenate(
            [simulation_errors(m, self.records, f.held_out, one_step=one_step) for m, f in pairs]
        )

    def charged(self, candidate: Candidate) -> float:
        return candidate.error * (self.integrator_discount if candidate.pattern.integrating else 1)

    def trained(self, members: list[NARX], pattern: Pattern, free_run: int | bool, epochs: int) -> Candidate:
        """Each member after up to `epochs` of Levenberg-Marquardt on about `rows` of its training steps."""
        fixed, pairs = self._frozen(members[0], pattern), zip(members, self.folds, strict=True)
        return self.judged([self._train(*pair, fixed, free_run, epochs) for pair in pairs], pattern)

    def affordable_epochs(self, member: NARX) -> int:
        return math.floor((self._budget - self._spent) / (len(self.folds) * self._epoch_cost(member)))

    def _epoch_cost(self, member: NARX) -> float:
        """Measured: JᵀJ, the Jacobian and the runs for each row, then the factoring and Python's share."""
        rows, size = min(self.rows, length(self.folds[0].training)), member.params.size
        return rows * self.records.outputs * (size**2 / 12 + 20 * size + 600) + size**3 / 10 + 3e6

    def _frozen(self, member: NARX, pattern: Pattern) -> Array:
        """What training must leave alone: above all, the answer to an integrating output's level."""
        levels = level_directions(lags_of(member), self.records, pattern.integrating)
        hidden, linear = np.kron(levels, np.eye(units_of(member))), self.frozen_linear(member, levels)
        after, before = (member.params.size - part.shape[1] for part in (hidden, linear))
        return np.vstack([np.pad(hidden, ((0, 0), (0, after))), np.pad(linear, ((0, 0), (before, 0)))])

    def _train(self, member: NARX, fold: TimeFold, fixed: Array, free_run: int | bool, epochs: int) -> NARX:
        """The evidence sets the weight decay. The damping starts in proportion to the error."""
        network, cost = member.copy(), self._epoch_cost(member)
        training, held_out = (
            with_past(self.records, thinned(spans, most, 2 * RUN), network.warmup)
            for spans, most in ((fold.training, self.rows), (fold.held_out, self.rows // 2))
        )
        sample = thinned(fold.training, RUN, RUN)
        error = float(rms(simulation_errors(network, self.records, sample, one_step=not free_run)))
        damping = 0.01 if math.isnan(error) else min(max(error**2, 1e-12), 0.01)
        stage = f"{units_of(member)} units, {len(weights_of(member)[0]) - 1} lagged values"

        def count(_: object) -> None:
            self._spent += cost
            self._watcher(stage, min(self._spent / self._budget, 1))

        try:
            result = fit(
                network,
                *training,
                _Constrained(fixed=lambda: fixed, bayesian=True, damping=damping, tolerance=1e-5),
                epochs=epochs,
                free_run=free_run,
                validation=held_out if self.stops_early(member) else None,
                patience=_PATIENCE,
                scale=False,
                callbacks=count,
                threads=self._threads,
            )
        except (DivergenceError, InputError):  # an unstable start, or gaps that leave nothing to score
            return member
        if result.reason == "interrupted":
            raise KeyboardInterrupt
        return network
