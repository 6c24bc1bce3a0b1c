"""The one description of a network's structure, and where each parameter lives.

Every layer is `activation(bias + Σ W · signal[t − lag])` over its taps. Signal 0 is the network's input,
and signal i + 1 is the output of layer i. Signal `FEEDBACK` is the network's output as it is fed back:
the measured value where there is one, and its own elsewhere.

A layer may read itself, or a later layer, at a lag of 1 or more. With such a loop or with feedback, a network
is recurrent. Before its first step its layers gave zeros, and its inputs stood at their first values.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.model.activations import Activation

FEEDBACK = -1

MAX_LAYERS = 200
MAX_PARAMETERS = 100_000_000
MAX_WARMUP = 100_000
MAX_STATE = 10_000_000  # numbers that a network remembers between steps
MAX_WARMUP_WORK = 2_000_000_000  # numbers moved: in a recurrent network, every step shifts the whole state
MAX_FORMULA_COST = 600


@dataclass(frozen=True)
class Tap:
    """A layer's connection to one signal, as it was each of `lags` steps ago."""

    source: int
    lags: tuple[int, ...] = (0,)


@dataclass(frozen=True)
class Layer:
    units: int
    activation: Activation
    taps: tuple[Tap, ...]
    bias: bool = True
    dropout: float = 0.0

    @property
    def keep_rate(self) -> float:
        """The chance that a unit survives the layer's dropout and its activation's."""
        return (1 - self.dropout) * (1 - self.activation.dropout)

    @property
    def is_random(self) -> bool:
        return self.activation.noisy or self.keep_rate < 1


