"""Gradient descent as one compiled program: a tick for each update."""

from typing import TYPE_CHECKING

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import allocate, allocate_rows
from sengi.kernels.program import Program
from sengi.kernels.routines.randomness import Noise
from sengi.training.data.blocks import Scorer, full_batch, minibatches
from sengi.training.data.job import Job
from sengi.training.trainers.tracing import rules_of

if TYPE_CHECKING:
    from sengi.training.trainers.first_order import Trainer


class Descent:
    """Updates the job's parameters in place, `batch` samples at a time.

    The gradient is that of `factor` times the batch's summed loss. A last batch that is short takes a
    shorter step, so that every sample counts the same.
    """

    def __init__(self, job: Job, trainer: "Trainer", batch: int, factor: float) -> None:
        topology, params, _, samples, _ = job
        look_ahead, factors, update = rules_of(trainer)
        self.shuffled = batch < len(samples.starts)
        blocks = minibatches(topology, samples, batch) if self.shuffled else full_batch(topology, samples)
        self.steps = -(-len(samples.starts) // batch)
        self.state = allocate_rows(len(trainer.start()), params.size, params.dtype)
        self.restart(trainer)
        self._rates, self._counts, *by_step = allocate(
            (2 + len(factors.formula.outputs), self.steps), params.dtype
        )
        self._prepare = Program()
        factors.add_to(self._prepare, [self._rates, self._counts], by_step)
        gradients = allocate_rows(blocks.shards, params.size, params.dtype)

        self._program = program = Program()
        self._look_ahead, ahead = Program(), params
        if look_ahead:
            ahead = allocate(params.shape, params.dtype)
            look_ahead.add_to(self._look_ahead, [params, *self.state], [ahead])
            program.repeat([self._look_ahead], 1, 1)
        self.scorer = Scorer(job.at(ahead), blocks, gradients, factor)
        self.scorer.add_to(program)
        by_tick = [row[:, None, None] for row in by_step]
        update.add_to(program, [params, gradients[0], *self.state, *by_tick], [params, *self.state])

        self._noises = self.scorer.noises if any(layer.is_random for layer in topology.layers) else []
        self._dealer, self._deal = Noise(), Program()
        if self.shuffled:
            batches = blocks.picks.reshape(self.steps, -1)
            self._batches = batches[:, :batch]
            # With no spare lanes between the batches, the shuffle writes straight into them.
            self._deals_in_place = batches.shape[1] == batch
            self._order = batches if self._deals_in_place else self._batches.copy()
            self._dealer.shuffle(self._deal, self._order.reshape(-1)[: len(samples.starts)], samples.starts)

    def restart(self, trainer: "Trainer") -> None:
        for row, number in zip(self.state, trainer.start(), strict=True):
            row.fill(number)

    def deal(self, *key: int) -> None:
        """Shuffle the samples into batches and restart the noise, in a way that depends on `key` alone."""
        for shard, noise in enumerate(self._noises):
            noise.seed(*key, shard)
        if self.shuffled:
            self._dealer.seed(*key)
            self._deal.run()
            if not self._deals_in_place:
                self._batches[:] = self._order

    def run(self, first_batch: int, rates: Array, updates_done: int) -> None:
        """Take an update for each of `rates`, on the batches from `first_batch` on."""
        ticks = slice(first_batch, first_batch + len(rates))
        self._rates[ticks] = rates
        self._counts[ticks] = np.arange(updates_done + 1, updates_done + 1 + len(rates))
        self._prepare.run()
        self._program.run(ticks.start, ticks.stop)

    def probe(self) -> float:
        """Roughly the loss of one sample at the present parameters, from a single block."""
        self.scorer.totals[:] = 0
        self._look_ahead.run()
        self.scorer.programs[0].run()
        return self.scorer.totals[0, 0] / self.scorer.blocks.width
