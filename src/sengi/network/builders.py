"""The networks that users build by name."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.model.activations import ActivationLike, as_activation
from sengi.model.topology import MAX_LAYERS, MAX_WARMUP, Layer, Tap, Topology
from sengi.network.network import Network, Seed


class MLP(Network):
    """A multilayer perceptron.

    `layer_sizes` starts with the number of inputs. `activations` has one for each later size: a built-in,
    its name, or any formula. `bias` is one setting for all layers or a list. `dropout` is one rate for
    the hidden layers, or a list with a rate for each layer. A `seed` fixes the weights and later mutations.

    >>> MLP([4, 8, 2], ["relu", "softmax"], dropout=0.1, seed=0)
    MLP 4-8-2: 58 parameters, float32, not scaled
      layer  units  activation  parameters
          0      8  relu                40  dropout 0.1
          1      2  softmax             18
    """

    kind = "MLP"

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
        super().__init__(chain(layer_sizes, None, activations, bias, dropout), dtype, seed)
        draw_weights(self, self._random)

    def _weights_of(self, index: int) -> Array:
        return super()._weights_of(index)[0]


class TDMLP(Network):
    """A time-delay perceptron: layer i reads the last `delays[i]` steps of the layer below.

    A delay of 1 is the present alone. Slice k of `weights[i]` acts at lag k. The rest is as in `MLP`.

    >>> TDMLP([4, 10, 10, 1], [1, 12, 1], ["relu", "relu", "ident"]).weights[1].shape
    (12, 10, 10)
    """

    kind = "TDMLP"

    def __init__(
        self,
        layer_sizes: Iterable[int],
        delays: Iterable[int],
        activations: Iterable[ActivationLike],
        *,
        bias: bool | Iterable[bool] = True,
        dropout: float | Iterable[float] = 0.0,
        dtype: DTypeLike = np.float32,
        seed: Seed = None,
    ) -> None:
        delays = [
            checks.whole("A delay", delay, 1, MAX_WARMUP)
            for delay in checks.listed("delays", delays, "[1, 12, 1]")
        ]
        super().__init__(chain(layer_sizes, delays, activations, bias, dropout), dtype, seed)
        draw_weights(self, self._random)


def draw_weights(network: Network, random: np.random.Generator) -> None:
    """Glorot and Bengio's uniform weights. Biases, shortcuts and loops start at zero."""
    topology = network.topology
    for index, layer in enumerate(topology.layers):
        taps = layer.taps[:1] if index else [tap for tap in layer.taps if tap.source <= 0]
        fan_in = sum(len(tap.lags) * topology.widths[tap.source] for tap in taps)
        limit = np.sqrt(6 / (fan_in + layer.units))
        topology.matrix(network.params, index)[:fan_in] = random.uniform(-limit, limit, (fan_in, layer.units))
    network.origin = "drawn"


def chain(layer_sizes: Any, delays: Any, activations: Any, bias: Any, dropout: Any) -> Topology:
    """Layers that each read the one below."""
    sizes = [
        checks.whole("A layer's size", size)
        for size in checks.listed("layer_sizes", layer_sizes, "[4, 8, 1]")
    ]
    layers = len(sizes) - 1
    if not 1 <= layers <= MAX_LAYERS:
        raise InputError(
            f"layer_sizes is {checks.brief(sizes)}, but it must give the number of inputs and then the sizes "
            f"of 1 to {MAX_LAYERS} layers, as in [4, 8, 1]."
        )

    def for_each_layer(name: str, values: Any, example: str) -> list[Any]:
        values = checks.listed(name, values, example)
        if len(values) != layers:
            raise InputError(
                f"{name} has {len(values)} entries, but the sizes {checks.brief(sizes)} need {layers}: "
                "one for each layer after the inputs."
            )
        return values

    columns = (
        sizes[1:],
        for_each_layer("activations", activations, '["relu", "ident"]'),
        for_each_layer("delays", [1] * layers if delays is None else delays, "[1, 12, 1]"),
        for_each_layer("bias", bias if np.iterable(bias) else [bias] * layers, "[True, False]"),
        for_each_layer(
            "dropout", dropout if np.iterable(dropout) else _in_hidden_layers(dropout, layers), "[0.1, 0]"
        ),
    )
    built = (
        Layer(
            units,
            as_activation(activation),
            (Tap(index, tuple(range(delay))),),
            checks.flag("bias", has_bias),
            checks.real("dropout", rate, below=1),
        )
        for index, (units, activation, delay, has_bias, rate) in enumerate(zip(*columns, strict=True))
    )
    return Topology(sizes[0], tuple(built))


def _in_hidden_layers(rate: Any, layers: int) -> list[float]:
    if checks.real("dropout", rate, below=1) and layers == 1:
        raise InputError(f"dropout={rate} is for hidden layers, and there are none. [{rate}] drops outputs.")
    return [rate] * (layers - 1) + [0.0]
