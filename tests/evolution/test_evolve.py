"""`evolve` with a plain function: the champion, stopping and refusals."""

import random
import signal
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pytest

import sengi as sg
from sengi.evolution.strategies import STRATEGIES


@pytest.fixture
def net():
    return sg.MLP([2, 1], ["ident"], seed=0)


def closeness(net):
    return -np.sum((net.params - [1, 2, 3]) ** 2)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_champion_only_improves_and_the_argument_is_untouched(net, strategy):
    twin = sg.MLP([2, 1], ["ident"], seed=0)
    result = sg.evolve(net, closeness, strategy, target=-0.01, generations=200)
    champions = [record.champion for record in result.history]
    assert (result.reason, result.fitness) == ("target", closeness(result.best))
    assert champions == sorted(champions)
    assert champions[0] == closeness(result.first)
    assert champions[-2] < -0.01 <= champions[-1]
    assert all(record.mean <= record.best <= record.champion for record in result.history)
    assert net.origin == "drawn"
    assert np.array_equal(net.mutate(1).params, twin.mutate(1).params)


def test_a_classic_network_evolves_to_xor():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    start = sg.NeuralNetwork(2, 4, 1, seed=0)
    best = sg.evolve(start, lambda net: -np.sum((net.predict(X).T - [0, 1, 1, 0]) ** 2), target=-0.3).best
    assert [round(best.query(x)[0]) for x in X] == [0, 1, 1, 0]


def test_copies_mutate_apart_from_their_parent_and_each_other(net):
    before = net.params.copy()
    one, other = net.copy().mutate(1), net.copy().mutate(1)
    assert np.array_equal(net.params, before)
    assert (one.params != other.params).all()


def test_a_fitness_that_changes_its_network_harms_nothing(net):
    def vandal(net):
        fitness, net.params[:] = closeness(net), 0
        return fitness

    assert sg.evolve(net, vandal, generations=3).history == sg.evolve(net, closeness, generations=3).history


def test_a_decorated_fitness_is_not_taken_for_a_factory(net):
    result = sg.evolve(net, lambda *args, **options: closeness(*args, **options), generations=1)
    assert result.fitness == closeness(result.best)


def test_members_share_episodes_and_elites_and_champions_play_new_ones(net):
    played = defaultdict(list)

    def noisy(net, seed):
        played[seed].append(tuple(net.params))
        return closeness(net) + np.random.default_rng(seed).normal()

    sg.evolve(net, noisy, "genetic", generations=2, population=10, episodes=2)
    groups = list(played.values())
    assert [len(group) for group in groups] == ([10] * 2 + [3] * 4) * 2 + [1] * 64
    elite = max(groups[0], key=lambda params: closeness(net.like(params)))
    assert elite in groups[2]
    assert elite in groups[6]


def test_luck_does_not_reach_the_target(net):
    luck = np.random.default_rng(0)
    result = sg.evolve(net, lambda net: luck.normal(), target=1.5, generations=20)
    assert result.reason == "generations"
    assert min(record.best for record in result.history) > 1


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("otherwise", [closeness, lambda net: -np.inf])
def test_nan_never_wins(net, strategy, otherwise):
    net.params = [0.1, 0, 0]
    result = sg.evolve(
        net, lambda net: np.nan if net.params[0] > 0 else otherwise(net), strategy, generations=4
    )
    assert result.best.params[0] <= 0
    assert not np.isnan(result.history).any()


def test_a_generation_of_nan_is_an_error(net):
    with pytest.raises(sg.InputError, match="Every fitness in generation 1 is NaN"):
        sg.evolve(net, lambda net: np.nan)


def test_a_callback_sees_each_generation_and_may_stop_the_run(net):
    seen = []
    result = sg.evolve(net, closeness, callbacks=[seen.append, lambda record: record.generation == 3])
    assert (result.reason, result.generations, result.history) == ("callback", 3, seen)
    assert "after generation 3: a callback" in repr(result)


def test_ctrl_c_returns_the_last_whole_generation(net):
    seen = []

    def fitness(net):
        if len(seen) == 2:
            signal.raise_signal(signal.SIGINT)
        return closeness(net)

    result, whole = sg.evolve(net, fitness, callbacks=seen.append), sg.evolve(net, closeness, generations=2)
    assert (result.reason, result.history) == ("interrupted", whole.history)
    assert np.array_equal(result.best.params, whole.best.params)
    with pytest.raises(KeyboardInterrupt):  # in the first generation there is nothing to return
        sg.evolve(net, fitness)


def test_the_seed_alone_fixes_the_result(net):
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    one, same, other = (sg.evolve(net, closeness, generations=2, seed=seed).history for seed in (1, 1, 2))
    assert one == same != other
    np.testing.assert_equal((random.getstate(), np.random.get_state()), before)  # noqa: NPY002


def test_only_an_untrained_network_gains_scaling_and_the_champion_keeps_it(tmp_path):
    task, fresh = sg.tasks.CartPole(), sg.MLP([4, 2], ["ident"], seed=0)
    best = sg.evolve(fresh, task, generations=1).best
    sg.save(best, tmp_path / "best.sengi")
    assert fresh.scaling is None
    np.testing.assert_equal(sg.load(tmp_path / "best.sengi").scaling.inputs, best.scaling.inputs)
    np.testing.assert_equal(sg.evolve(best, task, generations=1, seed=1).best.scaling, best.scaling)
    assert sg.evolve(fresh, task, generations=1, scale=False).best.scaling is None
    trained = sg.evolve(fresh, task, generations=1, scale=False).best
    assert sg.evolve(trained, task, generations=1).best.scaling is None


def test_a_strategy_of_ones_own(net):
    @dataclass(frozen=True)
    class Climber(sg.Strategy):
        def first(self, centre, population, random):
            return {"centre": centre}

        def propose(self, state, population, random):
            return random.normal(state["centre"], 0.2, (population, len(state["centre"])))

        def learn(self, state, candidates, fitness):
            return {"centre": candidates[fitness.argmax()]}

    assert sg.evolve(net, closeness, Climber, target=-0.01).reason == "target"


def test_the_progress_bar_shows_on_a_terminal(net, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    sg.evolve(net, closeness, generations=2, progress=True)
    assert "generation 2/2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": "net"}, "sengi network first"),
        ({"network": sg.MLP([1, 1], ["ident"]).like([np.nan, 0])}, "NaN or infinite"),
        ({"task": 3}, "task must be"),
        (
            {"task": sg.tasks.Pendulum},
            r"3 inputs and 1 output, but this one has 2 and 1. Try sg.MLP\(\[3, 16, 1\]",
        ),
        ({"task": lambda net: None}, "one number, but it returned None"),
        ({"task": lambda net: net.params}, "one number"),
        ({"strategy": "cma"}, "Did you mean 'cmaes'"),
        ({"generations": 0}, "generations must"),
        ({"population": 3}, "population must"),
        ({"population": 10**10}, "GB"),
        ({"episodes": 0}, "episodes must"),
        ({"target": np.nan}, "target must"),
        ({"seed": -1}, "seed must"),
        ({"resume": True}, "needs a file"),
        ({"checkpoint": "no/such/folder.sengi"}, "does not exist"),
        ({"workers": 0}, "workers must"),
        ({"executor": 4}, "Dask client"),
        ({"workers": 2, "executor": object()}, "not both"),
    ],
)
def test_refusals(net, options, message):
    with pytest.raises(sg.InputError, match=message):
        sg.evolve(**{"network": net, "task": closeness} | options)
