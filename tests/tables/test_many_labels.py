"""Categories with more labels than get an input each."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import sengi as sg
from sengi.tables.columns.effects import Targets
from sengi.tables.columns.label_effects import with_effects
from sengi.tables.columns.screening import learn_encoding


def towns(random, rows, effect=1.0):
    places = random.integers(600, size=rows)
    y = effect * random.normal(size=600)[places] + 0.5 * random.normal(size=rows)
    return np.array([f"town {place}" for place in places], object), y


def effects_of(labels, y, groups):
    encoding = learn_encoding(["town"], [labels], Targets(y[:, None], False), np.arange(len(y)))
    return with_effects(encoding, [labels], Targets(y[:, None], False), groups, 0)


@pytest.mark.parametrize(("effect", "least"), [(1, 0.68), (0, -0.05)])
def test_rare_labels_are_learned_and_noise_is_not(regressor, rng, effect, least, tmp_path):
    labels, y = towns(rng, 6000, effect)
    X = pl.DataFrame({"town": labels.tolist()})
    model = regressor(epochs=10).fit(X[:4000], y[:4000])
    assert model.score(X[4000:], y[4000:]) > least  # the 200 commonest alone would allow about 0.25
    low, high = model.predict_interval(X[4000:])
    assert np.mean((low < y[4000:]) & (y[4000:] < high)) == pytest.approx(0.9, abs=0.04)
    assert not model.outside(pl.DataFrame({"town": ["new"]})).any()
    sg.save(model, tmp_path / "model.sengi")
    assert_array_equal(sg.load(tmp_path / "model.sengi").predict(X), model.predict(X))


@given(st.integers(0, 99))
def test_no_row_sees_the_targets_of_its_group(seed):
    (labels, y), groups = towns(np.random.default_rng(seed), 2000), np.arange(2000) // 2
    swapped = y.copy()
    swapped[:2] = y[1::-1]  # which leaves their scale as it is
    before, after = (effects_of(labels, each, groups)[1] for each in (y, swapped))
    assert_allclose(after[:2], before[:2], atol=1e-6)


def test_effects_are_the_best_linear_predictions(rng):
    labels, y = towns(rng, 20_000)
    code, unit = effects_of(labels, y, np.arange(len(y)))[0].used[0].code, (y - y.mean()) / y.std()
    expected = [unit[own].sum() / (own.sum() + 0.5**2) for own in (labels == label for label in code.labels)]
    assert_allclose(code.effects[0][200:], expected[200:], atol=0.01)


def test_weak_effects_of_common_labels_do_not_leak(rng):
    places = rng.integers(215, size=6000)
    X, y = (
        pl.DataFrame({"c": [f"c{k}" for k in places]}),
        0.3 * rng.normal(size=215)[places] + rng.normal(size=6000),
    )
    model = sg.Regressor(random_state=0).fit(X[:2000], y[:2000])
    low, high = model.predict_interval(X[2000:])
    assert model.score(X[2000:], y[2000:]) > -0.01
    assert np.mean((low < y[2000:]) & (y[2000:] < high)) > 0.87
