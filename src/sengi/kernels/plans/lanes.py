"""A block of networks of one topology, each in its own lane with its own parameters."""

from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import Matrix, allocate_rows
from sengi.kernels.codegen.emitter import Emitter, Variable
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.target import lanes, target
from sengi.kernels.plans.forward import activate
from sengi.kernels.plans.signals import Signals
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign
from sengi.kernels.routines.gather import gather
from sengi.model.topology import FEEDBACK, Topology

_VECTORS = 4  # side by side, so that four sums are under way at once


def block_of(dtype: np.dtype) -> int:
    """How many members are stepped at once."""
    return _VECTORS * lanes(dtype)


class Lanes:
    """Plans the steps of `width` members. Their inputs go into `inputs`, and their outputs are in `outputs`."""

    def __init__(self, topology: Topology, dtype: np.dtype) -> None:
        self.topology, self.width = topology, block_of(dtype)
        self._signals = Signals(topology, dtype, self.width, self.width, remembering=True)
        self._params = allocate_rows(topology.size, self.width, dtype)
        self.inputs, self.outputs = self._signals.computed(0), self._signals.outputs
        # What each member remembers: the last few values of some signals, the newest last.
        self.memory = [v[:, : -self.width] for v in self._signals.values if v.shape[1] > self.width]

    def load(self, program: Program, params: Array, picks: Array) -> None:
        """At tick t, lane i takes the row picks[t, i] of `params`."""
        gather(program, Matrix.of(self._params), params, picks)

    def step(self, program: Program) -> None:
        """One step, in which the network is fed its own outputs."""
        signals = self._signals
        for index, layer in enumerate(self.topology.layers):
            values, (start, stop) = signals.computed(index + 1), self.topology.offsets[index : index + 2]
            _multiply(program, Matrix.of(values), self._params[start:stop], signals.sources(index))
            activate(program, layer.activation.formula, values)
        if self.topology.has_feedback:
            assign(program, signals.computed(FEEDBACK), self.outputs)
        for values in signals.values:
            self._age(program, values)

    def settle(self, program: Program, rest: Array) -> None:
        """Fill the memory as it is before a first step with the present inputs, with outputs fed back at `rest`."""
        topology, signals, body = self.topology, self._signals, Program()
        if topology.is_recurrent:
            for signal in topology.states:
                assign(program, signals.values[signal], 0.0)
            if topology.has_feedback:
                assign(program, signals.values[FEEDBACK], rest.astype(self.outputs.dtype)[:, None])
            self._age(body, signals.values[0])
        else:
            self.step(body)
        if steps := topology.memory[0] if topology.is_recurrent else topology.warmup:
            program.repeat([body], steps, steps)

    def _age(self, program: Program, values: Array) -> None:
        assign(program, values[:, : -self.width], values[:, self.width :])


def _multiply(program: Program, out: Matrix, weights: Array, sources: Matrix) -> None:
    """out[j] = Σᵢ weights[i · units + j] ∘ sources[i], in the order of a lone network's sum."""
    units, inputs = out.shape[0], sources.shape[0]
    arguments: list[Any] = [units, inputs, out.starts(), weights, weights.strides[0], sources.starts()]
    program.call(routine(_product, out.dtype), arguments, _VECTORS * units * inputs, (out, sources))


def _product(emit: Emitter) -> None:
    """Every weight is a load, so several units share each load of their sources."""
    units, inputs, out, weights, pitch, sources = emit.arguments(6)
    offsets, done = [vector * emit.lanes * emit.size for vector in range(_VECTORS)], Variable(emit.integer(0))
    for tile in range(target().registers // (2 * _VECTORS), 0, -1):
        for j in emit.advance(done, units - (tile - 1), tile):
            sums = [[Variable(emit.zero) for _ in offsets] for _ in range(tile)]
            for i in emit.range(inputs):
                values = [emit.load(emit.entry(sources, i) + offset) for offset in offsets]
                for unit, own in enumerate(sums):
                    weight = weights + (i * units + j + unit) * pitch
                    for total, value, offset in zip(own, values, offsets, strict=True):
                        total.value = emit.load(weight + offset).times_plus(value, total.value)
            for unit, own in enumerate(sums):
                place = emit.entry(out, j + unit)
                for total, offset in zip(own, offsets, strict=True):
                    emit.store(place + offset, total.value)
