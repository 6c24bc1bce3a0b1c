"""A network's step as a function of its state: in numbers, in CasADi, in a simulator, and its derivatives."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import sengi as sg
from sengi.model.activations import ACTIVATIONS
from sengi.network.scaling import Scale, Scaling

X = np.random.default_rng(0).normal(3, 2, (12, 2))
BUILDERS = {
    "narx": lambda: sg.NARX([2, 3, 2], ["tanh", "ident"], [0, 2], [1, 3], dtype=float, seed=0),
    "delays": lambda: sg.TDMLP([2, 3, 2], [3, 2], ["tanh", "softmax"], dtype=float, seed=0),
    "rnn": lambda: sg.RNN([2, 3, 2], ["tanh", "ident"], dtype=float, bias=False, seed=0),
    "mlp": lambda: sg.MLP([2, 3, 2], ["tanh", "ident"], dtype=float, seed=0),
}


def scaled(network):
    network.scaling = Scaling(*(Scale(np.array([3.0, -1]), np.array([size, 0.5])) for size in (2.0, 7.0)))
    return network.mutate(1, 0.3, seed=0)


@pytest.fixture(params=BUILDERS)
def network(request):
    return scaled(BUILDERS[request.param]())


@pytest.mark.parametrize("start", [0, 5])
def test_advance_and_casadi_go_on_as_the_stream_does(network, start):
    pytest.importorskip("casadi")
    stream, step = network.stream(), network.to_casadi()
    stream.run(X[:start], X[:start] if network.topology.has_feedback and start else None)
    state = symbolic = stream.state
    for x in X[start:]:
        (state, y), (symbolic, same) = network.advance(state, x), step(symbolic, x)
        assert_allclose([y, same.full().ravel()], [stream.step(x)] * 2, atol=1e-12)
    assert_allclose(state, stream.state, atol=1e-12)


def test_the_state_has_outputs_and_then_inputs_in_their_units_with_the_newest_first():
    stream = scaled(BUILDERS["narx"]()).stream()
    stream.run(X, 10 * X)
    assert_allclose(stream.state, np.r_[10 * X[:-4:-1], X[:-3:-1]].ravel())


def test_a_state_is_a_record_that_can_be_put_back_or_written_into():
    stream = scaled(BUILDERS["narx"]()).stream()
    stream.run(X)
    saved, first = stream.state, stream.run(X)
    stream.state = saved
    assert_allclose(stream.run(X), first)
    stream.state[:] = saved
    assert_allclose(pickle.loads(pickle.dumps(stream)).step(X[0]), first[0])
    assert_allclose(stream.step(X[0]), first[0])


@pytest.mark.parametrize(("values", "cause"), [([1.0], "vector of 10"), ([np.nan] * 10, "holds nan")])
def test_a_bad_state_is_refused_and_changes_nothing(values, cause):
    stream = BUILDERS["narx"]().stream()
    before = stream.state.copy()
    with pytest.raises(sg.InputError, match=cause):
        stream.state = values
    assert_array_equal(stream.state, before)


def test_casadi_knows_every_activation():
    pytest.importorskip("casadi")

    def odd(x):
        return np.where(
            (x <= 1) & (x != 0), -np.arctan(x) * np.cos(x), np.floor(x) / abs(x) ** 0.3 + np.log(x * x)
        )

    for activation in (*ACTIVATIONS.values(), odd, lambda x: np.minimum(np.sqrt(1 + x * x), 2), lambda x: 2):
        network = sg.MLP([2, 2], [activation], dtype=float, seed=0)
        expected = [sg.activation(activation)(x @ network.weights[0] + network.biases[0]) for x in X - 3]
        assert_allclose([network.to_casadi()([], x)[1].full().ravel() for x in X - 3], expected, atol=1e-12)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(["tanh", "logissafe", "softmax", "ident"]), min_size=1, max_size=3),
    st.integers(0, 99),
)
def test_the_jacobian_agrees_with_finite_differences(activations, seed):
    network = scaled(sg.MLP([2, *[3] * (len(activations) - 1), 2], activations, dtype=float, seed=seed))
    differences = [
        (network.predict(X + nudge) - network.predict(X - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(2)
    ]
    assert_allclose(network.jacobian(X), np.stack(differences, axis=2), atol=1e-7)
    assert_allclose(network.jacobian(X[0]), network.jacobian(X)[0])


def test_the_jacobian_refuses_memory_and_gaps():
    with pytest.raises(sg.InputError, match="without memory"):
        BUILDERS["rnn"]().jacobian(X)
    with pytest.raises(sg.InputError, match="holds nan"):
        BUILDERS["mlp"]().jacobian(X * np.nan)


def test_networks_take_and_give_the_arrays_of_a_simulator():
    plant, sensor = scaled(BUILDERS["narx"]()), scaled(BUILDERS["mlp"]())

    def step(state, action, random):
        state, y = plant.advance(state, sg.array([action, 1]))
        return state, 2 * sensor.predict(y), 0, False

    start = plant.stream().state
    task = sg.tasks.Simulator(lambda random: (start, np.zeros(2)), step, 2)
    found = task.rules.step(0, 1, 1, 0, 0, *start)[3:]  # outputs that choose 1, and a new tally
    np.testing.assert_allclose(found, np.concatenate(step(start, 1, None)[:2]), atol=1e-5)
    for call, message in ((sensor.act, "use predict"), (sensor.predict, "one vector")):
        with pytest.raises(sg.InputError, match=message):
            sg.tasks.Simulator(lambda random, call=call: (0, call(random.random((2, 3)))), step, 2)


def test_networks_work_inside_a_simulator():
    plant, sensor = scaled(BUILDERS["narx"]()), scaled(BUILDERS["mlp"]())

    def step(state, action, random):
        state, y = plant.advance(state, action)
        return state, sensor.predict(y), y[0], False

    task = sg.tasks.Simulator(lambda random: (tuple(plant.stream().state), (0, 0)), step, [(-9, 9)] * 2, 6)
    player, stream, seen, total = (
        sg.MLP([2, 2], ["ident"], dtype=float, seed=1),
        plant.stream(),
        np.zeros(2),
        0,
    )
    stream.state = stream.state
    for _ in range(6):
        y = stream.step(player.predict(seen).clip(-9, 9))
        seen, total = sensor.predict(y), total + y[0]
    assert task.evaluate(player) == pytest.approx(total)
    with pytest.raises(sg.InputError, match="advance"):
        sg.tasks.Simulator(lambda random: (0, plant.predict((random.random(), 0))), step, 2)


def test_casadi_takes_a_long_delay_line_and_refuses_a_longer_one(rng):
    pytest.importorskip("casadi")
    network, state = sg.TDMLP([1, 2], [2000], ["tanh"], dtype=float, seed=0), rng.normal(size=1999)
    for found, expected in zip(network.to_casadi()(state, 1), network.advance(state, 1), strict=True):
        assert_allclose(found.full().ravel(), expected, atol=1e-12)
    with pytest.raises(sg.InputError, match="limits for CasADi"):
        sg.TDMLP([2, 1], [60_000], ["ident"]).to_casadi()
