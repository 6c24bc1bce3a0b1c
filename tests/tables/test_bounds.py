"""A width for each row, the floor at zero, and rows outside the data."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_array_equal

import sengi as sg
from sengi.storage import container
from sengi.tables.bounds.floor import stops_at_zero
from sengi.tables.bounds.noise import Noise

SEEN = 2000


def held(model, X, y):
    low, high = model.predict_interval(X[SEEN:])
    return (low <= y[SEEN:]) & (y[SEEN:] <= high)


@pytest.mark.parametrize("source", ["an input", "waves", "a category", "the level"])
def test_bounds_hold_in_quiet_and_noisy_rows_alike(regressor, rng, source):
    a, b, shop = *rng.uniform(size=(2, 8000)), rng.integers(9, size=8000)
    mean = np.exp(3 * a) if source == "the level" else np.sin(4 * a)
    noise = {
        "an input": 0.1 + b,
        "waves": 1.3 + np.cos(12 * b),
        "a category": 0.1 * 1.3**shop,
        "the level": mean / 4,
    }[source]
    X, y = pl.DataFrame({"a": a, "b": b, "shop": [f"shop {n}" for n in shop]}), rng.normal(mean, noise)
    is_held = held(regressor(effort=1).fit(X[:SEEN], y[:SEEN]), X, y)
    for third in np.array_split(np.argsort(noise[SEEN:]), 3):
        assert 0.85 < is_held[third].mean() < 0.95


def test_even_noise_gets_even_bounds(regressor, rng):
    X = rng.uniform(size=(1000, 4))
    low, high = regressor(effort=1).fit(X, X[:, 0] + rng.normal(size=1000)).predict_interval(X)
    assert np.ptp(high - low) < 0.1 * np.mean(high - low)


def test_bounds_hold_for_the_rest_of_a_target_that_is_mostly_zero(regressor, rng):
    X = rng.uniform(size=(8000, 2))
    y = (rng.random(8000) < 0.3 * X[:, 0]) * rng.lognormal(2 * X[:, 1], 0.5)
    model = regressor(effort=1).fit(X[:SEEN], y[:SEEN])
    assert 0.84 < held(model, X, y)[y[SEEN:] > 0].mean() < 0.96
    assert held(model, X, y)[y[SEEN:] == 0].mean() > 0.9
    assert model.predict_interval(X)[0].min() == 0


@given(st.integers(19, 200), st.floats(0.05, 0.95), st.integers(0, 99))
def test_a_factor_holds_its_share_of_all_errors_and_of_those_off_zero(rows, level, seed):
    random = np.random.default_rng(seed)
    errors, are_zero = random.standard_t(2, (rows, 1)), random.random((rows, 1)) < random.random()
    is_held = abs(errors) <= Noise.even(errors)._replace(are_zero=are_zero).factors(level)
    assert is_held.sum() >= level * (rows + 1) - 1e-9
    assert is_held[~are_zero].sum() >= level * np.sum(~are_zero) - 1e-9


TARGETS = {
    "counts": (True, lambda x, random: random.poisson(3 * x)),
    "skewed prices": (True, lambda x, random: np.exp(12 + 2 * x) + random.normal(0, 1e4, len(x))),
    "prices in proportion": (True, lambda x, random: (0.1 + x) * random.normal(1000, 100, len(x))),
    "mild temperatures": (False, lambda x, random: 4 + 20 * x + random.normal(size=len(x))),
    "temperatures with a frost": (False, lambda x, random: np.append(np.exp(3 * x[1:]), -1)),
}


@pytest.mark.parametrize("name", TARGETS)
def test_only_a_target_that_shrinks_towards_zero_stops_there(regressor, rng, name):
    (stops, target), x = TARGETS[name], rng.uniform(size=400)
    X, y, far = x[:, None], target(x, rng), [[-30.0]]
    model = regressor().fit(X, y)
    assert (model.predict_interval(far)[0] == 0) == stops
    assert (model.predict(far) >= 0) or not stops
    assert (regressor(nonnegative=not stops).fit(X, y).predict_interval(far)[0] == 0) != stops


@given(st.integers(0, 99), st.floats(1e-100, 1e100))
def test_units_do_not_decide_the_floor(seed, unit):
    y, predicted = np.random.default_rng(seed).gamma(20, size=(2, 60))
    values = np.array([y, predicted, predicted - y])
    assert stops_at_zero(*values * unit) == stops_at_zero(*values)


def test_a_negative_target_in_a_stream_lifts_the_floor(regressor, numbers):
    X, y = numbers
    model = regressor().partial_fit(X, np.maximum(y, 0))
    assert model.predict_interval(X)[0].min() == 0
    assert model.partial_fit(X, y).predict_interval(X)[0].min() < 0


def test_a_senseless_floor_is_refused(regressor, numbers):
    with pytest.raises(sg.InputError, match="nonnegative"):
        regressor(nonnegative="yes").fit(*numbers)


def two_clouds(random, rows):
    """Two columns that move together, in two clouds, and a colour."""
    a = random.normal(size=rows) + random.choice([-10, 10], rows)
    colours = random.choice(["red", "blue"], rows)
    return pl.DataFrame({"a": a, "b": a + random.normal(0, 0.5, rows), "colour": colours})


STRANGE = pl.DataFrame({"a": [100.0, 10, 0, 10], "b": [100.0, -10, 0, 10], "colour": ["red"] * 3 + ["pink"]})


def test_rows_unlike_the_data_are_outside_and_get_wider_bounds(regressor, classifier, rng, tmp_path):
    X, new = two_clouds(rng, 600), two_clouds(rng, 2000)
    y = X["a"].to_numpy() ** 2 + rng.normal(size=600)
    sg.save(regressor(nonnegative=False).fit(X, y), tmp_path / "model.sengi")
    model = sg.load(tmp_path / "model.sengi")
    for each in (model, classifier().fit(X, y > 100)):
        assert each.outside(STRANGE).all()
        assert each.outside(new).mean() < 0.01
    widths = np.ptp(model.predict_interval(pl.concat([STRANGE, new])), axis=0)
    assert widths[0] > 20 * np.median(widths)
    assert (widths[1:4] > 1.5 * np.median(widths)).all()


def test_a_stream_widens_the_domain(regressor, rng):
    X = two_clouds(rng, 300)
    model, later = regressor().partial_fit(X, X["a"]), X.with_columns(pl.col("a", "b") + 90)
    assert model.outside(later).all()
    assert model.partial_fit(later, later["a"]).outside(pl.concat([X, later])).mean() < 0.02


@pytest.mark.parametrize("rows", [1, 30, 300])
def test_few_rows_wide_tables_and_gaps_have_a_domain(regressor, rng, rows):
    X = np.where(rng.random((rows + 500, 40)) < 0.05, np.nan, rng.lognormal(size=(rows + 500, 40)))
    model = regressor(epochs=1).partial_fit(X[:rows], rng.normal(size=rows))
    assert model.outside(np.full((1, 40), 1e300)).all()
    assert not model.outside(X[:rows]).any()
    assert model.outside(X[rows:]).mean() < {1: 1.1, 30: 0.5, 300: 0.08}[rows]


def test_a_model_of_format_1_has_even_bounds_and_no_domain():
    model = sg.load(Path(__file__).parents[1] / "data" / "format-1" / "small-regressor.sengi")
    X = pl.DataFrame({"size": [0.5, 500], "colour": ["red", "blue"], "when": ["2024-01-05", None]})
    assert np.ptp(np.ptp(model.predict_interval(X), axis=0)) < 1e-9
    with pytest.raises(sg.InputError, match="Fit it again"):
        model.outside(X)


def test_bounds_are_saved_whole_and_refused_if_damaged(regressor, rng, tmp_path):
    X, path = rng.uniform(size=(600, 2)), tmp_path / "model.sengi"
    model = regressor(effort=0.4, nonnegative=True).fit(X, rng.normal(3, X[:, 0] ** 2))
    assert model.ensembles_[0].noise.members
    sg.save(model, path)
    assert_array_equal(sg.load(path).predict_interval(2 * X), model.predict_interval(2 * X))
    assert sg.load(path).get_params() == model.get_params()
    for name in ("0.law", "0.zeros", "0.noise.0.params", "domain", "domain.centres"):
        with container.reading(path) as contents:
            contents.arrays[name] = contents.arrays[name][..., 1:]
        container.write(tmp_path / "bad.sengi", contents)
        with pytest.raises(sg.ModelFileError):
            sg.load(tmp_path / "bad.sengi")
