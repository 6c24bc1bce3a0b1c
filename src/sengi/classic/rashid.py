"""The training rule of nn.js, from Tariq Rashid's *Make Your Own Neural Network*."""

from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.errors import DivergenceError
from sengi.kernels.buffers import Matrix, allocate
from sengi.kernels.plans.forward import forward
from sengi.kernels.plans.signals import Signals
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import elementwise
from sengi.kernels.routines.product import ADD, MULTIPLY, multiply
from sengi.kernels.routines.randomness import Noise
from sengi.model.topology import Topology
from sengi.network.arrays import refuse_values

_LARGEST_CHANGE = 1e100


class RashidStep:
    """With e = target − output, each layer's weights gain rate · (its error ∘ its slope) · its inputsᵀ.

    The hidden error is whoᵀ·e. That leaves out the output's slope, so it is not the gradient, but it
    learns faster. A NaN target is skipped.
    """

    def __init__(self, topology: Topology, params: Array) -> None:
        signals = Signals(topology, params.dtype, 1)
        self._x, self._rate, self._faults = signals.values[0][:, 0], np.zeros(1), np.zeros(1)
        self._target, error = (allocate((topology.outputs, 1), params.dtype) for _ in range(2))
        weights = [Matrix.of(topology.matrix(params, index)) for index in range(2)]

        self._measure = program = Program()
        hidden, output = (trace.slopes for trace in forward(program, signals, params, Noise()))
        assert hidden is not None
        assert output is not None
        elementwise(
            program, _output_error, [signals.values[2], self._target, self._rate, output], [error, output]
        )
        multiply(program, Matrix.of(hidden), weights[1], Matrix.of(error), MULTIPLY)
        for factor in (signals.values[0], hidden, output):
            elementwise(program, _is_wild, [factor], [], self._faults)

        self._update = Program()
        for index, delta in enumerate((hidden, output)):
            multiply(self._update, weights[index], signals.sources(index), Matrix.of(delta).T, ADD)

    def take(self, x: Array, target: Array, rate: float) -> None:
        self._x[:], self._target[:, 0], self._rate[0], self._faults[0] = x, target, rate, 0
        self._measure.run()
        if self._faults[0]:
            self._refuse(rate)
        self._update.run()

    def _refuse(self, rate: float) -> None:
        if not np.isfinite(self._x).all():
            refuse_values("x", [self._x[None]], self._x.dtype)
        if np.isinf(self._target).any():
            refuse_values("target", [self._target.T], self._x.dtype, nan_allowed=True)
        raise DivergenceError(
            f"A step at the learning rate {rate:g} would overflow the weights, so it was not taken. "
            "Lower lr, and keep inputs and targets near the range from -1 to 1."
        )


def _output_error(output: Any, target: Any, rate: Any, slope: Any) -> tuple[Any, Any]:
    error = np.where(target == target, rate * (target - output), 0)
    return error, error * slope


def _is_wild(x: Any) -> Any:
    return ~(abs(x) < _LARGEST_CHANGE)
