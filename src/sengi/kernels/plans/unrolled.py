"""Runs of a recurrent network, one in each lane, and backpropagation through their time."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from sengi.checks import Array
from sengi.kernels.buffers import Matrix, allocate, allocate_rows
from sengi.kernels.plans.backward import deltas
from sengi.kernels.plans.forward import Trace, forward
from sengi.kernels.plans.scoring import Objective, score
from sengi.kernels.plans.signals import Signals
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign, elementwise
from sengi.kernels.routines.product import ADD, multiply
from sengi.kernels.routines.randomness import Noise
from sengi.model.topology import FEEDBACK, Topology


def lead_in(topology: Topology) -> int:
    """How many steps a tape must hold before the first that is computed."""
    return max(topology.memory)


class Unrolled:
    """Tapes of shape (columns, steps, lanes) that the owner fills, and the programs that run along them.

    Where `free` is 1, the network's output is written to `fed`; elsewhere `fed` holds a measured value.
    Where `live` is 0, the hidden state is cleared. A run begins after `lead_in` steps that are neither free
    nor live, and whose targets are NaN. `tapes` has each signal that a step reads from earlier ones or from outside.

    Given `noise`, there is dropout. Every step draws the same numbers, so a run keeps the same units
    throughout (Gal and Ghahramani 2016).
    """

    def __init__(
        self,
        topology: Topology,
        params: Array,
        objective: Objective,
        steps: int,
        lanes: int,
        noise: Noise | None = None,
    ) -> None:
        def tape(columns: int) -> Array:
            return allocate((columns, steps, lanes), params.dtype)

        self._topology, self._params, self._ticks = topology, params, steps - lead_in(topology)
        self._logits = objective.loss.from_logits
        is_random = any(layer.is_random for layer in topology.layers)
        self._noise = noise if is_random else None
        topology = topology.without_noise() if is_random and not noise else topology
        self.tapes = {s: tape(topology.signal_widths[s]) for s in (0, FEEDBACK, *topology.states)}
        self.inputs, self.fed, self.free = (
            self.tapes[0],
            self.tapes[FEEDBACK],
            tape(topology.signal_widths[-1]),
        )
        self.targets, self.live, self.weights = map(tape, (topology.outputs, 1, 1))
        self.outputs = tape(topology.outputs) if topology.states else self.fed  # whose targets are all free
        self.totals, self.gradient = np.zeros(2), allocate(params.shape, params.dtype)
        self._signals = Signals(topology, params.dtype, lanes, lanes)

        self._forward, self._score = Program(), Program()
        self._compute(self._forward, 1)
        self._record(self._forward)
        outputs, targets, weights = (
            tape.reshape(len(tape), -1) for tape in (self.outputs, self.targets, self.weights)
        )
        columns = objective.columns(outputs.dtype)
        self.errors = score(self._score, objective.loss, columns, outputs, targets, weights, 1.0, self.totals)

    def simulate(self) -> None:
        """Run every lane, and put the summed loss into `totals`."""
        self.totals[:] = 0
        self._forward.run(0, self._ticks)
        self._score.run()

    def backpropagate(self) -> None:
        """Carry `errors`, which a simulation leaves and this uses up, back into `gradient`."""
        for sums in (*self._layer_gradients, *self._state_errors.values()):
            sums[:] = 0
        self._backward.run(0, self._ticks)
        for index, sums in enumerate(self._layer_gradients):
            self._topology.matrix(self.gradient, index)[:] = sums

    def _compute(self, program: Program, direction: int) -> list[Trace]:
        """The tick's step, counted from the first or from the last."""
        for signal, tape in self.tapes.items():
            windows = self._windows(tape, self._topology.memory[signal])
            assign(program, self._signals.values[signal], windows[::direction])
        noise = Noise()
        if self._noise:
            noise.rewind(program, self._noise)
        is_training = self._noise or direction < 0
        return forward(
            program, self._signals, self._params, noise if is_training else None, logits=self._logits
        )

    def _record(self, program: Program) -> None:
        signals = self._signals
        if self._topology.has_feedback:
            fed = self._windows(self.fed)
            elementwise(program, np.where, [self._windows(self.free), signals.outputs, fed], [fed])
        if self.outputs is not self.fed:
            assign(program, self._windows(self.outputs), signals.outputs)
        for signal in self._topology.states:
            state = self._windows(self.tapes[signal])
            elementwise(program, only_if, [self._windows(self.live), signals.computed(signal)], [state])

    @cached_property
    def _layer_gradients(self) -> list[Array]:
        """Their rows start on vectors. Packed ones overlap within a vector, and each sum would await the last store."""
        shapes = (self._topology.matrix(self.gradient, i).shape for i in range(len(self._topology.layers)))
        return [allocate_rows(rows, units, self._params.dtype) for rows, units in shapes]

    @cached_property
    def _state_errors(self) -> dict[int, Array]:
        return {s: allocate(self.tapes[s].shape, self._params.dtype) for s in self._topology.states}

    @cached_property
    def _backward(self) -> Program:
        """Each step, from the last, is computed again, and hands its error on to the past that it read."""
        program, signals, topology = Program(), self._signals, self._topology
        traces = self._compute(program, -1)

        def backwards(tape: Array, signal: int) -> Array:
            return self._windows(tape, topology.memory[signal])[::-1]

        handed = {signal: signals.like(signal) for signal in self.tapes if signal}
        assign(program, handed[FEEDBACK], 0.0)
        for signal, tape in self._state_errors.items():
            elementwise(program, only_if, [backwards(s, signal) for s in (self.live, tape)], [handed[signal]])
        last, scored = len(topology.layers), self._windows(self.errors)[::-1]
        error = handed.get(last, signals.like(last))
        if last in handed:
            elementwise(
                program, np.add, [scored, signals.computed(last, error)], [signals.computed(last, error)]
            )
        else:
            assign(program, error, scored)
        for index, delta in deltas(program, signals, self._params, traces, error, handed):
            multiply(program, Matrix.of(self._layer_gradients[index]), signals.sources(index), delta.T, ADD)
        for signal, tape in self._state_errors.items():
            assign(program, backwards(tape, signal), handed[signal])
        if topology.has_feedback:
            free, earlier = (backwards(tape, FEEDBACK) for tape in (self.free, self.errors))
            elementwise(program, _added_if, [free, handed[FEEDBACK], earlier], [earlier])
        return program

    def _windows(self, tape: Array, past: int = 0) -> Array:
        """For each tick, a view of the present step of a tape and of `past` steps before it."""
        lanes, size = self._signals.width, tape.itemsize
        rows = tape.reshape(len(tape), self.live.size)[:, (lead_in(self._topology) - past) * lanes :]
        return as_strided(
            rows, (self._ticks, len(tape), (past + 1) * lanes), (lanes * size, rows.strides[0], size)
        )


def only_if(flag: Any, value: Any) -> Any:
    return np.where(flag, value, 0)


def _added_if(flag: Any, value: Any, total: Any) -> Any:
    return total + only_if(flag, value)
