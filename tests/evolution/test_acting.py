"""A champion plays in the user's own loop as it did in its task."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import sengi as sg
from sengi.evolution.tasks.base import episode_seeds


class Sampler(gymnasium.Env):
    """Shows samples of any space, and pays a weighted sum of the action."""

    def __init__(self, sights, actions):
        self.observation_space, self.action_space = sights, actions

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        numbers = spaces.flatten(self.action_space, action)
        reward = numbers @ np.arange(1.0, len(numbers) + 1)
        return self.observation_space.sample(), reward, False, False, {}


def sampler(sights, actions):
    return lambda: gymnasium.wrappers.TimeLimit(Sampler(sights, actions), 5)


MIXED = spaces.Dict(
    b=spaces.MultiDiscrete([2, 3]), a=spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 9, (2,))])
)
MAKERS = {
    "discrete": lambda: gymnasium.make("FrozenLake-v1"),
    "tuple": lambda: gymnasium.make("Blackjack-v1"),
    "box": lambda: gymnasium.make("Pendulum-v1", max_episode_steps=10),
    "matrices": sampler(spaces.Box(-1, 1, (2, 3)), spaces.Box(1000, 3000, (2, 2))),
    "scalars": sampler(spaces.Box(-1, 1, ()), spaces.Box(-0.1, 0.1, ())),
    "whole": sampler(MIXED, spaces.Box(0, 200, (2,), np.uint8)),
    "choices": sampler(MIXED, spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [-1, 5]])),
    "switches": sampler(MIXED, spaces.MultiBinary([2, 2])),
    "offset": sampler(spaces.Discrete(4, start=7), spaces.Discrete(3, start=-1)),
}
NESTED = sampler(spaces.Box(-1, 1, (2,)), MIXED)


def champion_of(make, build=lambda sizes: sg.MLP(sizes, ["ident"], seed=0)):
    task = sg.tasks.Gym(make)
    return task, sg.evolve(build([task.inputs, task.outputs]), task, generations=1, population=4).best


def play(environment, player, seed):
    (seen, _), total, over = environment.reset(seed=int(episode_seeds(1, seed)[0])), 0, False
    while not over:
        action = player.act(seen)
        assert environment.action_space.contains(action)
        seen, reward, *endings, _ = environment.step(action)
        total, over = total + reward, any(endings)
    return total


@pytest.mark.parametrize("make", [*MAKERS.values(), NESTED], ids=[*MAKERS, "nested"])
def test_a_saved_champion_plays_as_it_did(make, tmp_path):
    task, best = champion_of(make)
    sg.save(best, tmp_path / "best")
    loaded, environment = sg.load(tmp_path / "best"), make()
    for seed in range(5):
        assert play(environment, loaded, seed) == pytest.approx(task.evaluate(best, seed))


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("rows", [3, 16])  # as many as a hand of Blackjack has parts, and the lake has states
def test_rows_and_flattened_rows_give_an_action_each(kind, rows):
    (_, best), space = champion_of(MAKERS[kind]), MAKERS[kind]().observation_space
    space.seed(0)
    sights = [space.sample() for _ in range(rows)]
    flat, each = np.array([spaces.flatten(space, sight) for sight in sights]), [best.act(s) for s in sights]
    for found in (best.act(sights), best.act(flat), [best.act(row) for row in flat]):
        np.testing.assert_allclose(found, each, rtol=1e-5)


@pytest.mark.parametrize(
    "build",
    [
        lambda sizes: sg.TDMLP(sizes, [3], ["ident"], seed=0),
        lambda sizes: sg.RNN([sizes[0], 4, sizes[-1]], ["tanh", "ident"], seed=0),
    ],
)
def test_a_champion_with_memory_acts_through_its_stream(build):
    task, best = champion_of(MAKERS["box"], build)
    assert play(MAKERS["box"](), best.stream(), 0) == pytest.approx(task.evaluate(best))
    assert best.act(np.zeros((3, 3))).shape == (3, 1)
    for lone in (np.zeros(3), np.zeros((1, 3)), [[0, 0, 0]]):
        with pytest.raises(sg.InputError, match=r"champion.stream\(\)"):
            best.act(lone)
    rows, player = np.random.default_rng(0).normal(0, 0.1, (4, 1, 3)), best.stream()
    np.testing.assert_allclose(
        np.ravel([player.act(row) for row in rows]), best.act(rows[:, 0]).ravel(), atol=1e-5
    )


@pytest.mark.parametrize(
    ("kind", "observation", "message"),
    [
        ("discrete", 16, "from 0 to 15"),
        ("tuple", (12, 3), "2 parts, not 3"),
        ("whole", {"a": (1, [2, 3])}, "'b'"),
    ],
)
def test_an_observation_of_another_form_is_explained(kind, observation, message):
    with pytest.raises(sg.InputError, match=message):
        champion_of(MAKERS[kind])[1].act(observation)


def test_a_simulators_lone_number_is_an_observation():
    task = sg.tasks.Simulator(
        lambda random: (0, 0), lambda x, action, random: (0, 0, action[0], True), [(0, 6)]
    )
    assert sg.evolve(sg.MLP([1, 1], ["ident"], seed=0), task, generations=1).best.act(0.0) == [6]


class Masked(Sampler):
    """Draws a new mask at each step, shows it in one of three ways, and insists on it."""

    def __init__(self, actions, way):
        sights = spaces.Box(-1, 1, (2,))
        super().__init__(
            spaces.Dict(x=sights, action_mask=spaces.MultiBinary(4)) if way == "seen" else sights, actions
        )
        self.way = way
        if way == "method":
            self.action_masks = lambda: self.mask

    def _mask_of(self, space):
        if isinstance(space, spaces.Dict):
            return {key: self._mask_of(part) for key, part in space.items()}
        if isinstance(space, spaces.MultiDiscrete):
            return tuple(self._mask_of(spaces.Discrete(count)) for count in space.nvec)
        if isinstance(space, spaces.Discrete):
            return (np.arange(space.n) == self.np_random.integers(space.n)).astype(np.int8)
        return (
            None
            if isinstance(space, spaces.Box)
            else self.np_random.integers(2, size=space.shape, dtype=np.int8)
        )

    def _shown(self):
        self.mask, seen = self._mask_of(self.action_space), self.observation_space.sample()
        if self.way == "seen":
            seen["action_mask"] = self.mask
        return seen, {"action_mask": self.mask} if self.way == "info" else {}

    def reset(self, *, seed=None, options=None):
        gymnasium.Env.reset(self, seed=seed)
        self.observation_space.seed(seed)
        return self._shown()

    def step(self, action):
        np.testing.assert_equal(action, self.action_space.sample(self.mask))  # the only legal one
        seen, info = self._shown()
        return seen, 1, False, False, info


@pytest.mark.parametrize(
    ("actions", "way"),
    [
        *((spaces.Discrete(4, start=1), way) for way in ("info", "seen", "method")),
        (spaces.MultiDiscrete([3, 2]), "info"),
        (spaces.Dict(a=spaces.MultiBinary(3), b=spaces.Discrete(3), c=spaces.Box(1, 1, (2,))), "method"),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*Box")
def test_masks_hold_in_evolution_and_in_the_users_loop(actions, way):
    task = sg.tasks.Gym(lambda: Masked(actions, way), steps=6)
    result = sg.evolve(
        sg.MLP([task.inputs, task.outputs], ["ident"], seed=0), task, generations=1, population=4
    )
    assert result.fitness == 6
    assert ("legal" in result.note) == (way != "seen")
    environment = Masked(actions, way)
    seen, _ = environment.reset(seed=0)
    for player in (result.best, result.best.stream()) * 3:
        seen, *_ = environment.step(player.act(seen, None if way == "seen" else environment.mask))
    if way == "seen":
        sights = [environment.reset(seed=seed)[0] for seed in range(8)]
        assert result.best.act(sights).tolist() == [1 + sight["action_mask"].argmax() for sight in sights]


def test_a_flat_mask_and_rows_of_masks_work_and_a_misfit_is_named():
    _, champion = champion_of(sampler(spaces.Box(-1, 1, (2,)), spaces.MultiDiscrete([3, 2])))
    assert champion.act([0, 0], [0, 0, 1, 1, 0]).tolist() == [2, 0]
    assert champion.act(np.zeros((2, 2)), np.array([[0, 1, 0, 0, 1], [1, 0, 0, 1, 0]])).tolist() == [
        [1, 1],
        [0, 0],
    ]
    with pytest.raises(sg.InputError, match="a flag for each of 5 outputs"):
        champion.act([0, 0], [1, 0])
    with pytest.raises(sg.InputError, match="only choices and switches"):
        champion_of(MAKERS["box"])[1].act([0, 0, 0], [0])


def test_a_flat_mask_may_allow_numbers_but_not_rule_them_out():
    actions = spaces.Tuple([spaces.Discrete(2), spaces.Box(-1, 1, (1,))])
    _, champion = champion_of(sampler(spaces.Box(-1, 1, (2,)), actions))
    assert champion.act([0, 0], [0, 1, 1]) == (1, champion.act([0, 0])[1])
    with pytest.raises(sg.InputError, match="not numbers within bounds"):
        champion.act([0, 0], [0, 1, 0])
