"""NARX models in standard units: building, growing and merging them.

Each is y = x·linear + tanh(x·hidden)·output, where x is the lagged values and a 1. With no units it is linear.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from sengi.checks import Array
from sengi.dynamics.folds import Span, with_past
from sengi.dynamics.lags import Lags, Pattern, regressors
from sengi.dynamics.records import Records
from sengi.model.topology import FEEDBACK
from sengi.network.narx import NARX
from sengi.network.network import Network

_TRACE = 1e-10  # of ridge for each row, to keep collinear lags apart


def build(lags: Lags, records: Records, linear: Array, *units: Array) -> NARX:
    """A network from its `linear` weights, and its hidden and output ones if it has units. Its outputs rest at 0."""
    params = np.concatenate([weights.ravel() for weights in (*units, linear)])
    return _blank(lags, records.inputs, len(units[1]) if units else 0, records.outputs).like(params, 0)


@lru_cache(maxsize=64)
def _blank(lags: Lags, inputs: int, units: int, outputs: int) -> NARX:
    sizes, activations = [inputs, *[units] * bool(units), outputs], ["tanh"] * bool(units) + ["ident"]
    network = NARX(sizes, activations, *lags, dtype=np.float64, seed=0)
    network.rest, network.origin = np.zeros(outputs), "learned"
    return network


def lags_of(network: Network) -> Lags:
    return Lags(*(tuple(network.topology.lags(signal)) for signal in (0, FEEDBACK)))


def weights_of(network: Network) -> tuple[Array, Array, Array]:
    """Views of the linear, hidden and output weights, as `build` takes them."""
    topology, units = network.topology, sum(network.topology.widths[1:-1])
    first, last = (topology.matrix(network.params, index) for index in (0, len(topology.layers) - 1))
    return last[units:], first[:, :units], last[:units]


def frozen(network: Network, records: Records, pattern: Pattern) -> Array:
    """The directions that training must leave alone: every answer to an integrating output's level."""
    levels, (_, hidden, output) = (
        level_directions(lags_of(network), records, pattern.integrating),
        weights_of(network),
    )
    first, last = (np.kron(levels, np.eye(width)) for width in output.shape)
    return np.vstack(
        [
            np.pad(first, ((0, 0), (0, network.params.size - hidden.size))),
            np.pad(last, ((0, 0), (hidden.size + output.size, 0))),
        ]
    )


def level_directions(lags: Lags, records: Records, outputs: Sequence[int]) -> Array:
    """Unit rows over the regressors: what each of `outputs` does to them when its whole level shifts."""
    rows = np.zeros((len(outputs), lags.size(records) + 1))
    for row, output in zip(rows, outputs, strict=True):
        row[len(lags.inputs) * records.inputs + output : -1 : records.outputs] = len(lags.feedback) ** -0.5
    return rows


def least_squares(records: Records, spans: list[Span], pattern: Pattern) -> NARX:
    """The linear ARX model. An integrating output's weights sum to 1 for itself, and to 0 for the others."""
    lags = pattern.lags
    X, Y = regressors(records, spans, *lags)
    levels = level_directions(lags, records, pattern.integrating)
    fixed = levels.T @ np.eye(records.outputs)[list(pattern.integrating)] * len(lags.feedback) ** -0.5
    if pattern.integrating:
        X, Y = X - X @ levels.T @ levels, Y - X @ fixed
    weights = np.linalg.solve(X.T @ X + _TRACE * (len(X) + 1) * np.eye(X.shape[1]), X.T @ Y)
    return build(lags, records, fixed + weights - levels.T @ (levels @ weights))


def constant(records: Records, spans: list[Span]) -> NARX:
    """The model that always gives the mean."""
    model, y = last_value(records), np.concatenate(with_past(records, spans, 0)[1])
    model.weights[0], model.biases[0] = 0, np.nansum(y, axis=0) / np.isfinite(y).sum(axis=0).clip(1)
    return model


def last_value(records: Records) -> NARX:
    """The model that repeats the last output."""
    lags = Lags((1,) * bool(records.inputs), (1,))
    return build(lags, records, np.eye(lags.size(records) + 1, records.outputs, -records.inputs))


def with_more_units(
    network: Network, records: Records, pattern: Pattern, units: int, random: np.random.Generator
) -> NARX:
    """New units start with no say in the output, so the model is as before, and blind to its integrators' levels."""
    levels = level_directions(lags_of(network), records, pattern.integrating)
    linear, hidden, output = weights_of(network)
    lagged = len(hidden) - 1
    new = np.vstack([random.normal(0, lagged**-0.5, (lagged, units)), random.uniform(-1, 1, (1, units))])
    new -= levels.T @ (levels @ new)
    return build(
        lags_of(network), records, linear, np.hstack([hidden, new]), np.pad(output, ((0, units), (0, 0)))
    )


def enlarged(network: Network, records: Records, pattern: Pattern, random: np.random.Generator) -> NARX:
    return with_lags(network, records, pattern.lags)


def with_lags(network: Network, records: Records, lags: Lags) -> NARX:
    """The same model, reading further lags with zero weights."""

    def names(lags: Lags) -> list[tuple[str, int, int]]:
        sides = (("u", lags.inputs, records.inputs), ("y", lags.feedback, records.outputs), ("1", [0], 1))
        return [
            (side, lag, column) for side, own, columns in sides for lag in own for column in range(columns)
        ]

    places = {name: row for row, name in enumerate(names(lags))}
    spread = np.eye(len(places))[:, [places[name] for name in names(lags_of(network))]]
    linear, hidden, output = weights_of(network)
    return build(lags, records, spread @ linear, spread @ hidden, output)


def merged(members: Sequence[Network], records: Records) -> NARX:
    """One network that takes the mean of the members' steps."""
    lags = Lags.union(map(lags_of, members))
    linear, hidden, output = zip(
        *(weights_of(with_lags(member, records, lags)) for member in members), strict=True
    )
    return build(lags, records, np.mean(linear, axis=0), np.hstack(hidden), np.vstack(output) / len(members))
