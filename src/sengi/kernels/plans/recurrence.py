"""The derivatives of a run's values by the parameters, carried forward from step to step.

dv[t]/dw = ∂v[t]/∂w + Σ ∂v[t]/∂v[t − lag] · dv[t − lag]/dw (real-time recurrent learning; Williams and Zipser 1989),
where v is the outputs and the hidden state. Each parameter's column stands alone, so a few columns go through
a whole block of steps while their past stays in the nearest cache. Only the outputs' rows are written out.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import Matrix, allocate, allocate_rows, allocate_stack, round_up
from sengi.kernels.codegen.emitter import Emitter, Variable
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.target import lanes, target
from sengi.kernels.codegen.values import Value
from sengi.kernels.plans.signals import Signals
from sengi.kernels.plans.unrolled import only_if
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign, elementwise
from sengi.kernels.routines.gather import transpose
from sengi.model.topology import FEEDBACK, Topology

_PANEL = 4  # vectors of parameters that go through the recurrence together


def carried(topology: Topology) -> list[tuple[int, int]]:
    """The signal and unit of each value whose derivatives are followed: the outputs, then the hidden state."""
    signals = dict.fromkeys((len(topology.layers), *topology.states))
    return [(signal, unit) for signal in signals for unit in range(topology.widths[signal])]


class Recurrence:
    """As `Sensitivities`, for samples that are consecutive steps of runs. Blocks must come at consecutive ticks.

    `gates` has flags for each signal that is read from the past, which are 0 where its value was measured or
    lies before the run.
    """

    def __init__(self, signals: Signals, gates: Mapping[int, Array]) -> None:
        topology, dtype = signals.topology, signals.outputs.dtype
        self._signals, self._gates, self._count = signals, gates, len(carried(topology))
        shapes = {signal: signals.values[signal].shape for signal in gates}
        self._partials = {
            s: allocate_stack(self._count, rows, columns, dtype) for s, (rows, columns) in shapes.items()
        }
        # A layer's deltas are repeated, so that a vector can be read from any of them on.
        self._repeats = [np.arange(layer.units + lanes(dtype) - 1) % layer.units for layer in topology.layers]
        self._deltas = allocate_stack(signals.width, self._count, sum(map(len, self._repeats)), dtype)

    def partials(self, program: Program, number: int) -> dict[int, Array]:
        """For each gated signal, a cleared buffer of its shape for the derivatives of one carried value by it."""
        for partials in self._partials.values():
            assign(program, partials[number], 0.0)
        return {signal: partials[number] for signal, partials in self._partials.items()}

    def take(self, program: Program, number: int, deltas: list[Matrix]) -> None:
        repeated = Matrix.of_rows(deltas, self._repeats[: len(deltas)])
        transpose(program, Matrix.of(self._deltas[:, number, : repeated.shape[0]]), repeated)
        for signal, partials in self._partials.items():
            elementwise(program, only_if, [self._gates[signal], partials[number]], [partials[number]])

    def write(self, program: Program, out: Array, scales: Array) -> None:
        (outputs, steps, _), dtype, count = out.shape, out.dtype, self._count
        sources, vectors, (factors, back) = self._sources(program), self._vectors(), self._terms()
        slots = 1 << int(back.max() + count).bit_length()
        rings = allocate((len(vectors) // _PANEL, slots, _PANEL * lanes(dtype)), dtype)
        arguments: list[Any] = [steps, count, outputs, len(rings), vectors, rings, slots]
        arguments += [len(back), back, factors.starts(), sources, sources.strides[0]]
        arguments += [
            self._deltas,
            *self._deltas.strides[:2],
            out,
            *out.strides[:2],
            scales,
            scales.strides[0],
        ]
        cost = steps * count * (1 + len(back)) * len(vectors)
        heights = (4, 2, 1) if target().registers == 32 else (2, 1)
        program.call(routine(_recurrence, dtype, heights), arguments, cost, factors)

    def _sources(self, program: Program) -> Array:
        """What each parameter multiplies: (steps, parameters)."""
        topology, layers = self._signals.topology, self._signals.topology.layers
        read = [self._signals.sources(index) for index in range(len(layers))]
        picks = [np.arange(m.shape[0]).repeat(layer.units) for m, layer in zip(read, layers, strict=True)]
        sources = allocate_rows(self._signals.width, topology.size, self._deltas.dtype)
        transpose(program, Matrix.of(sources), Matrix.of_rows(read, picks))
        return sources

    def _vectors(self) -> Array:
        """For each vector of one layer's parameters: its first, how many it holds, and the first of their deltas."""
        topology, width, rows, deltas = self._signals.topology, lanes(self._deltas.dtype), [], 0
        for index, layer in enumerate(topology.layers):
            start, stop = topology.offsets[index : index + 2]
            rows += [
                (p, min(width, stop - p), deltas + (p - start) % layer.units)
                for p in range(start, stop, width)
            ]
            deltas += len(self._repeats[index])
        return np.array(rows + [(0, 0, 0)] * (round_up(len(rows), _PANEL) - len(rows)), np.int64)

    def _terms(self) -> tuple[Matrix, Array]:
        """The partials of each carried value by each earlier one, and how far back in a ring each of those lies.

        The nearest lag comes last, since it is awaited.
        """
        topology, width, back = self._signals.topology, self._signals.width, []
        reads = [(signal, lag) for signal in self._gates for lag in reversed(topology.lags(signal)) if lag]
        for signal, lag in reads:
            first = carried(topology).index((len(topology.layers) if signal == FEEDBACK else signal, 0))
            back += [lag * self._count - first - unit for unit in range(topology.widths[signal])]
        views = (
            self._partials[signal][number, :, -(lag + 1) * width : -lag * width]
            for number in range(self._count)
            for signal, lag in reads
        )
        return Matrix.of(*views), np.array(back, np.int64)


