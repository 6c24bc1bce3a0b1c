"""A network as the JSON of Toy-Neural-Network-JS, if it fits that form."""

import json
from typing import Any

from sengi.errors import InputError
from sengi.formats.nnjs_json import LEARNING_RATE, TOY_SIZES
from sengi.model.activations import logis
from sengi.network.network import Network

_LARGEST_SHIFT = 1e6  # of a hidden sum, by folded offsets; in doubles that rounds it by about 1e-10


def toy_json(network: Network) -> str:
    """What `NeuralNetwork.deserialize` reads in Toy-Neural-Network-JS. Names and classes are left out."""
    if misfit := _misfit(network):
        raise InputError(
            "Toy-Neural-Network-JS reads a perceptron with one hidden layer and sigmoid on both layers, "
            f"but this model {misfit}. Export it as .mjs, which takes any model."
        )
    first, second = (network.topology.tap_weights(network.params, i)[0][0].T for i in range(2))
    offset, scale = network.scaling_or_neutral.inputs
    first = first / scale
    if not (abs(first) @ abs(offset) <= _LARGEST_SHIFT).all():
        raise InputError(
            "This network's inputs lie so far from zero that folding their scaling into the weights "
            "would change its outputs. Export it as .mjs, which keeps the scaling apart."
        )
    matrices = {
        "weights_ih": first,
        "weights_ho": second,
        "bias_h": (network.biases[0] - first @ offset)[:, None],
        "bias_o": network.biases[1][:, None],
    }
    saved: dict[str, Any] = dict(zip(TOY_SIZES, network.topology.widths, strict=True))
    for key, matrix in matrices.items():
        saved[key] = {"rows": matrix.shape[0], "cols": matrix.shape[1], "data": matrix.tolist()}
    return json.dumps(saved | {"learning_rate": getattr(network, "lr", LEARNING_RATE)}) + "\n"


def _misfit(network: Any) -> str | None:
    if not isinstance(network, Network):
        return f"is a {type(network).__name__}"
    layers, outputs = network.topology.layers, network.scaling_or_neutral.outputs
    others = [layer.activation for layer in layers if layer.activation.formula != logis.formula]
    faults = {
        "has delays or feedback": network.warmup,
        f"has {len(layers) - 1} hidden layers": len(layers) != 2,
        "has a shortcut past its hidden layer": len(layers[-1].taps) > 1,
        f"uses {' and '.join(dict.fromkeys(map(str, others)))}": others,
        "scales its outputs": not outputs.is_neutral,
    }
    return next((fault for fault, found in faults.items() if found), None)
