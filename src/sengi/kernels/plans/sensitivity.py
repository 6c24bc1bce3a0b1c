"""How each output of each sample depends on each parameter, directly and through the feedback."""

import math
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import Matrix, allocate, allocate_rows, round_up
from sengi.kernels.codegen.emitter import Emitter, Variable
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.target import lanes
from sengi.kernels.plans.signals import Signals
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign, elementwise
from sengi.model.topology import FEEDBACK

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


class Sensitivities:
    """A block of rows of the Jacobian, (samples, outputs, parameters), after those of the steps before.

    In a free run, dy[t]/dw = ∂y[t]/∂w + Σ ∂y[t]/∂y[t − lag] · dy[t − lag]/dw (real-time recurrent learning;
    Williams and Zipser 1989). A lag that reaches back past the start of the run meets a measured value,
    and is left out. Without `ages` there is no run, and the partial derivatives are the whole.
    """

    def __init__(self, signals: Signals, ages: Array | None) -> None:
        topology, self._like = signals.topology, signals.values[FEEDBACK]
        self._ages, self._width = ages, signals.width
        self._lags = [] if ages is None else topology.lags(FEEDBACK)[::-1]  # the nearest last: it is awaited
        self._past = max(self._lags, default=0)
        padded = round_up(topology.size, _PANEL * lanes(self._like.dtype))
        self._rows = allocate(
            (self._past + self._width, topology.outputs, padded + lanes(self._like.dtype)), self._like.dtype
        )
        self._padded = padded
        self.block = self._rows[self._past :, :, : topology.size]
        self._partials: list[Array] = []

    def partials(self, program: Program, output: int) -> dict[int, Array]:
        """In a free run, a cleared buffer, shaped like the fed-back signal, for the derivatives of one output by it."""
        if self._ages is None:
            return {}
        self._partials.append(allocate_rows(len(self._like), self._like.shape[1], self._like.dtype))
        assign(program, self._partials[output], 0.0)
        return {FEEDBACK: self._partials[output]}

    def follow_feedback(self, program: Program) -> None:
        """Turn the block's partial derivatives into whole ones, and keep its last rows for the next block."""
        if self._ages is None:
            return
        rows, past, width, outputs = self._rows, self._past, self._width, len(self._partials)
        lags = np.arange(past, -1, -1, dtype=rows.dtype)[:, None]
        for signal in (row for partials in self._partials for row in partials):
            by_lag = signal.reshape(past + 1, width)
            elementwise(program, _within_the_run, [by_lag, lags, self._ages], [by_lag])
        views = [p[:, (past - lag) * width :][:, :width] for p in self._partials for lag in self._lags]
        factors = Matrix.of(*views)
        earlier = [
            -lag * rows.strides[0] + source * rows.strides[1]
            for lag in self._lags
            for source in range(outputs)
        ]
        arguments: list[Any] = [
            width,
            outputs,
            len(earlier),
            self._padded,
            self.block,
            *rows.strides[:2],
            factors.starts(),
            np.array(earlier, np.int64),
        ]
        cost = width * outputs * len(earlier) * self._padded / lanes(rows.dtype)
        program.call(routine(_recurrence, rows.dtype), arguments, cost, (factors, rows))
        assign(program, rows[:past].reshape(-1), rows[width:].reshape(-1))


def _within_the_run(partial: Any, lag: Any, age: Any) -> Any:
    return np.where(lag <= age, partial, 0)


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
