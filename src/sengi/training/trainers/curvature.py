"""The gradient and the Gauss–Newton Hessian of the mean loss, over all the samples."""

import math
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import Matrix, allocate, allocate_rows, copy_of, round_up
from sengi.kernels.codegen.target import lanes
from sengi.kernels.plans.jacobian import gauss_newton
from sengi.kernels.plans.signals import Signals, block_width
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import elementwise
from sengi.kernels.routines.gather import gather
from sengi.training.data.blocks import load
from sengi.training.data.job import Job
from sengi.training.simulation import Simulation, share_out

_BLOCK_ROWS = 64  # of the Jacobian, at least
_SHARD_WORK = 1e7  # multiply-adds, below which a shard is not worth its planning


def most_shards(parameters: int) -> int:
    """Each shard sums a matrix of its own, so a large network has fewer."""
    return 4 if parameters < 2000 else 2


class Curvature:
    """For a free-run error, give the `simulation` of the same parameters, and run it before each call."""

    def __init__(self, job: Job, simulation: Simulation | None) -> None:
        topology, params, objective, samples, team = job
        size, dtype, warmup = params.size, params.dtype, topology.warmup
        self._simulation = simulation
        work = len(samples.starts) * topology.outputs * size**2 / 2
        shards = 1 << int(math.log2(max(1, min(most_shards(size), work / _SHARD_WORK))))
        width = min(
            round_up(-(-_BLOCK_ROWS // topology.outputs), lanes(dtype)),
            block_width(topology, dtype, windows=True) * 2,
        )

        if simulation is None:
            groups = np.arange(len(samples.starts)) * shards // len(samples.starts)
            picks, fed_picks = _in_blocks(samples.starts, groups, width, samples.blank), None
        else:
            assert samples.runs is not None
            rows, _, _, ages = simulation.placing
            free = np.flatnonzero(ages >= 0)
            groups = np.repeat(share_out(samples.runs, 0, shards), samples.runs[:, 1] - samples.runs[:, 0])
            picks = _in_blocks(rows[free] - warmup, groups, width, samples.blank)
            fed_picks = _in_blocks(free - warmup, groups, width, 0)
            self._fed, all_ages = (
                allocate((len(rows), topology.outputs), dtype),
                copy_of(ages.astype(dtype)[:, None]),
            )
            samples = samples._replace(fed=self._fed)

        totals, bodies = [allocate_rows(size + 1, size + 1, dtype) for _ in picks], []
        for shard, total in enumerate(totals):
            body, signals, block_ages = Program(), Signals(topology, dtype, width, width), None
            own_picks = None if fed_picks is None else fed_picks[shard]
            targets, weights = load(body, signals, samples, picks[shard], windows=True, fed_picks=own_picks)
            if own_picks is not None:
                block_ages = allocate_rows(1, width, dtype)
                gather(body, Matrix.of(block_ages), all_ages[warmup:], own_picks)
            gauss_newton(body, signals, params, objective, targets, weights, total, block_ages)
            bodies.append(body)
        self._program = Program()
        self._program.repeat(bodies, picks.shape[1], picks.shape[1], team)
        self._whole = allocate_rows(size + 1, size + 1, np.float64)
        elementwise(self._program, _collected, [1 / job.divisor, *totals], [self._whole, *totals])

    def __call__(self) -> tuple[Array, Array]:
        """The gradient, and the Hessian's upper triangle, in float64. The next call overwrites them."""
        if self._simulation:
            placing = self._simulation.placing
            self._fed[:] = self._simulation.unrolled.fed[:, placing.steps, placing.lanes].T
        self._program.run()
        return self._whole[:-1, -1], self._whole[:-1, :-1]


def _collected(factor: Any, *totals: Any) -> tuple[Any, ...]:
    """The scaled sum of the shards' totals, and zeros to clear them."""
    return factor * sum(totals), *[0] * len(totals)


def _in_blocks(picks: Array, groups: Array, width: int, blank: int) -> Array:
    """Picks by (group, block, lane), with `blank` where a group has run out."""
    sizes = np.bincount(groups)
    padded = np.full((len(sizes), round_up(sizes.max(), width)), blank, np.int32)
    padded[np.arange(padded.shape[1]) < sizes[:, None]] = picks
    return padded.reshape(len(sizes), -1, width)
