"""The loss over a block of samples, and its derivative by the outputs."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.formula import Formula, derivative
from sengi.kernels.buffers import allocate_rows
from sengi.kernels.plans.forward import softmax
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import elementwise
from sengi.model.losses import CATEGORICAL, Loss


class Objective(NamedTuple):
    """A loss, for targets that have been scaled."""

    loss: Loss
    target_scales: Array  # for each output

    def knees(self, dtype: np.dtype) -> Array:
        """The loss's knee for each scaled output, as a column."""
        return self.columns(dtype)[0]

    def columns(self, dtype: np.dtype) -> Array:
        """Two columns: each output's knee, and the worth of its loss in the user's units, where the greatest is 1."""
        loss, scales = self
        columns = np.empty((2, len(scales), 1), dtype)
        columns[0, :, 0] = 1 if loss.knee is None else np.divide(loss.knee, scales)
        columns[1, :, 0] = (scales / scales.max()) ** loss.power
        return columns


def score(
    program: Program,
    loss: Loss,
    columns: Array,
    outputs: Array,
    targets: Array,
    weights: Array | float,
    factor: float,
    totals: Array,
) -> Array:
    """Add the weighted loss to `totals`, in working units and in the user's. NaN targets are skipped.

    Returns the buffer that receives `factor` times the loss's derivative. The `columns` are an objective's, and may
    be changed later.
    """
    error = allocate_rows(len(outputs), outputs.shape[1], outputs.dtype)
    if loss is CATEGORICAL:
        softmax(program, error, outputs, logarithms=True)
    inputs = (outputs, targets, weights, *columns, factor, error)
    elementwise(program, _scoring(loss), inputs, [error], totals)
    return error


@lru_cache(maxsize=64)
def _scoring(loss: Loss) -> Formula:
    def scored(y: Any, target: Any, weight: Any, knee: Any, unit: Any, factor: Any, probability: Any) -> Any:
        value = loss.formula(y, target, knee)
        slope = probability - target if loss is CATEGORICAL else derivative(value, y)
        slope, value = (np.where(target == target, weight * part, 0) for part in (slope, value))
        return factor * slope, value, unit * value

    return Formula.of(scored, 7)
