"""Rows that belong together are held out together, so that intervals hold on new ones."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

import sengi as sg
from sengi.reading import cells
from sengi.tables.columns.effects import Targets
from sengi.tables.columns.screening import learn_encoding
from sengi.tables.search.neighbours import nearest
from sengi.tables.search.splits import find_kinship, search_folds


def kinship(X, y, are_classes=False):
    X = pd.DataFrame(X).rename(columns=str)
    table, targets = [cells.plain(name, X[name]) for name in X], Targets(y[:, None], are_classes)
    return find_kinship(learn_encoding(list(X), table, targets), table, targets)


def coverage(model, X, y):
    low, high = model.predict_interval(X)
    return np.mean((low < y) & (y < high))


@pytest.mark.parametrize(("columns", "jitter"), [(1, 0), (2, 0), (4, 0.02), (40, 0.1)])
def test_replicates_are_found(rng, columns, jitter):
    sample = np.repeat(np.arange(80), 4)
    X = rng.normal(size=(80, columns))[sample] + jitter * rng.normal(size=(320, columns))
    y = rng.normal(size=80)[sample] + 0.1 * rng.normal(size=320)
    assert_array_equal(kinship(pd.DataFrame(X).assign(replicate=np.arange(320) % 4), y).copies, sample)


@pytest.mark.parametrize("jitter", [0, 0.01])
@pytest.mark.parametrize("own", ["visit", "operator", "date", "humidity"])
def test_replicates_may_differ_in_a_column(rng, own, jitter):
    sample = np.repeat(np.arange(100), 4)
    X = pd.DataFrame(rng.normal(size=(100, 5))[sample] + jitter * rng.normal(size=(400, 5)))
    X[own] = {
        "visit": np.arange(400) % 4,
        "operator": rng.choice(["Ann", "Bo", "Cy"], 400),
        "date": pd.date_range("2024-01-01", periods=400, freq="7h"),
        "humidity": rng.normal(size=400),
    }[own]
    assert_array_equal(kinship(X, rng.normal(size=100)[sample] + 0.1 * rng.normal(size=400)).copies, sample)


@pytest.mark.parametrize(
    ("name", "groups"), [("USUBJID", 50), ("storeid", 50), ("patient_ref", 50), ("paid", 300), ("lipid", 300)]
)
def test_an_identifier_is_known_by_its_name(rng, name, groups):
    X = {name: np.arange(300) % 50, "x": rng.normal(size=300)}
    assert kinship(X, rng.normal(size=300)).new.max() + 1 == groups


@pytest.mark.parametrize("rows", [9, 30_000])
def test_neighbours_are_those_of_a_tree(rng, rows):
    points, probes = rng.normal(size=(rows, 3)), rng.integers(rows, size=200)
    assert_allclose(nearest(points, probes, 8), KDTree(points).query(points[probes], range(2, 10)))


def test_an_oversampled_class_is_found(rng):
    source = np.r_[np.arange(300), rng.integers(10, size=290)]
    assert_array_equal(kinship(rng.normal(size=(300, 5))[source], (source < 10) * 1, True).copies, source)


def grid(rng):
    X = np.indices((8, 8)).reshape(2, -1).T.repeat(4, axis=0)
    return X, np.sin(X).sum(axis=1) + 0.01 * rng.normal(size=256)


def uneven_grid(rng):
    X = np.reshape(np.meshgrid(np.logspace(0, 3, 25), [1, 2, 5]), (2, -1)).T.repeat(4, axis=0)
    return X, np.log(X).sum(axis=1) + rng.normal(size=300)


def hulls_at_several_speeds(rng):
    X = np.c_[rng.normal(size=(60, 4)).repeat(6, axis=0), np.arange(360) % 6]
    return X, X[:, 0] + X[:, 4]


def stores(rng):
    store = rng.integers(60, size=400)
    return {"store": [f"S{k}" for k in store]}, rng.normal(size=60)[store]


def chain(rng):
    t = np.sort(rng.uniform(0, 9, 500))
    return np.c_[t, t**2, np.sin(t)], np.cos(t)


def few_sites(rng):
    site = rng.integers(6, size=300)
    return rng.normal(size=(6, 3))[site], site + rng.normal(size=300)


def tight_classes(rng):
    kind = rng.integers(30, size=600)
    return rng.normal(size=(30, 4))[kind] + 0.01 * rng.normal(size=(600, 4)), kind, True


@pytest.mark.parametrize(
    "table", [grid, uneven_grid, hulls_at_several_speeds, stores, chain, few_sites, tight_classes]
)
def test_rows_that_only_share_a_place_are_no_copies(rng, table):
    groups = kinship(*table(rng)).new
    assert_array_equal(groups, np.arange(len(groups)))


@pytest.mark.parametrize("how", ["near copies", "weights", "groups"])
def test_noise_stays_unpredictable(rng, how):
    X, y, sample = rng.normal(size=(1100, 5)), rng.normal(size=1100), np.repeat(np.arange(100), 5)
    model = sg.Regressor(effort=0.3, random_state=0)
    if how == "weights":
        model.fit(X[:100], y[:100], np.full(100, 5))
    else:
        jitter, groups = (0.3, sample) if how == "groups" else (0.01, None)
        model.fit(X[sample] + jitter * rng.normal(size=(500, 5)), y[sample], groups=groups)
    assert coverage(model, X[100:], y[100:]) > 0.8
    assert model.score(X[100:], y[100:]) > -0.2


def visits(rng, patients, effects):
    who = np.repeat(patients, 10)
    X = pd.DataFrame({"patient_id": who, "dose": rng.normal(size=len(who))})
    return X, np.abs(X.dose) + effects[who] + 0.1 * rng.normal(size=len(who))


def test_known_and_new_identifiers_each_get_their_own_bounds(rng, tmp_path):
    effects = rng.normal(size=400)
    model = sg.Regressor(effort=0.3, random_state=0).fit(*visits(rng, np.arange(60), effects))
    known, new = visits(rng, np.arange(60), effects), visits(rng, np.arange(60, 400), effects)
    assert "'patient_id': identifier, 60 labels" in model.summary()
    assert model.score(*known) > 0.95
    assert min(coverage(model, *known), coverage(model, *new)) > 0.78
    assert np.ptp(model.predict_interval(known[0][:1])) < np.ptp(model.predict_interval(new[0][:1])) / 4

    sg.save(model, tmp_path / "model.sengi")
    loaded, both = sg.load(tmp_path / "model.sengi"), pd.concat([known[0], new[0]])
    assert_array_equal(loaded.predict_interval(both), model.predict_interval(both))
    assert_array_equal(loaded.partial_fit(*known).predict(both), model.partial_fit(*known).predict(both))


def test_an_identifier_that_says_nothing_is_no_input(regressor, rng):
    X, y = visits(rng, np.arange(60), np.zeros(60))
    assert regressor().fit(X, y).columns_[0].describe() == "left out: identifier"


def test_groups_may_name_a_column(regressor, rng):
    X, y = visits(rng, np.arange(12), rng.normal(size=12))
    X = X.rename(columns={"patient_id": "ward"})
    named, given = (regressor().fit(X, y, groups=groups) for groups in ("ward", X.ward))
    assert named.columns_[0].identifies
    assert_array_equal(named.predict(X), given.predict(X))


def test_time_makes_bounds_hold_for_later_rows(rng):
    X = pd.DataFrame({"when": pd.date_range("2020-01-01", periods=600), "x": rng.normal(size=600)})
    y = np.cumsum(rng.normal(size=600))
    plain, forward = (
        sg.Regressor(effort=0.3, random_state=0).fit(X, y, time=time) for time in (None, "when")
    )
    assert np.ptp(forward.predict_interval(X[-1:])) > 2 * np.ptp(plain.predict_interval(X[-1:]))


@pytest.mark.parametrize("kind", [sg.Regressor, sg.Classifier])
def test_validation_rows_grade_and_never_teach(numbers, kind):
    X, y = numbers[0], numbers[1] if kind is sg.Regressor else numbers[1] > 0
    model = kind(effort=0.1, epochs=100, random_state=0)
    model.fit(X[:100], y[:100], X_val=X[100:], y_val=y[100:] + 10 if kind is sg.Regressor else ~y[100:])
    assert model.score(X[100:], y[100:]) > 0.8
    assert model.ensembles_[0].curve[-1].validation_loss > 0.2
    if kind is sg.Regressor:
        assert len(model.ensembles_[0].noise.errors) == 200


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": [1, 2]}, "one value for each of 300 rows"),
        ({"groups": np.zeros(300)}, "one group"),
        ({"groups": "x9"}, "Unknown column 'x9'"),
        ({"time": np.r_[np.nan, np.arange(299)]}, "missing at row 0"),
        ({"time": ["early", "late"] * 150}, "holds labels"),
        ({"time": np.ones(300)}, "same time"),
        ({"X_val": np.ones((2, 3))}, "go together"),
        ({"X_val": np.ones((2, 3)), "y_val": [1]}, "pair up"),
    ],
)
def test_senseless_splits_are_refused(regressor, numbers, options, message):
    with pytest.raises(sg.InputError, match=message):
        regressor().fit(*numbers, **options)


@given(st.integers(20, 300), st.integers(2, 300), st.booleans(), st.integers(0, 99))
def test_no_fold_parts_a_group_or_looks_back(rows, groups, is_timed, seed):
    random = np.random.default_rng(seed)
    groups = np.unique(random.integers(groups, size=rows), return_inverse=True)[1]
    time = random.integers(30, size=rows).astype(float) if is_timed else None
    for training, held in search_folds(groups, time, 1.0, random):
        assert min(len(training), len(held)) > 0
        assert not set(groups[training]) & set(groups[held])
        assert time is None or time[training].max() < time[held].min()


def test_passes_over_the_same_rows_do_not_narrow_the_bounds(regressor, rng):
    X, y = rng.normal(size=(1200, 8)), rng.normal(size=1200)
    model = regressor(trainer=sg.Adam(0.02), hidden=[64], epochs=5).fit(X[:200], y[:200])
    before = model.ensembles_[0].noise.errors
    for _ in range(5):
        model.partial_fit(X[:200], y[:200])
    assert_array_equal(model.ensembles_[0].noise.errors, before)
    assert len(model.partial_fit(X[200:], y[200:]).ensembles_[0].noise.errors) == len(before) + 1000
