"""Two players, and self-play."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import sengi as sg
from sengi.evolution.self_play import MOST_IN_HALL, elo, hall_generations

EXAMPLES = Path(__file__).parents[2] / "examples"
QUICK = {"population": 16, "episodes": 4}


@pytest.fixture(scope="module")
def noughts():
    return runpy.run_path(EXAMPLES / "noughts.py")["task"]


def player(task, seed=0, kind=sg.MLP, hidden=16):
    net = kind([task.inputs, hidden, task.outputs], ["tanh", "ident"], seed=seed)
    net.actions = task.actions
    return net


def in_python(task, *players):
    (state, sights), done = task.reset(None), False
    streams = [each.stream() for each in players]
    while not done:
        actions = [stream.act(sight, task.legal) for stream, sight in zip(streams, sights, strict=True)]
        state, sights, reward, done = task.step(state, actions, None)
    return reward


def test_games_between_any_two_networks_agree_with_a_python_loop(noughts):
    pairs = [(player(noughts, seed), player(noughts, seed + 1, sg.RNN, 5)) for seed in range(8)]
    results = [noughts.play(*pair, games=1)[0] for pair in pairs]
    assert results == [in_python(noughts, *pair) for pair in pairs]
    assert len(set(results)) > 1


def test_a_random_player_is_uniform_among_legal_moves(noughts):
    """Against one who takes the first free square, the chances can be counted."""

    def chance(board, turn, random_side):
        totals = [sum(board[i] for i in line) for line in lines]
        if 3 in totals or -3 in totals or all(board):
            return (3 in totals) - (-3 in totals)
        free = [i for i in range(9) if not board[i]][: 9 if turn == random_side else 1]
        return np.mean([chance([*board[:i], turn, *board[i + 1 :]], -turn, random_side) for i in free])

    lines, net = runpy.run_path(EXAMPLES / "noughts.py")["LINES"].tolist(), player(noughts)
    net.params[:] = 0
    first, second = chance([0] * 9, 1, -1), chance([0] * 9, 1, 1)
    assert noughts.play(net, None, 20_000).mean() == pytest.approx(first, abs=0.02)
    assert noughts.play(None, net, 20_000).mean() == pytest.approx(second, abs=0.02)
    assert noughts.evaluate(net, episodes=20_000) == pytest.approx((first - second) / 2, abs=0.02)


def test_self_play_learns_pong_and_its_ratings_rise():
    pong = runpy.run_path(EXAMPLES / "pong.py")["task"]
    result = sg.evolve(player(pong, hidden=32), pong, generations=50, population=256)
    assert result.fitness == pytest.approx(
        pong.evaluate(result.best, 1, 2000), abs=4 * result.standard_error + 0.02
    )
    assert result.fitness > 0.3
    assert pong.play(result.best, result.first).mean() > 0 > pong.play(result.first, result.best).mean()
    assert [rating.generation for rating in result.ratings] == [1, *range(2, 51, 2)]
    assert result.ratings[-1].elo > result.ratings[0].elo + 100


def test_a_run_is_the_same_when_resumed_or_shared(noughts, tmp_path):
    net, options = player(noughts, hidden=3), {"checkpoint": tmp_path / "run.sengi", "resume": True, **QUICK}
    sg.evolve(net, noughts, generations=31, **options)
    resumed = sg.evolve(net, noughts, generations=35, workers=2, **options)
    whole = sg.evolve(net, noughts, generations=35, **QUICK)
    assert (resumed.history, resumed.ratings) == (whole.history, whole.ratings)


def test_numbers_within_bounds_and_any_strategy():
    def step(state, actions, random):
        (first,), (second,) = actions
        return 0, (0, 0), abs(second - 3) - abs(first - 3), True

    task = sg.tasks.Match(lambda random: (0, (0, 0)), step, [(0, 10)], 1)
    best = sg.evolve(sg.MLP([1, 1], ["ident"], seed=0), task, "cmaes", generations=20, **QUICK).best
    assert best.act(0) == pytest.approx(3, abs=0.1)
    assert task.play(best, None, 5000).mean() == pytest.approx(2.9, abs=0.15)


def test_the_hall_spans_the_run_and_needs_no_champion_that_has_left():
    for generation in range(1, 600):
        hall = hall_generations(generation)
        assert min(generation, MOST_IN_HALL // 2) <= len(hall) <= MOST_IN_HALL
        assert set(hall) <= {*hall_generations(generation - 1), generation}


def test_ratings_are_those_that_gave_the_results():
    ratings = np.array([0, -150, 200, 600])
    np.testing.assert_allclose(elo(1e5 / (1 + 10 ** ((ratings - ratings[:, None]) / 400))), ratings, atol=0.1)


def test_mistakes_are_explained(noughts):
    with pytest.raises(sg.FormulaError, match="must be a pair"):
        sg.tasks.Match(lambda random: (0, 0), noughts.step, 9, 9)
    with pytest.raises(sg.InputError, match="a network and None"):
        noughts.play(None, None)
    with pytest.raises(sg.InputError, match="from 1 to 10,000,000"):
        noughts.play(player(noughts), None, games=10**10)
    with pytest.raises(sg.InputError, match="25 inputs"):
        noughts.play(player(noughts), sg.MLP([2, 9], ["ident"]))
