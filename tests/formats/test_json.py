"""Networks in the JSON of nn.js and Toy-Neural-Network-JS."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from public_data import BIRDS

import sengi as sg
from sengi.exporting.toy_json import toy_json
from sengi.formats import nnjs_json
from sengi.model.topology import Layer, Tap, Topology
from sengi.network.scaling import Scale, Scaling

ORIGINALS = json.loads((Path(__file__).parents[1] / "data" / "nnjs.json").read_text())["networks"]


def as_nnjs(original):
    matrices = {
        key: {"rows": len(original[key]), "cols": len(original[key][0]), "matrix": original[key]}
        for key in ("wih", "who")
    }
    return {key: original[key] for key in ("inodes", "hnodes", "onodes", "lr")} | matrices


def sigmoids(**options):
    return sg.MLP([3, 4, 2], ["sigmoid"] * 2, seed=0, **options).mutate(1)


NNJS, TOY = as_nnjs(ORIGINALS[0]), json.loads(toy_json(sigmoids()))


@pytest.fixture
def load(tmp_path):
    def load(content, name="brain.json", **options):
        text = json.dumps(content) if isinstance(content, dict) else content
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return sg.load(tmp_path / name, **options)

    return load


@pytest.mark.parametrize("original", ORIGINALS, ids=lambda original: original["name"])
def test_nnjs_answers_as_the_original_did(original, load):
    nn = load(as_nnjs(original), activation="tanh" if original["activation"] == "tanh" else None)
    assert (type(nn), nn.lr) == (sg.NeuralNetwork, original["lr"])
    for query in original["queries"]:
        assert_allclose(nn.query(query["input"]), query["output"], atol=1e-12)


@pytest.mark.skipif(not BIRDS.exists(), reason="needs the published birds in ../shared/reference")
@pytest.mark.parametrize("name", ["best_bird", "bad_bird"])
def test_real_birds(name):
    bird, saved = sg.load(BIRDS / f"{name}.json"), json.loads((BIRDS / f"{name}.json").read_text())
    for pair in json.loads((BIRDS / f"{name}.expected.json").read_text())["pairs"]:
        assert_allclose(bird.predict(pair["input"]), pair["output"], rtol=1e-12)
    assert json.loads(toy_json(bird)).items() <= saved.items()


@pytest.mark.parametrize(
    ("rate", "expected"), [({}, 0.1), ({"lr": None}, 0.1), ({"lr": "tanh"}, 0.1), ({"lr": 0}, 0)]
)
def test_the_rates_that_nnjs_saves(rate, expected, load):
    nn = load({key: value for key, value in NNJS.items() if key != "lr"} | rate)
    assert (nn.lr, nn.activation) == (expected, nn.sigmoid)


def test_content_decides_and_not_the_name(load, tmp_path):
    assert load("\ufeff\r\n " + json.dumps(TOY), "brain.sengi").topology.widths == (3, 4, 2)
    net, starts = sigmoids(), set()
    for length in range(0, 256, 8):  # a model file starts with its header's length, which may look like text
        net.input_names = ("a", "b", "c" * length)
        sg.save(net, tmp_path / "net.json")
        starts.add((tmp_path / "net.json").read_bytes()[:1])
        assert sg.load(tmp_path / "net.json").input_names == net.input_names
    assert b" " in starts


def test_the_activation_option(load, tmp_path):
    assert {layer.activation for layer in load(TOY, activation="relu").topology.layers} == {sg.relu}
    with pytest.raises(sg.InputError, match="sigmoid or tanh, but activation is relu"):
        load(NNJS, activation="relu")
    with pytest.raises(sg.InputError, match=r"^Unknown activation"):
        load(TOY, activation="tan")
    sg.save(sigmoids(), tmp_path / "net.sengi")
    with pytest.raises(sg.InputError, match="activation is for networks saved as JSON"):
        sg.load(tmp_path / "net.sengi", "tanh")


@pytest.mark.parametrize("saved", [NNJS, TOY])
def test_fit_adds_no_scaling(saved, load, rng):
    net = load(saved)
    sg.fit(net, rng.normal(9, 1, (8, net.topology.inputs)), rng.random((8, net.topology.outputs)), epochs=1)
    assert net.scaling is None


def with_bias(*values):
    return TOY | {"bias_o": {"rows": 2, "cols": 1, "data": list(values)}}


MALFORMED = [
    ("{", "line 1"),
    (b'{"\xff": 1}', "decode"),
    ("[" * 100_000, "recursion|Expecting|overflow"),
    ("[1]", "neither"),
    ("{}", "neither"),
    ({"inodes": 2}, "lacks 'hnodes'"),
    (NNJS | {"lr": "fast"}, "learning rate"),
    (NNJS | {"wih": NNJS["who"]}, "wih should be 4 × 2"),
    (TOY | {"input_nodes": 10**12}, "weights_ih should be"),
    (TOY | {"hidden_nodes": "4"}, "hidden_nodes must be a whole number"),
    (TOY | {"bias_h": [0, 0, 0, 0]}, "bias_h should have"),
    (with_bias([1], [1, 2]), "bias_o should be 2 × 1"),
    (with_bias(1, 2), "bias_o should be 2 × 1"),
    (with_bias([1], [None]), "how JavaScript saves NaN"),
    *((with_bias([1], [value]), "finite numbers") for value in ("1", True, [1], np.nan, np.inf, 10**400)),
]


@pytest.mark.parametrize(("content", "reason"), MALFORMED, ids=[reason for _, reason in MALFORMED])
def test_a_malformed_file(content, reason, load):
    with pytest.raises(sg.ModelFileError, match=reason):
        load(content)


@pytest.mark.parametrize("saved", [NNJS, TOY])
def test_any_field_of_any_type_is_read_or_refused(saved, load):
    for key in saved.keys() - {"lr", "learning_rate"}:
        for value in (
            None,
            True,
            -1,
            0.5,
            "a",
            [],
            [[]],
            {},
            {"rows": [], "cols": {}, "data": [], "matrix": []},
        ):
            with pytest.raises(sg.ModelFileError, match=key):
                load(saved | {key: value})


def test_the_size_limit(load, monkeypatch):
    monkeypatch.setattr(nnjs_json, "MAX_BYTES", 100)
    with pytest.raises(sg.ModelFileError, match="too large"):
        load(TOY)


def test_writing_keeps_every_bit(load, dtype):
    net = sigmoids(dtype=dtype)
    assert_array_equal(load(toy_json(net)).params, net.params)


def test_nnjs_is_written_with_zero_biases(load):
    nn = sg.NeuralNetwork(2, 3, 1, 0.25, seed=0)
    assert json.loads(toy_json(nn))["learning_rate"] == 0.25
    assert_allclose(load(toy_json(nn)).predict([1, 2]), nn.query([1, 2]), rtol=1e-14)


def test_input_scaling_is_folded_in(load, rng):
    net, X = sigmoids(dtype=np.float64), rng.normal([500, 0, -3], [20, 1e-3, 1], (20, 3))
    net.scaling = Scaling(Scale(X.mean(0), X.std(0)), Scale.neutral(2))
    assert_allclose(load(toy_json(net)).predict(X), net.predict(X), rtol=1e-12)


def scaled(inputs, outputs):
    net = sigmoids()
    net.scaling = Scaling(Scale(np.full(3, inputs), np.ones(3)), Scale(np.full(2, outputs), np.ones(2)))
    return net


SHORTCUT = Topology(1, (Layer(2, sg.logis, (Tap(0),)), Layer(1, sg.logis, (Tap(1), Tap(0)))))


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (sg.MLP([2, 3, 1], ["tanh", "ident"]), "uses tanh and ident"),
        (sg.MLP([2, 3, 3, 1], ["sigmoid"] * 3), "has 2 hidden layers"),
        (sg.TDMLP([2, 3, 1], [2, 1], ["sigmoid"] * 2), "delays"),
        (sg.Network(SHORTCUT), "shortcut"),
        (scaled(0.0, 1.0), "scales its outputs"),
        (scaled(1e12, 0.0), "far from zero"),
        ({}, "is a dict"),
    ],
)
def test_what_does_not_fit_is_named(model, reason):
    with pytest.raises(sg.InputError, match=reason):
        toy_json(model)
