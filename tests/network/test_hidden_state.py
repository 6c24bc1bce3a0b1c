"""Layers that read themselves or later ones: in predictions, streams, populations and files."""

import pickle

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from recurrent import state_space, tangle

import sengi as sg
from sengi.model.topology import Layer, Tap, Topology

SEEDS = range(25)


def data(net, rows=30):
    """Inputs, and measured outputs with gaps if the network takes any."""
    rng, topology = np.random.default_rng(0), net.topology
    Y = rng.normal(size=(rows, topology.outputs))
    Y[rng.random(Y.shape) < 0.4] = np.nan
    return rng.normal(size=(rows, topology.inputs)), Y if topology.has_feedback else None


@pytest.mark.parametrize("seed", SEEDS)
def test_predictions_agree_with_numpy(seed):
    net = tangle(seed)
    U, Y = data(net)
    assert_allclose(net.predict(U), reference.recur(net, U), atol=1e-12)
    assert_allclose(net.predict(U, Y), reference.recur(net, U, () if Y is None else Y), atol=1e-12)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_stream_in_steps_and_chunks_through_a_pickle_and_a_reset(seed):
    net = tangle(seed, np.float32)
    U, stream = data(net)[0], net.stream()
    parts = [stream.step(U[0]), stream.run(U[1:9]), stream.step(U[9])]
    twin = pickle.loads(pickle.dumps(stream))
    assert_array_equal(np.vstack([*parts, twin.step(U[10]), twin.run(U[11:])]), net.predict(U))
    stream.reset()
    assert_array_equal(stream.run(U[5:]), net.predict(U[5:]))


@pytest.mark.parametrize("seed", SEEDS)
def test_members_of_a_population_keep_and_forget_their_own_state(seed):
    crowd = sg.Population(tangle(seed), 3, spread=0.1, seed=0)
    U = np.random.default_rng(0).normal(size=(12, 3, crowd.network.topology.inputs))
    before = np.array([crowd.step(rows) for rows in U[:6]])
    crowd.reset([1])
    after = np.array([crowd.step(rows) for rows in U[6:]])
    assert_allclose(np.vstack([before, after])[:, 2], reference.recur(crowd[2], U[:, 2]), atol=1e-12)
    assert_allclose(after[:, 1], reference.recur(crowd[1], U[6:, 1]), atol=1e-12)


def test_a_file_keeps_the_loops_and_the_settling(tmp_path):
    net = state_space(settling=17)
    sg.save(net, tmp_path / "net.sengi")
    twin = sg.load(tmp_path / "net.sengi")
    assert (twin.topology, twin.warmup) == (net.topology, 17)
    assert_array_equal(twin.predict(*data(net)), net.predict(*data(net)))


def test_the_warm_up_is_the_greater_of_the_settling_and_the_lags():
    assert [state_space(settling=steps).warmup for steps in (0, 2, 3)] == [2, 2, 3]


@pytest.mark.parametrize(
    ("taps", "settling", "message"),
    [
        ((Tap(0), Tap(1, (0,))), 0, "A lag must be"),
        ((Tap(0), Tap(2, (1,))), 0, "A tap's source"),
        ((Tap(1, (1,)),), 0, "no layer reads them"),
        ((Tap(0, (1,)),), 5, "no hidden state"),
        ((Tap(0), Tap(1, (1,))), 10**6, "settling must be"),
        ((Tap(0), Tap(1, (1,))), 1.5, "settling must be"),
    ],
)
def test_an_impossible_loop_is_refused(taps, settling, message):
    with pytest.raises(sg.InputError, match=message):
        Topology(1, (Layer(2, sg.tanh, taps),), settling)


def test_an_rnn_computes_what_its_views_say():
    net = sg.RNN([2, 4, 1], ["tanh", "ident"], dtype=float, seed=0)
    assert_allclose(np.linalg.svd(net.recurrent_weights[0])[1], 0.9)
    net.mutate(1, 0.1).recurrent_weights = [np.triu(np.ones((4, 4))) / 3]
    X, state = data(net)[0], np.zeros(4)
    for x in X:
        state = np.tanh(x @ net.weights[0] + state @ np.triu(np.ones((4, 4))) / 3 + net.biases[0])
    assert_allclose(net.predict(X)[-1], state @ net.weights[1] + net.biases[1])


def test_an_rnn_needs_a_hidden_layer():
    with pytest.raises(sg.InputError, match=r"as in \[2, 8, 1\]"):
        sg.RNN([2, 1], ["ident"])


def test_a_file_keeps_an_rnn_and_refuses_another_network_under_its_name(tmp_path):
    net, impostor, path = sg.RNN([2, 4, 3, 1], ["tanh"] * 3), state_space(), tmp_path / "net.sengi"
    sg.save(net, path)
    assert (type(sg.load(path)), sg.load(path).summary()) == (sg.RNN, net.summary())
    impostor.kind = "RNN"
    sg.save(impostor, path)
    with pytest.raises(sg.ModelFileError, match="not those of the kind RNN"):
        sg.load(path)


def test_the_summary_names_what_each_layer_reads():
    assert "own lags 1, input lags 1, feedback lags 1" in state_space().summary()
    assert "layer 1 lags 1, input lags 1 to 2" in state_space().summary()
