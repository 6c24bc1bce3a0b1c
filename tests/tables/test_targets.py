"""Targets, labels, weights and intervals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score

import sengi as sg


def test_several_targets_may_have_gaps(regressor, numbers):
    X, y = numbers
    whole = np.column_stack([y, 100 * X[:, 2]])
    gaps = pd.DataFrame(whole, columns=["a", "b"]).astype("Float64")
    gaps.loc[::3, "b"] = pd.NA
    model = regressor().fit(X, gaps)
    assert model.target_names_ == ("a", "b")
    assert model.score(X, whole) > 0.9
    assert np.less(*model.predict_interval(X)).all()


def test_several_labels_may_differ_in_type(classifier, numbers):
    X, y = numbers
    labels = pd.DataFrame({"n": (X[:, 2] > 0) * 7, "side": np.where(y > 0, "up", "down")})
    model = classifier().fit(X, labels)
    assert (model.predict(X) == labels.to_numpy()).mean() > 0.9
    assert [chances.shape for chances in model.predict_proba(X)] == [(300, 2)] * 2


LABELS = [["no", "yes"], [False, True], [0.5, 1.5], np.int8([-3, 7]), np.array([1, 2], object)]


@pytest.mark.parametrize("labels", [*LABELS, np.array(["2020-01-01", "2021-01-01"], "M8[D]")], ids=str)
def test_labels_come_back_as_their_type(classifier, numbers, labels, tmp_path):
    X, y = numbers[0], np.asarray(labels)[(numbers[1] > 0) * 1]
    model = classifier().fit(X, y)
    predicted = model.predict(X)
    assert predicted.dtype == y.dtype
    assert (predicted == y).mean() > 0.9
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], predicted)
    sg.save(model, tmp_path / "model.sengi")
    assert_array_equal(sg.load(tmp_path / "model.sengi").predict(X), predicted, strict=True)


@pytest.mark.parametrize("label", [None, np.nan, pd.NA, 3])
def test_a_missing_or_odd_label_is_refused(classifier, label):
    with pytest.raises(sg.InputError, match="label"):
        classifier().fit([[1], [2], [3]], np.array(["a", "b", label], object))


def test_a_whole_weight_is_so_many_rows(regressor, numbers):
    (X, y), weights = numbers, np.arange(300) % 3
    repeated = regressor().fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_array_equal(regressor().fit(X, y, weights).predict(X), repeated.predict(X))


@pytest.mark.parametrize(("class_weight", "share"), [(None, 0.2), ("balanced", 0.5), ({True: 16}, 0.8)])
def test_class_weights_move_the_probabilities(classifier, class_weight, share):
    X, y = np.zeros((400, 1)), np.arange(400) % 5 == 0
    chances = classifier(class_weight=class_weight).fit(X, y).predict_proba(X)
    assert chances[0, 1] == pytest.approx(share, abs=0.07)


@pytest.mark.parametrize("class_weight", ["even", {True: -1}, {True: 0, False: 0}, [None, None]], ids=str)
def test_senseless_class_weights_are_refused(classifier, numbers, class_weight):
    with pytest.raises(sg.InputError, match="class_weight"):
        classifier(class_weight=class_weight).fit(numbers[0], numbers[1] > 0)


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_their_level(regressor, rng, level):
    X = rng.normal(size=(20_000, 2))
    y = X[:, 0] + rng.normal(size=20_000)
    low, high = regressor(epochs=10).fit(X[:10_000], y[:10_000]).predict_interval(X[10_000:], level)
    assert np.mean((low < y[10_000:]) & (y[10_000:] < high)) == pytest.approx(level, abs=0.03)


def test_intervals_need_rows(regressor):
    with pytest.raises(sg.InputError, match="held-out errors"):
        regressor().fit([[1], [2]], [1, 2]).predict_interval([[1]])


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e7)])
def test_units_and_offsets_do_not_matter(regressor, numbers, unit, offset):
    X, y = numbers
    moved = regressor().fit(X * unit + offset, y * unit + offset).predict(X * unit + offset)
    assert_allclose((moved - offset) / unit, regressor().fit(X, y).predict(X), atol=0.01)


def test_scores_leave_missing_targets_out(regressor, classifier, numbers):
    (X, y), known = numbers, np.arange(300) % 3 > 0
    both = pd.DataFrame({"a": y, "b": X[:, 2]})
    model = regressor().fit(X, both)
    first, second = (
        r2_score(both[name][rows], model.predict(X)[rows, i])
        for i, (name, rows) in enumerate([("a", known), ("b", ~known)])
    )
    gaps = pd.DataFrame({"b": both.b.mask(known), "a": both.a.where(known)})
    assert model.score(X, gaps) == pytest.approx((first + second) / 2)

    labels = np.where(y + X[:, 2] > 0, "up", "down")
    model = classifier().fit(X[:, :2], labels)
    expected = np.mean(model.predict(X[known, :2]) == labels[known])
    assert model.score(X[:, :2], np.where(known, labels, None)) == pytest.approx(expected)
