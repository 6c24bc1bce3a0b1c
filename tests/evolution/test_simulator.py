"""A user's own simulator."""

import math

import numpy as np
import pytest
from scipy import stats

import sengi as sg
from sengi.evolution.tasks import Simulator
from sengi.network.scaling import Scale, Scaling

PUSH = [(-1, 1)]


def reset(random):
    x = random.uniform(-1, 1)
    return x, x


def step(x, action, random):
    x = x + 0.25 * action[0] + 0.125
    return x, x, -abs(x), abs(x) > 3


def constant(*outputs):
    net = sg.MLP([1, len(outputs)], ["ident"])
    net.params[:] = [0] * len(outputs) + list(outputs)
    return net


def in_python(net, x, steps):
    stream, fitness = net.stream(), 0
    for _ in range(steps):
        x, _, reward, done = step(x, stream.step([x]).clip(-1, 1), None)
        fitness += reward
        if done:
            break
    return fitness


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize(
    "net",
    [
        sg.MLP([1, 5, 1], ["tanh", "ident"], dtype="float64"),
        sg.TDMLP([1, 5, 1], [3, 2], ["tanh", "ident"], dtype="float64"),
        sg.NARX([1, 5, 1], ["tanh", "ident"], input_lags=[0, 1], feedback_lags=[2], dtype="float64"),
        sg.RNN([1, 5, 1], ["tanh", "ident"], dtype="float64"),
    ],
    ids=lambda net: net.kind,
)
def test_episodes_agree_with_a_python_loop(net, scaled):
    task, net = Simulator(reset, step, PUSH, steps=37), net.copy()
    start = task.replay(net, seed=4).states[0, 0]  # this also leaves a plan for the unscaled network
    if scaled:
        net.scaling = Scaling(
            Scale(np.array([0.3]), np.array([2.0])), Scale(np.array([-0.2]), np.array([3.0]))
        )
    crowd = sg.Population(net, 67, seed=0)
    expected = [in_python(member, start, 37) for member in crowd]
    np.testing.assert_allclose(task.evaluate(crowd, seed=4), expected, rtol=1e-6)


def test_the_first_state_may_be_an_array_and_need_no_draws():
    def count(state, action, random):
        return [state[0] + 1, state[1]], np.ones(1), state[0] * state[1], state[0] >= 3

    task = Simulator(lambda random: (np.array([0, 2]), np.zeros(1)), count, 2)
    assert task.evaluate(constant(0, 0)) == 2 * (0 + 1 + 2 + 3)


@pytest.mark.parametrize("reward", [0.1, -1e-3, -np.inf])
def test_a_long_sum_of_rewards_does_not_drift(reward):
    task = Simulator(lambda random: (0, 0), lambda state, action, random: (0, 0, reward, False), 2, 200_000)
    assert task.evaluate(constant(0, 0)) == pytest.approx(200_000 * reward, rel=2e-7)


def test_a_choice_is_the_first_largest_output_and_nan_is_no_choice():
    task = Simulator(lambda random: ((), 0), lambda state, action, random: ((), 0, action, True), 3)
    choices = [task.evaluate(constant(*o)) for o in [(1, 0, 0), (0, 2, 2), (-3, -2, -1), (1, np.nan, 0)]]
    np.testing.assert_equal(choices, [0, 1, 2, np.nan])


def test_draws_are_independent_and_shared_by_the_members():
    def draw(random):
        state = random.random(), random.uniform(2, 5), random.normal(1, 2)
        return state, 0

    task = Simulator(draw, lambda state, action, random: (*draw(random), state[2], False), 2, steps=2000)
    draws, others = (task.replay(constant(0, 0), seed, 2000).states for seed in (0, 1))
    for column, law in zip(draws.T, [stats.uniform(), stats.uniform(2, 3), stats.norm(1, 2)], strict=True):
        assert stats.kstest(column, law.cdf).pvalue > 0.001
    series = np.hstack([draws[1:], draws[:-1], others[1:]])
    assert abs(np.corrcoef(series.T) - np.eye(9)).max() < 0.1
    assert len(set(draws[:, 0])) > 1990
    assert len(set(task.evaluate(sg.Population(constant(0, 0), 70)))) == 1


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (lambda x, a, random: (x if x > 0 else 0, x, 0, False), "np.where"),
        (lambda x, a, random: (math.sin(x), x, 0, False), "Use NumPy"),
        (lambda x, a, random: (x + np.random.rand(), x, 0, False), "its `random` argument"),  # noqa: NPY002
        (lambda x, a, random: (random.poisson(3), x, 0, False), "It has random, uniform, normal, integers"),
        (lambda x, a, random: (np.arange(3)[x], x, 0, False), r"sg.lookup.*See line \d+ of .*test_simulator"),
        (lambda x, a, random: ([1, 2][x], x, 0, False), "sg.lookup"),
        (lambda x, a, random: (np.array([x, 1]).max(), x, 0, False), "sg.array"),
        (lambda x, a, random: (random.random((1000, 1000)), x, 0, False), "the limit is 20,000"),
        (lambda x, a, random: (x, x, 0), r"must return \(state, observation, reward, done\)"),
        (lambda x, a, random: None, "must return"),
        (lambda x, a, random: ((x, x), x, 0, False), "state has 2 numbers, but that of reset has 1"),
        (lambda x, a, random: (x, (x, x), 0, False), "observation has 2 numbers"),
        (lambda x, a, random: (x, x, a, False), "reward and done must each be one number"),
        (lambda x, a, random: (x, x, 0, (False,)), "reward and done must each be one number"),
        (lambda x, a: (x, x, 0, False), r"step\(state, action, random\)"),
    ],
)
def test_a_faulty_step_is_explained(faulty, message):
    with pytest.raises(sg.FormulaError, match=message) as caught:
        Simulator(reset, faulty, PUSH)
    assert "layer" not in str(caught.value)
    assert "draw no random" not in str(caught.value)


def test_a_faulty_reset_is_explained():
    with pytest.raises(sg.FormulaError, match=r"must return \(state, observation\)"):
        Simulator(lambda random: 0.0, step, PUSH)


@pytest.mark.parametrize("actions", [1, 2.5, [], (-1, 1), [(1, -1)], "left", None])
def test_bad_actions_are_refused(actions):
    with pytest.raises(sg.InputError, match="actions must be"):
        Simulator(reset, step, actions)


def test_scaling_makes_the_units_of_observations_irrelevant():
    def in_units(unit):
        def scaled_step(x, action, random):
            x, seen, reward, done = step(x, action, random)
            return x, seen * unit, reward, done

        return Simulator(lambda random: (x := random.uniform(-1, 1), x * unit), scaled_step, PUSH, steps=20)

    net = sg.MLP([1, 3, 1], ["tanh", "ident"], seed=0)
    small, large = (sg.evolve(net, in_units(unit), generations=8).best for unit in (2.0**-10, 2.0**20))
    # Only roughly equal, since the players that are watched have no scaling yet.
    assert 0.1 < large.scaling.inputs.scale / small.scaling.inputs.scale / 2**30 < 10
    assert min(in_units(2.0**-10).evaluate(small), in_units(2.0**20).evaluate(large)) > -3
