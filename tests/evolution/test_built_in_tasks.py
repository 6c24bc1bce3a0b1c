"""The control tasks against Gymnasium, and the games against their rules."""

from functools import cache

import gymnasium
import numpy as np
import pytest

import sengi as sg

# The id, the bounds of the states to try, and the weights of a linear player that gets somewhere.
CONTROL = {
    "CartPole": ("CartPole-v1", [2.5, 3, 0.25, 3], [[0, 0.1], [0, 0.5], [0, 10], [0, 2]]),
    "Acrobot": ("Acrobot-v1", [3.1, 3.1, 12, 28], [[0, 0, 0]] * 5 + [[-1, 0, 1]]),
    "Pendulum": ("Pendulum-v1", [10, 8], [[0], [1], [3]]),
    "MountainCarContinuous": ("MountainCarContinuous-v0", [1.2, 0.07], [[0], [1000]]),
}


@cache
def built_in(name):
    return getattr(sg.tasks, name)()


def linear(weights):
    net = sg.MLP(np.shape(weights), ["ident"])
    net.weights = [weights]
    return net


def gymnasium_step(environment, state, action):
    environment.reset()
    environment.state = np.array(state)
    observation, reward, done, *_ = environment.step(action)
    return environment.state, observation, reward, done


@pytest.mark.parametrize("name", CONTROL)
def test_plain_steps_agree_with_gymnasium(name, rng):
    (known_as, bounds, _), task = CONTROL[name], built_in(name)
    environment = gymnasium.make(known_as).unwrapped
    environment.action_space.seed(0)
    assert task.steps == gymnasium.spec(known_as).max_episode_steps
    for state in rng.uniform(-1, 1, (500, len(bounds))) * bounds:
        action = environment.action_space.sample()
        np.testing.assert_allclose(
            np.hstack(task.step(tuple(state), action, None)),
            np.hstack(gymnasium_step(environment, state, action)),
            rtol=1e-6,  # Gymnasium rounds its observations to float32
            atol=1e-6,
        )


@pytest.mark.parametrize("name", CONTROL)
def test_first_states_cover_gymnasiums_range(name):
    environment, task = gymnasium.make(CONTROL[name][0]).unwrapped, built_in(name)
    net = linear(CONTROL[name][2])
    theirs = [environment.reset(seed=seed)[0] for seed in range(300)]
    ours = [task.replay(net, seed, steps=1).observations[0] for seed in range(300)]
    gaps = np.quantile(ours, [0, 1], axis=0) - np.quantile(theirs, [0, 1], axis=0)
    assert (abs(gaps) <= 0.05 * np.ptp(theirs, axis=0)).all()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("name", CONTROL)
def test_compiled_episodes_agree_with_gymnasium(name, sign):
    """Each step starts from our state, since these systems are chaotic and we play in float32."""
    (known_as, _, weights), task = CONTROL[name], built_in(name)
    environment, net = gymnasium.make(known_as).unwrapped, linear(sign * np.array(weights))
    states, observations = task.replay(net, seed=3)
    outputs, space = net.predict(observations), environment.action_space
    actions = outputs.argmax(axis=1) if hasattr(space, "n") else outputs.clip(space.low, space.high)
    steps = [gymnasium_step(environment, *pair) for pair in zip(states, actions, strict=True)]
    after, seen, rewards, done = map(np.array, zip(*steps, strict=True))
    np.testing.assert_allclose(states[1:], after[:-1], atol=1e-4)
    np.testing.assert_allclose(observations[1:], seen[:-1], atol=1e-4)
    assert not done[:-1].any()
    assert done[-1] or len(states) == task.steps
    assert task.evaluate(net, seed=3) == pytest.approx(rewards.sum(), rel=1e-4)


def test_a_members_fitness_does_not_depend_on_its_lane(dtype):
    task = built_in("CartPole")
    crowd = sg.Population(sg.MLP([4, 5, 2], ["tanh", "ident"], dtype=dtype), 67, seed=0)
    fitness = task.evaluate(crowd, seed=1, episodes=3)
    assert fitness.tolist() == [task.evaluate(member, seed=1, episodes=3) for member in crowd]
    assert len(set(fitness)) > 10


@pytest.mark.parametrize(("name", "score"), [("CartPole", 475), ("Pendulum", -200)])
def test_a_champion_plays_as_well_in_gymnasium(name, score):
    task = built_in(name)
    net = sg.MLP([task.inputs, 16, task.outputs], ["tanh", "ident"], seed=0)
    best = sg.evolve(net, task, generations=60, target=task.perfect).best
    assert sg.tasks.Gym(CONTROL[name][0]).evaluate(best, episodes=30) > score


@pytest.mark.parametrize(
    ("state", "crashes"),
    [
        ((0.5, 0, 0.1, 0.5, 0.3), False),
        ((0.64, 0, 0.1, 0.5, 0.3), True),
        ((0.36, 0, 0.1, 0.5, 0.3), True),
        ((0.64, 0, 0.3, 0.5, 0.3), False),
        ((0.02, 0, 0.5, 0.5, 0.3), True),
        ((0.98, 0, 0.5, 0.5, 0.3), True),
    ],
)
def test_a_bird_crashes_into_pipes_floor_and_ceiling(state, crashes, rng):
    *_, reward, done = built_in("Flappy").step((*state, 0), 0, rng)
    assert (reward, done) == (not crashes, crashes)


def test_a_bird_that_never_flaps_falls_freely():
    frames = np.argmax(0.0012 * np.cumsum(np.arange(1, 100)) > 0.475)
    assert built_in("Flappy").evaluate(linear(np.zeros((4, 2)))) == frames


def test_an_evolved_bird_flies_new_courses():
    task = sg.tasks.Flappy(steps=1000)
    best = sg.evolve(sg.MLP([4, 16, 2], ["tanh", "ident"], seed=0), task, target=task.perfect).best
    assert task.evaluate(best, seed=99, episodes=10) > 950
    gaps = task.replay(best).states[::75, 3:5]
    assert np.array_equal(gaps[1:, 0], gaps[:-1, 1])
    assert len(set(gaps[:, 0])) == len(gaps)


def test_foraging_rays_and_meals_agree_with_geometry():
    task, bearings = built_in("Foraging"), np.radians(np.arange(0, 360, 20))
    greedy = linear(20 * np.c_[np.cos(bearings), np.sin(bearings)])
    states, rays = sg.tasks.Foraging(steps=501).replay(greedy)
    places = states[:, ::2] + 1j * states[:, 1::2]
    creature, food = places[:, :1], places[:, 2:]

    expected, sectors = np.zeros_like(rays), np.round(np.angle(food - creature, deg=True) / 20).astype(int)
    np.maximum.at(expected, (np.arange(501)[:, None], sectors), 0.1 / (0.1 + abs(food - creature)))
    np.testing.assert_allclose(rays, expected, atol=1e-5)
    eaten = abs(food[:-1] - creature[1:]) < 0.04
    assert np.array_equal(food[1:] != food[:-1], eaten)
    assert task.evaluate(greedy) == eaten.sum() > 0
