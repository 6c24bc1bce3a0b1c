"""The mean output of several networks, from one compiled program."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import allocate_rows
from sengi.kernels.plans.forward import forward
from sengi.kernels.plans.signals import Signals, block_width
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import elementwise
from sengi.network.arrays import refuse_values
from sengi.network.network import Network

_FEW_ROWS = 12  # that are quicker one by one than in a block
# The programs that no thread is using. They are no part of a model, and last as long as their first member.
_idle: WeakKeyDictionary[Network, dict[tuple[int, ...], list["_Sum"]]] = WeakKeyDictionary()


def mean_outputs(members: Sequence[Network], inputs: Array) -> Array:
    """In float64, for networks with no memory and no scaling. Each reads as many of the inputs as it has."""
    if not members:
        return np.zeros(1)
    if np.count_nonzero(np.isfinite(inputs)) < inputs.size:
        refuse_values("X", [inputs], members[0].dtype)
    is_few = len(inputs) <= _FEW_ROWS
    key = is_few, *[id(member.params) for member in members]  # which stay theirs while a `_Sum` holds them
    idle = _idle.setdefault(members[0], {}).setdefault(key, [])
    try:
        total = idle.pop()
    except IndexError:
        total = _Sum(members, 1 if is_few else min(block_width(m.topology, m.dtype) for m in members))
    means = total(inputs) / len(members)
    idle.append(total)
    return means


class _Sum:
    """Adds up networks over `width` rows at a time. It reads their own parameters, so it sees every change to them."""

    def __init__(self, members: Sequence[Network], width: int) -> None:
        shapes = {(member.topology, member.dtype) for member in members}
        signals = {shape: Signals(*shape, width, remembering=True) for shape in shapes}
        total, self._program = allocate_rows(members[0].topology.outputs, width, np.float64), Program()
        for member in members:
            own = signals[member.topology, member.dtype]
            forward(self._program, own, member.params)
            elementwise(self._program, np.add, [total, own.outputs], [total])
        self._params = [member.params for member in members]  # the program holds only their memory
        self._inputs = [each.computed(0).T for each in signals.values()]
        self._total, self._run = total.T, self._program.first_tick()

    def __call__(self, inputs: Array) -> Array:
        width, outputs = self._total.shape
        totals = np.empty((len(inputs), outputs))
        for start in range(0, len(inputs), width):
            rows = inputs[start : start + width]
            for own in self._inputs:
                own[: len(rows)] = rows[:, : own.shape[1]]
            self._total.fill(0)
            self._run()
            totals[start : start + width] = self._total[: len(rows)]
        return totals
