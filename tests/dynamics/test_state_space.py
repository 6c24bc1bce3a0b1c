"""Identified models with a hidden state."""

import numpy as np
import pytest
from dynamics.plants import NOISE, error, identify, plant
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import dlsim

import sengi as sg
from sengi.dynamics import state_space
from sengi.dynamics.folds import between
from sengi.dynamics.lags import Pattern
from sengi.dynamics.records import read_records

U, Y = plant(300)
UNSEEN = plant(seed=1)


@pytest.fixture(scope="module")
def model():
    return identify(U, Y, structure="state_space", effort=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_the_subspace_start_finds_the_poles_of_a_linear_plant(seed):
    random = np.random.default_rng(seed)
    poles, u = np.array([-0.4, 0.5, 0.9]), random.normal(size=(3000, 2))
    y = dlsim(
        (np.diag(poles), random.normal(size=(3, 2)), random.normal(size=(2, 3)), np.zeros((2, 2)), 1), u
    )[1]
    records = read_records(u, y + random.normal(0, 1e-3, y.shape), None)
    found = state_space.least_squares(
        records, between(records, 0, 3000), Pattern(12, 1, dead_times=(1,), states=3)
    )
    assert_allclose(
        np.sort(np.linalg.eigvals(state_space.matrices(found.topology, found.params)["A"])), poles, atol=0.01
    )


def test_it_simulates_down_to_the_noise_after_its_warmup(model):
    u, y = UNSEEN
    assert (model.structure, model.report.verdict) == ("state_space", "network")
    assert error(model, u, y) < 2 * NOISE
    assert (model.predict(u, y[: model.warmup])[:, 0] - y)[model.warmup :].std() < 2 * NOISE


def test_it_streams_forecasts_and_round_trips(model, tmp_path):
    (u, y), stream = UNSEEN, model.stream()
    assert_allclose(
        [stream.step(x, measured=m) for x, m in zip(u, y, strict=True)], model.predict(u, y), atol=1e-9
    )
    assert_array_equal(model.forecast(y[:150], 50, inputs=u), model.predict(u, y[:150])[150:])
    sg.save(model, tmp_path / "m.sengi")
    loaded = sg.load(tmp_path / "m.sengi")
    assert repr(loaded) == repr(model)
    assert_array_equal(loaded.predict_interval(u, y[:30]), model.predict_interval(u, y[:30]))
    assert len(loaded.weights) == len(loaded.biases) == 3


@pytest.mark.parametrize("name", ["input_lags", "feedback_lags", "shortcut"])
def test_asking_it_for_lags_names_the_option_that_gives_them(model, name):
    with pytest.raises(sg.InputError, match='structure="narx"'):
        getattr(model, name)


def test_a_structure_confines_the_search():
    assert identify(U, Y, structure="linear", effort=0.1).report.verdict == "linear"
    with pytest.raises(sg.InputError, match="structure"):
        identify(U, Y, structure="arx")
    with pytest.raises(sg.InputError, match="u is None"):
        identify(None, Y, structure="state_space")
