"""Estimators and plants within `max_bytes`."""

import re

import gestures
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import sengi as sg
from sengi.tables.budget import pupils

QUICK = {"effort": 0.1, "hidden": [16], "epochs": 40, "random_state": 0}


@pytest.fixture(autouse=True, scope="module")
def _few_lessons():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pupils, "_ROWS", 4000)
        yield


def shop(rows, seed):
    """Sales that follow a price, a bend in the hour and a town. Twenty more columns say nothing."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        random.normal(size=(rows, 22)), columns=["price", "hour", *(f"idle{i}" for i in range(20))]
    )
    town = random.integers(12, size=rows)
    y = 50 - 3 * X["price"] + 2 * abs(X["hour"]) + town % 3 + random.normal(0, 0.5, rows)
    return X.assign(town=[f"town {number}" for number in town]), y.to_numpy()


@pytest.fixture(scope="module")
def small(_few_lessons):
    return sg.Regressor(max_bytes=600, **QUICK).fit(*shop(800, 0))


def size(model, folder):
    return sg.export(model, folder / "model.c").constants


def test_a_small_model_keeps_the_columns_that_matter_and_most_of_the_accuracy(small, tmp_path):
    X, y = shop(2000, 1)
    used = {column.name for column in small.columns_ if column.code}
    assert {"price", "hour", "town"} <= used != set(X)
    assert size(small, tmp_path) <= 600 < size(small.full_, tmp_path) / 10
    assert 1 - small.score(X[sorted(used)], y) < 1.2 * (1 - small.full_.score(X, y))
    lower, upper = small.predict_interval(X, 0.9)
    assert 0.85 < np.mean((lower <= y) & (y <= upper)) < 0.99


@pytest.mark.parametrize(
    ("name", "precision"), [("m.c", None), ("m.c", "int16"), ("m.mjs", None), ("m.onnx", None)]
)
@pytest.mark.filterwarnings("ignore:In integers its constants")
def test_it_is_saved_and_exported_as_any_other(small, name, precision, tmp_path):
    sg.save(small, tmp_path / "small.sengi")
    loaded, (X, _) = sg.load(tmp_path / "small.sengi"), shop(20, 1)
    assert (loaded.max_bytes, loaded.predict(X).tolist()) == (600, small.predict(X).tolist())
    assert sg.export(loaded, tmp_path / name, precision=precision, check=True).error < 0.01


def test_the_user_chooses_between_a_right_export_and_the_budget(tmp_path):
    X = 1e9 + np.linspace(0, 1, 40)[:, None]
    model = sg.Regressor(max_bytes=200, **QUICK).fit(X, np.sin(9 * (X[:, 0] - 1e9)))
    with pytest.raises(sg.ExportError, match="its max_bytes is 200"):
        sg.export(model, tmp_path / "model.c")
    assert list(tmp_path.iterdir()) == []
    assert sg.export(model, tmp_path / "model.c", precision="double").constants > 200


def test_integers_that_are_over_the_budget_say_so(tmp_path):
    net = sg.MLP([1, 2, 1], ["tanh", "ident"], seed=0)
    net.max_bytes = size(net, tmp_path)
    with pytest.warns(UserWarning, match="In integers its constants take"):
        sg.export(net, tmp_path / "model.c", precision="int16", calibration=[-3, 3])


def plant():
    u = np.repeat(np.random.default_rng(0).uniform(-1, 1, 40), 3)
    return u, lfilter([0, 0.3], [1, -0.7], np.tanh(3 * u))


FITS = {
    "values": lambda limit: sg.Regressor(max_bytes=limit, **QUICK).fit(*shop(60, 0)),
    "two labels": lambda limit: sg.Classifier(max_bytes=limit, **QUICK).fit(
        [[word] for word in "abcabc" * 5], [["x", "p"], ["y", "q"], ["z", "p"]] * 10
    ),
    "windows": lambda limit: sg.Classifier(max_bytes=limit, effort=0.03).fit(*gestures.windows(9, 0)),
    "plant": lambda limit: sg.identify(*np.array(plant())[:, :40], structure="linear", max_bytes=limit),
}


@pytest.mark.parametrize("kind", FITS)
def test_a_budget_too_small_is_told_the_least_that_works(kind, tmp_path):
    with pytest.raises(sg.InputError, match="least that works") as caught:
        FITS[kind](8)
    least = int(re.search(r"works is (\d+)", str(caught.value))[1])
    with pytest.raises(sg.InputError, match="least that works"):
        FITS[kind](least - 1)
    assert size(FITS[kind](least), tmp_path) <= least


def test_a_model_that_fits_already_is_left_as_it_is():
    X, _ = shop(10, 1)
    assert FITS["values"](10**7).predict(X).tolist() == FITS["values"](None).predict(X).tolist()


def test_a_small_plant_is_graded_beside_the_full_one(tmp_path):
    u, y = plant()
    model = sg.identify(u, y, structure="narx", max_bytes=200, effort=0.01, threads=1)
    assert size(model, tmp_path) <= 200
    assert re.search(r"Within 200 bytes, the held-out RMSE .* The full model, of \d+ param", model.summary())
    assert np.std(model.predict(u)[:, 0] - y) < 0.1 * y.std()
