"""Many networks of one topology, stepped together."""

from typing import Any

import numpy as np

from sengi import checks
from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.kernels.buffers import Matrix, allocate, copy_of, round_up
from sengi.kernels.plans.lanes import Lanes
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign
from sengi.kernels.routines.gather import gather
from sengi.network.arrays import as_rows, refuse_values
from sengi.network.network import Network, Seed, generator
from sengi.network.views import overwrite

MAX_NUMBERS = 2_000_000_000  # members × (parameters + memory)


def check_size(network: Network, members: int) -> None:
    numbers = members * (network.params.size + network.warmup * sum(network.topology.widths))
    if numbers > MAX_NUMBERS:
        raise InputError(
            f"{members:,} members of this network would need {numbers * network.dtype.itemsize / 1e9:,.0f} GB; "
            f"the limit is {MAX_NUMBERS:,} numbers. Use fewer members or a smaller network."
        )


class Population:
    """`size` networks built like `network`, with its scaling. Row i of `params` is member i.

    Members are drawn afresh, or with `spread` as `network` plus normal offsets of that deviation.
    Those with delays or feedback each remember their own past until `reset`.

    >>> import sengi as sg
    >>> crowd = Population(sg.MLP([3, 16, 2], ["tanh", "ident"]), 1000, seed=0)
    >>> crowd.params.shape, crowd.step(np.ones((1000, 3))).shape
    ((1000, 98), (1000, 2))
    """

    def __init__(
        self, network: Network, size: int, *, spread: float | None = None, seed: Seed = None
    ) -> None:
        if not isinstance(network, Network):
            raise InputError(f"Population takes a sengi network first, but got {checks.brief(network)}.")
        check_size(network, checks.whole("size", size))
        self.network, random = network.like(network.params), generator(seed)
        self._params = allocate((int(size), network.params.size), network.dtype)
        random.standard_normal(dtype=network.dtype, out=self._params)
        if spread is None:
            self._params *= _initial_deviations(network)
        else:
            self._params *= checks.real("spread", spread, most=1e30)
            self._params += network.params
        self._stepper: _Stepper | None = None

    def __len__(self) -> int:
        return len(self._params)

    def __getitem__(self, member: int) -> Network:
        """One member as a network of its own."""
        if not isinstance(member, int | np.integer):
            raise InputError(f"Pick one member by its number, not by {checks.brief(member)}.")
        return self.network.like(self._params[member])

    def __repr__(self) -> str:
        return f"Population of {len(self):,}, each {self.network.summary().splitlines()[0]}"

    @property
    def params(self) -> Array:
        """A writable matrix: (members, parameters)."""
        return self._params

    @params.setter
    def params(self, values: Any) -> None:
        overwrite("params", self._params, values)

    def step(self, inputs: Any) -> Array:
        """The outputs, (members, outputs), for a row of inputs for each member."""
        topology = self.network.topology
        rows = as_rows("inputs", np.empty((len(self), 0)) if inputs is None else inputs, topology)
        if len(rows) != len(self):
            raise InputError(
                f"inputs has {count(len(rows), 'row')}, but there are {len(self):,} members. Give each one."
            )
        self._stepper = self._stepper or _Stepper(self.network, self._params)
        return self._stepper.step(rows)

    def reset(self, members: Any = slice(None)) -> None:
        """Forget the past: of every member, or of those that a mask or a list of numbers picks."""
        fresh = self._stepper.fresh[: len(self)] if self._stepper else np.ones(len(self), bool)
        try:
            fresh[members] = True
        except IndexError as error:
            raise InputError(
                f"reset takes a mask of {len(self):,} members or numbers below {len(self):,}, "
                f"but got {checks.brief(members)}."
            ) from error

    def __getstate__(self) -> dict[str, Any]:
        remembered = self._stepper and (self._stepper.fresh, self._stepper.memory)
        return {"network": self.network, "params": self._params, "remembered": remembered}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.network, self._stepper = state["network"], None
        self._params = copy_of(state["params"])
        if state["remembered"]:
            self._stepper = _Stepper(self.network, self._params)
            self._stepper.fresh[:], memory = state["remembered"]
            for mine, stored in zip(self._stepper.memory, memory, strict=True):
                mine[:] = stored


def _initial_deviations(network: Network) -> Array:
    """Glorot's deviation for each weight, and zero for biases and shortcuts."""
    topology, deviations = network.topology, np.zeros(network.params.size, network.dtype)
    for index, layer in enumerate(topology.layers):
        fan_in = topology.fan_in(layer)
        topology.matrix(deviations, index)[:fan_in] = np.sqrt(2 / (fan_in + layer.units))
    return deviations * ~topology.is_shortcut()


class _Stepper:
    """Takes the members through one step, a block of lanes at each tick."""

    def __init__(self, network: Network, params: Array) -> None:
        topology, dtype, members = network.topology, params.dtype, len(params)
        lanes, (scale_in, scale_out) = Lanes(topology, dtype), network.scaling_or_neutral
        places = np.arange(round_up(members, lanes.width), dtype=np.int32).reshape(-1, lanes.width)
        picks = np.minimum(places, members - 1)  # spare lanes repeat the last member
        self._inputs, scaled = (allocate((members, topology.inputs), kind) for kind in (np.float64, dtype))
        self._outputs = allocate(
            (len(picks), topology.outputs, lanes.width), np.float64 if network.scaling else dtype
        )
        self._dtype, self._faults, self._load = dtype, np.zeros(2), Program()
        scale_in.inward(self._load, scaled, self._inputs, self._faults)
        self.fresh = np.ones(picks.size, bool)
        self.memory, self._settled = (
            [allocate((len(picks), *m.shape), dtype) for m in lanes.memory] for _ in range(2)
        )

        self._settle, self._step = Program(), Program()
        for program in (self._settle, self._step):
            lanes.load(program, params, picks)
            if topology.inputs:
                gather(program, Matrix.of(lanes.inputs), scaled, picks)
        lanes.settle(self._settle, network.scaled_rest)
        for block, kept, settled in zip(lanes.memory, self.memory, self._settled, strict=True):
            assign(self._settle, settled, block)
            assign(self._step, block, kept)
        lanes.step(self._step)
        for block, kept in zip(lanes.memory, self.memory, strict=True):
            assign(self._step, kept, block)
        scale_out.outward(self._step, self._outputs, lanes.outputs)

    def step(self, rows: Array) -> Array:
        ticks, outputs, width = self._outputs.shape
        self._inputs[:], self._faults[:] = rows, 0
        self._load.run()
        if self._faults.any():
            refuse_values("inputs", [rows], self._dtype)
        if self.memory and self.fresh.any():
            self._settle.run(0, ticks)
            for kept, settled in zip(self.memory, self._settled, strict=True):
                by_step = (ticks, kept.shape[1], kept.shape[2] // width, width)
                np.copyto(
                    kept.reshape(by_step),
                    settled.reshape(by_step),
                    where=self.fresh.reshape(ticks, 1, 1, width),
                )
            self.fresh[:] = False
        self._step.run(0, ticks)
        return self._outputs.transpose(0, 2, 1).copy().reshape(-1, outputs)[: len(rows)]
