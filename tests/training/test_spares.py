"""A fit gives the same result on a descent that served another."""

from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sengi as sg
from sengi.training.trainers import spares

BUILDS = {
    "perceptron": lambda seed: sg.MLP([3, 9, 2], ["relu", "ident"], dropout=0.2, seed=seed),
    "feedback": lambda seed: sg.NARX([3, 9, 2], ["tanh", "ident"], seed=seed),
}


def fitted(build, seed, trainer=None, **options):
    """Each seed has its own data, units, weights and held-out rows."""
    rng, net = np.random.default_rng(seed), build(seed)
    X, Y = rng.normal(size=(100, 3)), rng.normal(size=(100, 2)) * rng.uniform(1, 9, 2)
    weights = np.random.default_rng(0).choice([0.5, 1], 100) if net.warmup else rng.permutation([0.5, 1] * 50)
    result = sg.fit(
        net, X, Y, trainer or sg.Nesterov(0.01 * seed), epochs=3, row_weights=weights, seed=seed, **options
    )
    return np.append(net.params, [epoch.loss for epoch in result.history])


def afresh(*arguments, **options):
    with mock.patch.object(spares, "_MOST_NUMBERS", 0):
        return fitted(*arguments, **options)


@pytest.mark.parametrize("build", BUILDS.values(), ids=BUILDS)
@pytest.mark.parametrize("options", [{}, {"batch_size": None}, {"loss": sg.huber(2.0)}], ids=str)
def test_a_spare_forgets_its_last_job(build, options):
    fitted(build, 1, **options)
    with mock.patch.object(spares._Spare, "__init__", side_effect=AssertionError("planned again")):
        again = fitted(build, 2, **options)
    assert_array_equal(again, afresh(build, 2, **options))


@pytest.mark.parametrize("batch_size", [32, None])
def test_other_rows_may_be_held_out(batch_size):
    for seed in (1, 2, 3):
        job = BUILDS["perceptron"], seed
        options = {"validation": 0.2, "batch_size": batch_size}
        assert_array_equal(fitted(*job, **options), afresh(*job, **options))


def test_divergence_leaves_nothing_behind():
    build = BUILDS["perceptron"]
    with pytest.raises(sg.DivergenceError):
        fitted(build, 1, sg.Nesterov(1e20))
    assert_array_equal(fitted(build, 2), afresh(build, 2))


def test_a_fit_within_a_callback_has_a_descent_of_its_own():
    build = BUILDS["perceptron"]
    assert_array_equal(fitted(build, 1, callbacks=lambda _: fitted(build, 2)), afresh(build, 1))


def test_a_callback_may_change_the_parameters(rng):
    net = sg.MLP([3, 9, 1], ["tanh", "ident"], seed=0)
    sg.fit(
        net,
        rng.normal(size=(50, 3)),
        rng.normal(size=50),
        epochs=2,
        callbacks=lambda e: net.params.fill(0) if e.epoch == 1 else None,
    )
    assert abs(net.weights[0]).max() < 0.01  # two steps of Adam from zero


def test_few_are_kept(rng):
    X = rng.normal(size=(99, 1))
    for rows in range(10, 50):
        sg.fit(sg.MLP([1, 1], ["ident"]), X[:rows], X[:rows], epochs=1)
    assert 0 < len(spares._idle) <= spares._MOST_IDLE
