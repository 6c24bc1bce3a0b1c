"""Free runs of a feedback network, one in each lane, and backpropagation through their time."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from sengi.checks import Array
from sengi.kernels.buffers import allocate, allocate_rows
from sengi.kernels.plans.backward import backward
from sengi.kernels.plans.forward import forward
from sengi.kernels.plans.scoring import Objective, score
from sengi.kernels.plans.signals import Signals
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign, elementwise
from sengi.kernels.routines.product import ADD
from sengi.kernels.routines.randomness import Noise
from sengi.model.topology import FEEDBACK, Topology


class Unrolled:
    """Tapes of shape (columns, steps, lanes) that the owner fills, and the programs that run along them.

    Where `free` is 1, the network's output is written to `fed`; elsewhere `fed` holds a measured value.
    The first `warmup` steps are never free. Only free steps may have a target that is not NaN.
    """

    def __init__(
        self, topology: Topology, params: Array, objective: Objective, steps: int, lanes: int
    ) -> None:
        def tape(columns: int) -> Array:
            return allocate((columns, steps, lanes), params.dtype)

        self._params, self._ticks = params, steps - topology.warmup
        self.inputs, self.fed, self.targets = map(tape, (topology.inputs, topology.outputs, topology.outputs))
        self.free, self.weights = tape(1), tape(1)
        self.totals, self.gradient = np.zeros(2), allocate(params.shape, params.dtype)
        self._signals = signals = Signals(topology, params.dtype, lanes, lanes)

        self._forward = program = Program()
        self._recall(program, 1)
        forward(program, signals, params)
        fed = self._windows(self.fed, 0)
        elementwise(program, np.where, [self._windows(self.free, 0), signals.outputs, fed], [fed])

        self._score = Program()
        outputs, targets, weights = (
            tape.reshape(len(tape), -1) for tape in (self.fed, self.targets, self.weights)
        )
        self.errors = score(self._score, objective, outputs, targets, weights, 1.0, self.totals)

    def simulate(self) -> None:
        """Run every lane, and put the summed loss into `totals`."""
        self.totals[:] = 0
        self._forward.run(0, self._ticks)
        self._score.run()

    def backpropagate(self) -> None:
        """Carry `errors`, which a simulation leaves and this uses up, back into `gradient`."""
        self.gradient[:] = 0
        self._backward.run(0, self._ticks)

    @cached_property
    def _backward(self) -> Program:
        """Each step, from the last, is computed again, and hands its error on to the outputs that it read."""
        program, signals, dtype = Program(), self._signals, self._params.dtype
        self._recall(program, -1)
        traces = forward(program, signals, self._params, Noise())
        error, handed = (
            allocate_rows(len(v), v.shape[1], dtype) for v in (signals.outputs, signals.values[FEEDBACK])
        )
        elementwise(
            program,
            _if_free,
            [self._windows(self.free, 0)[::-1], self._windows(self.errors, 0)[::-1]],
            [error],
        )
        assign(program, handed, 0.0)
        backward(program, signals, self._params, traces, error, self.gradient, ADD, {FEEDBACK: handed})
        earlier = self._windows(self.errors, signals.topology.reach[FEEDBACK])[::-1]
        elementwise(program, np.add, [earlier, handed], [earlier])
        return program

    def _recall(self, program: Program, direction: int) -> None:
        for signal, tape in ((0, self.inputs), (FEEDBACK, self.fed)):
            windows = self._windows(tape, self._signals.topology.reach[signal])
            assign(program, self._signals.values[signal], windows[::direction])

    def _windows(self, tape: Array, past: int) -> Array:
        """For each tick, a view of the present step of a tape and of `past` steps before it."""
        lanes, size = self._signals.width, tape.itemsize
        rows = tape.reshape(len(tape), self.free.size)[:, (self._signals.topology.warmup - past) * lanes :]
        return as_strided(
            rows, (self._ticks, len(tape), (past + 1) * lanes), (lanes * size, rows.strides[0], size)
        )


def _if_free(free: Any, error: Any) -> Any:
    return np.where(free, error, 0)