@dataclass(frozen=True)
class Topology:
    """The layers of a network. Creating one checks it, so the kernels can rely on it.

    The parameters are one flat vector that holds a row-major matrix for each layer in turn. The matrix
    has a column for each unit, and a row for each (tap, lag, unit of the source), then one for the bias.
    `settling` is the number of steps that a hidden state needs to settle, which its lags do not tell.
    """

    inputs: int
    layers: tuple[Layer, ...]
    settling: int = 0

    def __post_init__(self) -> None:
        checks.whole("The number of inputs", self.inputs, 0)
        checks.whole("The number of layers", len(self.layers), 1, MAX_LAYERS)
        for index, layer in enumerate(self.layers):
            checks.whole("A layer's size", layer.units)
            checks.flag("bias", layer.bias)
            checks.real("dropout", layer.dropout, below=1)
            checks.real("dropout", layer.activation.dropout, below=1)
            self._check_taps(index, layer.taps)
        if self.inputs and not self.lags(0):
            raise InputError("This network has inputs, but no layer reads them.")
        if checks.whole("settling", self.settling, 0, MAX_WARMUP) and not self.states:
            raise InputError(f"settling is {self.settling}, but this network has no hidden state to settle.")
        self._check_limits()

    def _check_limits(self) -> None:
        if self.size > MAX_PARAMETERS:
            raise InputError(f"This network has {self.size:,} parameters; the limit is {MAX_PARAMETERS:,}.")
        if self.warmup > MAX_WARMUP or self.warmup * sum(self.widths) > MAX_STATE:
            raise InputError(
                f"This network looks {self.warmup:,} steps back over {sum(self.widths):,} units; the limits "
                f"are {MAX_WARMUP:,} steps and {MAX_STATE:,} for the product. Use shorter delays."
            )
        state = int(np.dot(self.memory, self.signal_widths))
        if self.is_recurrent and self.warmup * state > MAX_WARMUP_WORK:
            raise InputError(
                f"This network looks {self.warmup:,} steps back and remembers {state:,} numbers; the limit "
                f"for the product is {MAX_WARMUP_WORK:,}. Use shorter delays."
            )
        activations = {layer.activation for layer in self.layers}
        cost = sum(f.cost for a in activations for f in (a.formula, a.declared_slope) if f)
        if cost > MAX_FORMULA_COST:
            raise InputError(
                f"This network's activations would take too long to compile: they cost {cost:,}, and the "
                f"limit is {MAX_FORMULA_COST}. Use fewer different ones, or fewer functions such as np.exp."
            )

    def _check_taps(self, index: int, taps: tuple[Tap, ...]) -> None:
        sources = [checks.whole("A tap's source", tap.source, FEEDBACK, len(self.layers)) for tap in taps]
        reads_below = index in sources if index else bool(sources)
        if not reads_below or len(set(sources)) < len(sources) or (0 in sources and not self.inputs):
            raise InputError(f"Layer {index} must read the signal below it, and no signal twice.")
        for tap in taps:
            least = int(not 0 <= tap.source <= index)  # what is yet to be computed has only a past
            lags = [checks.whole("A lag", lag, least, MAX_WARMUP) for lag in tap.lags]
            if not lags or len(set(lags)) < len(lags):
                raise InputError(f"A tap needs one or more distinct lags, but has {checks.brief(lags)}.")

    @cached_property
    def has_feedback(self) -> bool:
        return any(tap.source == FEEDBACK for layer in self.layers for tap in layer.taps)

    @cached_property
    def is_recurrent(self) -> bool:
        loops = (tap.source > index for index, layer in enumerate(self.layers) for tap in layer.taps)
        return self.has_feedback or any(loops)

    @cached_property
    def states(self) -> tuple[int, ...]:
        """The hidden state of a recurrent network: the signals of the layers whose past it reads."""
        return tuple(s for s in range(1, len(self.widths)) if self.memory[s] and self.is_recurrent)

    @property
    def reads_its_outputs(self) -> bool:
        return self.has_feedback or len(self.layers) in self.states

    def lags(self, source: int) -> list[int]:
        """Every lag at which some layer reads a signal, ascending."""
        return sorted(
            {lag for layer in self.layers for tap in layer.taps if tap.source == source for lag in tap.lags}
        )

    @property
    def signal_widths(self) -> tuple[int, ...]:
        """The number of values in each signal, ending with the feedback, which may have none."""
        return (*self.widths, self.outputs * self.has_feedback)

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The number of inputs, and of units in each layer."""
        return (self.inputs, *(layer.units for layer in self.layers))

    @property
    def outputs(self) -> int:
        return self.layers[-1].units

    def fan_in(self, layer: Layer) -> int:
        return sum(len(tap.lags) * self.widths[tap.source] for tap in layer.taps)

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        """Where each layer's matrix starts among the parameters, and where the last one ends."""
        return (0, *accumulate((self.fan_in(layer) + layer.bias) * layer.units for layer in self.layers))

    @property
    def size(self) -> int:
        return self.offsets[-1]

    @cached_property
    def memory(self) -> tuple[int, ...]:
        """For each signal, the largest lag at which a layer reads it."""
        memory = [0] * len(self.signal_widths)
        for tap in (tap for layer in self.layers for tap in layer.taps):
            memory[tap.source] = max(memory[tap.source], *tap.lags)
        return tuple(memory)

    @cached_property
    def reach(self) -> tuple[int, ...]:
        """For each signal, how many of its past steps bear on the present output, by no way round a loop."""
        reach = [0] * len(self.signal_widths)
        for index in reversed(range(len(self.layers))):
            for tap in (tap for tap in self.layers[index].taps if tap.source <= index):
                reach[tap.source] = max(reach[tap.source], reach[index + 1] + max(tap.lags))
        return tuple(reach)

    @cached_property
    def warmup(self) -> int:
        return max(self.settling, *self.reach, *self.memory)

    @cached_property
    def lone_samples(self) -> tuple[tuple[int, ...], ...]:
        """The shapes of the inputs of a single sample. With memory, no sample stands alone."""
        return () if self.warmup else ((1, self.inputs), (self.inputs,))

    def without_noise(self) -> "Topology":
        """The same network with no dropout or noisy units, as prediction runs it."""
        quiet = (
            replace(layer, dropout=0.0, activation=replace(layer.activation, noisy=False, dropout=0.0))
            for layer in self.layers
        )
        return replace(self, layers=tuple(quiet))

    def is_shortcut(self) -> Array:
        """For each parameter, whether it leads from the inputs or the feedback past a layer."""
        mask = np.zeros(self.size, bool)
        for index, layer in enumerate(self.layers[1:], 1):
            for tap, view in zip(layer.taps, self.tap_weights(mask, index), strict=True):
                view[...] = tap.source <= 0
        return mask

    def matrix(self, params: Array, index: int) -> Array:
        """A view of one layer's parameters: (fan-in + bias, units)."""
        return params[self.offsets[index] : self.offsets[index + 1]].reshape(-1, self.layers[index].units)

    def tap_weights(self, params: Array, index: int) -> list[Array]:
        """Views of one layer's weights, one for each tap: (lags, width of the source, units)."""
        layer, rest, views = self.layers[index], self.matrix(params, index), []
        for tap in layer.taps:
            rows = len(tap.lags) * self.widths[tap.source]
            views.append(rest[:rows].reshape(len(tap.lags), -1, layer.units))
            rest = rest[rows:]
        return views
