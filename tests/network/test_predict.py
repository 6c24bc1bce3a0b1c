"""Prediction against the reference, and the rules for shapes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
import reference
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import sengi as sg


def mlp(inputs=3, **options):
    return sg.MLP([inputs, 5, 2], ["tanh", "ident"], seed=0, **options).mutate(1, 0.1)


def tdmlp(inputs=3, **options):
    return sg.TDMLP([inputs, 5, 2], [3, 4], ["tanh", "ident"], seed=0, **options).mutate(1, 0.1)


either_kind = pytest.mark.parametrize("build", [mlp, tdmlp])


def assert_matches_the_reference(net, X):
    tolerance = 100 * np.finfo(net.dtype).eps
    assert_allclose(net.predict(X), reference.forward(net, X), rtol=tolerance, atol=tolerance)


@either_kind
@pytest.mark.parametrize("rows", [1, 2, 3, 17, 33, 257, 12_001])
def test_any_number_of_rows(build, rows, dtype, rng):
    net, X = build(dtype=dtype), rng.normal(size=(rows, 3))
    assert net.predict(X).dtype == dtype
    assert_matches_the_reference(net, X)


@pytest.mark.parametrize("name", [name for name in reference.ACTIVATIONS if name != "snake"])
def test_every_activation_without_noise_or_dropout(name, rng):
    net = sg.MLP([3, 7, 2], [name, name], dropout=[0.5, 0.5], seed=0)
    assert_matches_the_reference(net, rng.normal(0, 0.5, (40, 3)))


widths = st.sampled_from([1, 2, 7, 17, 70])
layer = st.tuples(widths, st.sampled_from([1, 2, 5, 40]), st.sampled_from(["tanh", "softmax"]), st.booleans())


@given(widths, st.lists(layer, min_size=1, max_size=3), st.sampled_from([1, 2, 9, 300]))
def test_any_layout(inputs, layers, rows):
    sizes, delays, activations, bias = zip(*layers, strict=True)
    net = sg.TDMLP([inputs, *sizes], delays, activations, bias=bias, dtype=np.float64, seed=0).mutate(1, 0.01)
    assert_matches_the_reference(net, np.random.default_rng(0).normal(size=(rows, inputs)))


def test_huge_logits_give_finite_probabilities():
    net = sg.MLP([1, 3], ["softmax"], bias=False)
    net.params = [1, -1, 1]
    assert_array_equal(net.predict([[1e30], [-1e30]]), [[0.5, 0, 0.5], [0, 1, 0]])


def test_delays_of_one_are_an_mlp(rng):
    net, X = sg.TDMLP([3, 5, 2], [1, 1], ["tanh", "ident"], seed=0).mutate(1, 0.1), rng.normal(size=(9, 3))
    assert_array_equal(net.predict(X), mlp().predict(X))


def test_slice_k_acts_at_lag_k_and_the_first_row_stands_before_the_start():
    net = sg.TDMLP([1, 1], [3], ["ident"])
    net.weights[0] = [[[1]], [[10]], [[100]]]
    assert net.warmup == 2
    assert_array_equal(net.predict([1, 2, 3, 4]), [[111], [112], [123], [234]])


def test_an_output_depends_on_its_own_window_alone(rng):
    net, X = tdmlp(), rng.normal(size=(300, 3))
    before = net.predict(X)
    X[254] += 1
    assert np.flatnonzero((net.predict(X) != before).any(axis=1)).tolist() == list(
        range(254, 255 + net.warmup)
    )


def test_predicting_leaves_no_trace_even_after_an_overflow(rng):
    net, X = sg.TDMLP([1, 2, 1], [2, 3], ["exp", "ident"], seed=0), rng.normal(size=50)
    first = net.predict(X)
    assert not np.isfinite(net.predict(1e30 * X)).all()
    assert_array_equal(net.predict(X), first)
    assert net.origin == "drawn"


def test_without_memory_a_vector_is_one_sample():
    net = mlp()
    assert_array_equal(net.predict([1, 2, 3]), net.predict([[1, 2, 3]])[0], strict=True)
    assert net.predict([np.ones(3), np.ones(3)]).shape == (2, 2)
    assert mlp(1).predict([1]).shape == (2,)


def test_with_memory_and_one_input_a_vector_is_a_series():
    net, series = tdmlp(1), np.arange(6.0)
    assert_array_equal(net.predict(series), net.predict([[x] for x in series]), strict=True)
    assert [part.shape for part in net.predict([series, series[:2]])] == [(6, 2), (2, 2)]


@either_kind
def test_recordings_are_separate(build, rng):
    net, recordings = build(), [rng.normal(size=(rows, 3)) for rows in (9, 1, 0, 40)]
    for outputs, recording in zip(net.predict(recordings), recordings, strict=True):
        assert outputs.shape == (len(recording), 2)
        assert_array_equal(outputs, net.predict(recording), strict=True)


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "lists": np.ndarray.tolist,
    "masked": np.ma.array,
    "frame": pl.DataFrame,
    **{kind: lambda X, kind=kind: X.astype(kind) for kind in ("bool", "u1", "i8", "f2", "f4", ">f8", "O")},
}


@either_kind
@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_the_same_numbers(build, form, rng):
    net, X = build(), rng.integers(0, 2, (20, 3)).astype(float)
    assert_array_equal(net.predict(FORMS[form](X)), net.predict(X), strict=True)


def test_columns_of_a_frame_are_matched_by_name():
    net = mlp(2)
    net.input_names = ("width", "height")
    assert_array_equal(
        net.predict(pl.DataFrame({"id": ["a"], "height": [2], "width": [1]})), net.predict([[1, 2]])
    )
    with pytest.raises(sg.InputError, match=r"no column 'width'.*Did you mean 'Width'"):
        net.predict(pl.DataFrame({"height": [2], "Width": [1]}))


def test_threads_can_share_a_network(rng):
    net, inputs = tdmlp(), list(rng.normal(size=(40, 3000, 3)))
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(net.predict, inputs)), net.predict(inputs))


@pytest.mark.parametrize(
    ("net", "X", "message"),
    [
        (mlp(), np.zeros((3, 200)), r"X has 200 columns, but this network takes 3 inputs\. .* try X\.T"),
        (mlp(), np.zeros((5, 1)), "X has 1 column, but this network takes 3 inputs"),
        (mlp(), np.zeros(4), r"shape \(4,\), but one sample .* 3 inputs"),
        (mlp(1), np.zeros(4), r"X\.reshape\(-1, 1\)"),
        (tdmlp(), np.zeros(3), r"net\.stream\(\)"),
        (mlp(), np.zeros((2, 5, 3)), r"Try list\(X\)"),
        (mlp(), 1.0, r"must be \(rows, 3\)"),
        (mlp(), [[1, 2, 3], [1, 2]], "unequal lengths"),
        (mlp(), [np.zeros((2, 3)), np.zeros((2, 4))], r"X\[1\] has 4 columns"),
        (mlp(), None, "it holds None"),
        (mlp(), [[1, 2, "?"]], "it holds text"),
        (mlp(), np.array([[1, 2, "?"]], object), r"'\?'"),
        (mlp(), [[1, 2, 3j]], "real numbers"),
        (mlp(), [[1, 2, 3], [1, None, 3]], "nan at sample 1, position 1"),
        (mlp(), np.ma.masked_equal([[1, 2, 3]], 3), "nan at sample 0, position 2"),
        (tdmlp(), [[-np.inf, 0, 0]], "-inf at sample 0, position 0"),
        (tdmlp(1), np.append(np.zeros(20_000), np.nan), "nan at sample 20000"),
        (mlp(), [[0, 1e39, 0]], r"up to 1e\+39, too large for a float32 network.*float64"),
    ],
)
def test_bad_inputs_are_explained(net, X, message):
    with pytest.raises(sg.InputError, match=message):
        net.predict(X)


def test_measured_outputs_need_feedback():
    with pytest.raises(sg.InputError, match="feed their outputs back"):
        tdmlp(1).predict([1, 2], measured=[1])
