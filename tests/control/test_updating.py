"""`update`."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_plants import tank, valve
from numpy.testing import assert_array_equal
from scipy.signal import lfilter

import sengi as sg
from sengi.dynamics.budget import compared
from sengi.dynamics.stability import integrators_of, pole_radius

U, NEW = valve(600, 7), valve(100, 8)


def error(model, y, u=U):
    return np.sqrt(np.mean((model.predict(u, y[:50]) - y.reshape(len(y), -1))[50:] ** 2))


@pytest.mark.parametrize("seed", range(5))
def test_rows_from_an_unchanged_plant_change_nothing(plant, seed):
    newer = plant.update(u := valve(100, 10 + seed), tank(u, seed=seed))
    assert_array_equal(newer.predict(U), plant.predict(U))
    assert "showed no change" in repr(newer)


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        (lambda u: tank(u, 0.7), r"gain of 'valve' has changed by -(29|30)"),
        (lambda u: 1.3 * tank(u), r"'level'.*\+(29|30)"),
    ],
)
def test_a_new_gain_is_found_and_the_bounds_hold(plant, changed, said, tmp_path):
    before, y = plant.params.copy(), changed(U)
    sg.save(plant.update(NEW, changed(NEW)), tmp_path / "newer.sengi")
    newer = sg.load(tmp_path / "newer.sengi")
    assert error(newer, y) < 0.15 * error(plant, y)
    assert re.search(said, repr(newer))
    lower, upper = newer.predict_interval(U, y[:50])
    assert np.mean((lower[:, 0] < y) & (y < upper[:, 0])) > 0.85
    assert newer.report.free_run["model"][0] > error(newer, y) / 2
    assert (newer.sample_time, newer.output_names) == (0.5, ("level",))
    assert_array_equal(plant.params, before)


def test_the_errors_under_a_size_budget_are_quoted_only_while_they_hold(plant):
    small, note = plant.copy(), compared(plant, plant)
    small.report = replace(plant.report, notes=[note])
    assert note in small.update(NEW, tank(NEW)).report.notes
    assert note not in small.update(NEW, tank(NEW, 0.7)).report.notes


def test_a_weaker_valve_does_not_open_any_further(plant):
    limits = sg.tasks.Track(plant.update(NEW, tank(NEW, 0.7)), [(0.5, 0.9)]).actions
    assert 1.5 < limits.high[0] <= 1.6


def test_rows_from_behind_a_regulator_or_a_stuck_sensor_change_nothing(plant):
    random = np.random.default_rng(0)
    u = 1.1 + np.cumsum(random.normal(0, 0.01, 300))  # which holds off a load that drifts
    for y in (1.2 + random.normal(0, 0.012, 300), np.full(300, 1.2)):
        newer = plant.update(u, y)
        assert_array_equal(newer.predict(U), plant.predict(U))
        assert "they do not show why" in repr(newer)


def test_another_shape_is_learned_and_stays_stable(plant):
    def changed(u):
        return tank(u + 0.15 * np.sin(7 * u))

    newer = plant.update(u := valve(400, 9), changed(u))
    assert error(newer, changed(U)) < 0.5 * error(plant, changed(U))
    assert pole_radius(newer.topology, newer.params) < 1


def test_columns_go_by_name_and_a_hidden_state_is_updated_too(with_states):
    def log(a, b):
        return pd.DataFrame({"q": tank(b), "p": 1.3 * tank(0.8 * a + 0.2 * b), "b": b, "a": a})

    new, test = log(valve(200, 3), valve(206, 4)[6:]), log(U, U[::-1])
    newer, data = (
        with_states.update(new[["b", "a"]], new[["q", "p"]]),
        (test[["p", "q"]].to_numpy(), test[["a", "b"]]),
    )
    assert error(newer, *data) < 0.4 * error(with_states, *data)


def test_an_integrator_stays_one():
    def position(u, gain):
        return gain * np.cumsum(lfilter([0, 0.5], [1, -0.5], u)) + np.random.default_rng(0).normal(
            0, 0.01, len(u)
        )

    model = sg.identify(U[:240] - 1.05, position(U[:240] - 1.05, 1), structure="narx", effort=0.001)
    newer = model.update(u := valve(300, 1) - 1.05, position(u, 1.3))
    assert integrators_of(newer) == integrators_of(model) == (0,)
    assert error(newer, position(u[::-1], 1.3), u[::-1]) < 0.2 * error(model, position(u[::-1], 1.3), u[::-1])


def test_a_series_learns_its_new_level():
    y = lfilter([1], [1, -0.6], np.random.default_rng(0).normal(size=800))
    newer = sg.identify(None, y[:500], effort=0.001).update(None, y[500:] + 10)
    assert newer.steady_state() == pytest.approx(10, abs=0.5)
    assert np.ptp(newer.forecast_interval(y[500:] + 10, 1)) < 6


@pytest.mark.parametrize(
    ("u", "y", "options", "cause"),
    [
        (NEW[:20], NEW[:20], {}, "usable steps"),
        (np.c_[NEW, NEW], NEW, {}, "2 columns, but this model has 1"),
        (pd.DataFrame({"pump": NEW}), NEW, {}, "valve"),
        (NEW, NEW, {"time": np.arange(100)}, "sample time of 1, but this model has 0.5"),
    ],
)
def test_data_that_does_not_suit_is_refused(plant, u, y, options, cause):
    with pytest.raises(sg.InputError, match=cause):
        plant.update(u, y, **options)
