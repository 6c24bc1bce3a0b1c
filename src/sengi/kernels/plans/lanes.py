"""A block of networks of one topology, each in its own lane with its own parameters."""

from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import Matrix, allocate_rows
from sengi.kernels.codegen.emitter import Emitter, Variable
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.target import lanes
from sengi.kernels.plans.forward import activate
from sengi.kernels.plans.signals import Signals
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign
from sengi.kernels.routines.gather import gather
from sengi.model.topology import FEEDBACK, Topology

_VECTORS = 4  # side by side, so that four sums are under way at once


class Lanes:
    """Plans the steps of `width` members. Their inputs go into `inputs`, and their outputs are in `outputs`."""

    def __init__(self, topology: Topology, dtype: np.dtype) -> None:
        self.topology, self.width = topology, _VECTORS * lanes(dtype)
        self._signals = Signals(topology, dtype, self.width, self.width, remembering=True)
        self._params = allocate_rows(topology.size, self.width, dtype)
        self.inputs, self.outputs = self._signals.computed(0), self._signals.outputs
        # What each member remembers: the last few values of some signals, the newest last.
        self.memory = [v[:, : -self.width] for v in self._signals.values if v.shape[1] > self.width]

    def load(self, program: Program, params: Array, picks: Array) -> None:
        """At tick t, lane i takes the row picks[t, i] of `params`."""
        gather(program, Matrix.of(self._params), params, picks)

    def step(self, program: Program, fed_back: Array | None = None) -> None:
        """One step. The network is fed its own outputs, unless a column `fed_back` stands in for them."""
        signals = self._signals
        for index, layer in enumerate(self.topology.layers):
            values, (start, stop) = signals.computed(index + 1), self.topology.offsets[index : index + 2]
            _multiply(program, Matrix.of(values), self._params[start:stop], signals.sources(index))
            activate(program, layer.activation.formula, values)
        if self.topology.has_feedback:
            assign(program, signals.computed(FEEDBACK), self.outputs if fed_back is None else fed_back)
        for values in signals.values:
            assign(program, values[:, : -self.width], values[:, self.width :])

    def settle(self, program: Program, rest: Array) -> None:
        """Fill the memory as if the inputs had always been the present ones, and the outputs `rest`."""
        if self.topology.warmup:
            body = Program()
            self.step(body, rest.astype(self.outputs.dtype)[:, None])
            program.repeat([body], self.topology.warmup, self.topology.warmup)


def _multiply(program: Program, out: Matrix, weights: Array, sources: Matrix) -> None:
    """out[j] = Σᵢ weights[i · units + j] ∘ sources[i], in the order of a lone network's sum."""
    units, inputs = out.shape[0], sources.shape[0]
    arguments: list[Any] = [units, inputs, out.starts(), weights, weights.strides[0], sources.starts()]
    program.call(routine(_product, out.dtype), arguments, _VECTORS * units * inputs, (out, sources))


def _product(emit: Emitter) -> None:
    units, inputs, out, weights, pitch, sources = emit.arguments(6)
    offsets = [vector * emit.lanes * emit.size for vector in range(_VECTORS)]
    for j in emit.range(units):
        sums = [Variable(emit.zero) for _ in offsets]
        for i in emit.range(inputs):
            weight, source = weights + (i * units + j) * pitch, emit.entry(sources, i)
            for total, offset in zip(sums, offsets, strict=True):
                total.value = emit.load(weight + offset).times_plus(emit.load(source + offset), total.value)
        for total, offset in zip(sums, offsets, strict=True):
            emit.store(emit.entry(out, j) + offset, total.value)
