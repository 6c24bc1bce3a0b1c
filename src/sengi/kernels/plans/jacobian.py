"""The Gauss–Newton matrix JᵀJ of a block of samples, added to a running sum. J is never held whole."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.formula import Formula, derivative
from sengi.kernels.buffers import Matrix, allocate_rows
from sengi.kernels.plans.backward import deltas
from sengi.kernels.plans.forward import forward, softmax
from sengi.kernels.plans.recurrence import Recurrence, carried
from sengi.kernels.plans.scoring import Objective
from sengi.kernels.plans.sensitivity import Sensitivities
from sengi.kernels.plans.signals import Signals
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign, elementwise
from sengi.kernels.routines.product import ADD, multiply
from sengi.kernels.routines.randomness import Noise
from sengi.kernels.routines.tiles import widest_tile
from sengi.model.losses import CATEGORICAL, Loss


def jacobian_rows(
    program: Program,
    signals: Signals,
    params: Array,
    objective: Objective,
    targets: Array,
    weights: Array | float,
    gates: Mapping[int, Array] = {},
) -> Array:
    """The buffer that receives [J r] for a block of samples.

    J has a row for each output of each sample, scaled by the root of the loss's curvature there, and r is
    scaled to match. So JᵀJ stands for the Hessian of the summed loss, and Jᵀr is its gradient.

    The signals must hold separate windows. Given `gates`, as `Recurrence` takes them, the samples are
    consecutive steps of runs, and J follows the feedback and the hidden state.
    """
    size, outputs, width, dtype = params.size, signals.topology.outputs, signals.width, params.dtype
    rows = Recurrence(signals, gates) if gates else Sensitivities(signals)
    _differentiate(program, signals, params, objective.loss, rows)

    scales, residuals = (allocate_rows(outputs, width, dtype) for _ in range(2))
    knees = objective.knees(dtype)
    elementwise(
        program, _weighing(objective.loss), [signals.outputs, targets, weights, knees], [scales, residuals]
    )
    weighed = allocate_rows(outputs * width, size + 1, dtype)
    by_output = weighed.reshape(outputs, width, size + 1)
    rows.write(program, by_output[:, :, :size], scales)
    for part, residual in zip(by_output, residuals, strict=True):
        assign(program, part[:, size:], residual[:, None])
    return weighed


def add_gram_matrix(program: Program, total: Array, rows: Array) -> None:
    """Add rowsᵀ · rows to the upper triangle of `total`."""
    panel = widest_tile(rows.dtype)
    for start in range(0, len(total), panel):
        stop = start + panel
        left, right = Matrix.of(rows[:, :stop]).T, Matrix.of(rows[:, start:stop])
        multiply(program, Matrix.of(total[:stop, start:stop]), left, right, ADD)


def sampling(body: Program, total: Array, rows: Array, ticks: int, stride: int) -> Program:
    """A program that runs `body` for `stride` blocks at each tick, and adds an estimate of their JᵀJ to `total`.

    It takes one in `stride` of the `rows`, from a random one on, so that it falls in with no period of the data.
    Jᵀr stays exact, and goes into the last row of `total`.
    """
    program, jacobian = Program(), rows[:, :-1]
    turns = np.random.default_rng(0).integers(stride, size=(ticks, 1, 1)) + np.arange(stride)[:, None]
    factors = ((turns - np.arange(len(rows))) % stride == 0) * rows.dtype.type(stride**0.5)
    taken = allocate_rows(len(rows), jacobian.shape[1], rows.dtype)
    multiply(body, Matrix.of(total[-1:, :-1]), Matrix.of(rows[:, -1:]).T, Matrix.of(jacobian), ADD)
    elementwise(body, _taken, [factors.reshape(-1, len(rows), 1), jacobian, taken], [taken])
    program.repeat([body], stride, stride)
    add_gram_matrix(program, total[:-1, :-1], taken)
    return program


def _taken(factor: Any, value: Any, old: Any) -> Any:
    return np.where(factor > 0, factor * value, old)


def _differentiate(
    program: Program, signals: Signals, params: Array, loss: Loss, rows: Sensitivities | Recurrence
) -> None:
    """The partial derivatives of each carried value, by a backward pass from it.

    A hidden state makes for many of those, so its errors get buffers of their own and one forward pass serves all.
    """
    topology, last = signals.topology, len(signals.topology.layers)
    probabilities, seed = allocate_rows(topology.outputs, signals.width, params.dtype), signals.like(last)
    spare = {s: signals.like(s) for s in range(1, last) if topology.states and s not in topology.states}
    for number, (top, unit) in enumerate(carried(topology)):
        if not (number and topology.states):
            traces = forward(program, signals, params, Noise(), logits=loss.from_logits)
            if loss is CATEGORICAL:  # its Hessian is Σₖ pₖ (eₖ − p)(eₖ − p)ᵀ
                softmax(program, probabilities, signals.outputs, logarithms=True)
        for buffer in (buffer for signal, buffer in spare.items() if signal < top):
            assign(program, buffer, 0.0)
        handed = spare | rows.partials(program, number)
        error, direction = handed.get(top, seed), np.zeros((topology.widths[top], 1), params.dtype)
        direction[unit] = 1
        less = probabilities if top == last else 0.0
        elementwise(program, np.subtract, [direction, less], [signals.computed(top, error)])
        downwards = [delta for _, delta in deltas(program, signals, params, traces, error, handed, top=top)]
        rows.take(program, number, downwards[::-1])


@lru_cache(maxsize=64)
def _weighing(loss: Loss) -> Formula:
    def weighed(y: Any, target: Any, weight: Any, knee: Any) -> Any:
        slope = derivative(loss.formula(y, target, knee), y)
        root = np.sqrt(np.maximum(loss.curvature(y, target, knee), 1e-30))
        return tuple(np.where(target == target, np.sqrt(weight) * part, 0) for part in (root, slope / root))

    return Formula.of(weighed, 4)
