"""Control laws as networks, in the units of a rig. With e = setpoint − measured, and all inputs less their rest:

    i[t] = i[t − 1] + e·Ki + (u − v)[t − 1]·Kt
    v[t] = i[t] + e·Kp + F[t]
    u[t] = clip(v[t])

The term in Kt is the anti-windup, by back-calculation (Åström and Hägglund 1995). F is zero in a PI controller, and
otherwise a small network. Whatever it is, i can only stand still within the limits where e is zero.
"""

from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.control.rig import CLIP, Rig
from sengi.control.wiring import Wire, Wiring, parts
from sengi.model.activations import ident, tanh
from sengi.model.topology import FEEDBACK
from sengi.network.network import Network

_MEMORIES = 4  # filters for each signal
_UNITS = 8  # for each output that is held


class Gains(NamedTuple):
    """Kp and Ki are (held outputs, inputs)."""

    proportional: Array
    integral: Array
    unwinding: float  # Kt


def pi_law(rig: Rig, gains: Gains) -> Network:
    return _finished(Wiring(rig.seen), rig, gains, [])


def network_law(rig: Rig, gains: Gains, mean: Array, mixing: Array, random: np.random.Generator) -> Network:
    """A law whose F is zero as yet. F reads (features − mean)·mixing, directly and through tanh units."""
    wiring, inputs, units = Wiring(rig.seen), len(rig.rest), _UNITS * len(rig.duty.held)
    wires, keep = features(rig)
    own = np.linalg.solve(mixing, keep[:, None] * mixing)
    wires = [wire._replace(weights=wire.weights @ mixing) for wire in wires]
    mixed = wiring.add(ident, [*wires, Wire(1, 1, own)], -mean @ mixing)
    weights = random.normal(0, len(keep) ** -0.5, (len(keep), units))
    hidden = wiring.add(tanh, [Wire(mixed, 0, weights)], random.uniform(-1, 1, units))
    correction = [Wire(mixed, 0, np.zeros((len(keep), inputs))), Wire(hidden, 0, np.zeros((units, inputs)))]
    return _finished(wiring, rig, gains, correction)


def features(rig: Rig) -> tuple[list[Wire], Array]:
    """The setpoints, the measurements and the last inputs, and then their recent changes, summed with several rates
    of forgetting. Returns the wires, and the share of its last value that each feature keeps.

    A sum of changes starts at zero wherever the plant stands, so a controller can be switched on at any time.
    """
    inputs, held = len(rig.rest), len(rig.duty.held)
    keeps = np.exp(-1 / np.geomspace(max(0.5, rig.hold / 200), rig.hold / 4, _MEMORIES))
    seen, last, changes, moves = (
        part.T for part in parts(rig.seen, inputs, (rig.seen - held) * _MEMORIES, inputs * _MEMORIES)
    )
    changes, moves = (part.reshape(-1, _MEMORIES, part.shape[1]).sum(axis=1) for part in (changes, moves))
    changes = np.pad(changes, ((held, 0), (0, 0)))
    wires = [
        Wire(0, 0, seen + changes),
        Wire(0, 1, -changes),
        Wire(FEEDBACK, 1, last + moves),
        Wire(FEEDBACK, 2, -moves),
    ]
    return wires, np.r_[np.zeros(rig.seen + inputs), np.tile(keeps, rig.seen - held + inputs)]


def trainable(law: Network, rig: Rig) -> Array:
    """For each parameter of a `network_law`, whether it belongs to F."""
    topology, mask = law.topology, np.zeros(law.params.size, bool)
    topology.matrix(mask, 1)[:] = True
    for weights in topology.tap_weights(mask, 3)[:2]:
        weights[:] = rig.duty.free
    return mask


def _finished(wiring: Wiring, rig: Rig, gains: Gains, correction: list[Wire]) -> Network:
    held, eye = rig.duty.held, np.eye(len(rig.rest))
    setpoint, measured = parts(len(held), rig.seen - len(held))
    error, integral, unwinding = setpoint - measured[:, held], wiring.next_signal, gains.unwinding * eye
    wires = [Wire(integral, 1, eye), Wire(FEEDBACK, 1, unwinding), Wire(integral + 1, 1, -unwinding)]
    wiring.add(ident, [Wire(0, 0, error @ gains.integral), *wires], -rig.rest @ unwinding)
    wanted = wiring.add(ident, [*correction, Wire(0, 0, error @ gains.proportional), Wire(integral, 0, eye)])
    wiring.add(CLIP, [Wire(wanted, 0, eye * rig.duty.free)], rig.rest)
    law = wiring.network()
    law.scaling, law.rest = rig.scaling, rig.scaling.outputs.undone(rig.rest)
    return law
