"""`Track`: the task of following setpoints on a plant's model."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from sengi import checks
from sengi.control.duty import MOVE_COST, Duty
from sengi.control.rig import FLAWS, Rig, Upsets
from sengi.dynamics.model import IdentifiedModel
from sengi.errors import InputError
from sengi.evolution.tasks.simulator import Simulator
from sengi.network.transition import Transition

Spans = Sequence[tuple[float, float] | None]
HOLDS = 4  # in an episode
MOST_PARAMETERS = 6000


class Track(Simulator):
    """Follow setpoints that jump about, with the model of a `plant` from `identify`.

    A player sees the setpoints and then the measured outputs, and gives the inputs. Loads upset the inputs, the sensors
    are as noisy as in the log, and each episode's gain and timing are off by a little. A step costs each error as a
    share of its setpoints' span, `move_cost` times each move as a share of its input's range, and any straying from
    the data. The fitness is minus the mean cost.

    setpoints: a (low, high) for each output, or None for one that is only measured.
    actions: a (low, high) for each input. They are cut to where the model has data, which is what None stands for.
    """

    def __init__(
        self,
        plant: IdentifiedModel,
        setpoints: Spans,
        actions: Spans | None = None,
        *,
        move_cost: float = MOVE_COST,
    ) -> None:
        duty = Duty.checked(plant, setpoints, actions)
        if plant.params.size > MOST_PARAMETERS:
            raise InputError(
                f"This model has {plant.params.size:,} parameters; the limit for control is {MOST_PARAMETERS:,}. "
                "Identify it with max_bytes."
            )
        self.rig = rig = Rig(duty, checks.real("move_cost", move_cost, most=1000))
        rules = _Rules(rig, HOLDS * rig.hold)
        super().__init__(rules.reset, rules.step, duty.limits.T.tolist(), rules.steps)
        self.note = " ".join(duty.notes)


class _Rules:
    """The state is the rig's, and then the upsets."""

    def __init__(self, rig: Rig, steps: int) -> None:
        self._rig, self._transition, self.steps = rig, Transition(rig.network), steps

    def reset(self, random: Any) -> tuple[Any, Any]:
        rig, upsets = self._rig, self._rig.first_upsets(random)
        signals = rig.start(random.uniform(0, 1), upsets)
        return (*self._transition.standing(signals), *upsets.flat), self._observation(signals[max(signals)])

    def step(self, state: Any, action: Any, random: Any) -> tuple[Any, Any, Any, bool]:
        rig, values, (low, width) = self._rig, iter(state), self._rig.scaling.outputs
        inner, (inputs, outputs) = list(islice(values, self._transition.size)), (len(low), len(rig.noises))
        sizes = len(rig.duty.held), inputs, outputs, FLAWS * inputs
        upsets = rig.next_upsets(Upsets(*(list(islice(values, size)) for size in sizes)), random)
        u = [(a - b) * (1 / c) for a, b, c in zip(action, low.tolist(), width.tolist(), strict=True)]
        inner, given = self._transition.traced(inner, u + upsets.flat)
        cost = sum(np.abs(term) for term in given[rig.seen :]) - rig.least_cost
        return (*inner, *upsets.flat), self._observation(given), cost * (-1 / self.steps), False

    def _observation(self, given: list[Any]) -> tuple[Any, ...]:
        offsets, scales = (side.tolist() for side in self._rig.scaling.inputs)
        return tuple(
            value * scale + offset for value, offset, scale in zip(given, offsets, scales, strict=False)
        )
