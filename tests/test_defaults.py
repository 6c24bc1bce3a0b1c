"""The real defaults, on generated problems whose answers are known. Nothing but a seed is ever set."""

import io
import json
import sys

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

import sengi as sg
from sengi.cli import main

NOISE = 0.1


def rmse(one, other):
    return np.sqrt(np.mean((np.ravel(one) - np.ravel(other)) ** 2))


def surface(rng, rows):
    """Inputs, their true values and noisy measurements. The third input has no part in it."""
    X = rng.uniform(-2, 2, (rows, 3))
    truth = np.sin(2 * X[:, 0]) + 0.5 * X[:, 0] * X[:, 1]
    return X, truth, truth + rng.normal(0, NOISE, rows)


def valve(rng, steps):
    """The input, the true output and the measured one of a saturating plant with a dead time."""
    u = np.repeat(rng.uniform(-1, 1, steps // 5), 5)
    truth = lfilter([0, 0, 0.6], [1, -0.7], np.tanh(3 * u))
    return u, truth, truth + rng.normal(0, NOISE, steps)


def wave(rng, steps):
    truth = 10 + np.sin(2 * np.pi * np.arange(steps) / 12)
    return truth, truth + rng.normal(0, NOISE, steps)


def test_regressor_sees_through_the_noise_and_its_intervals_hold(rng):
    (X, _, y), (new, truth, measured) = surface(rng, 400), surface(rng, 2000)
    model = sg.Regressor(random_state=0).fit(X, y)
    assert rmse(model.predict(new), truth) < NOISE
    lower, upper = model.predict_interval(new)
    assert 0.84 < np.mean((lower <= measured) & (measured <= upper)) < 0.96


def test_regressor_finds_nothing_in_noise(rng):
    model = sg.Regressor(random_state=0).fit(rng.normal(size=(200, 5)), rng.normal(size=200))
    assert rmse(model.predict(rng.normal(size=(500, 5))), 0) < 0.25


def test_classifier_learns_the_true_odds(rng):
    X = rng.normal(size=(3000, 2))
    chance = 1 / (1 + np.exp(-4 * X[:, 0] * X[:, 1]))  # no line does better than a guess
    labels = np.where(rng.random(3000) < chance, "yes", "no")
    model = sg.Classifier(random_state=0).fit(X[:600], labels[:600])
    assert model.classes_.tolist() == ["no", "yes"]
    assert abs(model.predict_proba(X[600:])[:, 1] - chance[600:]).mean() < 0.08


def test_fit_learns_in_any_units(rng):
    (X, _, y), (new, truth, _) = surface(rng, 2000), surface(rng, 500)
    network = sg.MLP([3, 32, 32, 1], ["relu", "relu", "ident"], seed=0)
    sg.fit(network, 1000 * X + 5000, y / 1000)
    assert rmse(1000 * network.predict(1000 * new + 5000), truth) < NOISE


def test_identify_simulates_a_plant(rng):
    (u, _, y), (new, truth, _) = valve(rng, 300), valve(rng, 300)
    model = sg.identify(u, y)
    start = model.warmup
    assert model.report.verdict == "network"
    assert rmse(model.predict(new, measured=truth[:start])[start:], truth[start:]) < NOISE


def test_identify_continues_a_series(rng):
    truth, y = wave(rng, 162)
    model = sg.identify(None, y[:150])
    assert rmse(model.forecast(y[:150], 12), truth[150:]) < NOISE
    lower, upper = (bound[:, 0] for bound in model.forecast_interval(y[:150], 12))
    assert ((lower < truth[150:]) & (truth[150:] < upper)).all()
    assert (upper - lower).max() < 8 * NOISE


def test_evolve_balances_a_pole():
    task = sg.tasks.CartPole()
    best = sg.evolve(sg.MLP([4, 8, 2], ["tanh", "ident"], seed=0), task).best
    assert task.evaluate(best, seed=1, episodes=100) > 495


def test_evolve_finds_the_top_of_a_function():
    top = np.array([3.0, -2.0, 0.5])
    result = sg.evolve(sg.MLP([2, 1], ["ident"], seed=0), lambda network: -rmse(network.params, top))
    np.testing.assert_allclose(result.best.params, top, atol=1e-3)


@pytest.fixture
def sengi(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, and gives what it prints."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["sengi", *line.split()])
        with pytest.raises(SystemExit, match=r"^0$"):
            main()
        return capsys.readouterr().out

    return run


def last_column(text):
    return pl.read_csv(io.StringIO(text))[:, -1].to_numpy()


def test_the_commands_fit_predict_and_export_a_table(sengi, rng, tmp_path):
    (X, _, y), (new, truth, _) = surface(rng, 400), surface(rng, 300)
    pl.DataFrame(X, ["a", "b", "c"]).with_columns(y=y).write_csv("table.csv")
    pl.DataFrame(new, ["a", "b", "c"]).write_csv("new.csv")
    sengi("fit table.csv --target y")
    assert rmse(last_column(sengi("predict table.sengi new.csv")), truth) < NOISE
    sengi("export table.sengi table.c")
    assert (tmp_path / "table.h").exists()


def test_the_commands_identify_and_simulate_a_plant(sengi, rng):
    (u, _, y), (new, truth, _) = valve(rng, 200), valve(rng, 200)
    pl.DataFrame({"u": u, "y": y}).write_csv("log.csv")
    pl.DataFrame({"u": new}).write_csv("new.csv")
    sengi("identify log.csv --input u --output y")
    assert rmse(last_column(sengi("predict log.sengi new.csv"))[30:], truth[30:]) < NOISE


def test_the_command_forecasts_a_series(sengi, rng):
    truth, y = wave(rng, 132)
    pl.DataFrame({"y": y[:120]}).write_csv("series.csv")
    ahead = pl.read_csv(io.StringIO(sengi("forecast series.csv --target y --steps 12")))
    assert rmse(ahead["y"], truth[120:]) < NOISE


def test_the_command_evolves_a_perfect_player(sengi):
    assert json.loads(sengi("evolve cartpole --json"))["reason"] == "target"
    assert sg.tasks.CartPole().evaluate(sg.load("cartpole.sengi"), seed=1, episodes=100) > 475
