"""A file that is not a sound model is refused, whatever is wrong with it."""

import functools
import operator
import pickle

import numpy as np
import pytest
import safetensors.numpy
from training.by_hand import standing, table

import sengi as sg
from sengi.network.contents import network_to_contents
from sengi.storage import container

X, _ = table()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged") / "net.sengi"


@pytest.fixture(scope="module")
def net():
    net = sg.TDMLP([3, 2, 2], [2, 1], ["leaky_relu", "softmax"], dtype=np.float64, seed=0)
    sg.fit(net, X, ["a", "b"] * 20, loss="cross_entropy", epochs=1)
    net.input_names, net.output_names = ("p", "q", "r"), ("kind",)
    return net


@pytest.fixture
def sound(net, path):
    sg.save(net, path)
    return path.read_bytes()


def outcome(path, content=None):
    """The model in a file, or else why it was refused."""
    if content is not None:
        path.unlink(missing_ok=True)
        path.write_bytes(content)
    try:
        return sg.load(path)
    except sg.ModelFileError as error:
        return str(error)


def test_a_file_of_another_length(path, sound):
    for content in [*(sound[:length] for length in range(0, len(sound), 7)), sound[:-1], sound + b"\0"]:
        assert "damaged" in outcome(path, content)


def test_a_flipped_bit_in_any_byte(path, sound):
    for position in range(len(sound)):
        content = bytearray(sound)
        content[position] ^= 1 << position % 8
        assert isinstance(outcome(path, content), str), position


@pytest.mark.parametrize(
    "content",
    [
        b"a,b\n1,2\n",
        pickle.dumps({"weights": [1.0]}),
        b"\xff" * 64,
        safetensors.numpy.save({"weight": np.ones(3)}),
        *(safetensors.numpy.save({}, {"sengi": text}) for text in ("", "[]", "{}", "[" * 100_000)),
    ],
    ids=["csv", "pickle", "huge header", "safetensors", "no JSON", "list", "empty", "deep JSON"],
)
def test_a_foreign_file(content, path):
    assert "not a sengi model" in outcome(path, content)


def test_no_file_at_all(tmp_path):
    with pytest.raises(FileNotFoundError, match="no model file"):
        sg.load(tmp_path / "net.sengi")
    with pytest.raises(IsADirectoryError):
        sg.load(tmp_path)


def forged(net, path, place, value):
    """The outcome for a file with a right checksum, and `value` at a place in its document or arrays."""
    contents = network_to_contents(net)
    *parents, last = place
    tree = contents.arrays if isinstance(value, np.ndarray) else contents.document
    functools.reduce(operator.getitem, parents, tree)[last] = value
    container.write(path, contents)
    return outcome(path)


def test_a_later_format_asks_for_an_upgrade(net, path):
    assert "format 3, but this sengi reads format 2. Upgrade" in forged(net, path, ["format"], 3)


LAYER = ("network", "topology", "layers", 0)
FORGERIES = [
    (("format",), "one"),
    (("network", "kind"), "os.system"),
    (("network", "kind"), "MLP"),
    (("network", "input_names"), ["p"]),
    (("network", "classes", "values"), ["a", "b", "c"]),
    (("network", "classes", "type"), "U1000000000"),
    (("network", "topology", "inputs"), 10**12),
    (("network", "topology", "layers"), []),
    ((*LAYER, "units"), -2),
    ((*LAYER, "dropout"), 1),
    ((*LAYER, "taps", 0, "source"), 1),
    ((*LAYER, "taps", 0, "lags"), [0, -1]),
    ((*LAYER, "taps", 0, "lags"), [0, 10**9]),
    ((*LAYER, "taps", 0, "lags"), [0, 2]),
    ((*LAYER, "activation", "formula", "nodes", 0), ["eval", 0]),
    ((*LAYER, "activation", "formula", "nodes", 0), ["exp", 1]),
    ((*LAYER, "activation", "formula", "nodes"), [["exp", 0]] * 10_000),
    ((*LAYER, "activation", "formula", "outputs"), [99]),
    (("network.params",), np.ones(19)),
    (("network.params",), np.ones(20, np.int64)),
    (("network.params",), np.ones(20, np.float16)),
    (("network.params",), np.full(20, np.nan)),
    (("network.inputs",), np.zeros((2, 3))),
    (("network.outputs",), np.ones((2, 3))),
]


@pytest.mark.parametrize(("place", "value"), FORGERIES)
def test_a_right_checksum_does_not_excuse_nonsense(place, value, net, path):
    assert "damaged" in forged(net, path, place, value)


def test_the_forger_itself_does_no_damage(net, path):
    assert standing(forged(net, path, ["network.params"], np.ones(20)))[1:] == standing(net)[1:]


@pytest.mark.parametrize(
    "impostor",
    [
        sg.MLP([3, 2], ["tanh"], bias=False, dtype=np.float64),
        sg.MLP([3, 2, 2], ["tanh"] * 2, dtype=np.float64),
        sg.MLP([3, 2, 2], ["tanh"] * 2, bias=False),
        sg.MLP([3, 2, 2], ["relu"] * 2, bias=False, dtype=np.float64),
        sg.TDMLP([3, 2, 2], [2, 2], ["tanh"] * 2, bias=False, dtype=np.float64),
    ],
    ids=["one layer", "biases", "float32", "relu", "delays"],
)
def test_another_network_cannot_pass_for_that_of_nnjs(impostor, path):
    contents = network_to_contents(impostor)
    contents.document["network"] |= {"kind": "NeuralNetwork", "settings": {"lr": 0.1}}
    container.write(path, contents)
    assert "not those of the kind NeuralNetwork" in outcome(path)
