"""Building a network, its parameters, its copies and its summary."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import sengi as sg


def small(**options):
    return sg.MLP([2, 3, 1], [lambda x: np.maximum(x, 0), "ident"], **{"seed": 0} | options)


def test_weights_start_glorot_uniform_and_biases_at_zero():
    net = sg.TDMLP([20, 40], [3], ["tanh"], seed=0)
    limit = np.sqrt(6 / (3 * 20 + 40))
    assert stats.kstest(net.weights[0].ravel(), stats.uniform(-limit, 2 * limit).cdf).pvalue > 1e-3
    assert not net.biases[0].any()


def test_a_seed_fixes_the_weights_and_later_mutations(rng):
    assert_array_equal(small().mutate(1).params, small().mutate(1).params)
    for seed in (None, rng):
        assert not np.array_equal(small(seed=seed).params, small(seed=seed).params)


def test_views_write_through_to_params_and_predictions():
    net = small()
    net.predict([1, 1])
    net.params = 0
    net.weights[0] = [[1, 2, 3], [4, 5, 6]]
    net.biases[0][1] = 10
    net.weights[-1] += 1
    net.params[-1] = 100
    assert net.params.tolist() == [1, 2, 3, 4, 5, 6, 0, 10, 0, 1, 1, 1, 100]
    assert net.predict([1, 1]) == 131


@pytest.mark.parametrize(
    ("views", "values", "message"),
    [
        ("weights", np.ones((3, 2)), r"weights\[0\] has shape \(2, 3\).*transpose"),
        ("weights", np.ones(3), r"new values have \(3,\)"),
        ("weights", np.nan, "must be finite"),
        ("weights", 1e39, "must be finite in float32"),
        ("weights", "1", "real numbers"),
        ("biases", 1, "bias=False"),
    ],
)
def test_bad_values_change_nothing(views, values, message):
    net = small(bias=False)
    with pytest.raises(sg.InputError, match=message):
        getattr(net, views)[0] = values
    assert net.origin == "drawn"
    assert (net.params.size, net.biases[0].tolist()) == (9, [0, 0, 0])


def test_the_origin_of_the_parameters_follows_changes_through_views():
    net = small()
    assert net.copy().origin == "drawn"
    net.weights[0][0, 0] += 1
    assert net.copy().origin == "adjusted"
    net.weights[0] *= 2
    assert net.copy().origin == "set"


def test_mutation_has_its_rate_and_scale():
    net = sg.MLP([200, 100], ["relu"], seed=0)
    net.params = 0
    assert net.mutate(np.float32(0.25), 2) is net
    offsets = net.params[net.params != 0]
    assert_allclose([offsets.size / net.params.size, offsets.std()], [0.25, 2], rtol=0.04)
    assert_array_equal(net.copy().mutate(0).params, net.params)
    assert_array_equal(net.copy().mutate(seed=1).params, net.copy().mutate(seed=1).params)


@pytest.mark.parametrize("options", [{"rate": 1.5}, {"scale": -1}, {"scale": np.inf}, {"seed": -1}])
def test_bad_mutations(options):
    with pytest.raises(sg.InputError, match=f"{next(iter(options))} must be"):
        small().mutate(**options)


@pytest.mark.parametrize(
    "duplicate", [sg.MLP.copy, copy.copy, copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))]
)
def test_copies_are_equal_but_independent(duplicate):
    net = small()
    before = net.predict([1, 2])
    twin = duplicate(net)
    assert (type(twin), twin.predict([1, 2])) == (sg.MLP, before)
    twin.biases[1] += 1
    twin.units["level"] = "cm"
    assert (net.predict([1, 2]), twin.predict([1, 2]), net.units) == (before, before + 1, {})


def test_copies_mutate_differently_but_reproducibly():
    def family():
        parent = small()
        return [net.mutate(1).params.tobytes() for net in (parent.copy(), parent.copy(), parent)]

    assert len(set(family())) == 3
    assert family() == family()


def test_a_summary_shows_layers_and_names():
    snake = sg.activation(lambda x: x + np.sin(x) ** 2, "snake")
    net = sg.TDMLP([2, 100, 2], [12, 1], [snake, "softmax"], bias=[True, False], dropout=0.25)
    net.input_names, net.classes = ("flow", "two\nlines"), np.array(["off", "on"])
    assert repr(net).splitlines() == [
        "TDMLP 2-100-2: 2,700 parameters, float32, not scaled, warm-up of 11 rows",
        "  layer  units  activation  parameters",
        "      0    100  snake            2,500  lags 0 to 11, dropout 0.25",
        "      1      2  softmax            200  no bias",
        "  inputs: flow, 'two\\nlines'",
        "  classes: off, on",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer_sizes": [2]}, "the number of inputs and then"),
        ({"layer_sizes": 2}, "layer_sizes must be a list"),
        ({"layer_sizes": [2, 0, 1]}, "A layer's size .* but it is 0"),
        ({"layer_sizes": [2, 2.5, 1]}, "A layer's size"),
        ({"layer_sizes": [10**5, 10**5, 1]}, "parameters; the limit"),
        ({"activations": "relu"}, "activations must be a list"),
        ({"activations": ["relu"] * 3}, "has 3 entries, but the sizes .* need 2"),
        ({"activations": ["rellu", "ident"]}, "Did you mean 'relu'"),
        ({"delays": [0, 1]}, "A delay must be a whole number from 1"),
        ({"delays": [2]}, "delays has 1 entr"),
        ({"delays": ["relu", "ident"], "activations": [1, 2]}, "A delay .* but it is 'relu'"),
        ({"bias": 1}, "True or False"),
        ({"dropout": 1}, "below 1"),
        ({"dropout": [0.1]}, "dropout has 1 entr"),
        ({"layer_sizes": [2, 1], "delays": [1], "activations": ["relu"], "dropout": 0.1}, "there are none"),
        ({"dtype": "float16"}, "float32 or float64"),
        ({"dtype": None}, "float32 or float64"),
        ({"dtype": "single precision"}, "float32 or float64"),
        ({"seed": 0.5}, "seed must be a whole number"),
    ],
)
def test_impossible_networks_are_explained(options, message):
    good = {"layer_sizes": [2, 3, 1], "delays": [1, 2], "activations": ["relu", "ident"]}
    with pytest.raises(sg.InputError, match=message):
        sg.TDMLP(**good | options)


def test_all_the_weights_or_biases_are_assigned_at_once_or_not_at_all():
    net = sg.MLP([2, 2, 2], ["tanh", "ident"], bias=[True, False], seed=0)
    net.weights, net.biases = [[[1, 2], [3, 4]], 5], [[6, 7], [0, 0]]
    net.weights = net.weights[::-1]
    for name, values, message in [
        ("weights", [0, np.ones(3)], r"weights\[1\] has shape"),
        ("weights", [0], "each of 2 layers"),
        ("weights", 0, "must be a list"),
        ("biases", [0, 1], "bias=False"),
    ]:
        with pytest.raises(sg.InputError, match=message):
            setattr(net, name, values)
    assert net.params.tolist() == [5, 5, 5, 5, 6, 7, 1, 2, 3, 4]
