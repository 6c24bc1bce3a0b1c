"""The forward pass, for training and prediction alike."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.formula import Formula
from sengi.kernels.buffers import Matrix, allocate, allocate_rows
from sengi.kernels.plans.signals import Signals
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign, elementwise
from sengi.kernels.routines.product import MULTIPLY, multiply
from sengi.kernels.routines.randomness import Noise
from sengi.model.activations import Activation, ident, logis, relu, silu, tanh
from sengi.model.topology import Layer

_SIMPLE = {"constant", "add", "subtract", "multiply", "maximum", "minimum", "less", "less_equal", "where"}
_MOST_FUSED = 10  # operations

# The delta from the error and the output, for activations whose outputs tell their slopes.
_FROM_OUTPUTS = {
    relu: Formula.of(lambda error, y: np.where(y > 0, error, 0), 2),
    tanh: Formula.of(lambda error, y: error * (1 - y * y), 2),
    logis: Formula.of(lambda error, y: error * (y * (1 - y)), 2),
}


class Trace(NamedTuple):
    """What a layer leaves for the backward pass. With neither, the error passes through it unchanged."""

    slopes: Array | None = None
    probabilities: Array | None = None  # of a softmax, before dropout
    is_gate: bool = False  # whether every slope is 0 or 1
    meeting: Formula = MULTIPLY  # the delta, from the error and what `slopes` holds


def forward(
    program: Program,
    signals: Signals,
    params: Array,
    noise: Noise | None = None,
    *,
    logits: bool = False,
    thrifty: bool = False,
) -> list[Trace]:
    """Compute every layer from the inputs in `signals`.

    Given `noise`, this is a training pass: it applies noise and dropout, and leaves traces.
    With `logits`, the last layer stops before its activation. If `thrifty`, a hidden layer's outputs
    may serve as its trace, and then the backward pass overwrites them.
    """
    topology, traces = signals.topology, []
    for index, layer in enumerate(topology.layers):
        values = signals.computed(index + 1)
        factors = Matrix.of(topology.matrix(params, index)).T, signals.sources(index)
        is_bare = logits and index == len(topology.layers) - 1
        if noise is None or is_bare or (layer.activation == ident and not layer.is_random):
            _compute(program, factors, (ident if is_bare else layer.activation).formula, values)
            traces.append(Trace())
        elif thrifty and _tells_its_slopes(signals, index):
            _compute(program, factors, layer.activation.formula, values)
            traces.append(Trace(values, None, layer.activation == relu, _FROM_OUTPUTS[layer.activation]))
        else:
            traces.append(_compute_in_training(program, factors, layer, values, noise))
    return traces


def _tells_its_slopes(signals: Signals, index: int) -> bool:
    """Whether a layer's outputs tell its slopes, and have been read for the last time when its error arrives."""
    layer = signals.topology.layers[index]
    return layer.activation in _FROM_OUTPUTS and not layer.is_random and signals.is_read_once(index + 1)


def _compute(
    program: Program, factors: tuple[Matrix, Matrix], formula: Formula | None, *outputs: Array
) -> None:
    """outputs = formula(the product), where None is softmax. A simple formula is applied inside the product."""
    finish = formula and _as_finish(formula)
    if finish:
        out, *further = map(Matrix.of, outputs)
        multiply(program, out, *factors, finish, *further, in_order=True)
    else:
        multiply(program, Matrix.of(outputs[0]), *factors, in_order=True)
        activate(program, formula, *outputs)


@lru_cache(maxsize=256)
def _as_finish(formula: Formula) -> Formula | None:
    """Each shape of tile repeats the formula many times, so a long one would be slow to compile, for no gain."""
    is_simple = len(formula.nodes) <= _MOST_FUSED and all(node.op in _SIMPLE for node in formula.nodes)
    return Formula.of(lambda product, old: formula(product), 2) if is_simple else None


def activate(program: Program, formula: Formula | None, values: Array, *further: Array) -> None:
    """Apply an activation's formula in place, where None is softmax. Its other results go to `further`."""
    if formula is None:
        softmax(program, values, values)
    elif formula != ident.formula:
        elementwise(program, formula, [values], [values, *further])


def _compute_in_training(
    program: Program, factors: tuple[Matrix, Matrix], layer: Layer, values: Array, noise: Noise
) -> Trace:
    kept = allocate_rows(len(values), values.shape[1], values.dtype)
    if layer.activation.formula is None:
        _compute(program, factors, None, values)
        assign(program, kept, values)
        trace, dropped = Trace(probabilities=kept), [values]
    else:
        _compute(program, factors, _with_slope(layer.activation), values, kept)
        trace, dropped = Trace(kept, is_gate=layer.activation == relu and not layer.is_random), [values, kept]

    def draw() -> Array:
        numbers = allocate(values.shape, values.dtype)
        noise.uniform(program, numbers)
        return numbers

    if layer.activation.noisy:
        elementwise(program, _poisson_like, [values, draw(), draw()], [values])
    if layer.keep_rate < 1:
        elementwise(program, _dropout, [draw(), layer.keep_rate, *dropped], dropped)
    return trace


@lru_cache(maxsize=256)
def _with_slope(activation: Activation) -> Formula:
    if activation == silu:  # with a multiplication less than the chain rule takes
        return Formula.of(lambda x: (silu(x), logis(x) + silu(x) * (1 - logis(x))), 1)
    return Formula.of(lambda x: (activation(x), activation.slope(x)), 1)


def _poisson_like(rate: Any, u: Any, v: Any) -> Any:
    """rate + √rate · N(0, 1), with the normal number from Box and Muller."""
    return rate + np.sqrt(-2 * np.log(u) * rate) * np.cos(2 * math.pi * v)


def _dropout(u: Any, keep_rate: Any, *values: Any) -> tuple[Any, ...]:
    return tuple(np.where(u < keep_rate, value * (1 / keep_rate), 0) for value in values)


def softmax(program: Program, out: Array, logits: Array, *, logarithms: bool = False) -> None:
    """The softmax of each column. With `logarithms`, the logits become its logarithm as well."""
    top, total = (allocate_rows(1, logits.shape[1], logits.dtype) for _ in range(2))
    assign(program, top, -math.inf)
    assign(program, total, 0.0)
    elementwise(program, np.maximum, [top, logits], [top])
    elementwise(program, _powers, [logits, top, total], [out, total])
    elementwise(program, np.divide, [out, total], [out])
    if logarithms:
        elementwise(program, np.log, [total], [total])
        elementwise(program, _less_both, [logits, top, total], [logits])


def _powers(logit: Any, top: Any, total: Any) -> tuple[Any, Any]:
    power = np.exp(logit - top)
    return power, total + power


def _less_both(x: Any, first: Any, second: Any) -> Any:
    return x - first - second
