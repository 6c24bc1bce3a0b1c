"""Pong, for one point. Run `sengi evolve examples/pong.py:task --report pong.html`."""

import numpy as np

import sengi as sg

EDGE, HALF_BAT, BAT_SPEED = 0.45, 0.07, 0.015  # the court runs from −0.5 to 0.5


def see(x, y, dx, dy, bats):
    """Each player sees the court as if it stood on the left."""
    return (x, y - bats[0], dx, dy, bats[0], bats[1]), (-x, y - bats[1], -dx, dy, bats[1], bats[0])


def reset(random):
    state = (
        0,
        random.uniform(-0.3, 0.3),
        random.choice([-0.015, 0.015]),
        random.uniform(-0.015, 0.015),
        np.zeros(2),
    )
    return state, see(*state)


def step(state, actions, random):
    x, y, dx, dy, bats = state
    bats = np.clip(bats + BAT_SPEED * (sg.array(actions) - 1), HALF_BAT - 0.5, 0.5 - HALF_BAT)
    x, y = x + dx, y + dy
    dy = np.where(abs(y) > 0.49, -np.sign(y) * abs(dy), dy)
    arrives, off_centre = (abs(x) > EDGE) & (x * dx > 0), (y - sg.lookup(bats, x > 0)) / HALF_BAT
    misses = arrives & (abs(off_centre) > 1.2)
    dx, dy = np.where(arrives, -1.1 * dx, dx), np.where(arrives, dy / 2 + abs(dx) * off_centre, dy)
    return (x, y, dx, dy, bats), see(x, y, dx, dy, bats), misses * np.sign(x), misses


def draw(state):
    x, y, _, _, bats = state
    return [
        sg.shapes.line(0.5, 0, 0.5, 1, opacity=0.2),
        sg.shapes.rectangle(0.02, 0.5 + bats[0] - HALF_BAT, 0.02, 2 * HALF_BAT, colour="player"),
        sg.shapes.rectangle(0.96, 0.5 + bats[1] - HALF_BAT, 0.02, 2 * HALF_BAT, colour="rival"),
        sg.shapes.circle(0.5 + x, 0.5 + y, 0.012),
    ]


task = sg.tasks.Match(reset, step, 3, steps=1000, draw=draw, keys={"ArrowDown": 0, None: 1, "ArrowUp": 2})
