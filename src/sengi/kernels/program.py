"""Programs: tables of routines and their arguments, run by a compiled loop without the GIL."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.kernels.routines import control
from sengi.kernels.steps import Step
from sengi.kernels.team import Team

# Costs are rough counts of processor cycles. Compiled code returns to Python after about this many,
# which is when Ctrl-C is noticed.
SLICE = 5e7
_CALL_COST = 20


class Program:
    """Steps that run in order, once for each tick. Plan it wholly before its first run or use in another.

    A program owns scratch memory, so one thread at a time may run it.
    """

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._loops: dict[int, Callable[[int], None]] = {}  # how Python drives the steps that are loops
        self.cost = 1.0
        self.ticks = math.inf  # how many of them its operands have rows for
        self._team: Team | None = None

    def call(
        self,
        routine: int,
        arguments: Sequence[int | Array],
        cost: float,
        keep: Any = (),
        ticks: float = math.inf,
    ) -> None:
        """Add a routine. An array among the arguments is passed as its address."""
        self._add(Step.of(routine, arguments, keep), cost, ticks)

    def repeat(self, bodies: Sequence["Program"], times: int, stride: int, team: Team | None = None) -> None:
        """At tick t, run each body for `times` ticks from t · stride on.

        With a team the bodies run side by side, so they must write to no common memory.
        """
        if team and team.size > 1 and len(bodies) > 1:
            self._share(bodies, times, stride, team)
        else:
            for body in bodies:
                self._nest(body, times, stride)

    def repeat_while(self, flag: Array, body: "Program", span: Array, most: int) -> None:
        """Run the ticks of `body` from span[0] up to span[1], as they stand then, but no more than `most` of them.

        Stop after one that adds nothing to the double `flag`. Python is not returned to meanwhile.
        """
        if span.dtype != np.int64 or span.shape != (2,) or body.ticks < math.inf:
            raise ValueError("A span is two 64-bit integers, and its body must have rows for any tick.")
        self._add(
            Step.over(control.repeat_while, [flag, span, most], body._steps), most * body.cost, math.inf
        )

    def unless(self, flags: Array, body: "Program") -> None:
        """Run the tick of `body`, unless any of a vector of doubles is not zero."""

        def from_python(tick: int) -> None:
            if not flags.any():
                body.run(tick, tick + 1)

        step = Step.over(control.unless, [len(flags), flags, 1, 1], body._steps)
        self._add(step, body.cost, body.ticks, from_python)

    def first_tick(self) -> Callable[[], None]:
        """`run()`, with the least Python in its way. The function is valid as long as the program is kept."""
        if self.cost >= SLICE or self._team or not self.ticks:
            return self.run
        return partial(self._single.as_function(), 0)

    def run(self, start: int = 0, stop: int = 1) -> None:
        """Run the ticks from `start` up to `stop`."""
        if stop > self.ticks or start < 0:
            raise IndexError(f"Ticks {start} to {stop} lie outside a program of {self.ticks}.")
        work = self._compiled.run if self.cost < SLICE else self._run_in_parts
        if self._team:
            self._team.run(work, start, stop)
        else:
            work(start, stop)

    def _add(self, step: Step, cost: float, ticks: float, loop: Callable[[int], None] | None = None) -> None:
        if loop:
            self._loops[len(self._steps)] = loop
        self._steps.append(step)
        self.cost += cost + _CALL_COST
        self.ticks = min(self.ticks, ticks)

    def _nest(self, body: "Program", times: int, stride: int) -> None:
        def from_python(tick: int) -> None:
            body.run(tick * stride, tick * stride + times)

        step = Step.over(control.repeat, [times, stride], body._steps)
        self._add(step, times * body.cost, _outer_ticks(body, times, stride), from_python)

    def _share(self, bodies: Sequence["Program"], times: int, stride: int, team: Team) -> None:
        cost = sum(body.cost for body in bodies)

        def side_by_side(times: int, stride: int) -> Step:
            return team.sharing([Step.over(control.enter, [times, stride], body._steps) for body in bodies])

        def from_python(tick: int) -> None:
            first, most = tick * stride, _ticks_in_a_slice(cost / team.size)
            for start in range(first, first + times, most):
                step = side_by_side(min(most, first + times - start), 1)
                step.as_function()(start)

        ticks = min(_outer_ticks(body, times, stride) for body in bodies)
        self._add(side_by_side(times, stride), times * cost, ticks, from_python)
        self._team = team

    def _run_in_parts(self, start: int, stop: int) -> None:
        """For ticks that outlast a slice: return to Python after each step, and drive inner loops from there."""
        for tick in range(start, stop):
            for part in self._parts:
                part(tick)

    @cached_property
    def _compiled(self) -> "_Loop":
        return _Loop(self._steps, self.cost)

    @cached_property
    def _single(self) -> Step:
        return Step.over(control.enter, [1, 1], self._steps)

    @cached_property
    def _parts(self) -> list[Callable[[int], None]]:
        return [self._loops.get(i) or _Loop([step], SLICE).run_one for i, step in enumerate(self._steps)]


class _Loop:
    """The compiled loop over some steps, ready to be called from Python."""

    def __init__(self, steps: list[Step], cost: float) -> None:
        self._step = Step.over(control.enter, [1, 1], steps)
        self._enter, self._most = self._step.as_function(), _ticks_in_a_slice(cost)

    def run(self, start: int, stop: int) -> None:
        while start < stop:
            self._step.arguments[0] = times = min(self._most, stop - start)
            self._enter(start)
            start += times

    def run_one(self, tick: int) -> None:
        self.run(tick, tick + 1)


def _outer_ticks(body: Program, times: int, stride: int) -> float:
    """How many ticks a loop around `body` may run before the body's operands run out of rows."""
    return body.ticks if body.ticks == math.inf else (body.ticks - times) // stride + 1


def _ticks_in_a_slice(cost: float) -> int:
    return max(1, int(SLICE // cost))
