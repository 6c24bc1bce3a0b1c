"""Four classic control problems. Their constants and steps agree with Gymnasium's."""

from math import pi, radians
from typing import Any

import numpy as np

from sengi import checks
from sengi.evolution.shapes import Shape, circle, line, rectangle
from sengi.evolution.tasks.simulator import Simulator


def _wrapped(angle: Any) -> Any:
    return (angle + pi) % (2 * pi) - pi


class CartPole(Simulator):
    """Balance a pole on a cart by pushing it left or right (Barto, Sutton and Anderson 1983). CartPole-v1.

    Without `velocities` the player sees only the cart's place and the pole's angle, and so needs a memory.
    """

    def __init__(self, steps: int = 500, *, velocities: bool = True) -> None:
        rules = (
            (_place_cart, _push_cart)
            if checks.flag("velocities", velocities)
            else (_place_still, _push_still)
        )
        super().__init__(*rules, 2, steps, draw=_draw_cart, keys={None: 0, "ArrowRight": 1}, pace=25)
        self.perfect = self.steps


def _draw_cart(state: Any) -> list[Shape]:
    x, angle = 0.5 + state[0] / 5.4, state[2]
    pole = line(x, 0.35, x + 0.3 * np.sin(angle), 0.35 + 0.3 * np.cos(angle), 0.02, colour="player")
    return [line(0, 0.3, 1, 0.3), rectangle(x - 0.05, 0.3, 0.1, 0.05), pole]


def _place_cart(random: Any) -> Any:
    state = tuple(random.uniform(-0.05, 0.05) for _ in range(4))
    return state, state


def _push_cart(state: Any, action: Any, random: Any) -> Any:
    x, speed, angle, spin = state
    pole_mass, mass, half_length, dt = 0.1, 1.1, 0.5, 0.02
    sin, cos = np.sin(angle), np.cos(angle)
    push = (np.where(action == 1, 10, -10) + pole_mass * half_length * spin**2 * sin) / mass
    turning = (9.8 * sin - cos * push) / (half_length * (4 / 3 - pole_mass / mass * cos**2))
    acceleration = push - pole_mass * half_length / mass * turning * cos
    state = x + dt * speed, speed + dt * acceleration, angle + dt * spin, spin + dt * turning
    return state, state, 1, (abs(state[0]) > 2.4) | (abs(state[2]) > radians(12))


def _place_still(random: Any) -> Any:
    state, _ = _place_cart(random)
    return state, state[::2]


def _push_still(state: Any, action: Any, random: Any) -> Any:
    state, _, reward, done = _push_cart(state, action, random)
    return state, state[::2], reward, done


class Pendulum(Simulator):
    """Swing a pendulum up and hold it there with a weak motor. Pendulum-v1."""

    def __init__(self, steps: int = 200) -> None:
        super().__init__(_drop_pendulum, _turn_pendulum, [(-2, 2)], steps, draw=_draw_pendulum, pace=20)


def _draw_pendulum(state: Any) -> list[Shape]:
    arm = line(0.5, 0.5, 0.5 - 0.35 * np.sin(state[0]), 0.5 + 0.35 * np.cos(state[0]), 0.04, colour="player")
    return [circle(0.5, 0.85, 0.04, colour="goal"), arm, circle(0.5, 0.5, 0.012)]


def _drop_pendulum(random: Any) -> Any:
    angle, spin = random.uniform(-pi, pi), random.uniform(-1, 1)
    return (angle, spin), (np.cos(angle), np.sin(angle), spin)


def _turn_pendulum(state: Any, action: Any, random: Any) -> Any:
    (angle, spin), (torque,) = state, action
    cost = _wrapped(angle) ** 2 + 0.1 * spin**2 + 0.001 * torque**2
    spin = np.clip(spin + 0.05 * (15 * np.sin(angle) + 3 * torque), -8, 8)
    angle = angle + 0.05 * spin
    return (angle, spin), (np.cos(angle), np.sin(angle), spin), -cost, False


class Acrobot(Simulator):
    """Swing two links above a line with a motor at the elbow alone (Sutton and Barto). Acrobot-v1."""

    def __init__(self, steps: int = 500) -> None:
        super().__init__(_hang_acrobot, _swing_acrobot, 3, steps, draw=_draw_acrobot, pace=15)


