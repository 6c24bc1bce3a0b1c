"""A network as the contents of a file, and back."""

import re
from typing import Any, TypeVar

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.model.description import topology_from_json, topology_to_json
from sengi.network.actions import actions_from_json, actions_to_json
from sengi.network.network import Network
from sengi.network.origin import ORIGINS
from sengi.network.ranges import Ranges
from sengi.network.scaling import Scale, Scaling
from sengi.network.spaces import spaces_from_json, spaces_to_json
from sengi.storage.container import Contents

N = TypeVar("N", bound=Network)

# The types of label that a file can hold. Dates and bytes are written as text.
_LABEL_TYPES = {"U": "str", "T": "str", "S": "bytes", "O": "object"}
_LABEL_TYPE = re.compile(r"str|bytes|object|bool|(u?int|float)\d+|(datetime|timedelta)64(\[\w+\])?")
MAX_LABEL_TEXT = 10_000_000  # NumPy pads every label to the longest


def network_to_contents(network: Network, params: Array | None = None) -> Contents:
    """All that a file keeps of a network, with other `params` than its own if they are given."""
    params = network.params if params is None else params
    if not np.isfinite(params).all():
        raise InputError("This network holds NaN or infinite parameters, so a file of it would be of no use.")
    document: dict[str, Any] = {
        "kind": network.kind,
        "topology": topology_to_json(network.topology),
        "origin": network.origin,
        "input_names": network.input_names,
        "output_names": network.output_names,
        "units": network.units,
        "classes": None if network.classes is None else classes_to_json(network.classes),
        "multi_label": network.multi_label,
        "actions": None if network.actions is None else actions_to_json(network.actions),
        "settings": {name: getattr(network, name) for name in network.saved_attributes},
    }
    if network.spaces is not None:
        document["spaces"] = spaces_to_json(network.spaces)
    if network.max_bytes is not None:
        document["max_bytes"] = network.max_bytes
    arrays = {"params": params}
    if network.ranges is not None:
        arrays["ranges"] = np.hstack(network.ranges)
    if network.rest is not None:
        arrays["rest"] = network.rest
    if network.scaling is not None:
        arrays |= {side: np.stack(scale) for side, scale in network.scaling._asdict().items()}
    return Contents({"network": document}, {f"network.{name}": array for name, array in arrays.items()})


def network_from_contents(contents: Contents, kind: type[N]) -> N:
    document, arrays = contents.document["network"], contents.arrays
    topology = topology_from_json(document["topology"])
    params = checked(arrays["network.params"], (topology.size,))
    network = object.__new__(kind)
    Network.__init__(network, topology, params.dtype)
    network.params = params
    network.origin = checks.named("origin", document["origin"], ORIGINS)
    if "network.inputs" in arrays:
        sides = {"inputs": topology.inputs, "outputs": topology.outputs}
        network.scaling = Scaling(
            *(scale_from_array(arrays[f"network.{side}"], size) for side, size in sides.items())
        )
    if "network.rest" in arrays:
        network.rest = checked(arrays["network.rest"], (topology.outputs,))
    if "network.ranges" in arrays:
        ends = checked(arrays["network.ranges"], (2, topology.inputs + topology.outputs)).astype(np.float64)
        network.ranges = Ranges(*np.hsplit(np.sort(ends, axis=0), [topology.inputs]))
    if "max_bytes" in document:
        network.max_bytes = checks.whole("max_bytes", document["max_bytes"])
    if document["classes"] is not None:
        network.classes = classes_from_json(document["classes"], max(topology.outputs, 2))
    network.multi_label = checks.flag("multi_label", document["multi_label"])
    if document["actions"] is not None:
        network.actions = actions_from_json(document["actions"], topology.outputs)
        if "spaces" in document:
            network.spaces = spaces_from_json(
                document["spaces"], topology.inputs, topology.outputs, network.actions
            )
    network.input_names = names_from_json(document["input_names"], topology.inputs)
    network.output_names = names_from_json(
        document["output_names"], topology.outputs if network.classes is None else 1
    )
    network.units = {str(name): str(unit) for name, unit in document["units"].items()}
    for name in kind.saved_attributes:
        setattr(network, name, document["settings"][name])
    return network


def checked(array: Array, shape: tuple[int, ...]) -> Array:
    """An array from a file, if it is finite and of the right shape."""
    if array.shape != shape or array.dtype.kind != "f" or not np.isfinite(array).all():
        raise ValueError(f"an array of {array.dtype} and shape {array.shape} should be {shape} finite floats")
    return array


def table(array: Array, columns: int) -> Array:
    """An array from a file, if it is rows of so many floats. They need not be finite."""
    if array.shape[1:] != (columns,) or array.dtype.kind != "f":
        raise ValueError(
            f"an array of {array.dtype} and shape {array.shape} should be rows of {columns} floats"
        )
    return array


def scale_from_array(array: Array, size: int) -> Scale:
    scale = Scale(*checked(array, (2, size)).astype(np.float64))
    if not (scale.scale >= np.finfo(float).tiny).all():
        raise ValueError("a scale is not positive")
    return scale


def names_from_json(names: Any, size: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    if not isinstance(names, list) or len(names) != size or not all(isinstance(name, str) for name in names):
        raise ValueError(f"{checks.brief(names)} should be {size} names")
    return tuple(names)


def classes_to_json(classes: Array) -> dict[str, Any]:
    if classes.dtype.kind == "S":
        plain = np.strings.decode(classes, "latin-1")
    else:
        plain = classes.astype(str) if classes.dtype.kind == "M" else classes
    values = plain.tolist()
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    for value in values:
        if type(value) not in (str, int, float, bool) or value in (np.inf, -np.inf):
            raise InputError(
                f"A model file holds labels that are text, finite numbers, booleans or NumPy dates, but "
                f"{checks.brief(value)} is a {type(value).__name__}. Convert net.classes to one of those."
            )
    _check_length(values)
    return {"type": _LABEL_TYPES.get(classes.dtype.kind, classes.dtype.name), "values": values}


def classes_from_json(data: dict[str, Any], size: int) -> Array:
    values, name = data["values"], data["type"]
    is_plain = isinstance(values, list) and all(isinstance(value, str | int | float) for value in values)
    if not is_plain or len(values) != size or not _LABEL_TYPE.fullmatch(name):
        raise ValueError(f"the classes should be {size} plain labels")
    _check_length(values)
    classes = (
        np.strings.encode(np.array(values, str), "latin-1") if name == "bytes" else np.array(values, name)
    )
    if classes_to_json(classes)["values"] != values:
        raise ValueError(f"the classes should be labels of the type {name}")
    return classes


def _check_length(labels: list[Any]) -> None:
    if len(labels) * max(len(str(label)) for label in labels) > MAX_LABEL_TEXT:
        raise InputError(
            f"The number of classes times the length of the longest label is over {MAX_LABEL_TEXT:,}."
        )
