"""Options, tiny tables, repeatability and going on with more rows."""

import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sengi as sg
from sengi.training.plan import TRAINERS


def test_the_search_learns_a_curved_surface(numbers):
    X, y = numbers[0], numbers[0][:, 0] * numbers[0][:, 1]
    assert sg.Regressor(effort=0.1, random_state=0).fit(X[:250], y[:250]).score(X[250:], y[250:]) > 0.8


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_tiny_tables_are_learned(numbers, rows):
    X, y = numbers[0][:rows], numbers[1][:rows]
    assert_allclose(sg.Regressor(effort=0.1, random_state=0).fit(X, y).predict(X), y, atol=0.1)
    assert_array_equal(sg.Classifier(effort=0.1, random_state=0).fit(X, y > 0).predict(X), y > 0)


def test_constants_give_constants(regressor, classifier, numbers):
    X, y = numbers
    assert_allclose(regressor().fit(X, np.full(300, 7.5)).predict(X), 7.5)
    assert_allclose(regressor().fit(0 * X, y).predict(X), y.mean(), atol=0.1)
    assert classifier().fit(X, ["a"] * 300).predict_proba(X[:1]).tolist() == [[1]]


@pytest.mark.parametrize("trainer", TRAINERS)
def test_every_trainer_learns_and_is_saved(regressor, classifier, numbers, trainer, tmp_path):
    X, y = numbers
    model = regressor(trainer=trainer, hidden=[8], epochs=150).fit(X, y)
    assert model.score(X, y) > 0.5
    sg.save(model, tmp_path / "model.sengi")
    loaded = sg.load(tmp_path / "model.sengi")
    assert_array_equal(loaded.partial_fit(X, y).predict(X), model.partial_fit(X, y).predict(X))


def test_a_problem_too_large_for_its_trainer_is_refused(regressor, numbers):
    with pytest.raises(sg.InputError, match="Levenberg"):
        regressor(trainer=sg.LevenbergMarquardt(), hidden=[1000, 1000]).fit(*numbers)


def test_the_seed_fixes_the_result_with_any_threads(regressor, numbers):
    X, y = numbers
    expected = regressor().fit(X, y).predict(X)
    assert_array_equal(regressor(threads=3).fit(X, y).predict(X), expected)
    assert not np.array_equal(regressor(random_state=1).fit(X, y).predict(X), expected)


@pytest.mark.parametrize("seed", [0, None])
def test_global_random_state_is_untouched(regressor, numbers, seed):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    regressor(random_state=seed).fit(*numbers).partial_fit(*numbers)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_a_failed_fit_leaves_the_model_as_it_was(classifier, numbers):
    X, y = numbers
    model = classifier().fit(X, y > 0)
    before = model.predict_proba(X)
    with pytest.raises(sg.InputError, match="pair up"):
        model.fit(X[:, :2], ["a", "b", "c"])
    with pytest.raises(sg.InputError):
        model.partial_fit(X, np.full(300, 9))
    assert_array_equal(model.predict_proba(X), before)


@pytest.mark.parametrize("first", [1, 100])
def test_partial_fit_learns(regressor, classifier, numbers, first):
    X, y = numbers
    values = regressor(epochs=1).partial_fit(X[:first], y[:first])
    labels = classifier(epochs=1).partial_fit(X[:first], y[:first] > 0, classes=[False, True])
    for _ in range(60):
        values.partial_fit(X[:250], y[:250])
        labels.partial_fit(X[:250], y[:250] > 0)
    assert values.score(X[250:], y[250:]) > 0.85
    assert labels.score(X[250:], y[250:] > 0) > 0.85


@pytest.mark.parametrize("class_weight", [{"c": 2}, "balanced"], ids=str)
def test_a_batch_may_lack_a_weighted_class(classifier, class_weight):
    X, y = [[0], [1]], ["a", "b"]
    model = classifier(class_weight=class_weight, epochs=200).partial_fit(X, y, classes=["a", "b", "c"])
    assert model.partial_fit(X, y, sample_weight=[1, 0]).predict(X).tolist() == y


def test_a_stream_of_single_rows_learns_its_text_and_its_scales(regressor, mixed):
    X, y, model = pl.DataFrame(mixed[0]).with_columns(pl.col("size") + 1000), mixed[1], regressor()
    for row in range(3, 110):  # the first of these has no colour
        model.partial_fit(X[row : row + 1], y[row : row + 1])
    assert model.columns_[2].kind == "category"
    assert model.score(X, y) > 0.8


def test_levenberg_marquardt_gets_networks_that_it_can_afford(numbers):
    model = sg.Regressor(trainer="levenbergmarquardt", effort=0.1, random_state=0).fit(*numbers)
    assert max(member.params.size for member in model.ensembles_[0].members) < 200
    assert model.score(*numbers) > 0.9


def test_later_classes_must_be_the_first_ones(classifier, numbers):
    X, y = numbers[0], (numbers[1] > 0) * 1
    model = classifier().partial_fit(X, y, classes=[2, 0, 1]).partial_fit(X, y, classes=[0, 1, 2])
    assert model.predict_proba(X).shape == (300, 3)
    with pytest.raises(sg.InputError, match=r"were fixed as \[0, 1, 2\]"):
        model.partial_fit(X, y, classes=[0, 1, 2, 3])
    with pytest.raises(sg.InputError, match="holds the label 1"):
        classifier().partial_fit(X, y, classes=[0, 2])


@pytest.mark.parametrize("saves", [[2], range(30)], ids=["once", "after every batch"])
def test_a_stream_that_is_saved_early_learns_as_well(rng, saves, tmp_path):
    X = pl.DataFrame(
        {"x": rng.normal(1000, 5, 800), "kind": ["a"] * 30 + [*rng.choice(["a", "b", "c"], 770)]}
    )
    y = (np.sin(X["x"].to_numpy() / 4) + 2 * (X["kind"] == "b").to_numpy()) + 0.1 * rng.normal(size=800)
    model = sg.Regressor(effort=0.05, random_state=0)
    for number in range(30):
        model.partial_fit(X[10 * number : 10 * number + 10], y[10 * number : 10 * number + 10])
        if number in saves:
            sg.save(model, tmp_path / "model.sengi")
            model = sg.load(tmp_path / "model.sengi")
    assert model.score(X[300:], y[300:]) > 0.92
    low, high = model.predict_interval(X[300:])
    assert np.mean((low < y[300:]) & (y[300:] < high)) > 0.8
