"""What training costs, and how much of it an effort buys.

Work is counted in whole estimated processor cycles. So neither the clock nor the order of its sums can change a result.
"""

import threading

from sengi.dynamics.stability import loop_of
from sengi.model.topology import FEEDBACK, Topology

# What a search may spend at an effort of 1: a start, and more for each step of the log, whatever its outputs.
_START, _PER_STEP, _MOST = 1e10, 9e6, 8e11
_SMALL = 7e9  # besides, at all but the least efforts: enough for small networks on a short log
_ROWS_PER_PARAMETER = 8  # of the Jacobian, that JᵀJ is estimated from at least
_PYTHON = 3e6  # in an epoch


class Work:
    def __init__(self, effort: float, steps: int) -> None:
        self._ample, self._lock = effort * _MOST, threading.Lock()
        self.budget, self.spent = min(_SMALL + effort * (_START + _PER_STEP * steps), self._ample), 0

    @property
    def left(self) -> float:
        return self.budget - self.spent

    def spend(self, cycles: int) -> None:
        with self._lock:
            self.spent += cycles

    def price(self, cycles: float) -> float:
        """The share of the error that so much work should take off."""
        return cycles / self._ample


def stride_for(topology: Topology, values: int) -> int:
    """JᵀJ is estimated from one in so many measured values. Further outputs add none, unless the weights need them."""
    return max(1, min(topology.outputs, values // (_ROWS_PER_PARAMETER * topology.size)))


def epoch_cost(topology: Topology, steps: int) -> int:
    """Measured: JᵀJ, the Jacobian and the runs for each step, then the factoring, the poles and Python's share."""
    size, outputs, states = topology.size, topology.outputs, sum(topology.widths[s] for s in topology.states)
    remembered = states + outputs * len(topology.lags(FEEDBACK))
    squaring = outputs * size**2 / 12 / stride_for(topology, steps * outputs)
    jacobian = size * (16 + 2 * outputs + (outputs + states) * remembered / 8)
    poles = 20 * loop_of(topology).order ** 3
    return round(steps * (squaring + jacobian + 600) + size**3 / 10 + poles + _PYTHON)
