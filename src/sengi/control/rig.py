"""A plant on a test rig: behind an actuator that errs and a sensor with noise, with the costs of a step.

The rig is a network, so a simulator can play it and a gradient can flow through it. In its units, an input's
limits are 0 and 1, and an output's setpoints span 1 about 0.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array, count
from sengi.control.duty import Duty, widened
from sengi.control.operating import operating_points
from sengi.control.pace import Pace
from sengi.control.wiring import Wire, Wiring, parts
from sengi.dynamics.bands import NOTABLE
from sengi.dynamics.steady import Equilibrium, Statics
from sengi.errors import InputError
from sengi.model.activations import activation, ident
from sengi.model.topology import Tap
from sengi.network.network import Network
from sengi.network.scaling import Scale, Scaling

LONGEST_HOLD = 5000  # steps
_SHORTEST_HOLD, _DEAD_TIMES = 30, 6
_LEAST_SPAN = 0.5  # deviations of an output
_LOAD, _LEAST_LOAD = 0.15, 0.04  # of the change in an input that spans the setpoints, and of its whole range
_DOUBT, _MOST_DOUBT = 0.15, 0.5  # of a gain
_LATENESS = 0.15  # of the dead time
_STRAYING = 2  # the cost of an output's distance outside the data, beside that of its error
_USUAL_NOISE = 0.01  # deviations, for a model that has no report
FLAWS = 4  # its gain, its timing, and its quickest and its quick responses
_UNSEEN, _MOST_UNSEEN, _QUICK = 0.7, 0.3, 1 / 12  # of the one-step error, of the push, and of a hold
_SQUARE = activation(np.square, "square")
CLIP = activation(lambda x: np.clip(x, 0, 1), "clip")


class Upsets(NamedTuple):
    """What goes on around a loop. The first three change from step to step, and the last with the episode."""

    setpoints: Sequence[Any]
    loads: Sequence[Any]  # added to each input
    noises: Sequence[Any]
    flaws: Sequence[Any]  # from −1 to 1, for each of the `FLAWS` and each input

    @property
    def flat(self) -> list[Any]:
        return [value for part in self for value in part]


class Rig:
    """`network` takes the inputs and then the `Upsets`. It gives what a controller sees next, which is the setpoints
    and the measured outputs, and then numbers whose sizes add up to the step's cost plus `least_cost`."""

    def __init__(self, duty: Duty, move_cost: float) -> None:
        self.duty, plant, held = duty, duty.plant, duty.held
        self._statics = Statics(plant)
        self.points = operating_points(duty, self._statics)
        inputs, outputs = plant.scaling_or_neutral
        sensed = Scale(outputs.offset.copy(), outputs.scale / _LEAST_SPAN)
        sensed.offset[held] = duty.setpoints.mean(axis=0)
        sensed.scale[held] = np.maximum(np.ptp(duty.setpoints, axis=0), _LEAST_SPAN * outputs.scale[held])
        self.scaling = Scaling(Scale(*(np.r_[side[held], side] for side in sensed)), _actuated(duty.limits))
        self._to_plant = Scale(inputs.applied(duty.limits[0]), np.ptp(duty.limits, axis=0) / inputs.scale)
        self._to_sensor = Scale(sensed.applied(outputs.offset), outputs.scale / sensed.scale)
        self.seen, self.rest = len(held) + len(sensed.scale), self.action_at(self.points[0])

        units = self._to_sensor.scale[held, None] * self._to_plant.scale
        self.pace = Pace.of(self._statics, self.points, held, units)
        self.hold = round(max(self.pace.response, _DEAD_TIMES * (self.pace.dead + 1), _SHORTEST_HOLD))
        self._refuse_a_slow_plant()
        self.setpoints = (duty.setpoints - sensed.offset[held]) / sensed.scale[held]
        needed = np.ptp([self.action_at(point) for point in self.points], axis=0)
        self.loads = np.maximum(_LOAD * needed, _LEAST_LOAD) * duty.free
        self.noises = self._noise() * self._to_sensor.scale
        self.doubt = min(_DOUBT + float(duty.model_errors()[held].max()), _MOST_DOUBT)
        self.network, self.least_cost = self._wired(move_cost)

    def action_at(self, point: Equilibrium) -> Array:
        offset, scale = self._to_plant
        return np.divide(point.u - offset, scale, out=0 * scale, where=self.duty.free).clip(0, 1)

    def first_upsets(self, random: Any) -> Upsets:
        """`random.uniform(low, high)` may give symbols, or an array with a number for each episode."""
        return Upsets(*self._drawn(random), [random.uniform(-1, 1) for _ in range(FLAWS * len(self.loads))])

    def next_upsets(self, before: Upsets, random: Any) -> Upsets:
        """Each setpoint and each load jumps once in `hold` steps on average."""
        setpoints, loads, noises = self._drawn(random)
        setpoints, loads = (
            [np.where(random.uniform(0, self.hold) < 1, *pair) for pair in zip(new, old, strict=True)]
            for new, old in ((setpoints, before.setpoints), (loads, before.loads))
        )
        return before._replace(setpoints=setpoints, loads=loads, noises=noises)

    def start(self, share: Any, upsets: Upsets) -> dict[int, list[Any]]:
        """Each signal's past, if the plant has rested a share of the way from the lowest setpoints to the highest."""
        low, high = map(self._resting, self.points[1:3])
        values = {
            signal: [
                a + share * (b - a) for a, b in zip(low[signal].tolist(), high[signal].tolist(), strict=True)
            ]
            for signal in low
        }
        last = len(self.network.topology.layers)
        measured = [y + noise for y, noise in zip(values[last], upsets.noises, strict=True)]
        costs = [0 * share] * (self.network.topology.outputs - self.seen)
        return values | {0: values[0] + upsets.flat, last: [*upsets.setpoints, *measured, *costs]}

    def _drawn(self, random: Any) -> tuple[list[Any], list[Any], list[Any]]:
        sizes = self.loads.tolist(), (3**0.5 * self.noises).tolist()
        loads, noises = ([random.uniform(-size, size) for size in side] for side in sizes)
        return [random.uniform(*ends) for ends in self.setpoints.T.tolist()], loads, noises

    def _resting(self, point: Equilibrium) -> dict[int, Array]:
        transition, first = self._statics.transition, self._driving
        last, states = first + len(transition.topology.layers), transition.topology.states
        values = {
            0: self.action_at(point),
            first: point.u,
            last: point.y,
            last + 1: self._to_sensor.undone(point.y),
        }
        return {first + signal: transition.past(point.state, signal)[0] for signal in states} | values

    def _noise(self) -> Array:
        """In deviations: the least of the held-out errors, since each of them holds it."""
        report, scale = self.duty.plant.report, self.duty.plant.scaling_or_neutral.outputs.scale
        if report is None:
            return np.full(len(scale), _USUAL_NOISE)
        errors = np.fmin.reduce([*report.one_step.values(), *report.free_run.values()]) / scale
        return np.fmin(errors, 1)

    def _wired(self, move_cost: float) -> tuple[Network, float]:
        held, inputs, outputs = self.duty.held, len(self.loads), len(self.noises)
        u, setpoint, load, noise, flaw = parts(inputs, len(held), inputs, outputs, FLAWS * inputs)
        wiring, (flawed, to_input, to_output) = Wiring(len(u)), self._flaws(u)
        # Each flaw multiplies a signal, and a·b = ((a + b)² − (a − b)²) / 4.
        wires = [
            Wire(0, 0, np.hstack([flaw, -flaw])),
            *(w._replace(weights=np.tile(w.weights, 2)) for w in flawed),
        ]
        squares = wiring.add(_SQUARE, wires, np.tile(np.pad(-self.rest, (0, (FLAWS - 1) * inputs)), 2))
        to_input, to_output = (np.vstack([weights, -weights]) / 4 for weights in (to_input, to_output))
        acting = wiring.add(CLIP, [Wire(squares, 0, to_input), Wire(0, 0, u + load)])
        self._driving = wiring.add(
            ident, [Wire(acting, 0, np.diag(self._to_plant.scale))], self._to_plant.offset
        )
        y = wiring.graft(_a_step_ahead(self._statics.network), [Wire(self._driving, 0, np.eye(inputs))])

        # |y − low| + |y − high| is constant within the data, and rises outside it.
        low, high = self._to_sensor.undone(widened(self.duty.plant.logged.outputs, NOTABLE))
        shown, measured, miss, move, *sides = (
            p.T for p in parts(len(held), outputs, len(held), inputs, outputs, outputs)
        )
        under, over = (_STRAYING / 2 * side for side in sides)
        reading, moving = measured + np.eye(outputs)[:, held] @ miss + under + over, move_cost * u @ move
        wires = [
            Wire(y, 0, self._to_sensor.scale[:, None] * reading),
            Wire(squares, 0, to_output @ reading),
            Wire(0, 0, setpoint @ shown + noise @ measured + moving),
            Wire(0, 1, -setpoint @ miss - moving),
        ]
        wiring.add(ident, wires, self._to_sensor.offset @ reading - low @ under - high @ over)
        return wiring.network(), _STRAYING / 2 * float((high - low).sum())

    def _flaws(self, u: Array) -> tuple[list[Wire], Array, Array]:
        """The signals that the flaws multiply, and the weights of the products in the inputs and in the outputs.

        A log moves its inputs only so much, so a model can get the first steps of a response quite wrong, and still
        predict well. The last two flaws are as large as that can be. A loop that leaned on them would ring.
        """
        inputs, first = u.shape[1], max(self.duty.plant.topology.lags(0)[0] - 1, 0)
        late, quick = max(1, round(_LATENESS * self.pace.dead)), max(2, round(_QUICK * self.hold))
        gain, timing, quickest, quicker = (u @ part.T for part in parts(*[inputs] * FLAWS))
        wires = [Wire(0, 0, gain - timing), Wire(0, late, timing), Wire(0, first, quickest + quicker)]
        wires += [Wire(0, first + 1, -quickest), Wire(0, first + quick, -quicker)]
        moves = np.maximum(self.duty.plant.logged.moves, 1e-9)
        unseen = _UNSEEN * np.outer(self._to_plant.scale / moves, self.noises)
        unseen = np.minimum(unseen, _MOST_UNSEEN * abs(self.pace.push).max())
        to_input = np.kron([[self.doubt], [0.5], [0], [0]], np.eye(inputs))
        return wires, to_input, np.kron([[0], [0], [1], [quick**-0.5]], unseen)

    def _refuse_a_slow_plant(self) -> None:
        report, needed = self.duty.plant.report, round(self.pace.half_way)
        if report and report.trusted_steps is not None and report.trusted_steps < needed:
            raise InputError(
                f"This model is trusted for {count(report.trusted_steps, 'free step')}, but the plant takes {needed:,} "
                "to get half way to a new setpoint. Identify it from a longer log, or one with larger moves."
            )
        if self.hold > LONGEST_HOLD:
            raise InputError(
                f"This plant takes {self.hold:,} steps to follow a setpoint; the limit is {LONGEST_HOLD:,}. "
                "Resample its log at longer steps, and identify it again."
            )


def _actuated(limits: Array) -> Scale:
    """Rounding must not carry an input past its upper limit. One that cannot move stays at 0, in any scale."""
    low, high = limits
    width = high - low
    width = np.where(low + width >= high, np.nextafter(width, 0), width) if (low != 0).any() else width
    return Scale(low.copy(), np.where(low < high, width, 1))


def _a_step_ahead(plant: Network) -> Network:
    """A controller reads before it acts. So from u[t] it needs y[t + 1], or y[t] if the plant is that quick."""
    topology = plant.topology
    if topology.lags(0)[0] == 0:
        return plant
    layers = (
        replace(
            layer,
            taps=tuple(Tap(0, tuple(lag - 1 for lag in t.lags)) if t.source == 0 else t for t in layer.taps),
        )
        for layer in topology.layers
    )
    ahead = Network(replace(topology, layers=tuple(layers)), np.float64, 0)
    ahead.params = plant.params
    return ahead
