"""A law and its rig closed into one network, through which the cost of many episodes has a gradient."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.control.rig import Rig, Upsets
from sengi.control.wiring import Wire, Wiring, parts
from sengi.kernels.buffers import copy_of
from sengi.kernels.plans.scoring import Objective
from sengi.kernels.plans.unrolled import Unrolled, lead_in
from sengi.model.losses import huber
from sengi.network.network import Network

_KNEE = 1e-3  # below which a cost is smoothed, so that its slope does not chatter


class Episodes(NamedTuple):
    """The upsets, as (numbers, steps, episodes), and the past of the rig's signals, each (values, episodes)."""

    upsets: Array
    start: dict[int, Array]

    @classmethod
    def drawn(cls, rig: Rig, steps: int, count: int, random: np.random.Generator) -> "Episodes":
        """As those of `Track`."""
        draws = SimpleNamespace(uniform=lambda low, high: random.uniform(low, high, count))
        first = upsets = rig.first_upsets(draws)
        rows = [np.array((upsets := rig.next_upsets(upsets, draws)).flat, np.float32) for _ in range(steps)]
        return cls.of(rig, random.random(count), first, np.stack(rows, axis=1))

    @classmethod
    def of(cls, rig: Rig, shares: Array, first: Upsets, later: Array) -> "Episodes":
        return cls(later, {signal: np.array(past) for signal, past in rig.start(shares, first).items()})

    def some(self, picks: Array | slice) -> "Episodes":
        return Episodes(self.upsets[..., picks], {s: past[:, picks] for s, past in self.start.items()})


class Run(NamedTuple):
    """Each is (columns, steps, episodes), in the rig's units. A step's errors follow from its inputs."""

    seen: Array
    inputs: Array
    errors: Array


class ClosedLoop:
    """Plays a block of episodes at a time. `params` are the law's."""

    def __init__(self, rig: Rig, law: Network, steps: int, lanes: int, dtype: type = np.float32) -> None:
        self._rig, self._law_signals, size = rig, len(law.topology.layers), law.params.size
        marked, blank = (
            _closed(rig, law.like(values)) for values in (np.arange(1, size + 1), np.zeros(size))
        )
        marks = marked.params - blank.params
        self._places = np.flatnonzero(marks)[np.argsort(marks[marks != 0])]
        self._params, self._lead, topology = (
            copy_of(blank.params.astype(dtype)),
            lead_in(blank.topology),
            blank.topology,
        )
        self.size, objective = topology.size, Objective(huber(_KNEE), np.ones(topology.outputs))
        self._tapes = Unrolled(topology, self._params, objective, self._lead + steps, lanes)
        self._tapes.live[:, self._lead :], self._tapes.targets[:] = 1, np.nan
        self._tapes.targets[rig.seen :, self._lead :], self._tapes.weights[:] = 0, 1 / (_KNEE * steps * lanes)

    def play(self, params: Array, episodes: Episodes) -> float:
        """The mean cost of a step."""
        rig, tapes, lead = self._rig, self._tapes.tapes, self._lead
        self._params[self._places], tapes[0][:, lead:] = params, episodes.upsets
        tapes[self._law_signals][:, :lead] = rig.rest[:, None, None]
        for signal, past in episodes.start.items():
            if not signal:
                tapes[0][:, :lead] = past[len(rig.rest) :, None]
            elif signal + self._law_signals in tapes:
                tapes[signal + self._law_signals][:, :lead] = past[:, None]
        self._tapes.simulate()
        return float(self._tapes.totals[0]) - rig.least_cost

    def gradient(self) -> Array:
        """Of the last play's cost."""
        self._tapes.backpropagate()
        return self._tapes.gradient[self._places]

    def signal(self, number: int) -> Array:
        """One that the law remembers, in the last play."""
        return self._tapes.tapes[number][:, self._lead :]

    def last_run(self) -> Run:
        outputs, rig = self._tapes.tapes[max(self._tapes.tapes)], self._rig
        errors = outputs[rig.seen : rig.seen + len(rig.duty.held), self._lead :]
        return Run(
            outputs[: rig.seen, self._lead - 1 : -1].copy(),
            self.signal(self._law_signals).copy(),
            errors.copy(),
        )


def _closed(rig: Rig, law: Network) -> Network:
    """Its inputs are the upsets, and its outputs the rig's."""
    topology, inputs = rig.network.topology, law.topology.outputs
    action, upsets = parts(inputs, topology.inputs - inputs)
    wiring, last = Wiring(upsets.shape[1]), len(law.topology.layers) + len(topology.layers)
    acting = wiring.graft(law, [Wire(last, 1, np.eye(topology.outputs, rig.seen))])
    wiring.graft(rig.network, [Wire(acting, 0, action.T), Wire(0, 0, upsets.T)])
    return wiring.network()
