"""Epochs of a first-order trainer: on samples, or on runs through time."""

from typing import TYPE_CHECKING

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import allocate, allocate_rows, copy_of
from sengi.kernels.plans.unrolled import Unrolled
from sengi.kernels.program import Program
from sengi.kernels.routines.randomness import Noise
from sengi.training.data.job import Job
from sengi.training.data.runs import cut_into_pieces
from sengi.training.evaluation import Score, Tally
from sengi.training.simulation import Simulation, lengths_of, load_runs, place, scored_rows
from sengi.training.trainers.optimiser import Optimiser, Pace
from sengi.training.trainers.schedules import Rates
from sengi.training.trainers.spares import descent_for
from sengi.training.trainers.tracing import rules_of

if TYPE_CHECKING:
    from sengi.training.trainers.first_order import Trainer

_BLOWN_UP = 10  # times the loss before the epoch, or before the first if that was less
_STUCK = 0.25  # of the learning rate


class OnSamples(Optimiser):
    """Each epoch is one call of the compiled descent."""

    def __init__(self, job: Job, trainer: "Trainer", pace: Pace) -> None:
        rows = len(job.samples.starts)
        batch = min(pace.batch_size or rows, rows)
        self._descent = descent_for(self, job, trainer, batch, rows / (batch * job.divisor))
        self._rates = Rates(trainer.learning_rate, pace.schedule, pace.epochs * self._descent.steps)
        self._tally, self._seed, self.state = Tally(job), pace.seed, self._descent.state

    def epoch(self, number: int) -> tuple[Score, float]:
        descent = self._descent
        done = (number - 1) * descent.steps
        rates = self._rates.between(done, done + descent.steps)
        descent.scorer.totals[:] = 0
        descent.deal(self._seed, number)
        descent.run(0, rates, done)
        return self._tally(descent.scorer.totals), float(rates[-1])

    def probe(self) -> float:
        return self._descent.probe()


class OnRuns(Optimiser):
    """A batch is `batch_size` free runs, or else short runs with about so many rows of targets among them.
    The gradient goes back through their time.

    An epoch after which the simulation has blown up is undone, and the learning rate is halved. It then
    recovers over the next good epochs. If halving does not help, the trainer's memory is cleared, since
    momentum would take the same step at any rate. The state ends in rows for the first loss and that factor.
    """

    def __init__(self, job: Job, trainer: "Trainer", pace: Pace) -> None:
        topology, params, _, samples, _ = self._job = job
        self._scored, self._seed, self._noise = scored_rows(samples, topology.warmup), pace.seed, Noise()
        self._runs, self._batch = _runs_and_batch(job, self._scored, pace.batch_size)
        self._steps = -(-len(self._runs) // self._batch)
        self._rates = Rates(trainer.learning_rate, pace.schedule, pace.epochs * self._steps)
        self._ahead, self._gradient = copy_of(params), allocate(params.shape, params.dtype)
        self._whole = Simulation(job.at(self._ahead))
        self._longest, self._parts = int(lengths_of(self._runs, topology).max()), dict[int, Unrolled]()
        if self._steps == 1:
            is_random = any(layer.is_random for layer in topology.layers)
            self._all = Simulation(job.at(self._ahead), self._noise) if is_random else self._whole

        self._fresh = np.reshape(trainer.start(), (-1, 1))
        self.state = allocate_rows(len(self._fresh) + 2, params.size, params.dtype)
        self._memory, self._first_loss, self._factor = self.state[:-2], self.state[-2], self.state[-1]
        self._memory[:], self._factor[:] = self._fresh, 1
        self._settings = allocate((2, 1), params.dtype)  # the learning rate and the step
        (look_ahead, factors, update), kept = rules_of(trainer), list(self._memory)
        self._look_ahead, self._update = Program(), Program()
        if look_ahead:
            look_ahead.add_to(self._look_ahead, [params, *kept], [self._ahead])
        values = list(allocate((len(factors.formula.outputs), 1), params.dtype))
        factors.add_to(self._update, list(self._settings), values)
        update.add_to(self._update, [params, self._gradient, *kept, *values], [params, *kept])

    def epoch(self, number: int) -> tuple[Score, float]:
        params, done = self._job.params, (number - 1) * self._steps
        before, params_before, memory_before = self._score(), params.copy(), self._memory.copy()
        if number == 1:
            self._first_loss[:] = min(before.scaled, float(np.finfo(params.dtype).max))
        rates = self._rates.between(done, done + self._steps) * self._factor[0]
        order = np.random.default_rng([self._seed, number]).permutation(len(self._runs))
        for step, rate in enumerate(rates):
            self._ahead[:] = params
            self._look_ahead.run()
            self._noise.seed(self._seed, number, step)
            self._gradient[:] = self._gradient_on(order[step * self._batch :][: self._batch])
            self._settings[:, 0] = rate, done + step + 1
            self._update.run()
        after = self._score()
        ceiling = _BLOWN_UP * min(before.scaled, float(self._first_loss[0]))
        if after.scaled <= ceiling and np.isfinite(params).all() and np.isfinite(self._memory).all():
            self._factor[:] = min(1, 1.25 * self._factor[0])
            return after, float(rates[-1])
        self._factor /= 2
        params[:], self._memory[:] = params_before, self._fresh if self._factor[0] < _STUCK else memory_before
        return before, float(rates[-1])

    def _score(self) -> Score:
        self._ahead[:] = self._job.params
        return self._whole()

    @np.errstate(all="ignore")
    def _gradient_on(self, chosen: Array) -> Array:
        if self._steps == 1:
            return self._all.with_gradient()[1]
        topology, _, _, samples, _ = self._job
        placing = place(self._runs[chosen], topology, np.arange(len(chosen)))
        part = self._part(int(placing.steps.max()) + 1)
        load_runs(part, samples, self._scored, placing)
        part.simulate()
        part.backpropagate()
        return part.gradient * (len(self._runs) / (self._batch * self._job.divisor))

    def _part(self, steps: int) -> Unrolled:
        """Tapes of one of a few lengths, so that a long run slows its own batch alone."""
        steps, (topology, _, objective, _, _) = min(self._longest, 1 << (steps - 1).bit_length()), self._job
        if steps not in self._parts:
            self._parts[steps] = Unrolled(topology, self._ahead, objective, steps, self._batch, self._noise)
        return self._parts[steps]


def _runs_and_batch(job: Job, scored: Array, batch_size: int | None) -> tuple[Array, int]:
    """The runs to deal out, and how many make a batch."""
    runs, rows = job.samples.runs, len(job.samples.starts)
    assert runs is not None
    if job.samples.free_run:
        return runs, min(batch_size or len(runs), len(runs))
    if batch_size is None or batch_size >= rows:
        return runs, len(runs)
    pieces = cut_into_pieces(runs, scored, job.topology.warmup)
    return pieces, max(1, round(batch_size * len(pieces) / rows))
