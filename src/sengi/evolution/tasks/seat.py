"""The networks on one side of an arena."""

from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import allocate
from sengi.kernels.plans.lanes import Lanes
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import assign, elementwise
from sengi.network.network import Network


class Seat:
    """Networks like one, which read `seen` and write `outputs`. Episode i is played by the row picks[i] of a table."""

    def __init__(self, network: Network, seen: Array, outputs: Array, capacity: int) -> None:
        self._scaling, self._rest = network.scaling, network.scaled_rest
        self._seen, self._outputs = seen, outputs
        self._lanes = Lanes(network.topology, seen.dtype)
        self._table = allocate((capacity, network.params.size), seen.dtype)
        self.picks, self.memory = np.zeros(capacity, np.int32), self._lanes.memory

    def enter(self, params: Array, members: Array) -> None:
        """Episode i will be played with params[members[i]]. A member that plays many is copied once."""
        first, last = int(members.min()), int(members.max())
        if first >= 0 and last - first < len(members):
            self._table[: last + 1 - first] = params[first : last + 1]
            self.picks[: len(members)] = members - first
        else:
            self._table[: len(members)], self.picks[: len(members)] = params[members], np.arange(len(members))

    def load(self, program: Program) -> None:
        """Take up the players of the tick's block."""
        self._lanes.load(program, self._table, self.picks.reshape(-1, self._lanes.width))

    def settle(self, program: Program) -> None:
        if self.memory:
            self._look(program)
            self._lanes.settle(program, self._rest)

    def act(self, program: Program) -> None:
        self._look(program)
        self._lanes.step(program)
        if self._scaling is None or self._scaling.outputs.is_neutral:
            assign(program, self._outputs, self._lanes.outputs)
        else:
            self._scaling.outputs.outward(program, self._outputs, self._lanes.outputs)

    def _look(self, program: Program) -> None:
        if self._scaling is None:
            assign(program, self._lanes.inputs, self._seen)
        else:
            offset, scale = self._scaling.inputs
            operands = [self._seen, offset[:, None], 1 / scale[:, None]]
            elementwise(program, _standardised, operands, [self._lanes.inputs])


def _standardised(value: Any, offset: Any, factor: Any) -> Any:
    return (value - offset) * factor
