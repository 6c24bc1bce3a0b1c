"""Networks whose hidden layers remember."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sengi.checks import Array
from sengi.errors import InputError
from sengi.model.activations import ActivationLike
from sengi.model.topology import Tap, Topology
from sengi.network.builders import chain, draw_weights
from sengi.network.network import Network, Seed
from sengi.network.views import Views

_GAIN = 0.9  # of a loop at the start: it forgets, but slowly enough for gradients to reach back


class RNN(Network):
    """A recurrent network (Elman 1990): each hidden layer also reads its own last outputs, which start at zero.

    Hidden layer i gives f(x[t] @ weights[i] + h[t − 1] @ recurrent_weights[i] + biases[i]). The rest is as in `MLP`.

    >>> RNN([2, 8, 1], ["tanh", "ident"])
    RNN 2-8-1: 97 parameters, float32, not scaled, warm-up of 1 row
      layer  units  activation  parameters
          0      8  tanh                88  own lags 1
          1      1  ident                9
    """

    kind = "RNN"

    def __init__(
        self,
        layer_sizes: Iterable[int],
        activations: Iterable[ActivationLike],
        *,
        bias: bool | Iterable[bool] = True,
        dropout: float | Iterable[float] = 0.0,
        dtype: DTypeLike = np.float32,
        seed: Seed = None,
    ) -> None:
        plain = chain(layer_sizes, None, activations, bias, dropout)
        if len(plain.layers) < 2:
            raise InputError(
                f"layer_sizes is {list(plain.widths)}, but an RNN needs a hidden layer to remember with, "
                f"as in {[plain.inputs, 8, plain.outputs]}."
            )
        super().__init__(_with_loops(plain), dtype, seed)
        draw_weights(self, self._random)
        self.recurrent_weights = [_GAIN * _orthogonal(len(w), self._random) for w in self.recurrent_weights]
        self.origin = "drawn"

    @property
    def recurrent_weights(self) -> Views:
        """Each hidden layer's weights on its own last outputs, as a writable view: (units, units)."""
        hidden = range(len(self.topology.layers) - 1)
        return Views("recurrent_weights", [self.topology.tap_weights(self.params, i)[1][0] for i in hidden])

    @recurrent_weights.setter
    def recurrent_weights(self, values: Any) -> None:
        self.recurrent_weights.assign(values)

    def _weights_of(self, index: int) -> Array:
        return super()._weights_of(index)[0]


def has_rnn_form(topology: Topology) -> bool:
    """Whether `RNN` could have built this topology."""
    return bool(topology.inputs and topology.states) and topology == _with_loops(topology)


def _with_loops(topology: Topology) -> Topology:
    last = len(topology.layers) - 1
    taps = [(Tap(index), Tap(index + 1, (1,))) for index in range(last)] + [(Tap(last),)]
    layers = (replace(layer, taps=own) for layer, own in zip(topology.layers, taps, strict=True))
    return Topology(topology.inputs, tuple(layers))


def _orthogonal(size: int, random: np.random.Generator) -> Array:
    """It turns a state without stretching any direction, so all are forgotten equally slowly (Saxe et al. 2014)."""
    q, r = np.linalg.qr(random.standard_normal((size, size)))
    return q * np.sign(r.diagonal())
