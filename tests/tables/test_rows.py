"""Predicting a few rows: the shortcuts in reading, the compiled features, and the members as one program."""

import copy
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sengi as sg
from sengi.tables.columns.codes import CategoryCode, DateCode, NumberCode
from sengi.tables.columns.encoding import Column, Encoding
from sengi.tables.frames import read_new
from sengi.tables.search.averaging import mean_outputs

NUMBERS = [1.5, -2, True, None, np.nan, -999.0, -5000, np.float32(-99.9), "3.5", "?", np.inf, 10**400, "4 kg"]
LABELS = ["red", " red", "RED", "1", 1, 1.0, True, "True", None, np.nan, "NA", "new", pd.NA, b"red"]


@pytest.fixture
def frame(mixed):
    return pd.DataFrame(mixed[0])


def test_a_row_in_any_form_gives_what_it_gives_in_a_batch(regressor, classifier, frame, mixed):
    y = mixed[1]
    for predict in (regressor().fit(frame, y).predict, classifier().fit(frame, y > 1).predict_proba):
        batch = predict(pd.concat([frame, frame]))
        for row in range(8):
            one = frame.iloc[row : row + 1]
            for form in (one, one[one.columns[::-1]], one.to_numpy(), one.to_numpy().tolist()):
                assert_allclose(predict(form)[0], batch[row], rtol=1e-14)  # BLAS sums a line in any order


def test_columns_that_are_read_together_give_what_each_gives_alone(regressor, rng):
    table = {name: rng.normal(size=60) for name in "ab"}
    table |= {name: rng.choice(["red", "1", "True", None], 60) for name in "cd"}
    model = regressor(epochs=1).fit(table, table["a"])
    model.record_file([*table], {}, {"b": [-99.9]}, decimal_comma=False)

    def outcome(X):
        try:
            return [[*map(repr, values.tolist())] for values in read_new(model, X)[0]]
        except sg.InputError as error:
            return str(error)

    for _ in range(200):
        rows, pools = rng.integers(1, 4), (NUMBERS, NUMBERS, LABELS, LABELS)
        cells = [[pool[pick] for pick in rng.integers(len(pool), size=rows)] for pool in pools]
        array = np.array(cells, object).T
        alone = outcome(dict(zip(table, array.T, strict=True)))
        assert outcome(array) == outcome(pd.DataFrame(array, columns=[*table], dtype=object)) == alone


def test_the_features_are_those_that_the_codes_describe():
    codes = {
        "category": CategoryCode(["a", None, "rare"], [0.5, 0.25, 0.25], [[1, 2, 3], [4, 5, 6]], own=2),
        "date": DateCode(NumberCode(1.0, 2.0, [], True), [8.0]),
        "number": NumberCode(1.0, 0.5, [0.0, 2.0, 6.0], True),
    }
    encoding = Encoding([Column(kind, kind, code) for kind, code in codes.items()])
    table = [
        np.array(["A", "rare", "new"], object),
        np.array([2, "NaT", 0], "M8[D]"),
        np.array([3, np.nan, -1e308]),
    ]
    expected = [
        [0.5, -0.25, 0.5, 0, 1, 0, 0, -1, 3 + 1.25**-0.5, 0, 1, 4, 0.5, -0.25],
        [-0.5, -0.25, 0, 1, 0, 0, 0, 0, 0, 1, 3, 6, 0, -0.5],
        [0, 0, -0.5, 0, 0, 0, 1, 1, -5, 0, 0, 0, -0.5, -0.5],
    ]
    many = [np.tile(values, 15_000) for values in table]
    assert_allclose(encoding.encode(many, 45_000, fine=True), np.tile(expected, (15_000, 1)), atol=1e-6)
    assert_allclose(encoding.encode(table, 3, fine=False), np.array(expected)[:, :10], atol=1e-6)


@pytest.mark.parametrize("rows", [0, 1, 12, 13, 300])
@pytest.mark.parametrize("last", ["ident", "softmax"])
def test_the_mean_is_that_of_each_members_own_outputs(rows, last, rng):
    shapes = [([5, 20, 3], "silu"), ([9, 7, 3], "leaky_relu"), ([5, 20, 3], "silu")]
    members = [sg.MLP(sizes, [hidden, last], seed=rng) for sizes, hidden in shapes]
    inputs = rng.normal(size=(rows, 9)).astype(np.float32)
    for change in (lambda: None, members[1].mutate, members.pop):
        change()
        own = [member.predict(inputs[:, : member.topology.inputs]).astype(float) for member in members]
        assert_array_equal(mean_outputs(members, inputs), sum(own) / len(own))


def test_inputs_that_are_not_finite_are_refused():
    with pytest.raises(sg.InputError, match="holds nan"):
        mean_outputs([sg.MLP([2, 1], ["ident"])], np.array([[0, np.nan]]))


def test_predicting_leaves_nothing_in_a_model_and_keeps_no_model_alive(regressor, frame, mixed):
    model = pickle.loads(pickle.dumps(regressor().fit(frame, mixed[1])))
    before, expected = pickle.dumps(model), model.predict(frame[:1].assign(colour="Red"))
    assert pickle.dumps(model) == before
    assert_array_equal(copy.deepcopy(model).predict(frame[:1].assign(colour="red")), expected)
    params = weakref.ref(model.ensembles_[0].members[-1].params)
    del model
    gc.collect()
    assert params() is None


def test_threads_share_a_model(regressor, numbers):
    X, y = numbers
    model = regressor().fit(X, y**2)
    parts = [X[start : start + size] for start in range(150) for size in (1, 100)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(model.predict, parts))
    assert_array_equal(np.concatenate(found), np.concatenate([*map(model.predict, parts)]))


def test_a_member_that_is_replaced_is_never_taken_for_its_successor():
    members, inputs = [sg.MLP([1, 1], ["ident"], seed=0)], np.ones((1, 1), np.float32)
    for seed in range(1, 30):
        members.append(sg.MLP([1, 1], ["ident"], seed=seed))
        assert_allclose(
            mean_outputs(members, inputs), np.mean([m.predict(inputs) for m in members], 0), atol=1e-6
        )
        members.pop()
