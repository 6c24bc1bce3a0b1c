"""A network in the user's units, on numbers that are not plain: symbols and derivatives."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.formula import Symbol
from sengi.formula.arrays import TracedArray, array
from sengi.formula.symbol import ARRAYS
from sengi.network.arrays import as_numbers, as_recordings, refuse_values
from sengi.network.scaling import Scale
from sengi.network.transition import Transition

if TYPE_CHECKING:
    from sengi.network.network import Network

_CHANGES = 2**22  # numbers in the widest layer, for a block of a Jacobian's rows


def is_traced(values: Any) -> bool:
    """Whether a number or a vector holds a symbol, as those in a simulator do."""
    if isinstance(values, list | tuple) or (isinstance(values, np.ndarray) and values.dtype == object):
        values = values.flat if isinstance(values, np.ndarray) else values
        return any(isinstance(value, Symbol | TracedArray) for value in values)
    return isinstance(values, Symbol | TracedArray)


def advance(network: "Network", state: Any, x: Any) -> tuple[Any, Any]:
    """The next state and the outputs: arrays, or tuples where symbols come in no array."""
    transition, (inputs, outputs) = Transition(network), network.scaling_or_neutral
    if not is_traced(state) and not is_traced(x):
        state, x = as_vector("state", state, transition.size), as_vector("x", x, network.topology.inputs)
        after, y = transition.step(transition.scale.applied(state), inputs.applied(x))
        return transition.scale.undone(after), outputs.undone(y)
    given = _inward("state", state, transition.scale), _inward("x", x, inputs)
    traced = transition.traced(*given)
    results = _outward(traced[0], transition.scale), _outward(traced[1], outputs)
    in_arrays = ARRAYS.get() and any(isinstance(part, np.ndarray | TracedArray) for part in (state, x))
    return (array(results[0]), array(results[1])) if in_arrays else results


def traced_prediction(network: "Network", x: Any) -> Any:
    if network.warmup:
        raise InputError(
            "This network has memory, which a simulator must keep in its state. Start from "
            "tuple(net.stream().state), and call state, y = net.advance(state, x)."
        )
    return advance(network, (), x)[1]


def as_vector(name: str, values: Any, size: int) -> Array:
    """So many finite doubles, from a number, a vector, a row or a column."""
    vector = as_numbers(name, () if values is None and not size else values).astype(np.float64)
    if vector.size != size or vector.squeeze().ndim > 1:
        raise InputError(
            f"{name} has shape {vector.shape}, but it must be a vector of {count(size, 'number')}."
        )
    if not np.isfinite(vector).all():
        refuse_values(name, [vector.reshape(1, size)], vector.dtype)
    return vector.reshape(size)


def jacobian(network: "Network", X: Any) -> Array:
    topology, (inputs, outputs) = network.topology, network.scaling_or_neutral
    if network.warmup:
        raise InputError(
            "jacobian is for a network without memory. For a plant, use linearize, or differentiate to_casadi()."
        )
    given = as_recordings("X", X, topology, network.input_names)
    if given.several:
        raise InputError(
            "jacobian takes one array of rows, but X is a list of them. Join them with np.vstack."
        )
    rows, transition = given.arrays[0], Transition(network)
    if not np.isfinite(rows).all():
        refuse_values("X", [rows], np.dtype(float))
    result = np.empty((len(rows), topology.outputs, topology.inputs))
    block = max(1, _CHANGES // ((1 + topology.inputs) * max(topology.widths)))
    for start in range(0, len(rows), block):
        values = inputs.applied(rows[start : start + block])[:, None]
        changes = np.broadcast_to(np.diag(1 / inputs.scale), (len(values), topology.inputs, topology.inputs))
        x = np.concatenate([values, changes], axis=1)
        result[start : start + block] = (transition.moved(x[..., :0], x)[1][:, 1:] * outputs.scale).swapaxes(
            1, 2
        )
    return result[0] if given.one_sample else result


def _inward(name: str, values: Any, scale: Scale) -> list[Any]:
    values = [] if values is None else list(values) if np.iterable(values) else [values]
    if any(map(np.iterable, values)):
        raise InputError(
            f"In a simulator, {name} must be one vector. Flatten it, or make a call for each row."
        )
    if len(values) != len(scale.offset):
        raise InputError(
            f"{name} has {count(len(values), 'number')}, but this network takes {len(scale.offset)}."
        )
    sides = scale.offset.tolist(), scale.scale.tolist()
    return [(value + -offset) * (1 / size) for value, offset, size in zip(values, *sides, strict=True)]


def _outward(values: list[Any], scale: Scale) -> tuple[Any, ...]:
    sides = scale.offset.tolist(), scale.scale.tolist()
    return tuple(value * size + offset for value, offset, size in zip(values, *sides, strict=True))
