"""How each output of each sample depends on each parameter, directly and through the past."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import Matrix, allocate, allocate_rows, round_up
from sengi.kernels.codegen.emitter import Emitter, Variable
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.target import lanes
from sengi.kernels.plans.signals import Signals
from sengi.kernels.plans.unrolled import only_if
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign, elementwise
from sengi.model.topology import FEEDBACK, Topology

_PANEL = 4  # vectors of parameters that go through the recurrence together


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


def carried(topology: Topology) -> list[tuple[int, int]]:
    """The signal and unit of each value whose derivatives are followed: the outputs, then the hidden state."""
    signals = dict.fromkeys((len(topology.layers), *topology.states))
    return [(signal, unit) for signal in signals for unit in range(topology.widths[signal])]


class Sensitivities:
    """A block of derivatives, (samples, carried values, parameters), after those of the steps before.

    In a run, dv[t]/dw = ∂v[t]/∂w + Σ ∂v[t]/∂v[t − lag] · dv[t − lag]/dw (real-time recurrent learning;
    Williams and Zipser 1989). `gates` has flags for each signal that is read from the past, which are 0 where
    its value was measured or lies before the run. With none, the partial derivatives are the whole.
    """

    def __init__(self, signals: Signals, gates: Mapping[int, Array]) -> None:
        topology, dtype = signals.topology, signals.outputs.dtype
        self._signals, self._gates, self.carried = signals, gates, carried(topology)
        # The nearest lag comes last, since it is awaited.
        self._reads = [(signal, lag) for signal in gates for lag in topology.lags(signal)[::-1] if lag]
        self._past = max((lag for _, lag in self._reads), default=0)
        self._padded = round_up(topology.size, _PANEL * lanes(dtype))
        self._rows = allocate(
            (self._past + signals.width, len(self.carried), self._padded + lanes(dtype)), dtype
        )
        self.block = self._rows[self._past :, :, : topology.size]
        self._partials = {signal: self._for_each_carried(signal) for signal in gates}

    def _for_each_carried(self, signal: int) -> Array:
        values = self._signals.values[signal]
        rows = allocate_rows(len(self.carried) * len(values), values.shape[1], values.dtype)
        return rows.reshape(len(self.carried), *values.shape)

    def partials(self, program: Program, index: int) -> dict[int, Array]:
        """For each gated signal, a cleared buffer of its shape for the derivatives of one carried value by it."""
        for partials in self._partials.values():
            assign(program, partials[index], 0.0)
        return {signal: partials[index] for signal, partials in self._partials.items()}

    def follow_the_past(self, program: Program) -> None:
        """Turn the block's partial derivatives into whole ones, and keep its last rows for the next block."""
        if not self._gates:
            return
        rows, past, width, count = self._rows, self._past, self._signals.width, len(self.carried)
        for signal, partials in self._partials.items():
            for of_one in partials:
                elementwise(program, only_if, [self._gates[signal], of_one], [of_one])
        factors = Matrix.of(*(self._at_lag(index, *read) for index in range(count) for read in self._reads))
        earlier = [
            -lag * rows.strides[0] + index * rows.strides[1]
            for signal, lag in self._reads
            for index in self._indices_of(signal)
        ]
        arguments: list[Any] = [width, count, len(earlier), self._padded, self.block, *rows.strides[:2]]
        arguments += [factors.starts(), np.array(earlier, np.int64)]
        cost = width * count * len(earlier) * self._padded / lanes(rows.dtype)
        program.call(routine(_recurrence, rows.dtype), arguments, cost, (factors, rows))
        assign(program, rows[:past].reshape(-1), rows[width:].reshape(-1))

    def _at_lag(self, index: int, signal: int, lag: int) -> Array:
        width = self._signals.width
        return self._partials[signal][index, :, -(lag + 1) * width : -lag * width]

    def _indices_of(self, signal: int) -> list[int]:
        wanted = len(self._signals.topology.layers) if signal == FEEDBACK else signal
        return [index for index, (source, _) in enumerate(self.carried) if source == wanted]


def _recurrence(emit: Emitter) -> None:
    """rows[t, o] += Σₖ factors[o, k][t] · (the row `earlier[k]` bytes from rows[t, 0])."""
    steps, outputs, terms, columns, rows, per_step, per_output, factors, earlier = emit.arguments(9)
    offsets = [vector * emit.lanes * emit.size for vector in range(_PANEL)]
    for column in emit.range(columns, _PANEL * emit.lanes):
        for step in emit.range(steps):
            present = rows + step * per_step + column * emit.size
            for output in emit.range(outputs):
                row = present + output * per_output
                sums = [Variable(emit.load(row + offset)) for offset in offsets]
                for term in emit.range(terms):
                    factor = emit.broadcast(emit.entry(factors, output * terms + term) + step * emit.size)
                    source = present + emit.entry(earlier, term)
                    for total, offset in zip(sums, offsets, strict=True):
                        total.value = factor.times_plus(emit.load(source + offset), total.value)
                for total, offset in zip(sums, offsets, strict=True):
                    emit.store(row + offset, total.value)