def _recurrence(emit: Emitter, heights: tuple[int, ...]) -> None:
    """Each panel has a ring of its last steps' derivatives. A tile of a few carried values stays in registers."""
    steps, count, outputs, panels, vector_table, rings, slots = emit.arguments(7)
    terms, back, factors, sources, sources_per_step = emit.arguments(5)
    deltas, deltas_per_step, deltas_per_value = emit.arguments(3)
    out, out_per_value, out_per_step, scales, scales_per_value = emit.arguments(5)
    offsets = [vector * emit.lanes * emit.size for vector in range(_PANEL)]

    def in_ring(panel: Value, step: Value, value: Value) -> Value:
        slot = ((emit.tick * steps + step) * count + value) & (slots - 1)
        return rings + (panel * slots + slot) * (_PANEL * emit.lanes * emit.size)

    def direct(step: Value, value: Value, vectors: list[list[Value]]) -> list[Variable]:
        source, delta = (
            sources + step * sources_per_step,
            deltas + step * deltas_per_step + value * deltas_per_value,
        )
        return [
            Variable(emit.load(source + p * emit.size) * emit.load(delta + d * emit.size))
            for p, _, d in vectors
        ]

    def add_the_past(panel: Value, step: Value, tile: list[tuple[Value, list[Variable]]]) -> None:
        for term in emit.range(terms):
            row = in_ring(panel, step, 0 - emit.entry(back, term))
            earlier = [emit.load(row + offset) for offset in offsets]
            for value, sums in tile:
                factor = emit.broadcast(emit.entry(factors, value * terms + term) + step * emit.size)
                for total, vector in zip(sums, earlier, strict=True):
                    total.value = factor.times_plus(vector, total.value)

    def store(
        panel: Value, step: Value, value: Value, sums: list[Variable], vectors: list[list[Value]]
    ) -> None:
        for total, offset in zip(sums, offsets, strict=True):
            emit.store(in_ring(panel, step, value) + offset, total.value)
        with emit.when(value < outputs):
            row = out + value * out_per_value + step * out_per_step
            scale = emit.broadcast(scales + value * scales_per_value + step * emit.size)
            for total, (p, filled, _) in zip(sums, vectors, strict=True):
                emit.store(row + p * emit.size, scale.equals(0).select(0, total.value * scale), filled)

    for panel in emit.range(panels):
        vectors = [
            [emit.entry(vector_table, 3 * (_PANEL * panel + v) + i) for i in range(3)] for v in range(_PANEL)
        ]
        for step in emit.range(steps):
            next_value = Variable(emit.integer(0))
            for height in heights:
                for top in emit.advance(next_value, count - (height - 1), height):
                    tile = [(top + i, direct(step, top + i, vectors)) for i in range(height)]
                    add_the_past(panel, step, tile)
                    for value, sums in tile:
                        store(panel, step, value, sums, vectors)