def _draw_acrobot(state: Any) -> list[Shape]:
    elbow = 0.5 + 0.22 * np.sin(state[0]), 0.5 - 0.22 * np.cos(state[0])
    tip = elbow[0] + 0.22 * np.sin(state[0] + state[1]), elbow[1] - 0.22 * np.cos(state[0] + state[1])
    links = [line(*elbow, x, y, 0.03, colour="player") for x, y in ((0.5, 0.5), tip)]
    return [line(0, 0.72, 1, 0.72, colour="goal"), *links]


def _acrobot_sight(shoulder: Any, elbow: Any, *spins: Any) -> Any:
    return np.cos(shoulder), np.sin(shoulder), np.cos(elbow), np.sin(elbow), *spins


def _hang_acrobot(random: Any) -> Any:
    state = tuple(random.uniform(-0.1, 0.1) for _ in range(4))
    return state, _acrobot_sight(*state)


def _acrobot_rates(state: Any, torque: Any) -> Any:
    """The state's slopes, for links of unit length, mass and moment of inertia, with their mass at the middle."""
    shoulder, elbow, spin, bend = state
    sin, cos = np.sin(elbow), np.cos(elbow)
    inertia, coupling, lower_weight = 3.5 + cos, 1.25 + 0.5 * cos, 4.9 * np.sin(shoulder + elbow)
    pull = 14.7 * np.sin(shoulder) + lower_weight - sin * bend * (0.5 * bend + spin)
    bending = (torque + coupling / inertia * pull - 0.5 * spin**2 * sin - lower_weight) / (
        1.25 - coupling**2 / inertia
    )
    return spin, bend, -(coupling * bending + pull) / inertia, bending


def _swing_acrobot(state: Any, action: Any, random: Any) -> Any:
    """One Runge-Kutta step of 0.2 seconds."""
    rates = [_acrobot_rates(state, action - 1)]
    for ahead in (0.1, 0.1, 0.2):
        probe = [x + ahead * rate for x, rate in zip(state, rates[-1], strict=True)]
        rates.append(_acrobot_rates(probe, action - 1))
    shoulder, elbow, spin, bend = (
        x + 0.2 / 6 * (a + 2 * b + 2 * c + d) for x, a, b, c, d in zip(state, *rates, strict=True)
    )
    spins = np.clip(spin, -4 * pi, 4 * pi), np.clip(bend, -9 * pi, 9 * pi)
    state = _wrapped(shoulder), _wrapped(elbow), *spins
    sight = cos, sin, elbow_cos, elbow_sin, *_ = _acrobot_sight(*state)
    above = sin * elbow_sin - cos * (1 + elbow_cos) > 1
    return state, sight, above - 1, above


class MountainCarContinuous(Simulator):
    """Rock a weak car out of a valley with little fuel (Moore 1990). MountainCarContinuous-v0."""

    def __init__(self, steps: int = 999) -> None:
        super().__init__(_park_car, _drive_car, [(-1, 1)], steps, draw=_draw_car, pace=50)


def _draw_car(state: Any) -> list[Shape]:
    def place(x: Any, above: float = 0.0) -> tuple[Any, Any]:
        return (x + 1.25) / 1.9, 0.45 + 0.25 * np.sin(3 * x) + above

    road = np.linspace(-1.25, 0.65, 40)
    return [
        line(*place(road[:-1]), *place(road[1:])),
        line(*place(0.45), *place(0.45, 0.1), 0.012, colour="goal"),
        circle(*place(state[0], 0.03), 0.025, colour="player"),
    ]


def _park_car(random: Any) -> Any:
    state = random.uniform(-0.6, -0.4), 0
    return state, state


def _drive_car(state: Any, action: Any, random: Any) -> Any:
    (x, speed), (force,) = state, action
    speed = np.clip(speed + 0.0015 * force - 0.0025 * np.cos(3 * x), -0.07, 0.07)
    x = np.clip(x + speed, -1.2, 0.6)
    speed = np.where((x <= -1.2) & (speed < 0), 0, speed)
    arrived = (x >= 0.45) & (speed >= 0)
    return (x, speed), (x, speed), 100 * arrived - 0.1 * force**2, arrived
