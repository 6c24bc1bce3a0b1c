"""Building one network from layers with known weights, and from whole networks."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.model.activations import Activation
from sengi.model.topology import FEEDBACK, Layer, Tap, Topology
from sengi.network.network import Network


class Wire(NamedTuple):
    """A signal, as it was `lag` steps ago, times weights of shape (its values, the reader's)."""

    source: int
    lag: int
    weights: Array


class Wiring:
    """Signals are numbered as in a `Topology`, so a layer can name its own past, or that of a later one."""

    def __init__(self, inputs: int) -> None:
        self._widths = [inputs]
        self._layers: list[Layer] = []
        self._params: list[Array] = []

    @property
    def next_signal(self) -> int:
        return len(self._widths)

    def add(self, activation: Activation, wires: Iterable[Wire], bias: Any = None) -> int:
        """A layer's signal. Wires from the same signal and lag add up."""
        sums: dict[int, dict[int, Array]] = {}
        for source, lag, weights in wires:
            by_lag, units = sums.setdefault(source, {}), weights.shape[1]
            by_lag[lag] = by_lag.get(lag, 0) + weights
        below = self.next_signal - 1
        sums.setdefault(below, {0: np.zeros((self._widths[below], units))})  # as every layer must
        taps = tuple(Tap(source, tuple(by_lag)) for source, by_lag in sums.items())
        self._layers.append(Layer(units, activation, taps, bias is not None))
        self._params += [weights.ravel() for by_lag in sums.values() for weights in by_lag.values()]
        self._params += [] if bias is None else [np.broadcast_to(bias, units)]
        self._widths.append(units)
        return below + 1

    def graft(self, network: Network, inputs: Sequence[Wire]) -> int:
        """The last signal of a network that runs free, in its own units, on the sum of some wires."""
        topology, before = network.topology, self.next_signal - 1
        for index, layer in enumerate(topology.layers):
            wires: list[Wire] = []
            for tap, by_lag in zip(layer.taps, topology.tap_weights(network.params, index), strict=True):
                source = before + (len(topology.layers) if tap.source == FEEDBACK else tap.source)
                for lag, weights in zip(tap.lags, by_lag, strict=True):
                    fed = (Wire(wire.source, wire.lag + lag, wire.weights @ weights) for wire in inputs)
                    wires += [Wire(source, lag, weights)] if tap.source else fed
            self.add(layer.activation, wires, network.biases[index] if layer.bias else None)
        return self.next_signal - 1

    def network(self, dtype: Any = np.float64) -> Network:
        network = Network(Topology(self._widths[0], tuple(self._layers)), dtype, 0)
        network.params, network.origin = np.concatenate(self._params), "learned"
        return network


def parts(*sizes: int) -> list[Array]:
    """For a signal that is made of parts of these sizes, the weights that pick each of them out."""
    return np.hsplit(np.eye(sum(sizes)), np.cumsum(sizes)[:-1])
