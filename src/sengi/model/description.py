"""A topology as JSON data, and back. Reading builds the same checked objects that users' calls do."""

from typing import Any

from sengi import checks
from sengi.formula import Formula
from sengi.model.activations import Activation
from sengi.model.topology import MAX_LAYERS, Layer, Tap, Topology


def topology_to_json(topology: Topology) -> dict[str, Any]:
    layers = [
        {
            "units": layer.units,
            "activation": _activation_to_json(layer.activation),
            "taps": [{"source": tap.source, "lags": list(tap.lags)} for tap in layer.taps],
            "bias": layer.bias,
            "dropout": layer.dropout,
        }
        for layer in topology.layers
    ]
    return {"inputs": topology.inputs, "layers": layers, "settling": topology.settling}


def topology_from_json(data: dict[str, Any]) -> Topology:
    checks.whole("The number of layers", len(data["layers"]), 1, MAX_LAYERS)
    layers = (
        Layer(
            layer["units"],
            _activation_from_json(layer["activation"]),
            tuple(Tap(tap["source"], tuple(tap["lags"])) for tap in layer["taps"]),
            layer["bias"],
            layer["dropout"],
        )
        for layer in data["layers"]
    )
    return Topology(data["inputs"], tuple(layers), data["settling"])


def _activation_to_json(activation: Activation) -> dict[str, Any]:
    return {
        "name": activation.name,
        "formula": activation.formula and activation.formula.to_json(),
        "declared_slope": activation.declared_slope and activation.declared_slope.to_json(),
        "noisy": activation.noisy,
        "dropout": activation.dropout,
    }


def _activation_from_json(data: dict[str, Any]) -> Activation:
    formula, slope = (
        None if data[key] is None else Formula.from_json(data[key]) for key in ("formula", "declared_slope")
    )
    return Activation(str(data["name"]), formula, slope, checks.flag("noisy", data["noisy"]), data["dropout"])
