"""A small table with every kind of column, and cheap estimators."""

import datetime
from functools import partial

import pytest

import sengi as sg

CHEAP = {"effort": 0.1, "hidden": [16], "epochs": 60, "random_state": 0}


@pytest.fixture
def regressor():
    return partial(sg.Regressor, **CHEAP)


@pytest.fixture
def classifier():
    return partial(sg.Classifier, **CHEAP)


@pytest.fixture
def numbers(rng):
    X = rng.normal(size=(300, 3))
    return X, X[:, 0] - 2 * X[:, 1]


@pytest.fixture
def mixed(rng):
    """Lists by name, each with a gap, and a target."""
    size, colour = rng.normal(size=120), rng.choice(["red", "green", "blue"], 120)
    start = datetime.datetime(2024, 1, 1)
    columns = {
        "size": size.tolist(),
        "count": rng.integers(0, 9, 120).tolist(),
        "colour": colour.tolist(),
        "ripe": (rng.random(120) < 0.5).tolist(),
        "when": [start + datetime.timedelta(hours=int(hours)) for hours in rng.integers(0, 900, 120)],
    }
    for row, cells in enumerate(columns.values()):
        cells[row + 1] = None
    return columns, size + 3 * (colour == "red")
