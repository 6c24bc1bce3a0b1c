"""Losses, each a formula of one output and its target."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from sengi import checks
from sengi.errors import InputError
from sengi.model import activations
from sengi.model.topology import Layer


@dataclass(frozen=True)
class Loss:
    """`formula(y, target, knee)` is the loss of one output.

    `curvature`, of the same three, is the positive weight that Gauss–Newton methods give that output.
    With `from_logits`, y is the last layer's sum and the formula includes the activation, which is the
    stable way. Scaling the targets by s scales the loss by s ** `power`; a power of 0 forbids scaling.
    `knee` is a size of error in the user's units, or one for each output, or None for one unit of the scaled target.
    """

    name: str
    formula: Callable[[Any, Any, Any], Any]
    curvature: Callable[[Any, Any, Any], Any]
    power: int = 0
    from_logits: bool = False
    target_range: tuple[float, float] = (-np.inf, np.inf)
    knee: float | tuple[float, ...] | None = None

    def __repr__(self) -> str:
        return self.name if self.knee is None else f"{self.name}({self.knee!r})"


def _huber(y: Any, target: Any, knee: Any) -> Any:
    size = abs(y - target)
    return np.where(size < knee, 0.5 * (y - target) ** 2, knee * (size - 0.5 * knee))


def _huber_curvature(y: Any, target: Any, knee: Any) -> Any:
    """The slope over the error, as in iteratively reweighted least squares."""
    return knee / np.maximum(abs(y - target), knee)


def _poisson(rate: Any, log_rate: Any, count: Any) -> Any:
    """Half the deviance: the negative log-likelihood, less its least possible value."""
    return rate - count + np.where(count > 0, count * (np.log(count) - log_rate), 0)


def _softplus_poisson(z: Any, count: Any, _: Any) -> Any:
    rate = activations.softplus(z)
    return _poisson(rate, np.where(z < -40, z, np.log(rate)), count)  # far below zero the rate underflows


def huber(delta: float | None = None) -> Loss:
    """Half the squared error up to `delta`, and a straight line beyond.

    `delta` is in the target's units. By default it is one standard deviation of a scaled target, else 1.
    """
    knee = None if delta is None else checks.real("delta", delta, above=0)
    return Loss("huber", _huber, _huber_curvature, 2, knee=knee)


SQUARED = Loss("mse", lambda y, target, _: (y - target) ** 2, lambda *_: 2, 2)
ABSOLUTE = Loss("mae", lambda y, target, _: abs(y - target), lambda y, t, _: 1 / (abs(y - t) + 1e-4), 1)

_likelihood = partial(Loss, from_logits=True)
BINARY = _likelihood(
    "cross_entropy",
    lambda z, target, _: activations.softplus(z) - target * z,
    lambda z, *_: activations.logis(z) * activations.logis(-z),
    target_range=(0, 1),
)
# Here y is the logarithm of the softmax, which the kernels compute from the whole layer's logits.
CATEGORICAL = _likelihood(
    "cross_entropy",
    lambda y, target, _: np.where(target > 0, -target * y, 0),
    lambda y, *_: np.exp(y),
    target_range=(0, 1),
)
POISSON = _likelihood(
    "poisson",
    _softplus_poisson,
    lambda z, *_: activations.logis(z) ** 2 / (activations.softplus(z) + 1e-30),
    target_range=(0, np.inf),
)
LOG_POISSON = _likelihood(
    "poisson",
    lambda z, count, _: _poisson(np.exp(z), z, count),
    lambda z, *_: np.exp(z),
    target_range=(0, np.inf),
)

LossLike: TypeAlias = Loss | str

# For each name, the loss under any output activation, or the output activations that it serves.
_LOSSES: dict[str, Loss | dict[activations.Activation, Loss]] = {
    "mse": SQUARED,
    "mae": ABSOLUTE,
    "huber": huber(),
    "cross_entropy": {
        activations.logis: BINARY,
        activations.logissafe: BINARY,
        activations.softmax: CATEGORICAL,
    },
    "poisson": {activations.exp: LOG_POISSON, activations.softplus: POISSON},
}


def as_loss(value: LossLike, output: Layer) -> Loss:
    """The loss that `value` stands for in a network that ends in the layer `output`."""
    found = value if isinstance(value, Loss) else checks.named("loss", value, _LOSSES)
    if isinstance(found, Loss):
        return found
    if output.activation not in found:
        needed = " or ".join(repr(activation.name) for activation in found)
        raise InputError(
            f"The loss {value!r} needs the last layer's activation to be {needed}, "
            f"but it is {output.activation.name!r}."
        )
    if output.is_random:
        raise InputError(f"The loss {value!r} cannot score dropped outputs. Give the last layer no dropout.")
    if found[output.activation] is CATEGORICAL and output.units == 1:
        raise InputError("Softmax over one output is always 1. Use 'logis' with one output, or two outputs.")
    return found[output.activation]
