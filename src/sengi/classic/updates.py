"""Descent as NeuralNets.jl counts it: in updates, on batches that are drawn at random."""

from dataclasses import dataclass

import numpy as np

from sengi.training.data.job import Job
from sengi.training.evaluation import Evaluation, Score
from sengi.training.trainers.descent import Descent
from sengi.training.trainers.first_order import Nesterov
from sengi.training.trainers.optimiser import Optimiser, Pace


@dataclass(frozen=True, kw_only=True)
class ByUpdates(Nesterov):
    """Takes `updates` steps of a `rule`. An epoch is `every` of them, and its loss is measured at its end."""

    rule: Nesterov
    updates: int
    every: int

    def optimiser(self, job: Job, pace: Pace) -> Optimiser:
        return _Updates(job, self, pace)


class _Updates(Optimiser):
    def __init__(self, job: Job, trainer: ByUpdates, pace: Pace) -> None:
        assert pace.batch_size is not None
        self._trainer, self._seed, self._batches = (
            trainer,
            pace.seed,
            len(job.samples.starts) // pace.batch_size,
        )
        self._descent = Descent(job, trainer.rule, pace.batch_size, 0.5 / pace.batch_size)
        self._evaluate, self.state = Evaluation(job), self._descent.state

    def epoch(self, number: int) -> tuple[Score, float]:
        """Too few samples left for a batch mean a new deal."""
        done, rate = self._done(number - 1), self._trainer.learning_rate
        while done < self._done(number):
            if (position := done % self._batches) == 0:
                self._descent.deal(self._seed, done)
            steps = min(self._batches - position, self._done(number) - done)
            self._descent.run(position, np.full(steps, rate), done)
            done += steps
        return Score(*[self._evaluate().scaled] * 2), rate

    def when(self, epoch: int) -> str:
        return f"by update {self._done(epoch)}"

    def _done(self, epochs: int) -> int:
        return min(epochs * self._trainer.every, self._trainer.updates)
