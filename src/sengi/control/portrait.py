"""A plant as engineers look at it: step tests, the static curve and the frequency response, each with its verdict."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.control.duty import names_of, widened
from sengi.control.responses import SMALL, dead_time, frequency_response, settling_time, step_response
from sengi.dynamics.bands import NOTABLE
from sengi.dynamics.model import IdentifiedModel
from sengi.dynamics.report import from_to
from sengi.dynamics.steady import Equilibrium, Statics

LEVELS = {"low": 0.15, "middle": 0.5, "high": 0.85}  # of an input's range
_STEP = 0.1  # of that range
_CURVE_POINTS, _FREQUENCIES = 21, 150
_RAMP = 200  # steps over which an integrator's pace is read
_ALIKE, _PLAIN, _NO_EFFECT = (
    1.25,
    0.05,
    0.01,
)  # a ratio of gains; a share of a response; deviations for a deviation
_MOST_SHOWN = 8  # inputs, and outputs


class StepTest(NamedTuple):
    """One output's answer to a step in one input, for each unit of that step, in the user's units."""

    level: float
    response: Array
    kind: str  # "settles", "ramps" or "runs away"

    @property
    def gain(self) -> float:
        """For a ramp, its slope in a step."""
        return float(self.response[-1] - (self.response[-2] if self.kind == "ramps" else 0))


class Portrait:
    """While one input is varied, the others stand in the middle of their ranges."""

    def __init__(self, model: IdentifiedModel) -> None:
        self.model, self._statics = model, Statics(model)
        self.inputs, self.outputs = names_of(model, "input"), names_of(model, "output")
        self._scaling, self._ranges = model.scaling_or_neutral, model.logged.inputs
        self._units = self._scaling.outputs.scale / self._scaling.inputs.scale[:, None]  # of the gains
        self.states = self._statics.transition.size
        self._points: dict[bytes, list[Equilibrium]] = {}

    @property
    def step_time(self) -> float:
        return self.model.sample_time or 1

    def duration(self, steps: float) -> str:
        counted = f"{steps:,.0f} step{'s' * (round(steps) != 1)}"
        return f"{round(steps) * self.step_time:.4g} ({counted})" if self.model.sample_time else counted

    def describe(self) -> list[str]:
        """The gain, the dead time and the settling time for each input and output, after a small step."""
        if not self._at(0, LEVELS["middle"]):
            return ["With each input in the middle of its range, this model has no steady state."]
        lines = ["After a small step, with each input in the middle of its range:"]
        for column, name in enumerate(self.inputs[:_MOST_SHOWN]):
            for output, test in enumerate(self._tests(column, LEVELS["middle"], SMALL)[:_MOST_SHOWN]):
                lines.append(f"  {name} to {self.outputs[output]}: {self._figures(test, column, output)}")
        if len(points := self._at(0, LEVELS["middle"])) > 1 and points[1].is_stable:
            lines.append("It has several steady states there, and this is the lowest.")
        return lines

    def step_tests(self, column: int) -> list[dict[str, StepTest]]:
        """For each output, a test at each of `LEVELS` where the model has an equilibrium."""
        size = _STEP * np.ptp(self._ranges[:, column]) or SMALL
        found = {name: self._tests(column, share - _STEP / 2, size) for name, share in LEVELS.items()}
        return [
            {name: tests[output] for name, tests in found.items() if tests}
            for output in range(len(self.outputs))
        ]

    def judge_steps(self, tests: dict[str, StepTest], column: int, output: int) -> str:
        if not tests:
            return "The model has no steady state from which to step."
        if all(self.is_idle(test, column, output) for test in tests.values()):
            return "This input has next to no effect on this output."
        if any(test.kind == "runs away" for test in tests.values()):
            return "The output does not settle after a step, so the plant needs feedback to hold it."
        gains = np.array([test.gain for test in tests.values()])
        if gains.min() * gains.max() < 0:
            words = [
                "The gain changes its sign. If the plant's does not, the log has too little at one of these levels."
            ]
        elif abs(gains).max() > _ALIKE * abs(gains).min():
            least, most = (list(tests)[index] for index in (abs(gains).argmin(), abs(gains).argmax()))
            words = [
                f"The gain is least at {least} inputs and greatest at {most} ones, so one tuning will not suit both."
            ]
        else:
            words = ["The gain is much the same throughout."]
        shapes = [
            t.response / t.gain
            for t in tests.values()
            if t.kind == "settles" and not self.is_idle(t, column, output)
        ]
        if (over := max((shape.max() - 1 for shape in shapes), default=0)) > _PLAIN:
            words.append(f"It overshoots by up to {over:.0%}.")
        if min((shape.min() for shape in shapes), default=0) < -_PLAIN:
            words.append("It first moves the wrong way, which limits how fast any controller can be.")
        return " ".join(words)

    def static_curve(self, column: int) -> tuple[Array, Array, Array]:
        """The input, the outputs and the stability of each equilibrium along the input's range."""
        shares = np.linspace(0, 1, 0 if self._statics.integrators else _CURVE_POINTS)
        found = [point for share in shares for point in self._at(column, share)]
        u = np.array([self._scaling.inputs.undone(point.u)[column] for point in found])
        y = np.reshape(
            [self._scaling.outputs.undone(point.y) for point in found], (len(found), len(self.outputs))
        )
        return u, y, np.array([point.is_stable for point in found], bool)

    def judge_curve(self, u: Array, y: Array, is_stable: Array, output: int) -> str:
        if self._statics.integrators:
            return "The model integrates: a constant input sets a pace and not a level, so there is no static curve."
        u, y = u[is_stable], y[is_stable]
        if len(u) > len(set(u)):
            return "Some inputs have several steady states, so where the plant settles depends on where it has been."
        if len(u) < _CURVE_POINTS:
            return f"At {_CURVE_POINTS - len(u)} of {_CURVE_POINTS} levels of the input, the model does not settle."
        span, logged = f"Its steady levels run {from_to(y.min(), y.max())}.", self.model.logged.outputs
        low, high = self._scaling.outputs.undone(widened(logged, NOTABLE))[:, output]
        if y.min() < low or y.max() > high:
            seen = from_to(*self._scaling.outputs.undone(logged)[:, output])
            span += f" The log only went {seen}, so the rest is a guess."
        if min((np.maximum.accumulate(side) - side).max() for side in (y, -y)) > _PLAIN * np.ptp(y):
            return f"{span} The curve turns back, so two inputs can give the same output."
        is_straight = abs(y - np.linspace(y[0], y[-1], len(y))).max() <= _PLAIN / 2 * np.ptp(y)
        shape = "in a straight line" if is_straight else "along a curve"
        return f"{span} It {'rises' if y[-1] > y[0] else 'falls'} {shape}."

    @cached_property
    def frequencies(self) -> Array:
        """In cycles a step, from well below the slowest pole."""
        radius = max((point.radius for point in self._at(0, LEVELS["middle"])), default=0)
        return np.geomspace(np.clip(abs(1 - radius) / 100, 1e-4, 3e-3), 0.499, _FREQUENCIES)

    def bode(self, column: int) -> dict[str, Array]:
        """At each of `LEVELS`, the response to the `frequencies`: (frequencies, outputs), in the user's units."""
        return {
            name: frequency_response(self._statics, points[0], self.frequencies)[:, :, column]
            * self._units[column]
            for name, share in LEVELS.items()
            if (points := self._at(column, share))
        }

    def judge_bode(self, response: Array) -> str:
        sizes, periods = abs(response), 1 / self.frequencies
        if self._statics.integrators and sizes[0] > 10 * sizes[_FREQUENCIES // 2]:
            return "The slower the input swings, the further the output goes, as for any integrator."
        words = []
        if sizes.max() > _ALIKE * sizes[0]:
            words.append(f"It swings most at a period of {self.duration(periods[sizes.argmax()])}.")
        if (last := np.flatnonzero(sizes >= sizes[0] / 2**0.5)[-1]) == len(sizes) - 1:
            return " ".join([*words, "It follows the quickest swings that this sample time can show."])
        return " ".join(
            [
                *words,
                f"It follows swings with a period over {self.duration(periods[last])}, and damps quicker ones.",
            ]
        )

    def _at(self, column: int, share: float) -> list[Equilibrium]:
        u = self._ranges.mean(axis=0)
        u[column] += (share - 0.5) * np.ptp(self._ranges[:, column])
        if u.tobytes() not in self._points:
            self._points[u.tobytes()] = self._statics.reached(u)
        return self._points[u.tobytes()]

    def _tests(self, column: int, share: float, size: float) -> list[StepTest]:
        """One for each output, or none."""
        tests = []
        for point in self._at(column, share)[:1]:
            level = float(self._scaling.inputs.undone(point.u)[column])
            for response in (step_response(self._statics, point, column, size) * self._units[column]).T:
                moves = np.ptp(response[len(response) // 2 :]) > _PLAIN * abs(response).max()
                kind = "settles" if not moves else "ramps" if self._statics.integrators else "runs away"
                tests.append(
                    StepTest(
                        level,
                        response[: _RAMP + 2 * self.model.warmup] if kind == "ramps" else response,
                        kind,
                    )
                )
        return tests

    def is_idle(self, test: StepTest, column: int, output: int) -> bool:
        return bool(abs(test.response).max() < _NO_EFFECT * self._units[column, output])

    def _figures(self, test: StepTest, column: int, output: int) -> str:
        if self.is_idle(test, column, output):
            return "next to no effect"
        if test.kind == "runs away":
            return "it does not settle"
        if test.kind == "ramps":
            pace = f"{test.gain / self.step_time:.4g} in {'a unit of time' if self.model.sample_time else 'a step'}"
            dead = self.duration(dead_time(np.diff(test.response, prepend=0)))
            return f"it ramps with a gain of {pace}, dead time {dead}"
        if settling_time(test.response) > self.model.logged.steps:
            return "it takes longer to settle than the log lasted, so its gain is unknown. It may integrate"
        times = (self.duration(time(test.response)) for time in (dead_time, settling_time))
        return "gain {:.4g}, dead time {}, settling time {}".format(test.gain, *times)
