"""Which networks gain scaling once their parameters have been touched."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from training.by_hand import mlp, narx, standing, table, tdmlp

import sengi as sg

X, Y = table(200)
RAW_X, RAW_Y = 5000 + 300 * X, 900 + 40 * Y
STILL = {"trainer": sg.Adam(1e-12), "epochs": 1}


def unexplained(net):
    return np.mean((net.predict(RAW_X) - RAW_Y)[net.warmup :] ** 2) / RAW_Y.var(axis=0).mean()


def he_start(net):
    random = np.random.default_rng(1)
    net.weights = [random.normal(0, (2 / layer.shape[-2]) ** 0.5, layer.shape) for layer in net.weights]
    return net


TOUCHES = {
    "a small bias": lambda net: net.biases[-1].fill(0.1),
    "the targets' mean as bias": lambda net: np.copyto(net.biases[-1], RAW_Y.mean(axis=0)),
    "hidden biases": lambda net: net.biases[0].fill(0.01),
    "one weight": lambda net: net.params.put(0, 0.5),
    "a last layer of zeros": lambda net: net.weights[-1].fill(0),
    "a mutation": lambda net: net.mutate(),
}


@pytest.mark.parametrize("build", [mlp, tdmlp, narx])
@pytest.mark.parametrize("touch", TOUCHES)
def test_a_touched_random_start_is_scaled_even_from_a_file(touch, build, tmp_path):
    TOUCHES[touch](net := build())
    sg.save(net, tmp_path / "net.sengi")
    loaded = sg.load(tmp_path / "net.sengi")
    for each in (net, loaded):
        sg.fit(each, RAW_X, RAW_Y, sg.Adam(0.02), epochs=40)
    assert standing(loaded) == standing(net)
    assert unexplained(net) < 0.15


def test_an_output_bias_in_the_targets_units_keeps_its_meaning():
    net = mlp()
    net.weights[-1], net.biases[-1] = 0, [910, 880]
    sg.fit(net, RAW_X, RAW_Y, **STILL)
    assert net.scaling
    assert_allclose(net.predict(RAW_X[0]), [910, 880])


def test_a_start_from_zero_is_scaled():
    net = sg.MLP([3, 2], ["ident"])
    net.params = 0
    sg.fit(net, RAW_X, RAW_Y, "lbfgs")
    assert unexplained(net) < 0.15


def least_squares(inputs):
    solution = np.linalg.lstsq(np.column_stack([inputs, np.ones(len(inputs))]), RAW_Y)[0]
    return solution[:-1], solution[-1]


@pytest.mark.parametrize("scale", [None, True])
@pytest.mark.parametrize("hidden", [[], [5]], ids=["all weights", "the last layer alone"])
def test_weights_that_predict_the_targets_keep_their_function(hidden, scale):
    net = sg.MLP([3, *hidden, 2], ["ident"] * (len(hidden) + 1), dtype=float, seed=0)
    net.weights[-1], net.biases[-1] = least_squares(RAW_X @ net.weights[0] if hidden else RAW_X)
    before = net.predict(RAW_X)
    sg.fit(net, RAW_X, RAW_Y, scale=scale, **STILL)
    assert_allclose(net.predict(RAW_X), before, rtol=1e-6)


@pytest.mark.parametrize(
    "change",
    [he_start, lambda net: net.mutate(1), lambda net: net.biases[0].fill(-5000)],
    ids=["drawn by hand", "all mutated", "a bias in the inputs' units"],
)
@pytest.mark.parametrize("data", [(RAW_X, Y), (X, RAW_Y), (X * [1, 1e-5, 1], Y)], ids=["X", "Y", "tiny"])
def test_weights_for_unknown_units_are_not_guessed_at(change, data):
    change(net := mlp())
    before = standing(net)
    with pytest.raises(sg.InputError, match=r"far from standard units.*scale=True.*scale=False"):
        sg.fit(net, *data)
    assert standing(net) == before


def test_either_remedy_settles_it():
    scaled, kept = he_start(mlp()), he_start(mlp())
    sg.fit(scaled, RAW_X, RAW_Y, sg.Adam(0.02), epochs=40, scale=True)
    sg.fit(kept, RAW_X, RAW_Y, scale=False, **STILL)
    assert unexplained(scaled) < 0.15
    assert_allclose(kept.predict(RAW_X), he_start(mlp()).predict(RAW_X), atol=1e-6)


def test_on_data_in_standard_units_weights_set_by_hand_are_kept():
    sg.fit(net := he_start(mlp()), X, Y, **STILL)
    assert_allclose(net.predict(X), he_start(mlp()).predict(X), atol=1e-6)


@pytest.mark.parametrize(
    "teach",
    [
        lambda net: sg.fit(net, X, Y, epochs=1, scale=False) and net,
        lambda net: sg.gdmtrain(net, X.T, Y.T, maxiter=5, verbose=False),
        lambda net: sg.evolve(net, lambda net: float(net.params[0]), "genetic", generations=1).best,
    ],
    ids=["fitted", "gdmtrain", "evolved"],
)
def test_learned_weights_never_gain_scaling(teach):
    sg.fit(net := teach(mlp()), RAW_X, RAW_Y, epochs=1, scale=True)
    assert net.scaling is None
