"""Plainly linear relations go on outside the data, and no others do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sengi as sg


@pytest.mark.parametrize(("rows", "columns"), [(25, 1), (300, 3), (400, 30), (60, 20)])
def test_a_plane_goes_on(regressor, rng, rows, columns):
    X, slopes = rng.uniform(0, 10, (rows, columns)), rng.choice([-2, 1, 3], columns)
    model, far = (
        regressor().fit(X, X @ slopes + rows / 4000 * rng.normal(size=rows)),
        rng.uniform(-90, 90, (20, columns)),
    )
    assert_allclose(model.predict(far), far @ slopes, atol=3)


def test_a_line_beside_curves_categories_and_gaps(rng, tmp_path):
    def table(low, high):
        X = pd.DataFrame({"kind": rng.choice(["a", "b"], 400), "wave": rng.uniform(-3, 3, 400)})
        X["size"] = rng.uniform(low, high, 400)
        return X, 2 * X["size"] + 5 * np.sin(X.wave) + 4 * (X.kind == "a") + 0.1 * rng.normal(size=400)

    (X, y), (far, truth) = table(0, 10), table(40, 50)
    X.loc[::40, "size"] = np.nan
    model = sg.Regressor(effort=0.3, random_state=0).fit(X, y)
    assert "straight line in 'size'." in model.summary()
    assert np.sqrt(np.mean((model.predict(far) - truth) ** 2)) < 5
    sg.save(model, tmp_path / "model.sengi")
    assert_array_equal(sg.load(tmp_path / "model.sengi").predict(far), model.predict(far))


def test_a_trend_in_dates_goes_on(regressor, rng):
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=900)})
    y = 0.5 * np.arange(900) + rng.normal(size=900)
    assert regressor().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.99


def test_each_target_has_its_own_line(regressor, rng):
    x = rng.uniform(0, 10, 300)
    straight, bounded = regressor().fit(x[:, None], np.c_[3 * x, np.tanh(x)]).predict([[100]])[0]
    assert (straight, bounded) == (pytest.approx(300, abs=3), pytest.approx(1, abs=1))


@pytest.mark.parametrize(
    "curve", [np.square, np.log1p, np.sin, np.zeros_like, lambda x: x.clip(max=9), lambda x: x.clip(min=1)]
)
def test_a_curve_gets_no_line(regressor, rng, curve):
    x = rng.uniform(0, 10, 400)
    assert regressor(epochs=1).fit(x[:, None], curve(x) + 0.05 * rng.normal(size=400)).line_ is None


def test_a_slope_that_depends_on_another_input_gets_no_line(regressor, rng):
    X = np.c_[rng.uniform(0, 10, 400), rng.integers(2, size=400)]
    assert regressor(epochs=1).fit(X, X[:, 0] * X[:, 1] + 0.1 * rng.normal(size=400)).line_ is None
