"""What the networks of a search learn, and how their outputs are scored."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.model.activations import Activation, ident, softmax
from sengi.model.losses import CATEGORICAL, SQUARED, Loss

_LEAST_CHANCE = 1e-6  # so that one wrong label cannot decide a search


class Goal(NamedTuple):
    loss: Loss
    activation: Activation  # of the last layer
    errors: Callable[[Array, Array], Array]  # of outputs, given their targets
    negligible: float = 0.0  # a fall in the error that is not worth a long run

    def error(self, outputs: Array, y: Array, weights: Array) -> float:
        """The weighted mean over the rows, of the sum over the outputs."""
        return float(np.average(np.nansum(self.errors(outputs, y), axis=1), weights=weights))


def _laplace(log_size: Any, size: Any, _: Any = None) -> Any:
    """The negative log-likelihood of an error of this `size`, if its mean size is exp(`log_size`), less its least."""
    return size * np.exp(-log_size) + log_size - 1 - np.log(size + 1e-30)


VALUES = Goal(SQUARED, ident, lambda outputs, y: (outputs - y) ** 2)
CLASSES = Goal(CATEGORICAL, softmax, lambda chances, y: -y * np.log(np.maximum(chances, _LEAST_CHANCE)), 1e-3)
SIZES = Goal(Loss("laplace", _laplace, lambda *_: 1), ident, _laplace)
