"""PyTorch's `Sequential`, as it predicts after `eval()`. The caller passes in `torch` itself."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from sengi.errors import InputError
from sengi.model import activations as act
from sengi.network.builders import MLP


def _gelu(module: Any, x: Any) -> Any:
    if module.approximate == "none":
        return act.gelu(x)
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


# The value of each elementwise module `m` at x.
FORMULAS: dict[str, Callable[[Any, Any], Any]] = {
    "CELU": lambda m, x: np.where(x > 0, x, m.alpha * np.expm1(x / m.alpha)),
    "ELU": lambda m, x: np.where(x > 0, x, m.alpha * np.expm1(x)),
    "GELU": _gelu,
    "Hardshrink": lambda m, x: np.where(abs(x) > m.lambd, x, 0),
    "Hardsigmoid": lambda m, x: np.clip(x + 3, 0, 6) / 6,
    "Hardswish": lambda m, x: x * np.clip(x + 3, 0, 6) / 6,
    "Hardtanh": lambda m, x: np.clip(x, m.min_val, m.max_val),
    "LeakyReLU": lambda m, x: np.where(x > 0, x, m.negative_slope * x),
    "LogSigmoid": lambda m, x: -act.softplus(-x),
    "Mish": lambda m, x: act.mish(x),
    "PReLU": lambda m, x: np.where(x > 0, x, m.weight.item() * x),
    "ReLU": lambda m, x: act.relu(x),
    "ReLU6": lambda m, x: np.clip(x, m.min_val, m.max_val),
    "RReLU": lambda m, x: np.where(x > 0, x, (m.lower + m.upper) / 2 * x),
    "SELU": lambda m, x: act.selu(x),
    "Sigmoid": lambda m, x: act.logis(x),
    "SiLU": lambda m, x: act.silu(x),
    "Softplus": lambda m, x: np.where(m.beta * x > m.threshold, x, act.softplus(m.beta * x) / m.beta),
    "Softshrink": lambda m, x: x - np.clip(x, -m.lambd, m.lambd),
    "Softsign": lambda m, x: x / (1 + abs(x)),
    "Tanh": lambda m, x: np.tanh(x),
    "Tanhshrink": lambda m, x: x - np.tanh(x),
    "Threshold": lambda m, x: np.where(x > m.threshold, x, m.value),
}
_KNOWN = {"Sequential", "Linear", "Softmax", "Dropout", "Identity", "Flatten", *FORMULAS}


@dataclass
class _Layer:
    """A `Linear`, and what follows it up to the next."""

    weights: Any  # (inputs, units)
    biases: Any
    activation: act.Activation = act.ident
    dropout: float = 0.0


def from_torch(model: Any, torch: Any) -> MLP:
    layers: list[_Layer] = []
    for place, module in _leaves("model", model, torch):
        match type(module).__name__:
            case "Linear":
                layers.append(_linear(place, module, layers))
            case "Dropout" if layers and module.p < 1:
                layers[-1].dropout += module.p * (1 - layers[-1].dropout)
            case "Flatten" if (module.start_dim, module.end_dim) != (1, -1):
                _refuse(place, module, "it must flatten each sample whole")
            case "Dropout" | "Flatten" | "Identity":
                pass
            case _ if layers:
                layers[-1].activation = _followed_by(layers[-1].activation, place, module)
            case _:
                _refuse(place, module, "an activation must come after a Linear")
    if not layers:
        _refuse("model", model, "it has no Linear layer")
    network = MLP(
        [len(layers[0].weights), *(layer.weights.shape[1] for layer in layers)],
        [layer.activation for layer in layers],
        bias=[layer.biases is not None for layer in layers],
        dropout=[layer.dropout for layer in layers],
        dtype=np.result_type(*(layer.weights for layer in layers)),
    )
    network.weights = [layer.weights for layer in layers]
    network.biases = [0 if layer.biases is None else layer.biases for layer in layers]
    network.origin = "learned"
    return network


def _leaves(place: str, module: Any, torch: Any) -> Iterator[tuple[str, Any]]:
    """The modules in the order that they run, each of them sure to do what its name says."""
    name, everywhere = type(module).__name__, torch.nn.modules.module
    if name not in _KNOWN or type(module) is not getattr(torch.nn, name):
        hint = " Use Softmax, and take the logarithm of the outputs" * (name == "LogSoftmax")
        reason = "sengi takes torch.nn's own Sequential, Linear, Dropout and activations, and no subclass"
        _refuse(place, module, f"{reason}.{hint}".rstrip("."))
    if module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module):
        _refuse(place, module, "a hook or a replaced forward method may change its result. Remove it first")
    if everywhere._global_forward_hooks or everywhere._global_forward_pre_hooks:
        _refuse(place, module, "a global forward hook may change its result. Remove it first")
    if name == "Sequential":
        for index, child in enumerate(module):
            yield from _leaves(f"{place}[{index}]", child, torch)
    else:
        yield place, module


def _linear(place: str, module: Any, below: list[_Layer]) -> _Layer:
    weight = module.weight
    if weight.is_meta:
        _refuse(place, module, "it is on the meta device, and has no weights")
    if str(weight.dtype) not in ("torch.float32", "torch.float64"):
        _refuse(place, module, f"it holds {weight.dtype}, not float32 or float64. Try model.float()")
    if below and weight.shape[1] != (given := below[-1].weights.shape[1]):
        _refuse(place, module, f"it takes {weight.shape[1]} inputs, but the layer before it gives {given}")
    return _Layer(weight.numpy(force=True).T, None if module.bias is None else module.bias.numpy(force=True))


def _followed_by(before: act.Activation, place: str, module: Any) -> act.Activation:
    """One activation that does `before` and then `module`: a built-in, if one has that formula."""
    name = type(module).__name__
    if before == act.softmax or (name == "Softmax" and before != act.ident):
        _refuse(place, module, "Softmax must be its layer's only activation")
    if name == "Softmax":
        if module.dim not in (None, 1, -1):
            _refuse(place, module, f"dim={module.dim} does not run along each sample's outputs")
        return act.softmax
    if name == "PReLU" and module.weight.numel() > 1:
        _refuse(place, module, "it has a slope for each unit, but a layer has one activation")
    label = name.lower() if before == act.ident else f"{before}_{name.lower()}"
    joined = act.activation(lambda x: FORMULAS[name](module, before(x)), label)
    return next((known for known in act.ACTIVATIONS.values() if known == joined), joined)


def _refuse(place: str, module: Any, reason: str) -> NoReturn:
    raise InputError(f"Cannot convert {place} ({type(module).__name__}): {reason}.")
