"""The units of an action have no bearing on learning, and a champion keeps its task's rule."""

from functools import cache

import numpy as np
import pytest

import sengi as sg
from sengi.network.actions import Bounds, Choice

QUICK = {"generations": 15, "population": 64}
UNITS = [
    (2000, 1000),
    (0, 1e6),
    (0, 1e-4),
    (-500, 2),
    (3, 3),
]  # the middle of the bounds, and half their width


@cache
def tracking(middle, half, bounds=None):
    """The right action is the observation, in these units. A perfect player scores 0, a constant one about −10."""

    def reset(random):
        x = random.uniform(-0.9, 0.9)
        return x, x

    def step(x, action, random):
        return *reset(random), -abs((action[0] - middle) / half - x), False

    return sg.tasks.Simulator(reset, step, [bounds or (middle - half, middle + half)], steps=20)


def player(last="ident"):
    return sg.MLP([1, 4, 1], ["tanh", last], seed=0)


def learned(net, task, **options):
    return task.evaluate(sg.evolve(net, task, **QUICK | options).best, episodes=50)


@pytest.mark.parametrize("last", ["ident", "tanh", "sigmoid", "softplus"])
@pytest.mark.parametrize("units", UNITS)
def test_any_units_are_as_easy_as_one(units, last):
    assert learned(player(last), tracking(*units)) > -2.5


@pytest.mark.parametrize(
    ("units", "bounds"), [((2000, 1000), (1000, np.inf)), ((-2000, 1000), (-np.inf, -1000))]
)
def test_a_lone_bound_gives_the_units(units, bounds):
    assert learned(player(), tracking(*units, bounds)) > -2.5


@pytest.mark.parametrize("units", UNITS[:4])
def test_networks_that_gain_no_input_scaling_learn_them_too(units):
    assert learned(player(), tracking(*units), scale=False) > -2.5
    assert learned(player().mutate(1), tracking(*units)) > -2.5


def test_feedback_starts_within_the_bounds():
    net = sg.NARX([1, 4, 1], ["tanh", "ident"], [0], [1], seed=0)
    best = sg.evolve(net, tracking(-500, 2), generations=1, population=8).best
    assert best.scaled_rest == 0


@pytest.mark.parametrize(("middle", "half"), UNITS[:4])
def test_a_player_built_in_the_tasks_units_keeps_its_meaning(middle, half):
    net, task = sg.MLP([1, 1], ["ident"]), tracking(middle, half)
    net.params = [half, middle]
    assert task.evaluate(net) > -1e-3
    assert learned(net, task, generations=1) > -1e-3
    assert (net.scaling, net.actions) == (None, None)


def test_a_rough_player_in_large_units_is_polished():
    net = sg.MLP([1, 1], ["ident"])
    net.params = [900, 2020]
    assert tracking(2000, 1000).evaluate(net, episodes=50) < -0.9
    assert learned(net, tracking(2000, 1000)) > -0.2


def test_every_champion_acts_within_the_bounds(tmp_path):
    result = sg.evolve(player(), tracking(2000, 1000), checkpoint=tmp_path / "run", **QUICK)
    seen = np.linspace(-50, 50, 101)[:, None]
    for champion in (result.best, result.first, sg.load(tmp_path / "run")):
        assert champion.actions == Bounds((1000,), (3000,))
        np.testing.assert_array_equal(champion.act(seen), champion.predict(seen).clip(1000, 3000))


def test_a_choice_is_a_plain_number():
    best = sg.evolve(sg.MLP([4, 2], ["ident"], seed=0), "cartpole", generations=1, population=8).best
    action = best.act([0, 0, 0.1, 0])
    assert best.act([[0, 0, 0.1, 0]]).tolist() == best.stream().act([[0, 0, 0.1, 0]]).tolist() == [action]
    assert (best.actions, type(action), action) == (Choice(0), int, best.predict([0, 0, 0.1, 0]).argmax())


def test_a_types_own_limits_are_no_bounds(tmp_path):
    limit = np.finfo(float).max
    best = sg.evolve(player(), tracking(0, 1, (-limit, limit)), **QUICK).best
    sg.save(best, tmp_path / "best")
    assert best.scaling.outputs.is_neutral
    assert sg.load(tmp_path / "best").actions == Bounds((-np.inf,), (np.inf,))


def test_a_first_layer_set_by_hand_gains_scaling_only_if_it_helps():
    def reset(random):
        x = random.uniform(-0.9, 0.9)
        return x, 1000 + 10 * x

    task = sg.tasks.Simulator(reset, lambda x, a, r: (*reset(r), -abs(a[0] - x), False), [(-1, 1)], steps=20)
    net = player()
    net.params[:] = np.random.default_rng(0).normal(0, 0.5, net.params.size)
    assert learned(net, task) > -2.5

    designed = sg.MLP([1, 1], ["ident"])
    designed.params[:] = 0.1, -100
    assert sg.evolve(designed, task, generations=1).best.scaling is None


def test_a_simulator_that_starts_with_an_infinite_observation_is_refused():
    task = sg.tasks.Simulator(
        lambda r: (0.0, np.inf * r.random()), lambda x, a, r: (x, x, 1, False), 2, steps=3
    )
    with pytest.raises(sg.InputError, match="not finite"):
        sg.evolve(sg.MLP([1, 2], ["ident"]), task, generations=1)


def test_a_joint_that_mostly_rests_is_not_magnified():
    def step(time, action, random):
        return time + 1, np.where(time % 10 == 0, 1, random.uniform(0, 1e-3)), 0, False

    task = sg.tasks.Simulator(lambda random: (0, 0), step, [(-1, 1)], steps=40)
    scaling = sg.evolve(player(), task, generations=1, population=8).best.scaling
    assert scaling.inputs.applied(np.ones(1)) == pytest.approx(10, rel=0.01)
