"""How each output of each sample depends on each parameter, where the samples stand alone."""

import math
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import Matrix, allocate_rows, allocate_stack
from sengi.kernels.codegen.emitter import Emitter, Variable
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.target import lanes
from sengi.kernels.plans.signals import Signals
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import elementwise
from sengi.kernels.routines.gather import transpose


class Sensitivities:
    """Makes a block of rows of the Jacobian from a backward pass for each output."""

    def __init__(self, signals: Signals) -> None:
        topology, dtype = signals.topology, signals.outputs.dtype
        self._block = allocate_stack(signals.width, topology.outputs, topology.size, dtype)
        self._signals, self._by_parameter = signals, allocate_rows(topology.size, signals.width, dtype)

    def partials(self, program: Program, number: int) -> dict[int, Array]:
        """The buffers to hand to the backward pass from one output."""
        return {}

    def take(self, program: Program, number: int, deltas: list[Matrix]) -> None:
        """Take that pass's delta of each layer, from the first on."""
        for index, delta in enumerate(deltas):
            start, stop = self._signals.topology.offsets[index : index + 2]
            outer_products(program, self._by_parameter[start:stop], self._signals.sources(index), delta)
        transpose(program, Matrix.of(self._block[:, number]), Matrix.of(self._by_parameter))

    def write(self, program: Program, out: Array, scales: Array) -> None:
        """Put the rows into `out`, (outputs, samples, parameters), each times its scale, (outputs, samples)."""
        for output, part in enumerate(out):
            elementwise(program, _scaled, [self._block[:, output], scales[output, :, None]], [part])


def _scaled(value: Any, scale: Any) -> Any:
    return np.where(scale == 0, 0, value * scale)


def outer_products(program: Program, out: Array, sources: Matrix, delta: Matrix) -> None:
    """Each sample's own gradient of one layer: out[i · units + j, n] = sources[i, n] · delta[j, n].

    A layer that is computed at several steps of each window sums over them.
    """
    width = out.shape[1]
    steps = sources.shape[1] // width
    if (len(out), steps * width, steps * width) != (
        sources.shape[0] * delta.shape[0],
        sources.shape[1],
        delta.shape[1],
    ):
        raise ValueError(f"Cannot put products of {sources.shape} and {delta.shape} into {out.shape}.")
    arguments: list[Any] = [
        sources.shape[0],
        delta.shape[0],
        steps,
        width,
        out,
        out.strides[0],
        sources.starts(),
        delta.starts(),
    ]
    cost = 2 * steps * len(out) * math.ceil(width / lanes(out.dtype))
    program.call(routine(_outer_products, out.dtype), arguments, cost, (sources, delta))


def _outer_products(emit: Emitter) -> None:
    inputs, units, steps, width, out, pitch, sources, deltas = emit.arguments(8)
    for i in emit.range(inputs):
        for j in emit.range(units):
            source, delta, row = emit.entry(sources, i), emit.entry(deltas, j), out + (i * units + j) * pitch
            for column, count in emit.vectors(width):
                total = Variable(
                    emit.load(source + column * emit.size) * emit.load(delta + column * emit.size)
                )
                for step in emit.range(steps - 1):
                    at = ((step + 1) * width + column) * emit.size
                    total.value = emit.load(source + at).times_plus(emit.load(delta + at), total.value)
                emit.store(row + column * emit.size, total.value, count)
