"""Reading the JSON in which nn.js and its successor, Toy-Neural-Network-JS, save a network.

Both write a matrix as a list of rows, outputs × inputs, and neither records its activation.
"""

import codecs
import json
from pathlib import Path
from typing import Any

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.classic.nnjs import NeuralNetwork
from sengi.errors import InputError
from sengi.model.activations import Activation, ActivationLike, as_activation, logis, tanh
from sengi.network.builders import MLP
from sengi.storage.damage import refusing_damage

MAX_BYTES = 64 * 2**20
LEARNING_RATE = 0.1  # the default of both libraries
_NNJS_SIZES = "inodes", "hnodes", "onodes"
TOY_SIZES = "input_nodes", "hidden_nodes", "output_nodes"


def holds_json(file: Path) -> bool:
    """A model file may start with a brace or a space too, but its first 8 bytes always include a zero."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        start = stream.read(4096)
    return b"\0" not in start[:8] and start.removeprefix(codecs.BOM_UTF8).lstrip()[:1] in (b"{", b"[")


def read_json(file: Path, activation: ActivationLike | None = None) -> MLP:
    """A `NeuralNetwork` from the form of nn.js, or an `MLP` with biases from that of its successor."""
    function = logis if activation is None else as_activation(activation)
    with refusing_damage(file, "a network from nn.js or Toy-Neural-Network-JS", MAX_BYTES):
        saved = json.loads(file.read_bytes())
        if not isinstance(saved, dict) or not saved.keys() & {*_NNJS_SIZES, *TOY_SIZES}:
            raise ValueError("it has neither 'inodes' nor 'input_nodes'")
        if saved.keys() & TOY_SIZES:
            return _toy_network(saved, function)
        if function in (logis, tanh):
            return _nnjs_network(saved, function)
    raise InputError(f"{file} is from nn.js, which has sigmoid or tanh, but activation is {function}.")


def _nnjs_network(saved: dict[str, Any], function: Activation) -> NeuralNetwork:
    inputs, hidden, outputs = (checks.whole(key, saved[key]) for key in _NNJS_SIZES)
    wih, who = (
        _matrix(saved, "wih", "matrix", hidden, inputs),
        _matrix(saved, "who", "matrix", outputs, hidden),
    )
    # The original's copies lose their rate, and an activation's name passed in its place had no effect.
    rate = LEARNING_RATE if saved.get("lr") in (None, "sigmoid", "tanh") else saved["lr"]
    network = NeuralNetwork(inputs, hidden, outputs, rate, function)
    network.wih, network.who = wih, who
    return network


def _toy_network(saved: dict[str, Any], function: Activation) -> MLP:
    inputs, hidden, outputs = (checks.whole(key, saved[key]) for key in TOY_SIZES)
    shapes = {
        "weights_ih": (hidden, inputs),
        "bias_h": (hidden, 1),
        "weights_ho": (outputs, hidden),
        "bias_o": (outputs, 1),
    }
    matrices = [_matrix(saved, key, "data", *shape) for key, shape in shapes.items()]
    network = MLP([inputs, hidden, outputs], [function] * 2, dtype=np.float64)
    network.params = np.concatenate([matrix.T.ravel() for matrix in matrices])
    network.origin = "learned"
    return network


def _matrix(saved: dict[str, Any], key: str, field: str, rows: int, cols: int) -> Array:
    match saved[key]:
        case {"rows": stated_rows, "cols": stated_cols, **rest} if isinstance(rest.get(field), list):
            values: Any = rest[field]
        case _:
            raise ValueError(f"{key} should have 'rows', 'cols' and a list {field!r}")
    is_full = len(values) == rows and all(isinstance(row, list) and len(row) == cols for row in values)
    if not is_full or (stated_rows, stated_cols) != (rows, cols):
        raise ValueError(f"by the numbers of nodes, {key} should be {rows} × {cols}")
    for row in values:
        for value in row:
            if type(value) not in (int, float) or not abs(value) < 1e308:
                found = "null, which is how JavaScript saves NaN" if value is None else checks.brief(value)
                raise ValueError(f"{key} should hold finite numbers, but it holds {found}")
    return np.array(values, np.float64)
