"""What the data settle about a column: its spellings, whether it is a mere counter, and its missing marks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import sengi as sg
from sengi.reading.columns.marks import find_marks
from sengi.tables.columns.effects import chance_of_no_effect


@pytest.mark.parametrize("labels", [["AA", "Aa", "aa"], ["mW", "MW"], ["Polish", "polish"], ["1.1", "1.10"]])
@pytest.mark.parametrize("interacts", [False, True])
def test_spellings_that_the_target_tells_apart_stay_apart(regressor, rng, labels, interacts):
    kind, x = rng.integers(len(labels), size=400), rng.normal(size=400)
    X = pd.DataFrame({"label": pd.Categorical(np.array(labels)[kind]), "x": x})
    y = (kind - kind.mean()) * (x if interacts else 1) + 0.05 * rng.normal(size=400)
    model = regressor().fit(X[:300], y[:300])
    assert sorted(model.columns_[0].code.labels) == sorted(labels)
    assert model.score(X[300:], y[300:]) > 0.9


def test_styles_of_one_word_give_the_clean_model(regressor, rng):
    towns, x = rng.choice(["Bath", "Hull", "New York"], 300), rng.normal(size=300)
    typed = [rng.choice([town, town.upper(), town.lower()]) for town in towns]
    y = 2 * (towns == "Bath") + np.sin(x) + 0.1 * rng.normal(size=300)
    clean, messy = pd.DataFrame({"town": towns, "x": x}), pd.DataFrame({"town": typed, "x": x})
    assert_array_equal(regressor().fit(messy, y).predict(clean), regressor().fit(clean, y).predict(messy))


def test_a_number_is_one_label_whatever_its_type(regressor, rng):
    line = rng.choice([1, 2, 10], 200)
    model = regressor().fit(pd.DataFrame({"line": pd.Categorical(line)}), 5.0 * (line == 1))
    cells = pd.DataFrame({"line": np.array([1, "1", 1.0, "1.0", "01", np.float32(1)], object)})
    assert_allclose(model.predict(cells), 5, atol=0.3)


@pytest.mark.parametrize(
    ("name", "target", "kind"),
    [
        ("day", lambda n, noise: np.sin(n / 30) + 0.3 * noise, "number"),
        ("run no", lambda n, noise: 3 * n + 0.1 * noise, "number"),
        ("day", lambda n, noise: noise, "identifier"),
        ("n", lambda n, noise: np.sort(noise), "identifier"),
        ("id", lambda n, noise: n + noise, "identifier"),
    ],
)
def test_a_counter_is_an_input_if_it_explains_the_target(regressor, rng, name, target, kind):
    X = pd.DataFrame({name: np.arange(200)} | {other: rng.normal(size=200) for other in "abcd"})
    assert regressor(epochs=1).fit(X, target(X[name], rng.normal(size=200))).columns_[0].kind == kind


def test_the_counter_of_a_table_sorted_by_class_is_left_out(classifier, rng):
    X = np.column_stack([np.arange(150), rng.normal(size=(150, 4))])
    assert classifier(epochs=1).fit(X, np.arange(150) // 50).columns_[0].kind == "identifier"


@pytest.mark.parametrize(
    ("values", "marks"),
    [
        ([20, 21, 25, -999], [-999]),
        ([-30, 5, 40, -9999, -999.9], [-9999, -999.9]),
        ([0, 5e4, 9e5, -99], [-99]),
        ([1, 2, 5, -9, -9], [-9]),
        (np.float32([1, 2, -999.9]), [-999.9]),
        ([1, 2, -32768], [-32768]),
        ([0, 7000, 99999, 99999], []),
        ([-80, -60, -99], []),
        ([-5, 3, 8, -9], []),
        ([1, 2, 3, -1234], []),
        ([-99, 0, 99], []),
        ([0, 1, -9.999999999995001e19], []),
    ],
)
def test_marks_are_told_from_true_extremes(values, marks):
    assert find_marks(np.array(values, float)) == marks


def test_marks_give_the_model_that_gaps_give(regressor, numbers, tmp_path):
    (X, y), rows = numbers, np.arange(300)
    marked, holed = (np.where((rows % 20 == 0)[:, None] & [True, False, False], v, X) for v in (-999, np.nan))
    model = regressor().fit(marked, np.where(rows == 7, -9999, y))
    twin = regressor().fit(holed[rows != 7], y[rows != 7])
    assert_array_equal(model.predict(marked), twin.predict(holed))
    assert "with -999 as missing" in model.summary()
    assert "target -9999 was taken as missing" in model.summary()
    sg.save(model, tmp_path / "model.sengi")
    assert sg.load(tmp_path / "model.sengi").predict([[-999, -999, 0]]) == twin.predict([[np.nan, np.nan, 0]])


def test_marks_are_values_on_request(regressor, numbers):
    X, y = numbers
    X[::20, 0] = -999
    assert regressor(guess_missing=False).fit(X, y).columns_[0].describe() == "number"


@given(st.integers(2, 5), st.integers(0, 99))
def test_the_test_of_an_effect_is_kruskals(levels, seed):
    random = np.random.default_rng(seed)
    level, values = np.arange(40) % levels, random.integers(9, size=40)
    expected = stats.kruskal(*(values[level == k] for k in range(levels))).pvalue
    assert chance_of_no_effect(level, values[:, None]) == pytest.approx(expected)


def test_a_refund_is_no_mark():
    assert find_marks(np.array([9.99, 19.99, -9.99, 4.99, -9.99])) == []


def test_a_pile_of_marks_may_lie_nearer_than_a_lone_one():
    heights = np.linspace(-430, 3000, 50)
    assert find_marks(np.r_[heights, -999]) == []
    assert find_marks(np.r_[heights, -999, -999, -999]) == [-999]
