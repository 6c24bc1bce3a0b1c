"""The two structures of a model, NARX and state space, behind the few operations that a search needs."""

from typing import Protocol

import numpy as np

from sengi.checks import Array
from sengi.dynamics import narx, state_space
from sengi.dynamics.folds import Span
from sengi.dynamics.lags import Pattern
from sengi.dynamics.records import Records
from sengi.model.activations import ident
from sengi.model.topology import Topology
from sengi.network.network import Network


class Structure(Protocol):
    def least_squares(self, records: Records, spans: list[Span], pattern: Pattern) -> Network: ...

    def with_more_units(
        self, network: Network, records: Records, pattern: Pattern, units: int, random: np.random.Generator
    ) -> Network: ...

    def enlarged(
        self, network: Network, records: Records, pattern: Pattern, random: np.random.Generator
    ) -> Network: ...

    def frozen(self, network: Network, records: Records, pattern: Pattern) -> Array: ...


def of(pattern: Pattern) -> Structure:
    return state_space if pattern.states else narx


def units_of(network: Network) -> int:
    return sum(layer.units for layer in network.topology.layers if layer.activation != ident)


def decay_groups(topology: Topology) -> Array:
    """For each parameter, the weight decay that it shares with the rest of its tap, or of one input's lags.

    So the evidence can shrink what a smooth or idle input leaves undetermined, whatever the other weights need.
    """
    groups = np.zeros(topology.size, np.intp)
    for index, layer in enumerate(topology.layers):
        topology.matrix(groups, index)[-1] = groups.max() + 1
        for tap, weights in zip(layer.taps, topology.tap_weights(groups, index), strict=True):
            weights[:] = groups.max() + 1 + (0 if tap.source else np.arange(topology.inputs)[:, None])
    return groups - 1
