"""The one training loop: its history, its best weights, its reasons to stop and its guard against divergence."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.errors import DivergenceError, ModelFileError
from sengi.kernels.buffers import copy_of
from sengi.kernels.team import Team
from sengi.network.network import Network
from sengi.training.callbacks import asked_to_stop
from sengi.training.data.job import Job
from sengi.training.data.preparation import Problem
from sengi.training.evaluation import divergence, has_diverged
from sengi.training.history import Callback, Epoch, Reason
from sengi.training.plan import FitPlan
from sengi.training.simulation import evaluation_of


class Best(NamedTuple):
    """The weights after an epoch, and the least loss that speaks for them."""

    epoch: int
    loss: float
    params: Array


class Milestone(NamedTuple):
    """Where a run stood at the end of an epoch. It is replaced in one step, so Ctrl-C cannot tear it."""

    epoch: int
    params: Array
    earlier_params: Array  # from before this epoch, whose loss has shown them to be sound
    state: Array | None  # the trainer's, if a checkpoint will need it
    best: Best | None = None


class Run:
    """Trains `network` in place, from any `draft` of it that the problem was prepared with.

    The network takes over the draft only once all is planned, so a rule that fails to compile harms nothing.
    """

    def __init__(
        self,
        network: Network,
        problem: Problem,
        plan: FitPlan,
        *,
        draft: Network | None = None,
        team: Team | None = None,
        keep_state: bool = False,
        stored: tuple[Milestone, list[Epoch]] | None = None,
    ) -> None:
        objective, training, validation = problem
        self.network, self.plan, self._keep_state = network, plan, keep_state
        params = network.params
        self._job = job = Job(network.topology, params, objective, training, team)
        self.optimiser = plan.trainer.optimiser(job, plan.pace)
        self._validate = validation and evaluation_of(job._replace(samples=validation))
        if stored and (stored[0].state is None or not self.optimiser.accepts(stored[0].state)):
            raise ModelFileError("The checkpoint is damaged: the trainer's state cannot be right.")
        if draft is not None:
            network.take_from(draft)
        network.origin = "learned"
        self._start = copy_of(params)
        self._loss_at_start = 0.0  # measured only once a loss looks suspect
        self._refuge = Best(0, math.inf, self._start)  # where to go back to after divergence
        self.history: list[Epoch] = []
        self.milestone = Milestone(
            0, self._start, self._start, self.optimiser.state.copy() if keep_state else None
        )
        if stored:
            self.milestone, self.history = stored
            params[:], self.optimiser.state[:] = self.milestone.params, self.milestone.state

    def train(self, callbacks: Sequence[Callback] = (), patience: int | None = None) -> Reason:
        """Take epochs until there is a reason to stop, and leave the best weights in the network."""
        try:
            while (reason := self._reason_to_stop(patience)) is None:
                if asked_to_stop(callbacks, self._epoch()):
                    reason = "callback"
                    break
            if self.milestone.best is None:  # an epoch's loss is measured before its last update
                self._suspect(self.milestone.epoch, self.optimiser.probe())
            return reason
        finally:
            self._settle()

    def _reason_to_stop(self, patience: int | None) -> Reason | None:
        epoch, best = self.milestone.epoch, self.milestone.best
        if self.optimiser.has_converged:
            return "converged"
        if epoch >= self.plan.pace.epochs:
            return "epochs"
        return "early_stopping" if best and patience and epoch - best.epoch >= patience else None

    def _epoch(self) -> Epoch:
        params, last = self.network.params, self.milestone
        number = last.epoch + 1
        score, rate = self.optimiser.epoch(number)
        self._guard(number, score.scaled)
        if score.scaled < self._refuge.loss:
            self._refuge = Best(number - 2, score.scaled, last.earlier_params)

        state = self.optimiser.state.copy() if self._keep_state else None
        reached = Milestone(number, params.copy(), last.params, state, last.best)
        held_out = self._validate() if self._validate else None
        if held_out and held_out.scaled < (last.best.loss if last.best else math.inf):
            if last.best is None:  # with nothing to beat, even weights that have blown up would win
                self._suspect(number, held_out.scaled)
            reached = reached._replace(best=Best(number, held_out.scaled, reached.params))
        self.history.append(Epoch(number, score.in_user_units, held_out and held_out.in_user_units, rate))
        self.milestone = reached
        return self.history[-1]

    def _settle(self) -> None:
        """Leave the best validated weights in the network, or else the latest finite ones."""
        del self.history[self.milestone.epoch :]
        if self.milestone.best:
            self.network.params[:] = self.milestone.best.params
        elif not np.isfinite(self.network.params).all():
            self.network.params[:] = self.milestone.earlier_params

    def _suspect(self, epoch: int, rough_loss: float) -> None:
        """If a loss on other samples looks like divergence, let the whole training loss decide."""
        params = self.network.params
        if has_diverged(params, rough_loss, self._loss_at_start):
            self._guard(epoch, self._loss(params))

    def _guard(self, epoch: int, loss: float) -> None:
        params = self.network.params
        if not has_diverged(params, loss, self._loss_at_start):
            return
        self._loss_at_start = self._loss(self._start)
        if has_diverged(params, loss, self._loss_at_start):
            self._fall_back()
            raise self._divergence(epoch, loss)

    def _fall_back(self) -> None:
        """Go back to the weights from which training went on to its least loss, or else to the start.

        Later ones may have a low loss and yet be so large that even a tenth of the learning rate diverges.
        """
        best = self.milestone.best
        kept = best if best and best.epoch <= self._refuge.epoch else self._refuge
        is_sound = self._loss(kept.params) <= self._loss_at_start
        self.network.params[:] = kept.params if is_sound else self._start
        self.milestone = self.milestone._replace(best=None)

    def _divergence(self, epoch: int, loss: float) -> DivergenceError:
        if self.plan.free_run and not math.isfinite(self._loss_at_start):
            return DivergenceError(
                f"The free run blew up in epoch {epoch} before any step could be taken. Fit the one-step error "
                "first, or shorter runs, as with free_run=50."
            )
        if self.plan.trainer.second_order:  # these take no step that raises the loss
            return divergence(self.optimiser.when(epoch), 0.0, loss, loss)
        return divergence(
            self.optimiser.when(epoch), self.plan.trainer.learning_rate, loss, self._loss_at_start
        )

    def _loss(self, params: Array) -> float:
        return evaluation_of(self._job.at(copy_of(params)))().scaled
