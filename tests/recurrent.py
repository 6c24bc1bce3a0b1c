"""Networks with a hidden state, for the tests: state-space models, and any tangle of taps."""

import numpy as np

import sengi as sg
from sengi.model.topology import FEEDBACK, Layer, Tap, Topology


def state_space(states=3, units=4, inputs=2, outputs=2, settling=4, dtype=np.float64):
    """A nonlinear state-space model with an observer and feed-through."""
    layers = (
        Layer(units, sg.tanh, (Tap(2, (1,)), Tap(0, (1, 2)))),
        Layer(states, sg.ident, (Tap(1), Tap(2, (1,)), Tap(0, (1,)), Tap(FEEDBACK, (1,)))),
        Layer(outputs, sg.ident, (Tap(2), Tap(0))),
    )
    return sg.Network(Topology(inputs, layers, settling), dtype, seed=0).mutate(1, 0.25)


def tangle(seed, dtype=np.float64):
    """A random network with a hidden state, whose layers read any signals at any lags that they may."""
    rng = np.random.default_rng(seed)
    inputs, depth = int(rng.integers(3)), int(rng.integers(1, 4))

    def layer(index):
        others = [s for s in range(FEEDBACK, depth + 1) if rng.random() < 0.4]
        sources = [s for s in rng.permutation(list({index, *others})).tolist() if s or inputs] or [1]
        least = [int(not 0 <= source <= index) for source in sources]
        lags = [tuple((rng.permutation(3)[: rng.integers(1, 3)] + first).tolist()) for first in least]
        activation = (sg.tanh, sg.ident, sg.softmax, sg.elu)[rng.integers(4)]
        return Layer(int(rng.integers(1, 4)), activation, tuple(map(Tap, sources, lags)), rng.random() < 0.8)

    while not Topology(inputs, layers := tuple(map(layer, range(depth)))).states:
        pass
    net = sg.Network(Topology(inputs, layers, int(rng.integers(7))), dtype, seed).mutate(1, 0.25)
    net.rest = rng.normal(size=net.topology.outputs) if net.topology.has_feedback else None
    return net
