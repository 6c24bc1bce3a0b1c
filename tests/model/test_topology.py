"""Topologies, their descriptions in JSON, and the losses that they allow."""

import json

import numpy as np
import pytest

import sengi as sg
from sengi.model import losses
from sengi.model.description import topology_from_json, topology_to_json
from sengi.model.topology import Layer, Tap, Topology

WITH_A_SHORTCUT = Topology(
    2,
    (
        Layer(3, sg.donrelu, (Tap(0, (0, 4)),), dropout=0.2),
        Layer(2, sg.activation(np.sin, "wave", slope=np.cos), (Tap(1, (1, 2)), Tap(0, (5,))), bias=False),
        Layer(2, sg.softmax, (Tap(2),)),
    ),
)


def test_sizes_and_lags():
    topology = WITH_A_SHORTCUT
    assert (topology.widths, topology.offsets) == ((2, 3, 2, 2), (0, 15, 31, 37))
    assert (topology.memory, topology.reach, topology.warmup) == ((5, 2, 0, 0, 0), (6, 2, 0, 0, 0), 6)
    assert topology.layers[0].keep_rate == pytest.approx(0.4)


def test_the_weights_of_a_layer_lie_tap_by_tap():
    hidden, shortcut = WITH_A_SHORTCUT.tap_weights(np.arange(37), 1)
    assert np.array_equal(hidden, np.arange(15, 27).reshape(2, 3, 2))
    assert np.array_equal(shortcut, np.arange(27, 31).reshape(1, 2, 2))


def test_json_round_trip():
    copy = topology_from_json(json.loads(json.dumps(topology_to_json(WITH_A_SHORTCUT))))
    assert copy == WITH_A_SHORTCUT
    assert [layer.activation.name for layer in copy.layers] == ["donrelu", "wave", "softmax"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"units": 0}, "A layer's size"),
        ({"units": 10**8}, "parameters; the limit"),
        ({"bias": 1}, "True or False"),
        ({"dropout": 1}, "below 1"),
        ({"taps": []}, "must read the signal below"),
        ({"taps": [{"source": 0, "lags": [0]}] * 2}, "no signal twice"),
        ({"taps": [{"source": 9, "lags": [1]}]}, "A tap's source"),
        ({"taps": [{"source": 1, "lags": [0]}]}, "A lag must be a whole number from 1"),
        ({"taps": [{"source": 0, "lags": []}]}, "distinct lags"),
        ({"taps": [{"source": 0, "lags": [1, 1]}]}, "distinct lags"),
        ({"taps": [{"source": 0, "lags": [-1]}]}, "A lag"),
        ({"taps": [{"source": 0, "lags": [100_000]}]}, "Use shorter delays"),
    ],
)
def test_impossible_layers_are_refused(change, message):
    data = topology_to_json(WITH_A_SHORTCUT)
    data["layers"][0] |= change
    with pytest.raises(sg.InputError, match=message):
        topology_from_json(data)


@pytest.mark.parametrize(
    ("name", "output", "message"),
    [
        ("MSE", Layer(1, sg.ident, ()), "Did you mean 'mse'"),
        ("cross_entropy", Layer(1, sg.ident, ()), "'softmax', but it is 'ident'"),
        ("poisson", Layer(1, sg.relu, ()), "'exp' or 'srelu', but it is 'relu'"),
        ("cross_entropy", Layer(1, sg.softmax, ()), "always 1"),
        ("cross_entropy", Layer(1, sg.logis, (), dropout=0.5), "no dropout"),
    ],
)
def test_a_loss_must_suit_the_last_layer(name, output, message):
    with pytest.raises(sg.InputError, match=message):
        losses.as_loss(name, output)
