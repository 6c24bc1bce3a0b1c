"""A seeded generator of plants as engineers meet them, each with a log and a test record.

A seed draws the dynamics, any dead time, saturation, friction or integrator, the length of the log, how well it is
excited, its noise, drift and spikes, and whether a controller was running.
"""

from typing import NamedTuple

import numpy as np
from plants import band, held, lag, late, ring


class Case(NamedTuple):
    traits: list[str]
    u: np.ndarray
    y: np.ndarray
    test_u: np.ndarray
    test_y: np.ndarray


BENDS = {
    "saturation": lambda x: np.clip(x, -0.5, 0.7),
    "soft saturation": lambda x: np.tanh(2 * x),
    "dead zone": lambda x: x - np.clip(x, -0.3, 0.3),
    "square law": lambda x: (x + 1.2) ** 2 / 2.4 - 0.6,
    "mild curve": lambda x: x + 0.15 * x**2,
}


def _stepped(rule, v, states):
    x, out = np.zeros(states), np.empty(len(v))
    for t, value in enumerate(v):
        out[t], x = x[0], rule(x, value)
    return out


def _path(random, pace, traits, bent):
    """One input's effect on one output."""
    kinds = ["lags", "lags", "resonance", "inverse response"] + ["friction", "tank", "spring"] * bent
    kind, delay = random.choice(kinds), int(random.uniform(1, 1.5 * pace)) * (random.random() < 0.3)
    constants, damping = (
        pace * np.r_[1, random.uniform(0.1, 0.7, random.integers(3))],
        random.uniform(0.1, 0.6),
    )
    names = random.choice(list(BENDS), 2)
    side = random.choice(["input", "input", "output"]) if bent and kind in kinds[:4] else None
    traits += [str(kind), *["dead time"] * (delay > 0), *[f"{names[0]} of the {side}"] * bool(side)]
    rate = min(1.5 / pace, 0.4)

    def swing(x, force):
        speed = x[1] + rate * force
        return np.array([x[0] + rate * speed, speed])

    def respond(u):
        v = late(BENDS[names[0]](u) if side == "input" else u, delay)
        y = {
            "lags": lambda: lag(v, *constants),
            "resonance": lambda: ring(v, 4 * pace, damping),
            "inverse response": lambda: 2 * lag(v, pace) - lag(v, pace / 4),
            "friction": lambda: _stepped(
                lambda x, v: swing(x, v - x[0] - 0.4 * x[1] - 0.2 * np.tanh(8 * x[1])), v, 2
            ),
            "tank": lambda: _stepped(
                lambda x, v: x + rate * (0.7 * v + 1 - np.sqrt(np.maximum(x + 1, 0))), v, 1
            ),
            "spring": lambda: _stepped(
                lambda x, v: swing(x, v - x[0] - 2 * damping * x[1] - x[0] ** 3), v, 2
            ),
        }[kind]()
        return BENDS[names[0]](y) if side == "output" else y

    return respond


def _noise(random, steps, pace, white, coloured, drift):
    slow = lag(random.normal(size=steps + 200), 2 * pace)[200:] * np.sqrt(4 * pace)
    return white * random.normal(size=steps) + coloured * slow + drift * random.normal(size=steps).cumsum()


def _under_feedback(random, pace, steps, moves, white, coloured):
    """A lag and a dead time under a PI controller. The test record is taken in open loop."""
    pole, delay, gain = np.exp(-1 / pace), random.integers(1, 3), random.uniform(0.5, 1.5)
    setpoints, noise = (
        held(steps // moves)(random, steps),
        _noise(random, steps, pace, white / 3, coloured, 0),
    )
    u, y, state, integral, is_late = np.zeros(steps), np.zeros(steps), 0.0, 0.0, random.random() < 0.3
    for t in range(delay, steps):
        state = pole * state + (1 - pole) * u[t - delay]
        y[t] = state + noise[t]
        integral += (error := setpoints[t] - y[t - is_late]) / (1.5 * pace + 2)
        u[t] = gain * (error + integral)
    test_u = held(int(4 * pace))(random, steps)
    test_y = lag(late(test_u, delay - 1), pace) + _noise(random, steps, pace, white / 3, coloured, 0)
    return (values[:, None] for values in (u, y, test_u, test_y))


def varied(seed, longest=3000):
    random, traits = np.random.default_rng([seed, 2]), []
    steps = int(np.exp(random.uniform(np.log(120), np.log(longest))))
    pace = np.exp(random.uniform(np.log(1.5), np.log(min(steps / 25, 60))))
    white = np.exp(random.uniform(np.log(0.005), np.log(0.2)))
    coloured, drift = (
        random.uniform(0.03, top) * (random.random() < p) for top, p in ((0.3, 0.4), (0.6, 0.2))
    )
    if random.random() < 0.12:
        records = _under_feedback(
            random, pace, max(steps, 400), random.integers(3, 15), white, coloured / 2 + 0.03
        )
        return Case(["feedback"], *records)

    inputs, outputs = ((1, 1), (2, 1), (2, 2), (3, 3), (4, 2))[
        random.choice(5, p=[0.62, 0.13, 0.13, 0.06, 0.06])
    ]
    bent, integrates = random.random() < 0.7, random.random() < 0.1
    paths = [
        [
            (
                random.uniform(-1, 1),
                _path(random, pace * random.uniform(0.6, 1.4), traits, bent and i == o % inputs),
            )
            for i in range(inputs)
        ]
        for o in range(outputs)
    ]
    excitation = random.choice(
        ["steps", "band", "few steps", "smooth", "narrow"], p=[0.4, 0.25, 0.12, 0.13, 0.1]
    )
    signal = {"band": band(min(1.5 / pace, 0.9)), "smooth": band(0.25 / pace), "few steps": held(steps // 3)}
    excite = signal.get(excitation, held(int(4 * pace)))
    u = np.column_stack([excite(random, 2 * steps) for _ in range(inputs)]).clip(-1.3, 1.3)
    u[:steps] *= 0.6 if excitation == "narrow" else 1
    y = np.column_stack(
        [
            sum((1 if i == o % inputs else gain / 2) * path(u[:, i]) for i, (gain, path) in enumerate(row))
            for o, row in enumerate(paths)
        ]
    )
    if integrates:
        y[:, 0] = np.cumsum(y[:, 0] - y[:, 0].mean())
    sizes = np.array([white, coloured, drift / np.sqrt(steps)]) / (4 if integrates else 1)
    y += y[:steps].std(axis=0) * np.column_stack([_noise(random, 2 * steps, pace, *sizes) for _ in y.T])
    spikes = random.choice(steps, (1 + steps // 150) * (random.random() < 0.1), replace=False)
    y[spikes] += y.std(axis=0) * random.choice([-8, 5, 20], (len(spikes), 1))
    marks = {"integrator": integrates, "coloured noise": coloured, "drift": drift, "spikes": len(spikes)}
    traits = [f"{inputs}×{outputs}", str(excitation), *dict.fromkeys(traits), *filter(marks.get, marks)]
    return Case(traits, u[:steps], y[:steps], u[steps:], y[steps:])
