"""How quickly a plant can follow its setpoints, and which way its inputs push."""

from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.control.responses import dead_time, settling_time, step_response
from sengi.dynamics.steady import Equilibrium, Statics

_CROSSINGS = 6  # times as long as the inputs take to carry an output across its setpoints
_NEARLY = 0.05


class Pace(NamedTuple):
    """In steps. `push` is what each input does to each held output in the time to respond, in the loop's units."""

    dead: float
    half_way: float
    response: float  # to settle, or for a plant that is slow to settle, to be driven anywhere
    push: Array

    @classmethod
    def of(cls, statics: Statics, points: list[Equilibrium], held: list[int], units: Array) -> "Pace":
        """The median over the points. Multiplying by `units` turns a gain into spans for an input's whole range."""
        paces = [_pace(_responses(statics, point)[:, held] * units, point) for point in points[:3]]
        return cls._make(np.median(values, axis=0) for values in zip(*paces, strict=True))


def _responses(statics: Statics, point: Equilibrium) -> Array:
    """(steps, outputs, inputs). Those that end sooner keep their last value."""
    responses = [step_response(statics, point, column) for column in range(len(point.u))]
    longest = max(map(len, responses))
    return np.stack([np.pad(each, ((0, longest - len(each)), (0, 0)), "edge") for each in responses], axis=-1)


def _pace(responses: Array, point: Equilibrium) -> Pace:
    """That of the slowest output, under the input that moves it most."""
    times = []
    for by_input in responses.transpose(1, 2, 0):
        response = by_input[abs(by_input).max(axis=1).argmax()]
        far = abs(response) / 2 >= 1
        driven = _CROSSINGS * int(far.argmax()) if far.any() else len(response)
        time = int(
            np.clip(
                min(driven, settling_time(response, _NEARLY)) if point.is_stable else driven,
                1,
                len(response) - 1,
            )
        )
        early = abs(response[: time + 1])
        times.append((dead_time(early), float(np.argmax(early >= min(early.max() / 2, 1))), time))
    dead, half_way, time = np.max(times, axis=0)
    return Pace(dead, half_way, time, responses[int(time)])
