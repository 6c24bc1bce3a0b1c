import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from training.by_hand import mlp, standing, table, tdmlp

import sengi as sg

X, Y = table()


def test_the_first_fit_learns_the_scaling_and_later_ones_keep_it():
    net = mlp(dtype=np.float32)
    sg.fit(net, X, Y, epochs=1)
    sg.fit(net, 9 * X + 4, 7 * Y, epochs=1)
    assert_allclose(net.scaling.inputs, [X.mean(axis=0), X.std(axis=0)])
    assert_allclose(net.scaling.outputs, [Y.mean(axis=0), Y.std(axis=0)])
    assert net.predict(X).dtype == np.float64


def test_targets_are_scaled_only_under_a_linear_output():
    net = mlp(last="tanh")
    sg.fit(net, X, Y, epochs=1)
    assert_allclose(net.scaling.outputs, [[0, 0], [1, 1]])


def test_a_neural_network_is_fitted_but_never_scaled():
    net = sg.NeuralNetwork(3, 5, 2, activation="tanh", seed=0)
    history = sg.fit(net, X, np.tanh(Y), sg.Adam(0.02)).history
    assert net.scaling is None
    assert history[-1].loss < 0.1 * history[0].loss


def test_a_fresh_network_stays_fresh_through_a_copy_and_a_file(tmp_path):
    sg.save(mlp(), tmp_path / "net.sengi")
    networks = [mlp(), mlp().copy(), sg.load(tmp_path / "net.sengi")]
    for net in networks:
        sg.fit(net, X, Y, epochs=1)
    assert standing(networks[0]) == standing(networks[1]) == standing(networks[2])


@given(
    build=st.sampled_from([mlp, tdmlp]),
    powers=st.lists(st.integers(-100, 100), min_size=5, max_size=5),
    offset=st.floats(-1e8, 1e8),
)
def test_units_and_offsets_change_nothing(build, powers, offset):
    plain, odd, units = build(dtype=np.float32), build(dtype=np.float32), 10.0 ** np.array(powers)
    inputs, targets = (X + offset) * units[:3], (Y - offset) * units[3:]
    sg.fit(plain, X, Y, sg.Adam(0.01), epochs=10, validation=0.2)
    sg.fit(odd, inputs, targets, sg.Adam(0.01), epochs=10, validation=0.2)
    assert_allclose(odd.predict(inputs) / units[3:] + offset, plain.predict(X), atol=1e-4)


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_a_few_rows_give_a_usable_model(rows):
    net = mlp(dtype=np.float32)
    sg.fit(net, X[:rows], 100 + Y[:rows], sg.Adam(0.05), epochs=500, schedule="cosine")
    assert_allclose(net.predict(X[:rows]), 100 + Y[:rows], atol=0.02)


@pytest.mark.parametrize("hidden", ["tanh", "relu"])
@pytest.mark.parametrize("first", [(X[:1], Y[:1]), (np.ones((40, 3)), Y)], ids=["one row", "constant inputs"])
def test_a_first_fit_on_constant_data_leaves_a_network_that_can_learn(first, hidden):
    net = sg.MLP([3, 12, 12, 2], [hidden, hidden, "ident"], seed=0)
    sg.fit(net, *first, epochs=3)
    sg.fit(net, X, Y, sg.Adam(0.02), epochs=300)
    assert np.std(net.predict(X) - Y) < 0.2 * np.std(Y)


def test_a_constant_column_has_no_effect_and_a_constant_target_is_returned():
    net, inputs = mlp(), np.column_stack([X[:, :2], np.full(40, 0.1)])
    sg.fit(net, inputs, np.column_stack([Y[:, 0], np.full(40, 1e6)]), sg.Adam(0.05))
    predicted = net.predict(inputs)
    assert np.std(predicted[:, 0] - Y[:, 0]) < 0.1
    assert_allclose(predicted[:, 1], 1e6)
    assert_allclose(net.predict(X), predicted)


def test_large_counts_are_learned():
    net, counts = mlp(1, "exp"), np.round(1e5 * np.exp(0.3 * X[:, :1]))
    sg.fit(net, X, counts, sg.Adam(0.03), epochs=300, loss="poisson", schedule="cosine")
    assert_allclose(net.predict(X), counts, rtol=0.1)


def test_a_target_that_a_later_fit_never_meets_keeps_its_range(rng):
    network, X = sg.MLP([1, 2], ["ident"], seed=0), rng.random((20, 1))
    sg.fit(network, X, 1000 + X * [1, 2], epochs=1)
    before = network.ranges.outputs
    sg.fit(network, X, 1000 + X * [1, np.nan], epochs=1)
    assert network.ranges.outputs.tolist() == before.tolist()
