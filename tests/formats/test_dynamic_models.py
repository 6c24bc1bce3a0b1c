"""Feedback networks and identified models in files."""

import copy
import functools
import operator
import pickle
from dataclasses import replace

import numpy as np
import pytest
from dynamics.plants import identify, series
from numpy.testing import assert_array_equal
from training.by_hand import narx, standing, table

import sengi as sg
from sengi.network.contents import network_to_contents
from sengi.storage import container

X, Y = table()
SERIES = series(100)


@pytest.fixture(scope="module")
def model():
    return identify(None, np.where(np.arange(100) == 40, np.nan, SERIES))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.sengi"


@pytest.mark.parametrize("shortcut", [True, False])
@pytest.mark.parametrize("fitted", [True, False])
def test_a_narx_round_trips(shortcut, fitted, dtype, path):
    net = narx(dtype=dtype, shortcut=shortcut)
    if fitted:
        sg.fit(net, X, Y + 5, epochs=2)
    sg.save(net, path)
    loaded = sg.load(path)
    assert (type(loaded), standing(loaded), repr(loaded)) == (sg.NARX, standing(net), repr(net))
    assert_array_equal(loaded.predict(X), net.predict(X))


def test_an_identified_model_keeps_its_report_and_intervals(model, path):
    sg.save(model, path)
    for twin in (sg.load(path), copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert (twin.report, repr(twin)) == (model.report, repr(model))
        assert_array_equal(twin.forecast_interval(SERIES, 300), model.forecast_interval(SERIES, 300))


def test_a_baseline_that_blew_up_is_saved_as_such(model, path):
    twin = model.copy()
    twin.report = replace(model.report, free_run=model.report.free_run | {"linear": [np.inf]})
    sg.save(twin, path)
    assert sg.load(path).report == twin.report
    assert "blew up" in repr(sg.load(path))


def test_the_checkpoint_of_a_further_fit_has_no_report(model, path):
    sg.fit(model.copy(), None, SERIES, epochs=1, checkpoint=path)
    assert (sg.load(path).report, sg.load(path).spread) == (None, None)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("kind", "TDMLP"),
        ("topology layers 0 taps 0 lags", [0]),
        ("settings findings", None),
        ("settings findings report", []),
        ("settings findings report verdict", "great"),
        ("settings findings report held_out_steps", -1),
        ("settings findings report horizon", "ten"),
        ("settings findings report notes", [1]),
        ("settings findings report free_run model", [1, 2]),
        ("settings findings report one_step", {}),
        ("settings findings spread sizes", []),
        ("settings findings spread sizes", 1),
        ("settings findings spread sizes", [[-1]]),
        ("settings findings spread quantiles", [[1]]),
        ("settings findings spread quantiles", [[-1]] * 201),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_an_invalid_description_is_refused(model, place, value, path):
    contents = network_to_contents(model)
    *way, last = (int(key) if key.isdigit() else key for key in place.split())
    functools.reduce(operator.getitem, way, contents.document["network"])[last] = value
    container.write(path, contents)
    with pytest.raises(sg.ModelFileError, match="damaged"):
        sg.load(path)


@pytest.mark.parametrize("rest", [[1.0, 2.0], [np.nan]], ids=str)
def test_an_invalid_rest_value_is_refused(model, rest, path):
    contents = network_to_contents(model)
    contents.arrays["network.rest"] = np.array(rest)
    container.write(path, contents)
    with pytest.raises(sg.ModelFileError, match="damaged"):
        sg.load(path)
