"""Luck neither reaches a target nor flatters a champion."""

import signal

import numpy as np
import pytest
from scipy import stats

import sengi as sg
from sengi.evolution.judging import Examination, Grade, cross_graded, play_off

NET = sg.MLP([1, 1], ["ident"], seed=0)
LAWS = {  # a way to draw scores, and a target a little above their mean
    "normal": (lambda random, size: random.normal(size=size), 0.02),
    "a coin": (lambda random, size: 1.0 * (random.random(size) < 0.5), 0.52),
    "a rare failure": (lambda random, size: 1.0 * (random.random(size) < 0.9), 0.95),
    "a long tail": (lambda random, size: -random.exponential(size=size), -0.9),
}


def playing(draw, seed=0):
    random = np.random.default_rng(seed)
    return lambda params, episodes, round_: params + draw(random, (len(params), episodes))


def test_a_grade_is_the_mean_and_its_standard_error():
    scores = np.random.default_rng(0).exponential(size=50)
    assert Grade.of(scores) == pytest.approx((scores.mean(), stats.sem(scores), 50))
    assert Grade.of(np.full(12, 0.1)) == (0.1, 0, 12)


@pytest.mark.parametrize("law", LAWS)
def test_many_looks_let_no_luck_through(law):
    draw, target = LAWS[law]
    play = playing(draw)
    runs = [
        any(
            Examination(target, number, True, 64, 4096).grade(play, np.zeros(1))[1]
            for number in range(1, 101)
        )
        for _ in range(20)
    ]
    assert sum(runs) <= 1


@pytest.mark.parametrize(("lead", "episodes"), [(2, 64), (0.15, 4096)])
def test_a_true_lead_passes_and_a_clear_one_is_cheap(lead, episodes):
    grade, passed = Examination(0, 50, True, 64, 4096).grade(playing(LAWS["normal"][0]), np.array([lead]))
    assert passed
    assert grade.episodes <= episodes


def test_winning_a_trial_flatters_no_one():
    trials = np.random.default_rng(0).normal(size=(1000, 3, 4))
    assert trials.mean(axis=2).max(axis=1).mean() > 0.35
    assert abs(np.mean([cross_graded(trial).fitness for trial in trials])) < 0.06


def test_a_play_off_finds_the_best_and_never_nan():
    finalists = np.array([[np.nan], [0.0], [0.1], [0.6], [-0.2], [0.2], [0.0]])
    assert {play_off(playing(LAWS["normal"][0], seed), finalists, 32)[0] for seed in range(10)} == {0.6}


def test_the_reported_fitness_is_as_far_from_the_truth_as_its_error_says():
    def lottery(net, seed):
        return np.random.default_rng([seed, *net.params.view(np.uint32)]).normal()

    results = [sg.evolve(NET, lottery, generations=4, population=4, target=0.1, seed=s) for s in range(25)]
    errors = [result.fitness / result.standard_error for result in results]
    assert {result.reason for result in results} == {"generations"}
    assert stats.kstest(errors, "norm").pvalue > 0.01
    assert "with a standard error of 0.1" in repr(results[0])


@pytest.mark.parametrize("target", [None, 1, 0.5])
def test_a_noiseless_task_pays_eight_calls(target):
    calls = []
    result = sg.evolve(NET, lambda net: calls.append(0) or 1, generations=1, target=target)
    assert (len(calls), result.fitness, result.standard_error) == (64 + 3 * 4 + 8, 1, 0)
    assert result.reason == ("generations" if target is None else "target")


def test_ctrl_c_during_the_grading_keeps_the_champion():
    seen = []

    def fitness(net, seed):
        if len(seen) == 2:
            signal.raise_signal(signal.SIGINT)
        return seed % 7

    result = sg.evolve(NET, fitness, generations=2, callbacks=seen.append)
    assert (result.reason, result.fitness, result.episodes) == ("interrupted", seen[-1].champion, 4)


@pytest.mark.parametrize("generations", [3, 20, 70])
def test_the_play_off_costs_a_small_share_of_any_run(generations):
    played, marks = [], []

    def noisy(net, seed):
        played.append(seed)
        return np.random.default_rng([seed, len(played)]).normal()

    net = sg.MLP([1, 1], ["ident"], seed=0)
    result = sg.evolve(
        net, noisy, generations=generations, population=16, callbacks=lambda _: marks.append(len(played))
    )
    play_off = len(played) - marks[-1] - result.episodes
    assert (generations > 16) <= play_off <= 16 * generations / 32
