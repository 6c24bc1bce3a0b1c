"""The gradient and the Gauss–Newton Hessian of the mean loss, over all the samples."""

import math
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import Matrix, allocate, allocate_rows, round_up
from sengi.kernels.codegen.target import lanes
from sengi.kernels.plans.jacobian import add_gram_matrix, jacobian_rows, sampling
from sengi.kernels.plans.signals import Signals, block_width
from sengi.kernels.plans.unrolled import lead_in
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import elementwise
from sengi.kernels.routines.gather import gather
from sengi.model.topology import FEEDBACK, Topology
from sengi.training.data.blocks import load
from sengi.training.data.job import Job
from sengi.training.simulation import Simulation, lengths_of, share_out

_BLOCK_ROWS = 64  # of the Jacobian, at least
_SHARD_WORK = 1e7  # multiply-adds, below which a shard is not worth its planning


def most_shards(parameters: int) -> int:
    """Each shard sums a matrix of its own, so a large network has fewer."""
    return 4 if parameters < 2000 else 2


class Curvature:
    """For an error through time, give the `simulation` of the same parameters, and run it before each call.

    The Hessian is estimated from one in `stride` of the Jacobian's rows. The gradient is always exact, so a fit
    has the same goal. Unless `shared`, all is planned for one thread.
    """

    def __init__(
        self, job: Job, simulation: Simulation | None, stride: int = 1, *, shared: bool = True
    ) -> None:
        topology, params, objective, samples, team = job
        size, dtype, width = params.size, params.dtype, _block_width(job)
        work = shared * len(samples.starts) * topology.outputs * size**2 / 2
        shards = 1 << int(math.log2(max(1, min(most_shards(size), work / _SHARD_WORK))))
        self._steps = _Steps(simulation, topology) if simulation else None
        if self._steps is None:
            groups = np.arange(len(samples.starts)) * shards // len(samples.starts)
            picks = _in_blocks(samples.starts, groups, width, stride, samples.blank)
        else:
            assert samples.runs is not None
            lengths = lengths_of(samples.runs, topology) - lead_in(topology)
            groups = np.repeat(share_out(lengths, shards), lengths)
            picks = _in_blocks(self._steps.starts, groups, width, stride, self._steps.blank)

        totals, bodies = [allocate_rows(size + 1, size + 1, dtype) for _ in picks], []
        ticks = picks.shape[1] // stride
        for own_picks, total in zip(picks, totals, strict=True):
            body, signals = Program(), Signals(topology, dtype, width, width)
            targets, weights, gates = (
                self._steps.load(body, signals, own_picks)
                if self._steps
                else (*load(body, signals, samples, own_picks, windows=True), {})
            )
            block = jacobian_rows(body, signals, params, objective, targets, weights, gates)
            if stride > 1:
                body = sampling(body, total, block, ticks, stride)
            else:
                add_gram_matrix(body, total, block)
            bodies.append(body)
        self._program = Program()
        self._program.repeat(bodies, ticks, ticks, team)
        self._whole = allocate_rows(size + 1, size + 1, np.float64)
        elementwise(self._program, _collected, [1 / job.divisor, *totals], [self._whole, *totals])
        self._gradient = self._whole[-1, :-1] if stride > 1 else self._whole[:-1, -1]

    def __call__(self) -> tuple[Array, Array]:
        """The gradient, and the Hessian's upper triangle, in float64. The next call overwrites them."""
        if self._steps:
            self._steps.refresh()
        self._program.run()
        return self._gradient, self._whole[:-1, :-1]


class _Steps:
    """A simulation's tapes with a row for each step of each run in turn, so that windows can be gathered.

    A step is named by the first row of its lead-in. The last is a blank, with no target.
    """

    def __init__(self, simulation: Simulation, topology: Topology) -> None:
        self._unrolled, placing, self._lead = simulation.unrolled, simulation.placing, lead_in(topology)
        self.starts, self.blank = np.flatnonzero(placing.live) - self._lead, len(placing.live)
        places = placing.steps * self._unrolled.live.shape[2] + placing.lanes
        self._places = np.append(places, places[: self._lead + 1])
        unrolled = self._unrolled
        self._signals = {signal: self._rows(tape) for signal, tape in unrolled.tapes.items() if tape.size}
        self._targets, self._weights = self._rows(unrolled.targets), self._rows(unrolled.weights)
        self._targets[self.blank :] = np.nan
        self._gates = dict.fromkeys(topology.states, self._rows(unrolled.live))
        if topology.has_feedback:
            self._gates[FEEDBACK] = self._rows(unrolled.free)

    def refresh(self) -> None:
        """Take over what the last simulation computed."""
        for signal in self._gates:
            self._rows(self._unrolled.tapes[signal], self._signals[signal])

    def load(self, program: Program, signals: Signals, picks: Array) -> tuple[Array, Array, dict[int, Array]]:
        """Gather the tick's block into the signals. Returns the buffers of its targets, weights and gates."""

        def windows(data: Array, past: int, out: Array | None = None) -> Array:
            out = allocate_rows(data.shape[1], (past + 1) * signals.width, data.dtype) if out is None else out
            gather(program, Matrix.of(*np.hsplit(out, past + 1)), data[self._lead - past :], picks)
            return out

        memory = signals.topology.memory
        for signal, data in self._signals.items():
            windows(data, memory[signal], signals.values[signal])
        gates = {signal: windows(flags, memory[signal]) for signal, flags in self._gates.items()}
        return windows(self._targets, 0), windows(self._weights, 0), gates

    def _rows(self, tape: Array, out: Array | None = None) -> Array:
        out = allocate((len(self._places), len(tape)), tape.dtype) if out is None else out
        out[:] = tape.reshape(len(tape), -1).take(self._places, axis=1).T
        return out


def _block_width(job: Job) -> int:
    topology, dtype = job.topology, job.params.dtype
    rows = round_up(-(-_BLOCK_ROWS // topology.outputs), lanes(dtype))
    return min(rows, block_width(topology, dtype, windows=True) * 2)


def _collected(factor: Any, *totals: Any) -> tuple[Any, ...]:
    """The scaled sum of the shards' totals, and zeros to clear them."""
    return factor * sum(totals), *[0] * len(totals)


def _in_blocks(picks: Array, groups: Array, width: int, multiple: int, blank: int) -> Array:
    """Picks by (group, block, lane), for a `multiple` of blocks, with `blank` where a group has run out."""
    sizes = np.bincount(groups)
    padded = np.full((len(sizes), round_up(sizes.max(), multiple * width)), blank, np.int32)
    padded[np.arange(padded.shape[1]) < sizes[:, None]] = picks
    return padded.reshape(len(sizes), -1, width)
