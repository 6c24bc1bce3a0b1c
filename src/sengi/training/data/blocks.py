"""Dealing samples into blocks of columns, and the loss and gradient over one block."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sengi.checks import Array
from sengi.kernels.buffers import Matrix, allocate, allocate_rows, round_up
from sengi.kernels.codegen.target import lanes
from sengi.kernels.plans.backward import backward
from sengi.kernels.plans.forward import forward
from sengi.kernels.plans.scoring import score
from sengi.kernels.plans.signals import Signals, block_width
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign, elementwise
from sengi.kernels.routines.gather import gather
from sengi.kernels.routines.product import ADD, REPLACE
from sengi.kernels.routines.randomness import Noise
from sengi.model.topology import FEEDBACK, Topology
from sengi.training.data.job import Job
from sengi.training.data.samples import Samples

_MOST_SHARDS = 8
_WIDER = 3  # how many times its best width a block may grow to spare lanes
# Each shard has a gradient of its own to add up, so it must have many samples, or a great deal of work.
_SHARD_SAMPLES, _SHARD_WORK, _HEAVY_SHARD_WORK = 512, 1e6, 2e7  # multiply-adds in the forward pass


class Blocks(NamedTuple):
    """A batch is `per_batch` blocks of `width` samples, in `shards` equal runs that threads can share out.

    Each row of `picks` names the rows of data for one block. With `windows` those are the starts of
    separate windows; otherwise they are consecutive steps, which share their past.
    The shards depend on the work alone, so the order of every sum is the same with any number of threads.
    """

    picks: Array
    per_batch: int
    width: int
    shards: int
    windows: bool


def _divide(topology: Topology, dtype: np.dtype, batch: int, windows: bool) -> tuple[int, int, int]:
    """The blocks in a batch, their width and the shards, with as few blank lanes as can be."""
    best, vector = block_width(topology, dtype, windows=windows), lanes(dtype)
    most = math.ceil(batch / best)
    work = batch * topology.size
    worthwhile = max(min(batch / _SHARD_SAMPLES, work / _SHARD_WORK), work / _HEAVY_SHARD_WORK)
    shards = 1 << int(math.log2(max(1, min(_MOST_SHARDS, most, worthwhile))))
    if shards == 1 and batch < _WIDER * best:
        return 1, batch, 1
    widths = range(best, _WIDER * best, vector) if best >= vector else [best]
    options = [(round_up(math.ceil(batch / width), shards), width, shards) for width in widths]
    return min(options, key=lambda option: option[0] * option[1])


def minibatches(topology: Topology, samples: Samples, batch: int) -> Blocks:
    """Blocks for every sample, `batch` at a time. They are blank until they are dealt."""
    count, width, shards = _divide(topology, samples.inputs.dtype, batch, True)
    picks = np.full((math.ceil(len(samples.starts) / batch) * count, width), samples.blank, np.int32)
    return Blocks(picks, count, width, shards, True)


def full_batch(topology: Topology, samples: Samples) -> Blocks:
    """Blocks for every sample at once, in order."""
    starts, warmup = samples.starts, topology.warmup
    rows = np.arange(starts[0], starts[-1] + warmup + 1, dtype=np.int32) if warmup else starts
    count, width, shards = _divide(topology, samples.inputs.dtype, len(rows) - warmup, False)
    padded = np.full(count * width + warmup, samples.blank + warmup, np.int32)
    padded[: len(rows)] = rows
    return Blocks(sliding_window_view(padded, width + warmup)[::width], count, width, shards, False)


class Scorer:
    """The programs that score a batch, one for each shard. Each adds to a row of `totals`.

    Given `gradients`, with a row for each shard, they are training passes and put their gradient there.
    Given `errors_at`, they score the outputs of those parameters, and carry the errors back through `params`.
    """

    def __init__(
        self,
        job: Job,
        blocks: Blocks,
        gradients: Array | None = None,
        factor: float = 0.0,
        errors_at: Array | None = None,
    ) -> None:
        topology, params, objective, samples, self._team = job
        # Each shard's totals have a cache line to themselves.
        self.totals = allocate((blocks.shards, 8), np.float64)[:, :2]
        self.noises = [Noise() for _ in range(blocks.shards)]
        self.blocks, self.programs, self._gradients = blocks, [], gradients
        self.columns = objective.columns(params.dtype)
        self._into = REPLACE if blocks.per_batch == blocks.shards else ADD
        for shard, noise in enumerate(self.noises):
            program = Program()
            picks = blocks.picks[shard * blocks.per_batch // blocks.shards :]
            passes = []
            for point in (params,) if errors_at is None else (params, errors_at):
                signals = Signals(topology, params.dtype, blocks.width, blocks.width if blocks.windows else 1)
                targets, weights = load(program, signals, samples, picks, windows=blocks.windows)
                noisy = None if gradients is None else noise
                traces = forward(
                    program, signals, point, noisy, logits=objective.loss.from_logits, thrifty=True
                )
                passes.append((signals, traces))
            totals = self.totals[shard]
            error = score(
                program, objective.loss, self.columns, signals.outputs, targets, weights, factor, totals
            )
            signals, traces = passes[0]
            if gradients is not None:
                backward(program, signals, params, traces, error, gradients[shard], self._into)
            self.programs.append(program)

    def add_to(self, program: Program) -> None:
        """Score batch t at tick t of `program`. The whole gradient ends in the first row."""
        count, shards, gradients = self.blocks.per_batch, self.blocks.shards, self._gradients
        if gradients is not None and self._into is ADD:
            assign(program, gradients, 0.0)
        program.repeat(self.programs, count // shards, count, self._team)
        if gradients is not None and shards > 1:
            elementwise(program, np.add, [gradients[:1], gradients[1:]], [gradients[:1]])


def load(
    program: Program, signals: Signals, samples: Samples, picks: Array, *, windows: bool
) -> tuple[Array, Array | float]:
    """Gather the tick's block into the signals. Returns the buffers of its targets and weights."""
    topology = signals.topology

    def fill(out: Matrix, data: Array, past: int) -> None:
        skipped = topology.warmup - past
        gather(program, out, *((data[skipped:], picks) if windows else (data, picks[:, skipped:])))

    for signal, data in ((0, samples.inputs), (FEEDBACK, samples.fed)):
        if data is not None and data.size:
            out = signals.windows(signal) if windows else Matrix.of(signals.values[signal])
            fill(out, data, topology.reach[signal])

    def at_the_present(data: Array) -> Array:
        out = allocate_rows(data.shape[1], signals.width, data.dtype)
        fill(Matrix.of(out), data, 0)
        return out

    targets = at_the_present(samples.targets)
    return targets, 1.0 if samples.weights is None else at_the_present(samples.weights)
