"""The one kind of network that every builder makes."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from sengi import checks
from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.kernels.buffers import allocate, copy_of
from sengi.model.topology import Topology
from sengi.network import casadi_step, symbolic
from sengi.network.acting import action_for, inputs_for, mask_for, refuse_a_lone_step
from sengi.network.actions import Actions
from sengi.network.arrays import (
    as_measured,
    as_outputs,
    as_recordings,
    as_rows,
    blank_inputs,
    for_each_recording,
)
from sengi.network.labels import decided
from sengi.network.origin import Draw, Origin
from sengi.network.ranges import Ranges
from sengi.network.runner import Runners
from sengi.network.scaling import Scaling
from sengi.network.spaces import Spaces
from sengi.network.stream import Stream
from sengi.network.summary import summarise
from sengi.network.views import Views, overwrite

Seed: TypeAlias = int | np.random.Generator | None
_OWN = ("_params", "_random", "_runners")  # what a network shares with no other
_MOST_STEPS = 100_000_000  # in a forecast


def generator(seed: Seed) -> np.random.Generator:
    """A random stream of its own: from a number, from another generator, or from the system for None."""
    if isinstance(seed, np.random.Generator):
        return seed.spawn(1)[0]
    return np.random.default_rng(None if seed is None else checks.whole("seed", seed, 0))


def _working_type(dtype: DTypeLike) -> np.dtype[Any]:
    for option in (np.dtype(np.float32), np.dtype(np.float64)):
        try:
            if dtype is not None and option == dtype:
                return option
        except (TypeError, ValueError):
            break
    raise InputError(f"dtype must be float32 or float64, but it is {checks.brief(dtype)}.")


class Network:
    """A topology, its parameters, and what `fit` has learned about the data. `MLP` and its kin build one."""

    kind: ClassVar[str] = "Network"
    saved_attributes: ClassVar[tuple[str, ...]] = ()  # what a model file keeps of a particular kind
    sample_time: float | None = (
        None  # of an identified model: in the units of its stamps, or seconds for dates
    )

    def __init__(self, topology: Topology, dtype: DTypeLike = np.float32, seed: Seed = None) -> None:
        self.topology = topology
        self.scaling: Scaling | None = None
        self.rest: Array | None = None  # what fed-back outputs are before the first row; None for zero
        self.ranges: Ranges | None = None  # of the data that it was fitted to
        self.max_bytes: int | None = None  # that `identify` kept it within
        self.classes: Array | None = None  # the label of each class, if it was fitted to labels
        self.multi_label = False  # whether each output is a yes or no of its own
        self.actions: Actions | None = None  # of the task that it was evolved for
        self.spaces: Spaces | None = None  # of that task, if it is a Gymnasium environment
        self.input_names: tuple[str, ...] | None = None
        self.output_names: tuple[str, ...] | None = None
        self.units: dict[str, str] = {}  # of the named columns, where a log gave them
        self._params = allocate(topology.size, _working_type(dtype))
        self._random = generator(seed)
        self._draw: Draw | None = None
        self._runners = Runners(topology, self._params)

    # Parameters

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._params.dtype

    @property
    def warmup(self) -> int:
        """How many earlier rows its lags reach, or its state needs to settle. Training does not score so many."""
        return self.topology.warmup

    @property
    def scaling_or_neutral(self) -> Scaling:
        return self.scaling or Scaling.neutral(self.topology)

    @property
    def scaled_rest(self) -> Array:
        """What is fed back before the first step, in the network's own units."""
        offset, scale = self.scaling_or_neutral.outputs
        return ((0 if self.rest is None else self.rest) - offset) / scale

    @property
    def params(self) -> Array:
        """Every weight and bias in one writable vector: each layer's weights, then its biases."""
        return self._params

    @params.setter
    def params(self, values: Any) -> None:
        overwrite("params", self._params, values)

    @property
    def weights(self) -> Views:
        """Each layer's weights as a writable view: (lags, inputs, units), or (inputs, units) in an MLP."""
        return Views("weights", [self._weights_of(index) for index in range(len(self.topology.layers))])

    @weights.setter
    def weights(self, values: Any) -> None:
        self.weights.assign(values)

    @property
    def biases(self) -> Views:
        """Each layer's biases as a writable view. A layer without them shows read-only zeros."""
        views = [
            self.topology.matrix(self._params, i)[-1]
            if layer.bias
            else np.broadcast_to(self.dtype.type(0), layer.units)
            for i, layer in enumerate(self.topology.layers)
        ]
        return Views("biases", views)

    @biases.setter
    def biases(self, values: Any) -> None:
        self.biases.assign(values)

    def _weights_of(self, index: int) -> Array:
        return self.topology.tap_weights(self._params, index)[0]

    @property
    def origin(self) -> Origin:
        """Where the parameters came from: "drawn", "adjusted", "set" or "learned"."""
        return "learned" if self._draw is None else self._draw.origin(self.topology, self._params)

    @origin.setter
    def origin(self, origin: Origin) -> None:
        self._draw = Draw.of(origin, self.topology, self._params)

    def mutate(self, rate: float = 0.1, scale: float = 0.5, *, seed: Seed = None) -> Self:
        """Give each parameter, with probability `rate`, a normal offset of deviation `scale`. In place."""
        rate, scale = checks.real("rate", rate, most=1), checks.real("scale", scale, most=1e30)
        random = self._random if seed is None else generator(seed)
        chosen = random.random(self._params.size) < rate
        self._params[chosen] += random.normal(0, scale, np.count_nonzero(chosen))
        return self

    # Prediction

    def predict(self, X: Any, measured: Any = None) -> Any:
        """The outputs, (rows, outputs), in the user's units. Row t belongs to row t of `X`.

        A list of recordings gives a list. Without memory, a vector is one sample and gives a vector.

        A network with feedback reads `measured` where it is given and not NaN, and its own outputs
        elsewhere. Row t of it is used from row t + 1 on, and a short one starts at row 0.
        With no inputs, `X` is None for as many rows as `measured` has.

        Inside a simulator, a network without memory takes one sample. A tuple gives a tuple, and an array an array.
        """
        if (
            measured is None
            and type(X) is np.ndarray
            and X.shape in self.topology.lone_samples
            and X.dtype.kind == "f"
        ):
            outputs = self._runners.one(X, self.scaling, "X")  # the checks below would take longer than that
            return outputs if X.ndim == 1 else outputs[None]
        if symbolic.is_traced(X):
            return symbolic.traced_prediction(self, X)
        if X is None and not self.topology.inputs:
            X = blank_inputs("measured", measured, self.topology)
        recordings = as_recordings("X", X, self.topology, self.input_names)
        if recordings.several:
            parts = len(recordings.arrays)
            known = (
                [None] * parts
                if measured is None
                else for_each_recording("measured", measured, parts).values()
            )
            return [
                self.run(rows, [], f"X[{i}]", y)[0]
                for i, (rows, y) in enumerate(zip(recordings.arrays, known, strict=True))
            ]
        outputs, _ = self.run(recordings.arrays[0], [], "X", measured)
        return outputs[0] if recordings.one_sample else outputs

    def forecast(self, past: Any, steps: int, inputs: Any = None) -> Array:
        """The `steps` outputs that follow the measured series `past`, as (steps, outputs).

        A network with inputs needs `inputs` too, for the past and for the steps ahead.
        """
        topology, steps = self.topology, checks.whole("steps", steps, 1, _MOST_STEPS)
        if not topology.has_feedback:
            raise InputError(
                "Only a network with feedback can continue a series. Build a NARX, or use sg.identify."
            )
        past = as_outputs("past", past, topology, self.output_names)
        if len(past) < self.warmup:
            raise InputError(
                f"past has {count(len(past), 'step')}, but this network needs the last {self.warmup}."
            )
        length = len(past) + steps
        blank = inputs is None
        rows = np.empty((length, 0)) if blank else as_rows("inputs", inputs, topology, self.input_names)
        if rows.shape != (length, topology.inputs):
            raise InputError(
                f"This network has inputs, so it needs inputs= with {length:,} rows: {len(past):,} for the past "
                f"and {steps:,} ahead. It got {'none' if blank else f'{len(rows):,}'}."
            )
        return self.run(rows, [], "inputs", past)[0][len(past) :]

    def classify(self, X: Any) -> Any:
        """The likeliest class of each row: its label if the network was fitted to labels, else its number.

        A `multi_label` network gives a 0 or a 1 for each of its outputs.
        """
        return decided(self.predict(X), self.classes, self.multi_label)

    def act(self, observation: Any, legal: Any = None) -> Any:
        """A champion's action: a choice, or numbers within its task's bounds. Rows give an action each.

        `legal` is a flag for each choice, or a function that gives those for the observation.
        """
        inputs = inputs_for(self, observation)
        if symbolic.is_traced(inputs):
            raise InputError("In a simulator, use predict: np.argmax(net.predict(sg.array(x))) is a choice.")
        refuse_a_lone_step(self, inputs)
        return action_for(self, self.predict(inputs), mask_for(observation, legal))

    def stream(self) -> Stream:
        """Start feeding this network step by step or in chunks."""
        return Stream(self)

    def advance(self, state: Any, x: Any) -> tuple[Any, Any]:
        """One free step from a `Stream.state`: the next state, and the outputs. It works inside a simulator too."""
        return symbolic.advance(self, state, x)

    def to_casadi(self) -> Any:
        """`advance` as a `casadi.Function`, from (state, u) to (next_state, y)."""
        return casadi_step.to_casadi(self)

    def jacobian(self, X: Any) -> Array:
        """The exact derivative of each output by each input, in the user's units: (rows, outputs, inputs)."""
        return symbolic.jacobian(self, X)

    def run(
        self, rows: Array, state: Sequence[Array], name: str, measured: Any = None
    ) -> tuple[Array, list[Array]]:
        """`Runner.run`, for rows of the right shape, from rest if `state` is empty."""
        measured = (
            None if measured is None else as_measured(measured, self.topology, self.output_names, len(rows))
        )
        return self._runners.run(rows, state, self.scaling, self.rest, name, measured)

    # Copies

    def copy(self) -> Self:
        """An independent network, with a new random stream spawned from this one's."""
        return self.like(self._params, self._random)

    def like(self, params: Array, seed: Seed = None) -> Self:
        """A copy with other parameters, which are taken on trust, and a random stream from `seed`."""
        twin = object.__new__(type(self))
        twin.__setstate__({**self.__getstate__(), "_random": generator(seed)})
        twin._params[:] = params
        if self._draw is not None and not np.array_equal(twin._params, self._params):
            twin.origin = "learned"  # a search chose them
        return twin

    @classmethod
    def of(cls, network: "Network") -> Self:
        """A copy of a network, as one of this kind."""
        twin = object.__new__(cls)
        twin.__setstate__(network.__getstate__())
        return twin

    __copy__ = copy

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_runners"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        params = copy_of(state["_params"])
        vars(self).update(state, _params=params, _runners=Runners(state["topology"], params))
        self.units = dict(state["units"])

    def refitting(self, X: Any, Y: Any) -> AbstractContextManager[None]:
        """What `fit` trains within, so that a kind of model can guard what it knows."""
        return nullcontext()

    def take_from(self, other: "Network") -> None:
        """Take over the parameters of a network of the same topology, and all it knows about its data."""
        self.params = other.params
        vars(self).update({name: value for name, value in vars(other).items() if name not in _OWN})
        self.units = dict(other.units)

    def summary(self) -> str:
        """A table of the layers, and what the network has learned about its data."""
        return summarise(self)

    __repr__ = summary
