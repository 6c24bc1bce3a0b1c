"""The backward pass: from the error at the outputs to the gradient of every parameter."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.formula import Formula
from sengi.kernels.buffers import Matrix, allocate_rows
from sengi.kernels.plans.forward import Trace
from sengi.kernels.plans.signals import Signals
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign, elementwise
from sengi.kernels.routines.gated import Gated, is_worth_gating, multiply_gated
from sengi.kernels.routines.product import ADD, REPLACE, multiply
from sengi.model.topology import FEEDBACK, Tap, Topology


def backward(
    program: Program,
    signals: Signals,
    params: Array,
    traces: list[Trace],
    error: Array,
    gradient: Array,
    into: Formula,
    handed: Mapping[int, Array] = {},
) -> None:
    """Put the gradient into `gradient`, given `error`, the loss's derivative by each output."""
    for index, delta in deltas(program, signals, params, traces, error, handed, may_gate=True):
        out = Matrix.of(signals.topology.matrix(gradient, index))
        _multiply(program, out, signals.sources(index), delta.T, into)


def deltas(
    program: Program,
    signals: Signals,
    params: Array,
    traces: list[Trace],
    error: Array,
    handed: Mapping[int, Array],
    *,
    may_gate: bool = False,
    top: int | None = None,
) -> Iterator[tuple[int, Any]]:
    """Carry `error` down through the layers, and yield each layer's index and delta on the way.

    A layer's error is the derivative by its outputs, and its delta the derivative by its sums. The traces
    and `error` are overwritten. `error` is shaped like the outputs' signal, or like the signal `top` if it
    starts there. The error of a signal in `handed` is added to its buffer, which spares that layer's trace.
    A delta is a `Matrix`, or with `may_gate` perhaps a `Gated` one.
    """
    topology, top = signals.topology, top or len(traces)
    collecting = {signal: (buffer, ADD) for signal, buffer in {**handed, top: error}.items()}
    for signal in set(range(1, top)) - set(handed):
        collecting[signal] = _error_buffer(program, signals, signal, traces[signal - 1])

    gated: dict[int, Gated] = {}
    for index, layer in reversed(list(enumerate(topology.layers[:top]))):
        buffer = signals.computed(index + 1, collecting[index + 1][0])
        _error_to_delta(program, buffer, signals.computed(index + 1), traces[index])
        delta = gated.get(index + 1) or Matrix.of(buffer)
        yield index, delta
        for tap, weights in zip(layer.taps, topology.tap_weights(params, index), strict=True):
            if tap.source not in collecting:
                continue
            errors, into = collecting[tap.source]
            if may_gate and layer.units == 1 and _can_gate(topology, tap, traces, errors):
                gated[tap.source] = Gated(weights.ravel(), Matrix.of(errors), buffer[0])
            else:
                below = Matrix.of(*signals.tapped(index, tap, errors))
                _multiply(program, below, Matrix.of(weights.reshape(-1, layer.units)), delta, into)


def _can_gate(topology: Topology, tap: Tap, traces: list[Trace], errors: Array) -> bool:
    """Whether all the error of a tap's source comes through that tap, and meets slopes of 0 or 1."""
    if tap.source == FEEDBACK or tap.lags != (0,):
        return False
    trace, source = traces[tap.source - 1], topology.layers[tap.source - 1]
    return errors is trace.slopes and trace.is_gate and is_worth_gating(errors, topology.fan_in(source))


def _multiply(program: Program, out: Matrix, left: Matrix, right: Matrix | Gated, into: Formula) -> None:
    if isinstance(right, Gated):
        multiply_gated(program, out, left, right, into)
    else:
        multiply(program, out, left, right, into)


def _error_buffer(program: Program, signals: Signals, signal: int, trace: Trace) -> tuple[Array, Formula]:
    """Where a hidden signal's error collects, and how. If it comes in one piece it is multiplied
    straight into the slopes, which makes it the delta."""
    once = signals.is_read_once(signal)
    if once and trace.slopes is not None:
        return trace.slopes, trace.meeting
    buffer = signals.like(signal)
    if not once:
        assign(program, buffer, 0.0)
    return buffer, REPLACE if once else ADD


def _error_to_delta(program: Program, error: Array, values: Array, trace: Trace) -> None:
    if trace.probabilities is not None:
        shared = allocate_rows(1, error.shape[1], error.dtype)
        assign(program, shared, 0.0)
        elementwise(program, _weighted, [error, values, shared], [error, shared])
        elementwise(program, _less_share, [error, trace.probabilities, shared], [error])
    elif trace.slopes is not None and trace.slopes is not error:
        elementwise(program, np.multiply, [error, trace.slopes], [error])


# Through a softmax p whose outputs y may be dropped, delta = y·error − p · Σ y·error.


def _weighted(error: Any, value: Any, shared: Any) -> tuple[Any, Any]:
    return value * error, shared + value * error


def _less_share(weighted: Any, probability: Any, shared: Any) -> Any:
    return weighted - probability * shared
