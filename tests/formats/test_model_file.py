import os
import stat
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, strategies as st
from numpy.testing import assert_array_equal
from training.by_hand import mlp, standing, table, tdmlp

import sengi as sg
from sengi.model.activations import ACTIVATIONS
from sengi.model.topology import Layer, Tap, Topology

X, Y = table()
SNAKE = sg.activation(lambda x: x + np.sin(x) ** 2 / 3, "snake")
STAIR = sg.activation(lambda x: np.where(x > 0, 1, np.maximum(x, -np.inf)), 'a "stair"', slope=np.cos)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "net.sengi"


def reloaded(net, path):
    sg.save(net, path)
    return sg.load(path)


def fitted(net):
    sg.fit(net, 1e3 * X + 1 / 3, Y / 7, epochs=2)
    return net


def with_a_shortcut():
    layers = Layer(4, sg.tanh, (Tap(0, (0, 5)),)), Layer(2, sg.ident, (Tap(1), Tap(0, (2,))))
    return sg.Network(Topology(3, layers), seed=0).mutate(1)


MODELS = {
    "fresh": mlp,
    "scaled": lambda: fitted(mlp(dtype=np.float32, bias=[False, True], dropout=0.25)),
    "time-delay": lambda: fitted(tdmlp()),
    "custom": lambda: fitted(sg.MLP([3, 4, 4, 2], [SNAKE, STAIR, "ident"], seed=0)),
    "nn.js": lambda: sg.NeuralNetwork(3, 4, 2, 1 / 3, "tanh", seed=0),
    "bare": with_a_shortcut,
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_round_trips_exactly(name, path):
    net = MODELS[name]()
    twin, first = reloaded(net, path), path.read_bytes()
    assert (type(twin), twin.topology, repr(twin)) == (type(net), net.topology, repr(net))
    assert standing(twin) == standing(net)
    assert_array_equal(twin.predict(X), net.predict(X), strict=True)
    assert standing(fitted(reloaded(twin, path))) == standing(fitted(net))
    assert path.read_bytes() == first


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_a_built_in_activation_comes_back_as_itself(name, path):
    assert reloaded(mlp(last=name), path).topology.layers[-1].activation == ACTIVATIONS[name]


def test_a_loaded_neural_network_trains_on(path):
    net = MODELS["nn.js"]()
    twin = reloaded(net, path)
    for each in (net, twin):
        each.train(X[0], Y[0])
    assert (twin.lr, twin.query(X[1])) == (net.lr, net.query(X[1]))


def test_any_safetensors_reader_finds_the_parameters(path):
    sg.save(mlp(), path)
    assert_array_equal(safetensors.numpy.load_file(path)["network.params"], mlp().params)


@given(
    names=st.lists(st.text(st.characters() | st.sampled_from("\"'\\/\n\r\0,\ud800")), min_size=5, max_size=5),
    params=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=8, max_size=8),
)
def test_any_names_and_parameters_survive(names, params, path):
    net = sg.MLP([3, 2], ["ident"], dtype=np.float64)
    net.params, net.input_names, net.output_names = params, tuple(names[:3]), tuple(names[3:])
    assert standing(reloaded(net, path)) == standing(net)


@pytest.mark.parametrize(
    "classes",
    [
        np.array(['"ja"\n', "né/ü"]),
        np.array([b"a", b"bc"]),
        np.array([False, True]),
        np.array([-1, 7], np.int8),
        np.array([1, 2**64 - 1], np.uint64),
        np.array([0.1, 2.5], np.float32),
        np.array(["1", 1], object),
        np.array(["2020-01-01", "2021-02-03"], "M8[D]"),
        np.array([1, 2], "M8[ns]"),
    ],
    ids=lambda classes: classes.dtype.name,
)
def test_labels_keep_their_type(classes, path):
    net = mlp(last="softmax")
    sg.fit(net, X, np.tile(classes, 20), loss="cross_entropy", epochs=1)
    twin = reloaded(net, path)
    assert_array_equal(twin.classes, classes, strict=True)
    assert_array_equal(twin.classify(X), net.classify(X), strict=True)


@pytest.mark.parametrize("error", [OSError("No space left on device"), KeyboardInterrupt()], ids=repr)
@pytest.mark.parametrize("step", [(os, "fsync"), (Path, "replace")], ids=["write", "rename"])
def test_a_failed_write_leaves_the_old_file_and_no_litter(step, error, tmp_path, monkeypatch):
    def fail(*arguments):
        raise error

    path = tmp_path / "net.sengi"
    path.write_bytes(b"old")
    monkeypatch.setattr(*step, fail)
    with pytest.raises(type(error)):
        sg.save(mlp(), path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_again_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "net.sengi", tmp_path / "latest.sengi"
    path.touch(0o600)
    link.symlink_to(path)
    sg.save(mlp(), str(link))
    assert (link.is_symlink(), stat.S_IMODE(path.stat().st_mode), sg.load(path).kind) == (True, 0o600, "MLP")


def test_what_cannot_be_saved_is_refused(tmp_path):
    broken = mlp()
    broken.params[0] = np.nan
    for model, path, message in [
        (broken, tmp_path / "net.sengi", "NaN"),
        (tmp_path / "net.sengi", mlp(), "model and then a path"),
        (mlp(), tmp_path, "Name a file"),
        (mlp(), tmp_path / "missing" / "net.sengi", "does not exist"),
        (mlp(), None, "path of a file"),
    ]:
        with pytest.raises(sg.InputError, match=message):
            sg.save(model, path)
    assert not list(tmp_path.iterdir())
