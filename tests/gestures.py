"""Made-up readings of an accelerometer, and small models of them."""

from functools import cache

import numpy as np
import polars as pl

import sengi as sg

PACES = {"idle": 0, "wave": 0.06, "shake": 0.2}  # turns in a step


def movement(gesture, steps, random):
    angle = 2 * np.pi * PACES[gesture] * random.uniform(0.8, 1.2) * np.arange(steps) + random.uniform(0, 7)
    swing = random.uniform(0.5, 1) * (gesture != "idle") * np.column_stack([np.sin(angle), np.cos(angle)])
    return swing + random.normal([0, 9.8], 0.1) + random.normal(0, 0.1, (steps, 2))


def windows(count, seed, steps=lambda _: 24):
    random, labels = np.random.default_rng(seed), np.resize(list(PACES), count)
    return [movement(label, steps(random), random) for label in labels], labels


def log(stretches, seed=0, steps=60):
    parts, labels = windows(stretches, seed, lambda _: steps)
    frame = pl.DataFrame(np.vstack(parts).round(3), schema=["ax", "az"])
    return frame.with_columns(gesture=labels.repeat(steps)).with_columns(millis=20 * pl.int_range(pl.len()))


@cache
def classifier():
    X, y = windows(45, 0)
    return sg.Classifier(max_bytes=1200, effort=0.05, random_state=0).fit(np.array(X), y)


@cache
def regressor():
    """Of how hard each recording swings, and of its level. Their lengths differ."""
    X, _ = windows(60, 0, lambda random: random.integers(6, 30))
    return sg.Regressor(max_bytes=1500, effort=0.05, random_state=0).fit(X, sizes(X))


def sizes(recordings):
    return np.array([(x[:, 0].std(), x[:, 1].mean()) for x in recordings])
