"""A user's own subclass of `Task`."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sengi as sg


class Small(sg.tasks.Task):
    inputs, outputs, generations = 2, 1, 3

    def score(self, network, params, members, seeds):
        return [-np.sum(params[member] ** 2) for member in members]


@pytest.fixture
def net():
    return sg.MLP([2, 1], ["ident"], seed=0)


def test_it_needs_no_name(net, tmp_path):
    sg.evolve(net, Small(), generations=2, checkpoint=tmp_path / "run")
    result = sg.evolve(net, Small(), checkpoint=tmp_path / "run", resume=True)
    assert (result.generations, result.history) == (3, sg.evolve(net, Small()).history)
    assert Small().evaluate(result.best) == -np.sum(result.best.params**2)
    assert repr(Small()) == "Small"
    with pytest.raises(sg.InputError, match="Small needs a network with 2 inputs"):
        Small().check(sg.MLP([1, 1], ["ident"]))


@pytest.mark.parametrize("wrong", [lambda params: params.sum(axis=1), lambda params: None])
def test_it_must_score_every_episode(net, wrong):
    class Careless(sg.tasks.Task):
        def score(self, network, params, members, seeds):
            return wrong(params)

    with pytest.raises(sg.InputError, match="score must return 5 numbers"):
        Careless().evaluate(net, episodes=5)
    with ThreadPoolExecutor(1) as threads:
        for executor in (None, threads):
            with pytest.raises(sg.InputError, match="one for each entry of members"):
                sg.evolve(net, Careless(), executor=executor)


def test_a_crowd_is_evaluated_in_groups_of_bounded_size(net, monkeypatch):
    crowd, calls = sg.Population(net, 7, seed=0), []

    class Counted(Small):
        def score(self, network, params, members, seeds):
            calls.append(len(seeds))
            return super().score(network, params, members, seeds) + seeds

    whole = Counted().evaluate(crowd, episodes=5)
    monkeypatch.setattr("sengi.evolution.tasks.base.MOST_EPISODES", 10)
    np.testing.assert_array_equal(Counted().evaluate(crowd, episodes=5), whole)
    assert calls == [35, 10, 10, 10, 5]
