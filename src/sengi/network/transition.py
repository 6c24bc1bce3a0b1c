"""One step of a network as a function of a flat state: with its exact derivatives, or as a formula.

The state holds the outputs that were fed back, then each layer whose past is read, then the inputs. Each of them
has a value for every step that it is remembered, the newest first.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from sengi.checks import Array
from sengi.errors import InputError
from sengi.formula import Formula, derivative
from sengi.formula.symbol import lift
from sengi.model.activations import Activation, ident
from sengi.model.topology import FEEDBACK, Layer
from sengi.network.scaling import Scale

if TYPE_CHECKING:
    from sengi.network.network import Network

MAX_STATE = 5000


class Transition:
    """All in the network's own units. `scale` leads from those of the state to the user's."""

    def __init__(self, network: "Network") -> None:
        self.topology = topology = network.topology
        self._params, self._rest = network.params.astype(np.float64), network.scaled_rest
        self._places: dict[int, Array] = {}  # of each signal's past: (steps, values)
        self.size = 0
        for signal in (FEEDBACK, *range(1, len(topology.widths)), 0):
            shape = topology.memory[signal], topology.signal_widths[signal]
            self._places[signal] = self.size + np.arange(shape[0] * shape[1]).reshape(shape)
            self.size += self._places[signal].size
        self.inner = self.size - self._places[0].size  # how many come before the inputs
        self.scale = Scale.neutral(self.size)
        for signal, scale in zip((0, FEEDBACK), network.scaling_or_neutral, strict=True):
            if (places := self._places[signal]).size:
                self.scale.offset[places], self.scale.scale[places] = scale

    def of_signals(self, pasts: Sequence[Array]) -> Array:
        """The state from a runner's, which has (values, steps) for each signal with a past, the oldest first."""
        state = np.zeros(self.size)
        for places, past in zip(self._remembered(), pasts, strict=True):
            state[places] = past
        return state

    def signals(self, state: Array) -> list[Array]:
        return [state[places] for places in self._remembered()]

    def past(self, state: Array, signal: int) -> Array:
        """One signal's part of some states, as (..., steps, values), the newest first."""
        return state[..., self._places[signal]]

    def at_rest(self, x: Array) -> Array:
        """The state before a first step with the inputs `x`."""
        state = self.holding(np.zeros(self.inner), x)
        if self.topology.has_feedback:
            state[self._places[FEEDBACK]] = self._rest
        for _ in range(0 if self.topology.is_recurrent else self.topology.warmup):
            state = self.step(state, x)[0]
        return state

    def holding(self, inner: Array, x: Array) -> Array:
        """The state in which the inputs have always been `x`."""
        return np.concatenate([inner, np.tile(x, len(self._places[0]))])

    def standing(self, values: Mapping[int, Sequence[Any]]) -> list[Any]:
        """The state in which each signal has always had the same values."""
        return [value for signal, places in self._places.items() for _ in places for value in values[signal]]

    def step(self, state: Array, x: Array) -> tuple[Array, Array]:
        """The next state and the outputs."""
        after, y = self.moved(state[..., None, :], x[..., None, :])
        return after[..., 0, :], y[..., 0, :]

    def moved(self, state: Array, x: Array) -> tuple[Array, Array]:
        """As `step`, for rows that hold the values and then any number of small changes to them."""
        return self.computed(state, x, _with_changes)

    def matrices(self, state: Array, x: Array) -> tuple[Array, Array, Array, Array]:
        """A, B, C and D of the step's linear approximation."""
        if self.size > MAX_STATE:
            raise InputError(
                f"This model remembers {self.size:,} numbers; the limit for its matrices is {MAX_STATE:,}."
            )
        rows = np.vstack([np.concatenate([state, x]), np.eye(self.size + len(x))])
        after, y = (part[1:].T for part in self.moved(*np.hsplit(rows, [self.size])))
        return after[:, : self.size], after[:, self.size :], y[:, : self.size], y[:, self.size :]

    def loop_matrix(self, state: Array, x: Array) -> Array:
        """The part of A that has the poles: that of the state without its past inputs."""
        changes = (
            np.vstack([state, np.eye(self.inner, self.size)]),
            np.pad(x[None], ((0, self.inner), (0, 0))),
        )
        return self.moved(*changes)[0][1:, : self.inner].T

    def traced(self, state: Iterable[Any], x: Iterable[Any]) -> tuple[list[Any], list[Any]]:
        """As `step`, for symbols."""
        after, y = self.computed(_objects(state), _objects(x), _of_symbols)
        return list(after), list(y)

    def computed(
        self, state: Array, x: Array, compute: Callable[[Layer, Array, Array], Array]
    ) -> tuple[Array, Array]:
        """As `step`, in any arithmetic: `compute` gives a layer's outputs from its sources and its matrix."""
        now = [x]
        for index, layer in enumerate(self.topology.layers):
            sources = [
                state[..., self._places[tap.source][lag - 1]] if lag else now[tap.source]
                for tap in layer.taps
                for lag in tap.lags
            ]
            now.append(compute(layer, np.concatenate(sources, -1), self.topology.matrix(self._params, index)))
        parts = [state[..., :0]]
        for signal, places in self._places.items():
            if places.size:  # the last of `now` is what is fed back, too
                parts += [now[signal], state[..., places[:-1].ravel()]]
        return np.concatenate(parts, -1), now[-1]

    def _remembered(self) -> list[Array]:
        order = *range(len(self.topology.widths)), FEEDBACK
        return [self._places[signal][::-1].T for signal in order if self._places[signal].size]


def _with_changes(layer: Layer, sources: Array, matrix: Array) -> Array:
    rows = sources @ matrix[: sources.shape[-1]]
    sums, changes = rows[..., :1, :] + matrix[-1] * layer.bias, rows[..., 1:, :]
    values = sums if layer.activation == ident else layer.activation(sums)
    if layer.activation.formula is None:
        changes = values * (changes - (values * changes).sum(-1, keepdims=True))
    elif changes.size and layer.activation != ident:
        changes = changes * _true_slope(layer.activation)(sums)
    return np.concatenate([values, changes], -2)


@lru_cache(maxsize=64)
def _true_slope(activation: Activation) -> Formula:
    """Whatever slope it declares for training."""
    return Formula.of(lambda x: derivative(activation(x), x), 1)


def _of_symbols(layer: Layer, sources: Array, matrix: Array) -> Array:
    sums = [
        lift(sum((w * s for w, s in zip(column, sources, strict=False) if w), column[-1] * layer.bias))
        for column in matrix.T.tolist()
    ]
    if layer.activation.formula is not None:
        return _objects(map(layer.activation, sums))
    top = reduce(np.maximum, _objects(sums))
    powers = [np.exp(each - top) for each in sums]
    total = sum(powers)
    return _objects(power / total for power in powers)


def _objects(values: Iterable[Any]) -> Array:
    return np.fromiter(values, object)
