"""A car with five ray sensors on a winding track. Run `sengi evolve examples/car.py:task --report car.html`."""

import numpy as np

import sengi as sg

circle, line = sg.shapes.circle, sg.shapes.line
RAYS, REACH = np.radians([-70, -30, 0, 30, 70]), np.linspace(0.015, 0.24, 16)
BEARINGS = np.linspace(-np.pi, np.pi, 300)
MIDDLE = 0.33 + 0.07 * np.sin(3 * BEARINGS) + 0.03 * np.cos(5 * BEARINGS)  # of the road, from the centre
north, east = (np.indices((200, 200)) + 0.5) / 200 - 0.5
ROAD = abs(np.hypot(east, north) - np.interp(np.arctan2(north, east), BEARINGS, MIDDLE)) < 0.055


def rays(x, y, heading):
    xs, ys = x + np.outer(np.cos(heading + RAYS), REACH), y + np.outer(np.sin(heading + RAYS), REACH)
    return np.where(sg.lookup(ROAD, 200 * ys + 100, 200 * xs + 100), REACH[-1], REACH).min(axis=1)


def reset(random):
    bearing, radius = random.choice(np.c_[BEARINGS, MIDDLE])
    place = radius * np.cos(bearing), radius * np.sin(bearing), bearing + np.pi / 2
    return (*place, 0), (rays(*place), 0)


def step(state, action, random):
    (x, y, heading, speed), (steering, throttle) = state, action
    speed = np.clip(0.98 * speed + 0.0005 * throttle, 0, 0.02)
    heading -= steering * np.interp(speed, [0, 0.004, 0.02], [0, 0.15, 0.08])  # the tyres slip at speed
    dx, dy = speed * np.cos(heading), speed * np.sin(heading)
    laps, place = (x * dy - y * dx) / (x * x + y * y) / (2 * np.pi), (x + dx, y + dy, heading)
    crashes = sg.lookup(ROAD, 200 * place[1] + 100, 200 * place[0] + 100) == 0
    return (*place, speed), (rays(*place), speed), laps, crashes


def draw(state):
    x, y, heading, lengths = state[0] + 0.5, state[1] + 0.5, state[2], rays(*state[:3])
    road = circle(0.5 + MIDDLE * np.cos(BEARINGS), 0.5 + MIDDLE * np.sin(BEARINGS), 0.045, colour="silver")
    beams = line(x, y, x + lengths * np.cos(heading + RAYS), y + lengths * np.sin(heading + RAYS), 0.002)
    return [road, beams, circle(x, y, 0.014, colour="player")]


task = sg.tasks.Simulator(reset, step, actions=[(-1, 1), (-1, 1)], steps=400, draw=draw)
