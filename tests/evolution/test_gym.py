"""Gymnasium's environments as tasks."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers

import sengi as sg
from sengi.evolution.tasks import Gym, as_task
from sengi.evolution.tasks.base import episode_seeds
from sengi.evolution.tasks.environments import layout_of
from sengi.evolution.tasks.vectors import plays_alike


class Echo(gymnasium.Env):
    """Pays the sum of the action, and ends in the way that it is told at its third step."""

    def __init__(self, ending=None, actions=None, sight=0.0):
        self.observation_space = spaces.Box(-np.inf, np.inf, (1,))
        self.action_space = spaces.Discrete(2, start=1) if actions is None else actions
        self.ending, self.sight = ending, np.array([sight], np.float32)

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return self.sight, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.time += 1
        ends = [self.time == 3 and self.ending == way for way in ("terminated", "truncated")]
        return self.sight, np.sum(action), *ends, {}


def constant(*outputs):
    net = sg.MLP([1, len(outputs)], ["ident"])
    net.params[:] = [0] * len(outputs) + list(outputs)
    return net


@pytest.mark.parametrize(
    ("ending", "limit", "steps"),
    [("terminated", None, 3), ("truncated", None, 3), (None, 7, 7), (None, None, 10_000)],
)
def test_every_episode_ends(ending, limit, steps):
    assert Gym(lambda: Echo(ending), limit).evaluate(constant(1, 0)) == steps


def test_actions_are_the_largest_output_or_clipped():
    assert Gym(Echo, 1).evaluate(constant(0, 1)) == 2
    assert Gym(lambda: Echo(actions=spaces.Box(-1, 2, (3, 1))), 1).evaluate(constant(-9, 0.5, 9)) == 1.5


def test_an_episode_that_blows_up_scores_nan():
    assert np.isnan(Gym(Echo).evaluate(constant(1, np.nan)))
    assert np.isnan(Gym(lambda: Echo(sight=np.inf)).evaluate(constant(1, 0)))


def test_members_with_memory_agree_with_a_plain_loop():
    crowd = sg.Population(sg.TDMLP([3, 4, 1], [3, 1], ["tanh", "ident"]), 3, seed=0)
    environment, expected = gymnasium.make("Pendulum-v1"), np.zeros(3)
    for number, member in enumerate(crowd):
        stream, (seen, _) = member.stream(), environment.reset(seed=int(episode_seeds(1, 5)[0]))
        for _ in range(200):
            seen, reward, *_ = environment.step(stream.step(seen).clip(-2, 2))
            expected[number] += reward
    np.testing.assert_allclose(Gym("Pendulum-v1").evaluate(crowd, seed=5), expected)


def test_an_id_and_its_factories_evolve_alike():
    net, make = sg.MLP([4, 2], ["ident"], seed=0), partial(gymnasium.make, "CartPole-v1")
    first, *others = (
        sg.evolve(net, task, generations=2, population=8, episodes=1)
        for task in ("CartPole-v1", make, lambda: make())
    )
    assert all(other.history == first.history for other in others)
    assert first.best.scaling is not None


def test_discrete_observations_are_one_hot():
    task = as_task("FrozenLake-v1")
    assert (task.inputs, task.outputs) == (16, 4)
    assert sg.evolve(sg.MLP([16, 4], ["ident"], seed=0), task, generations=1, population=4).fitness >= 0


@pytest.mark.parametrize("limit", [5, 10_050])
def test_a_time_limit_holds_without_a_spec(limit):
    task = Gym(lambda: wrappers.RecordEpisodeStatistics(wrappers.TimeLimit(Echo(), limit)))
    assert task.steps == task.evaluate(constant(1, 0)) == limit


@pytest.mark.parametrize(("output", "action"), [(2.7, 3), (-2.7, -3), (0.4, 0), (99, 5)])
def test_whole_actions_are_rounded(output, action):
    assert Gym(lambda: Echo(actions=spaces.Box(-5, 5, (1,), np.int8)), 1).evaluate(constant(output)) == action


class Curiosity(gymnasium.RewardWrapper):
    """Pays less with every step that it has ever seen."""

    steps = 0

    def reward(self, reward):
        self.steps += 1
        return reward / self.steps


def pole():
    return gymnasium.make("CartPole-v1", max_episode_steps=20)


@pytest.mark.parametrize("wrapper", [wrappers.NormalizeObservation, wrappers.NormalizeReward, Curiosity])
def test_a_wrappers_memory_does_not_make_the_workers_matter(wrapper):
    net, options = sg.MLP([4, 2], ["ident"], seed=0), {"generations": 2, "population": 8, "episodes": 2}
    alone = sg.evolve(net, lambda: wrapper(pole()), **options)
    with ThreadPoolExecutor(3) as threads:
        assert sg.evolve(net, lambda: wrapper(pole()), executor=threads, **options).history == alone.history
    if wrapper is not Curiosity:  # the champion needs no statistics
        np.testing.assert_allclose(alone.history, sg.evolve(net, pole, **options).history)
    assert ("without NormalizeObservation" in repr(alone)) == (wrapper is wrappers.NormalizeObservation)


def test_statistics_that_the_user_froze_are_kept():
    def shifted():
        wrapper = wrappers.NormalizeObservation(Echo(actions=spaces.Box(-9, 9, (1,))))
        wrapper.obs_rms.mean[:], wrapper.update_running_mean = -3, False
        return wrapper

    assert Gym(shifted, 1).evaluate(constant(0).like([1, 0])) == 3


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(-1, 1, (2, 3)),
        spaces.Box(-1, 1, ()),
        spaces.Discrete(5, start=-2),
        spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [-1, 5]]),
        spaces.Dict(
            b=spaces.MultiBinary(3), a=spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 9, (2,), int)])
        ),
    ],
    ids=repr,
)
def test_observations_are_flattened_as_gymnasium_does(space):
    space.seed(0)
    for sample in (space.sample() for _ in range(20)):
        np.testing.assert_array_equal(layout_of(space).flatten(sample), spaces.flatten(space, sample))


def test_short_episodes_are_played_more_often_and_an_old_search_plays_more():
    def episodes(generation, steps):
        return Gym.workload.episodes_in(generation, lambda: steps)

    assert [episodes(generation, 200) for generation in (1, 120, 121, 241, 500)] == [1, 1, 2, 3, 3]
    assert [episodes(300, steps) for steps in (1, 50, 10_000)] == [32, 6, 1]


class OldStep(Echo):
    def step(self, action):
        return self.sight, 0, False, {}


class OldReset(Echo):
    def reset(self):
        return self.sight


class NoInfo(Echo):
    def reset(self, **options):
        return np.zeros(2)


def clipped():
    inner = wrappers.NormalizeObservation(Echo())
    return wrappers.TransformObservation(inner, lambda seen: seen.clip(-10, 10), inner.observation_space)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (OldStep, "returns four values"),
        (lambda: wrappers.TimeLimit(OldStep(), 9), "returns four values"),
        (OldReset, r"old gym's reset.*\(observation, info\)"),
        (NoInfo, "old gym's reset"),
        (lambda: Echo(sight=np.inf), "not finite: its number 0 is inf"),
        (lambda: Echo(sight=[1, 2]), "does not fit its observation_space"),
        (lambda: Echo(actions=range(2)), "gymnasium.spaces"),
        (lambda: gymnasium.make_vec("Pendulum-v1", 2), "a vector of environments"),
        (clipped, "Leave both wrappers out"),
    ],
)
def test_a_faulty_environment_is_explained(make, message):
    with pytest.raises(sg.InputError, match=message):
        sg.evolve(sg.MLP([1, 2], ["ident"]), make, generations=1, population=4)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: as_task("flapy"), "Did you mean 'flappy'"),
        (lambda: as_task("CartPole-v9"), "cannot make"),
        (lambda: as_task("no_such_module:Game-v0"), "cannot make"),
        (lambda: as_task(Echo()), "Pass a function that makes it"),
        (lambda: Gym(Echo()), "id or a function"),
        (lambda: as_task(lambda: 1.0), "takes the network as its argument"),
        (lambda: as_task(lambda: Echo(actions=spaces.Text(2))), "Discrete, MultiDiscrete"),
        (lambda: sg.evolve(constant(0), "Acrobot-v1"), "6 inputs and 3 outputs"),
    ],
)
def test_refusals(misuse, message):
    with pytest.raises(sg.InputError, match=message):
        misuse()


def test_without_gymnasium_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(sg.InputError, match="pip install"):
        as_task("CartPole-v1")


def test_a_vector_form_is_used_only_if_it_plays_the_same_episodes():
    crowd = sg.Population(sg.RNN([4, 3, 2], ["tanh", "ident"]), 20, seed=0)
    by_id, singly = Gym("CartPole-v1"), Gym(lambda: gymnasium.make("CartPole-v1"))
    assert (by_id._has_lanes, singly._has_lanes) == (True, False)
    np.testing.assert_array_equal(by_id.evaluate(crowd, episodes=2), singly.evaluate(crowd, episodes=2))
    spec = gymnasium.spec("CartPole-v1")
    assert not plays_alike(
        replace(spec, entry_point=lambda: wrappers.TransformReward(pole(), lambda r: 2 * r))
    )
