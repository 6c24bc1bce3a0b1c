"""One step of a network as a function of CasADi's symbols, built a layer at a time."""

import operator
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from sengi.checks import Array
from sengi.errors import InputError
from sengi.extras import import_extra
from sengi.model.topology import Layer
from sengi.network.transition import Transition

if TYPE_CHECKING:
    from sengi.network.network import Network

MAX_PARAMETERS, MAX_STATE = 1_000_000, 100_000
_NAMES = {"maximum": "fmax", "minimum": "fmin", "absolute": "fabs", "arctan": "atan", "where": "if_else"}
_NAMES |= {"less": "lt", "less_equal": "le", "equal": "eq"}
_OPERATORS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}
_OPERATORS |= {"divide": operator.truediv, "power": operator.pow}


def to_casadi(network: "Network") -> Any:
    casadi = import_extra("casadi", "casadi", "to_casadi", InputError)
    transition, (inputs, outputs) = Transition(network), network.scaling_or_neutral
    if network.params.size > MAX_PARAMETERS or transition.size > MAX_STATE:
        raise InputError(
            f"This network has {network.params.size:,} parameters and remembers {transition.size:,} numbers; "
            f"the limits for CasADi are {MAX_PARAMETERS:,} and {MAX_STATE:,}. Use advance, or a smaller network."
        )
    state, u = casadi.SX.sym("state", transition.size), casadi.SX.sym("u", network.topology.inputs)
    given = _entries(transition.scale.applied(state)), _entries(inputs.applied(u))
    after, y = transition.computed(*given, partial(_layer, casadi))
    results = transition.scale.undone(_column(casadi, after)), outputs.undone(_column(casadi, y))
    return casadi.Function("step", [state, u], results, ["state", "u"], ["next_state", "y"])


def _layer(casadi: ModuleType, layer: Layer, sources: Array, matrix: Array) -> Array:
    sums = casadi.mtimes(matrix[: len(sources)].T, _column(casadi, sources)) + matrix[-1] * layer.bias
    if (formula := layer.activation.formula) is None:
        powers = casadi.exp(sums - casadi.mmax(sums))
        return _entries(powers / casadi.sum1(powers))
    constant = partial(casadi.SX, sums.sparsity())
    return _entries(*formula.interpret([sums], constant, partial(_operate, casadi)))


def _operate(casadi: ModuleType, op: str, *args: Any) -> Any:
    match op, args:
        case "negative", [x]:
            return -x
        case "sigmoid", [x]:
            return (1 + casadi.tanh(x / 2)) / 2
        case "softplus", [x]:
            return casadi.if_else(x > 0, x + casadi.log1p(casadi.exp(-x)), casadi.log1p(casadi.exp(x)))
    return (_OPERATORS.get(op) or getattr(casadi, _NAMES.get(op, op)))(*args)


def _entries(column: Any) -> Array:
    return np.fromiter(column.elements(), object)


def _column(casadi: ModuleType, entries: Array) -> Any:
    return casadi.vertcat(casadi.SX(0, 1), *entries)
