"""The two games that nn.js was written for. Both are played in a square of side 1."""

from functools import reduce
from math import cos, radians, sin
from typing import Any

import numpy as np

from sengi.evolution.shapes import Shape, circle, rectangle
from sengi.evolution.tasks.simulator import Simulator

_BIRD, _HALF_GAP, _PIPE, _SPACING, _SPEED = 0.025, 0.15, 0.1, 0.6, 0.008
_GRAVITY, _FLAP = 0.0012, 0.016


class Flappy(Simulator):
    """Fly between pipes. The fitness is the number of frames flown.

    The bird sees its height, its upward speed, how far it has to go to clear the next pipe, and the height
    of that pipe's gap. The second of two outputs flaps.
    """

    def __init__(self, steps: int = 20_000) -> None:
        super().__init__(_hatch, _fly, 2, steps, draw=_draw_bird, pace=50)
        self.perfect = self.steps


def _draw_bird(state: Any) -> list[Shape]:
    height, _, distance, gap, next_gap, last_gap = state
    gaps = np.stack([last_gap, gap, next_gap])
    left = 0.25 + distance - _BIRD - _PIPE + _SPACING * np.arange(-1, 2)
    pipes = [
        rectangle(left, low, _PIPE, 1, colour="goal", opacity=gaps > 0)
        for low in (gaps - _HALF_GAP - 1, gaps + _HALF_GAP)
    ]
    return [*pipes, circle(0.25, height, _BIRD, colour="player")]


def _new_gap(random: Any) -> Any:
    return random.uniform(0.25, 0.75)


def _hatch(random: Any) -> Any:
    state = 0.5, 0, _SPACING, _new_gap(random), _new_gap(random), 0
    return state, state[:4]


def _fly(state: Any, action: Any, random: Any) -> Any:
    height, speed, distance, gap, next_gap, last_gap = state  # the last is kept to be drawn
    speed = np.where(action == 1, _FLAP, speed - _GRAVITY)
    height, distance = height + speed, distance - _SPEED
    in_pipe = (distance < _PIPE + 2 * _BIRD) & (abs(height - gap) > _HALF_GAP - _BIRD)
    crashed, cleared = in_pipe | (abs(height - 0.5) > 0.5 - _BIRD), distance < _SPEED / 2
    gaps = np.where(cleared, next_gap, gap), np.where(cleared, _new_gap(random), next_gap)
    state = height, speed, np.where(cleared, _SPACING, distance), *gaps, np.where(cleared, gap, last_gap)
    return state, state[:4], ~crashed, crashed


_RAYS, _FOOD, _REACH = 18, 6, 0.04


class Foraging(Simulator):
    """Steer towards food. The fitness is the number of pieces eaten; each comes back somewhere else.

    Each of 18 rays gives the nearness of the closest piece in its 20° of the compass, and 0 for none.
    The two outputs, from −1 to 1, push east and north.
    """

    def __init__(self, steps: int = 500) -> None:
        super().__init__(_scatter, _forage, [(-1, 1)] * 2, steps, draw=_draw_forager, pace=50)


def _draw_forager(state: Any) -> list[Shape]:
    return [
        circle(state[4::2], state[5::2], 0.015, colour="goal"),
        circle(state[0], state[1], _REACH - 0.015, colour="player"),
    ]


def _rays(x: Any, y: Any, food: Any) -> Any:
    pieces = [(east - x, north - y) for east, north in zip(food[::2], food[1::2], strict=True)]
    distances = [np.hypot(*piece) for piece in pieces]

    def ray(bearing: float) -> Any:
        sightings = (
            np.where(
                east * cos(bearing) + north * sin(bearing) >= cos(radians(180 / _RAYS)) * distance,
                0.1 / (0.1 + distance),
                0,
            )
            for (east, north), distance in zip(pieces, distances, strict=True)
        )
        return reduce(np.maximum, sightings)

    return tuple(ray(radians(360 * k / _RAYS)) for k in range(_RAYS))


def _scatter(random: Any) -> Any:
    food = [random.uniform(0.05, 0.95) for _ in range(2 * _FOOD)]
    return (0.5, 0.5, 0, 0, *food), _rays(0.5, 0.5, food)


def _forage(state: Any, action: Any, random: Any) -> Any:
    speeds = [0.8 * speed + 0.003 * push for speed, push in zip(state[2:4], action, strict=True)]
    x, y = (np.clip(place + speed, 0, 1) for place, speed in zip(state[:2], speeds, strict=True))
    food, meals = [], 0
    for east, north in zip(state[4::2], state[5::2], strict=True):
        eaten = np.hypot(east - x, north - y) < _REACH
        food += [np.where(eaten, random.uniform(0.05, 0.95), place) for place in (east, north)]
        meals += eaten
    return (x, y, *speeds, *food), _rays(x, y, food), meals, False
