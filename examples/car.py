"""A car with five ray sensors on a winding track. Run `sengi evolve examples/car.py:task --report car.html`."""

import numpy as np

import sengi as sg

CELLS, RAYS, REACH = 200, np.radians([-70, -30, 0, 30, 70]), np.linspace(0.015, 0.24, 16)


def middle(bearing):
    """How far the middle of the road lies from the centre of the picture."""
    return 0.33 + 0.07 * np.sin(3 * bearing) + 0.03 * np.cos(5 * bearing)


north, east = (np.indices((CELLS, CELLS)) + 0.5) / CELLS - 0.5
ROAD = abs(np.hypot(east, north) - middle(np.arctan2(north, east))) < 0.055


def on_road(x, y):
    return sg.lookup(ROAD, (y + 0.5) * CELLS, (x + 0.5) * CELLS)


def rays(x, y, heading):
    east, north = np.cos(heading + RAYS)[:, None], np.sin(heading + RAYS)[:, None]
    return np.where(on_road(x + east * REACH, y + north * REACH), REACH[-1], REACH).min(axis=1)


def reset(random):
    bearing = random.uniform(-np.pi, np.pi)
    place = middle(bearing) * np.cos(bearing), middle(bearing) * np.sin(bearing), bearing + np.pi / 2
    return (*place, 0), (rays(*place), 0)


def step(state, action, random):
    (x, y, heading, speed), (steering, throttle) = state, action
    speed = np.clip(0.98 * speed + 0.0005 * throttle, 0, 0.02)
    heading = heading - steering * np.interp(speed, [0, 0.004, 0.02], [0, 0.15, 0.08])  # the tyres slip at speed
    dx, dy = speed * np.cos(heading), speed * np.sin(heading)
    laps = (x * dy - y * dx) / (x * x + y * y) / (2 * np.pi)
    place = x + dx, y + dy, heading
    return (*place, speed), (rays(*place), speed), laps, on_road(x + dx, y + dy) == 0


def draw(state):
    (x, y, heading, _), turn = state, np.linspace(0, 2 * np.pi, 120)
    road = sg.shapes.circle(0.5 + middle(turn) * np.cos(turn), 0.5 + middle(turn) * np.sin(turn), 0.05, colour="silver")
    ends = (0.5 + at + rays(x, y, heading) * way(heading + RAYS) for at, way in ((x, np.cos), (y, np.sin)))
    return [road, sg.shapes.line(x + 0.5, y + 0.5, *ends, 0.002), sg.shapes.circle(x + 0.5, y + 0.5, 0.014, colour="player")]


task = sg.tasks.Simulator(reset, step, actions=[(-1, 1), (-1, 1)], steps=400, draw=draw)
