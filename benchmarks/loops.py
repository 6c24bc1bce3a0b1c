"""Simulated plants to control, each one step at a time, for many runs side by side.

A plant has `rest(u)`, a state near the steady one for some inputs, and `step(state, u)`, which gives the next state.
`sense(state)` is what its sensors would read without noise. All are arrays with a last axis of runs.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Process(NamedTuple):
    step: Callable
    sense: Callable
    start: tuple  # a state
    limits: list  # (low, high) of each input
    setpoints: list  # and of each output
    noise: tuple  # of each sensor
    hold: int  # steps between changes of the setpoint
    steps: int = 2000  # in the log
    delay: int = 0  # further steps before an input acts
    integrates: bool = False


def euler(slopes, dt, substeps, floor=-np.inf):
    def step(x, u):
        for _ in range(substeps):
            x = np.maximum(x + dt / substeps * np.array(slopes(x, u)), floor)
        return x

    return step


def tanks():
    def slopes(x, u):
        between, out = 0.05 * np.sqrt(x)
        return 0.028 * u[0] - between, between - out

    return Process(euler(slopes, 8, 4, 0), lambda x: x[1:], (3, 3), [(0, 6)], [(1.5, 6)], (0.02,), 120)


def ph():
    """A buffered acid neutralised by a base, in the reaction invariants of Hall and Seborg (1989)."""
    levels = np.linspace(2, 12, 2001)
    bound = (1 + 2 * 10 ** (levels - 10.25)) / (1 + 10 ** (6.35 - levels) + 10 ** (levels - 10.25))
    free = 10 ** (levels - 14) - 10**-levels

    def slopes(x, u):
        acid, buffer, base = 16.6, 0.55, u[0]
        return (
            (acid * (3e-3 - x[0]) + buffer * (-3e-2 - x[0]) + base * (-3.05e-3 - x[0])) / 2900,
            (-acid * x[1] + buffer * (3e-2 - x[1]) + base * (5e-5 - x[1])) / 2900,
        )

    def sense(x):
        low, high = np.zeros(x.shape[1], int), np.full(x.shape[1], 2000)
        for _ in range(11):
            middle = (low + high) // 2
            above = x[0] + free[middle] + x[1] * bound[middle] > 0
            low, high = np.where(above, low, middle), np.where(above, middle, high)
        a, b = (x[0] + free[i] + x[1] * bound[i] for i in (low, low + 1))
        return (levels[low] + 0.005 * a / (a - b))[None]

    return Process(euler(slopes, 10, 1), sense, (-4e-4, 5e-4), [(11, 20)], [(5.5, 9)], (0.02,), 60, delay=1)


def reactor():
    """An exothermic stirred tank whose coolant flow sets the concentration (Lightbody and Irwin 1995)."""

    def slopes(x, u):
        rate = 7.2e10 * np.exp(-1e4 / x[1]) * x[0]
        cooling = 0.01 * u[0] * (1 - np.exp(-700 / u[0])) * (350 - x[1])
        return 1 - x[0] - rate, 350 - x[1] + 200 * rate + cooling

    return Process(
        euler(slopes, 0.1, 20), lambda x: x[:1], (0.08, 442), [(90, 108)], [(0.07, 0.11)], (3e-4,), 60
    )


def motor():
    """The speed of a motor with Coulomb friction, stiction and drag."""

    def slopes(x, u):
        current, speed = x
        friction = (0.8 + 0.4 * np.exp(-((speed / 4) ** 2))) * np.tanh(speed / 0.5)
        return (u[0] - 0.1 * speed - current) / 0.02, (current - friction - 4e-4 * speed * abs(speed)) / 0.025

    return Process(euler(slopes, 0.01, 5), lambda x: x[1:], (0, 0), [(-12, 12)], [(-50, 50)], (0.3,), 80)


def heater():
    """Power goes as the square of the voltage, heat radiates, and the sensor lies downstream."""

    def slopes(x, u):
        loss = (x[0] - 20) + 4e-9 * ((x[0] + 273) ** 4 - 293**4)
        return (2.4 * u[0] ** 2 - loss) / 40, (x[0] - x[1]) / 8

    return Process(
        euler(slopes, 2, 2), lambda x: x[1:], (60, 60), [(0, 10)], [(45, 115)], (0.2,), 120, delay=10
    )


def four_tanks():
    """Two pumps, each of which feeds a lower tank and the upper tank of the other (Johansson 2000)."""

    def slopes(x, u):
        out = np.array([[0.071], [0.057], [0.071], [0.057]]) * np.sqrt(2 * 981 * x)
        return (
            (out[2] - out[0] + 0.7 * 3.33 * u[0]) / 28,
            (out[3] - out[1] + 0.6 * 3.35 * u[1]) / 32,
            (0.4 * 3.35 * u[1] - out[2]) / 28,
            (0.3 * 3.33 * u[0] - out[3]) / 32,
        )

    limits, setpoints = [(0.5, 6)] * 2, [(10, 14)] * 2
    return Process(
        euler(slopes, 5, 2, 0), lambda x: x[:2], (12, 12, 2, 2), limits, setpoints, (0.05, 0.05), 80, 3000
    )


def cone():
    """A conical tank, which is quick when it is low and slow when it is full."""

    def slopes(x, u):
        return ((u[0] - 2 * np.sqrt(x[0])) / (1 + 0.5 * x[0] ** 2),)

    return Process(euler(slopes, 1, 4, 0), lambda x: x, (3,), [(1, 6)], [(1.5, 6)], (0.02,), 100, delay=2)


def valve():
    """The flow through an equal-percentage valve with a slow stem."""

    def slopes(x, u):
        return (u[0] - x[0]) / 4, (100 * 30 ** (x[0] / 100 - 1) - x[1]) / 2

    return Process(euler(slopes, 1, 2), lambda x: x[1:], (50, 18), [(0, 100)], [(8, 70)], (0.3,), 50, delay=2)


def servo():
    """The position of a load behind a drive that saturates: an integrator."""

    def slopes(x, u):
        return (np.tanh(u[0] / 3) - x[0]) / 5, 0.2 * x[0]

    return Process(
        euler(slopes, 1, 1), lambda x: x[1:], (0, 0), [(-5, 5)], [(-1.5, 1.5)], (0.01,), 80, integrates=True
    )


def van_de_vusse():
    """A reactor whose product first moves the wrong way."""

    def slopes(x, u):
        return u[0] * (10 - x[0]) - 50 * x[0] - 10 * x[0] ** 2, 50 * x[0] - (100 + u[0]) * x[1]

    return Process(euler(slopes, 0.002, 4), lambda x: x[1:], (3, 1.1), [(8, 55)], [(0.8, 1.15)], (0.002,), 80)


def spring():
    """A lightly damped mass on a spring that hardens."""

    def slopes(x, u):
        return x[1], u[0] - 0.4 * x[1] - x[0] - 0.5 * x[0] ** 3

    return Process(euler(slopes, 0.25, 10), lambda x: x[:1], (0, 0), [(-3, 3)], [(-1, 1)], (0.01,), 80)


def exchanger():
    """More flow cools a stream less and less, through a noisy sensor and a long pipe, on a short log."""

    def slopes(x, u):
        return (20 + 70 * np.exp(-u[0] / 3) - x[0]) / (6 + 20 / (1 + u[0])), (x[0] - x[1]) / 4

    return Process(euler(slopes, 1, 1), lambda x: x[1:], (45, 45), [(0.5, 8)], [(32, 62)], (0.5,), 90, 800, 6)


def mixer():
    """Hot and cold taps set the level and the temperature of a bath."""

    def slopes(x, u):
        warming = (u[0] * (70 - x[1]) + u[1] * (12 - x[1])) / (10 * (0.2 + x[0]))
        return (u[0] + u[1] - np.sqrt(x[0])) / 10, warming

    limits, setpoints = [(0.1, 1.2)] * 2, [(1, 2.2), (33, 48)]
    return Process(
        euler(slopes, 1, 2, 0), lambda x: x, (1.5, 40), limits, setpoints, (0.01, 0.1), 90, 3000, 2
    )


def fermenter():
    """Dilution washes out the cells of a continuous culture."""

    def slopes(x, u):
        growth = 0.5 * x[1] / (2 + x[1]) * x[0]
        return growth - u[0] * x[0], u[0] * (10 - x[1]) - 2 * growth

    return Process(
        euler(slopes, 0.5, 5, 0), lambda x: x[:1], (4, 2), [(0.1, 0.38)], [(3.4, 4.4)], (0.01,), 80
    )


DEVELOPED_ON = tanks, ph, reactor, motor, heater, four_tanks, cone, valve, servo
KEPT_ASIDE = van_de_vusse, spring, exchanger, mixer, fermenter


def poorly_logged(process):
    """With a third of the log, and sensors that are three times as noisy."""
    return process._replace(steps=process.steps // 3, noise=tuple(3 * noise for noise in process.noise))


def run(process, choose, steps, runs, random, load=None):
    """The inputs and the true outputs, each (steps, columns, runs). `choose(t, measured)` gives the inputs."""
    low, high = np.array(process.limits, float).T[:, :, None]
    x, pipe = np.tile(np.array(process.start, float)[:, None], runs), None
    us, ys = [], []
    for t in range(steps):
        ys.append(process.sense(x))
        us.append(choose(t, ys[-1] + np.array(process.noise)[:, None] * random.normal(size=ys[-1].shape)))
        acting = us[-1] if load is None else np.clip(us[-1] + load[t], low, high)
        pipe = [*(pipe or [acting] * (process.delay + 1))[1:], acting]
        x = process.step(x, pipe[0])
    return np.array(us), np.array(ys)


def log(process, seed):
    """An open-loop test: random levels of each input, held for random times."""
    random = np.random.default_rng(seed)
    holds = random.integers(2, process.hold // 2, (len(process.limits), process.steps))
    levels = [
        random.uniform(*limits, process.steps).repeat(held)[: process.steps]
        for limits, held in zip(process.limits, holds, strict=True)
    ]
    u = np.column_stack(levels)
    if process.integrates:  # so it is driven to and fro
        u = np.concatenate([sign * part for part in np.array_split(u[: len(u) // 2], 40) for sign in (1, -1)])
    y = run(process, lambda t, _: u[t][:, None], len(u), 1, random)[1][:, :, 0]
    return u, y + process.noise * random.normal(size=y.shape)
