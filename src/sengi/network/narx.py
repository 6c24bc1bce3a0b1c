"""Networks that feed their outputs back."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.model.activations import ActivationLike
from sengi.model.topology import FEEDBACK, MAX_WARMUP, Layer, Tap, Topology
from sengi.network.builders import chain, draw_weights
from sengi.network.network import Network, Seed
from sengi.network.views import overwrite


class NARX(Network):
    """y[t] = f(u[t − each input lag], y[t − each feedback lag]), plus a linear `shortcut` from the same values.

    With 0 inputs it models a lone series. `weights[0]` and `shortcut` have a row for each input at each
    input lag in turn, then for each output at each feedback lag. The rest is as in `MLP`.

    >>> NARX([1, 10, 1], ["tanh", "ident"], input_lags=range(8), feedback_lags=range(1, 7))
    NARX 1-10-1: 175 parameters, float32, not scaled, warm-up of 7 rows
      layer  units  activation  parameters
          0     10  tanh               150  input lags 0 to 7, feedback lags 1 to 6
          1      1  ident               25  linear shortcut
    """

    kind = "NARX"

    def __init__(
        self,
        layer_sizes: Iterable[int],
        activations: Iterable[ActivationLike],
        input_lags: Iterable[int] | None = None,
        feedback_lags: Iterable[int] = (1,),
        *,
        shortcut: bool = True,
        bias: bool | Iterable[bool] = True,
        dropout: float | Iterable[float] = 0.0,
        dtype: DTypeLike = np.float32,
        seed: Seed = None,
    ) -> None:
        sizes = checks.listed("layer_sizes", layer_sizes, "[1, 10, 1]")
        inputs = checks.whole("The number of inputs", sizes[0], 0) if sizes else 0
        first, *later = chain([1, *sizes[1:]], None, activations, bias, dropout).layers
        taps = _taps(inputs, input_lags, feedback_lags)
        if checks.flag("shortcut", shortcut) and later:
            later[-1] = replace(later[-1], taps=later[-1].taps + taps)
        super().__init__(Topology(inputs, (replace(first, taps=taps), *later)), dtype, seed)
        draw_weights(self, self._random)
        if not later:  # random feedback with nothing to bound it would soon blow up
            self.topology.tap_weights(self.params, 0)[-1][:] = 0
            self.origin = "drawn"

    @property
    def input_lags(self) -> tuple[int, ...]:
        return self._lagged().taps[0].lags if self.topology.inputs else ()

    @property
    def feedback_lags(self) -> tuple[int, ...]:
        return self._lagged().taps[-1].lags

    @property
    def shortcut(self) -> Array | None:
        """A writable view of the weights that bypass the hidden layers, if there are any."""
        last, lagged = len(self.topology.layers) - 1, self.topology.fan_in(self._lagged())
        if not last or len(self.topology.layers[last].taps) == 1:
            return None
        rows = slice(self.topology.widths[last], self.topology.widths[last] + lagged)
        return self.topology.matrix(self.params, last)[rows]

    @shortcut.setter
    def shortcut(self, values: Any) -> None:
        if self.shortcut is None:
            raise InputError(
                "This network has no shortcut: it has no hidden layer, or was built without one."
            )
        overwrite("shortcut", self.shortcut, values)

    def _lagged(self) -> Layer:
        """The layer that reads the lagged values."""
        return self.topology.layers[0]

    def _weights_of(self, index: int) -> Array:
        rows = self.topology.widths[index] if index else self.topology.fan_in(self.topology.layers[0])
        return self.topology.matrix(self.params, index)[:rows]


def has_narx_form(topology: Topology) -> bool:
    """Whether `NARX` could have built this topology."""
    first, *later = (layer.taps for layer in topology.layers)
    chained = [(Tap(index),) for index in range(1, len(later) + 1)]
    is_first = [tap.source for tap in first] == [0] * bool(topology.inputs) + [FEEDBACK]
    return is_first and (later == chained or later == [*chained[:-1], chained[-1] + first])


def _taps(inputs: int, input_lags: Any, feedback_lags: Any) -> tuple[Tap, ...]:
    fed = _lags("feedback_lags", feedback_lags, "[1, 2]")
    if 0 in fed:
        raise InputError(
            "feedback_lags holds 0, but an output cannot depend on itself at the same step. Start at 1."
        )
    given = _lags("input_lags", [0] * bool(inputs) if input_lags is None else input_lags, "[0, 1, 2]")
    if not fed:
        raise InputError("feedback_lags is empty. For delays with no feedback, build a TDMLP.")
    if bool(given) != bool(inputs):
        raise InputError(
            f"input_lags is {list(given)} for {inputs} inputs. Give lags if, and only if, there are inputs."
        )
    return (Tap(0, given),) * bool(inputs) + (Tap(FEEDBACK, fed),)


def _lags(name: str, lags: Any, example: str) -> tuple[int, ...]:
    found = checks.listed(name, lags[: MAX_WARMUP + 2] if isinstance(lags, range) else lags, example)
    return tuple(checks.whole(f"A lag in {name}", lag, 0, MAX_WARMUP) for lag in found)
