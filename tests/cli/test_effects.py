"""The numbers behind a report's curves of effects and its calibration."""

from types import SimpleNamespace

import numpy as np
import polars as pl
from numpy.testing import assert_allclose
from sklearn.calibration import calibration_curve

import sengi as sg
from sengi.report.effects import calibration, effect


def test_an_effect_follows_the_true_one(rng):
    x, kind, day = rng.uniform(-2, 2, 600), rng.choice(["a", "b"], 600), rng.integers(300, size=600)
    X = pl.DataFrame({"x": x, "kind": kind, "day": pl.Series(day, dtype=pl.Date)})
    model = sg.Regressor(effort=0.1, random_state=0).fit(X, x**2 + 3 * (kind == "b") + day / 100)
    curved, labelled, dated = (effect(model, SimpleNamespace(X=X), column) for column in model.columns_)
    assert np.ptp(curved.curves[""] - curved.values**2) < 0.3
    assert np.ptp(labelled.curves[""] - 3 * (labelled.values == "b")) < 0.1
    assert np.ptp(dated.curves[""] - dated.values.astype("M8[D]").astype(float) / 100) < 0.3


def test_calibration_is_scikit_learns(rng):
    chances = rng.random(500)
    y = np.where(rng.random(500) < chances**2, "yes", "no")
    model = SimpleNamespace(
        classifying=True,
        classes_=np.array(["no", "yes"]),
        predict_proba=lambda _: np.c_[1 - chances, chances],
    )
    said, found, rows = calibration(SimpleNamespace(model=model, X=None, y=y))
    assert_allclose((found, said), calibration_curve(y == "yes", chances, n_bins=10, strategy="quantile"))
    assert rows.sum() == 500
