import numpy as np
import polars as pl
import pytest

import sengi as sg
from sengi.reading.logs import Log
from sengi.report import charts, importance
from sengi.tables.workflow.assessing import assess
from sengi.tables.workflow.fitting import Rows, fit_table


def test_large_data_is_thinned(rng):
    y, guess = rng.normal(size=(2, 300_000))
    labels = rng.integers(0, 1000, (2, 20_000))
    drawn = [*charts.agreement(y, guess), charts.simulation(y, guess)]
    assert max(map(len, [*drawn, charts.confusion(*labels)])) < 300_000


def test_shuffling_finds_the_column_that_matters(rng, monkeypatch):
    X = pl.DataFrame(rng.normal(size=(300, 4)), [*"abcd"])
    rows = Rows(X, 5 * X["c"])
    trial = assess(fit_table(rows, "regression", effort=0.2, epochs=30), rows, None, 0).main
    rises = importance.when_shuffled(trial)
    assert rises.pop("c") > 5 > 0.5 > max(rises.values())
    monkeypatch.setattr(importance, "_BUDGET", 1)
    assert list(importance.when_shuffled(trial)) == ["a to b", "c to d"]


def test_holding_an_input_costs_its_share_of_the_output(rng):
    plant = sg.NARX([2, 1], ["ident"], feedback_lags=[1], dtype="float64")
    plant.params = [3, 0, 0, 0]
    u = rng.normal(size=(500, 2))
    log = Log(u, 3 * u[:, :1], np.arange(500), None, None, np.zeros(0, int), [])
    assert importance.when_held(plant, [log])[:, 0] == pytest.approx([3 * u[:, 0].std(), 0], abs=0.02)
