"""The kernels' random numbers, and the noise and dropout that they drive. All seeds are fixed."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import sengi as sg
from sengi.kernels.plans.forward import forward
from sengi.kernels.plans.signals import Signals
from sengi.kernels.program import Program
from sengi.kernels.routines.randomness import Noise


def runs(plan, out, times, seed=0):
    """What `out` holds after each run of the program from `plan(noise, program)`."""
    noise, program = Noise(), Program()
    noise.seed(seed)
    plan(noise, program)
    results = np.empty((times, *out.shape), out.dtype)
    for result in results:
        program.run()
        result[...] = out
    return results


def uniform(size, times, dtype=np.float32, seed=0):
    out = np.zeros(size, dtype)
    return runs(lambda noise, program: noise.uniform(program, out), out, times, seed)


def shuffles(rows, times):
    out = np.zeros_like(rows)
    return runs(lambda noise, program: noise.shuffle(program, out, rows), out, times)


def test_numbers_are_uniform_and_independent(dtype):
    u = uniform(501, 200, dtype)
    assert 0 < u.min() < u.max() < 1
    assert stats.kstest(u.ravel(), "uniform").pvalue > 1e-3
    for a, b in [(u[:-1], u[1:]), (u[:, :-1], u[:, 1:]), (u[:, :-16], u[:, 16:])]:
        assert stats.chisquare(np.histogram2d(a.ravel(), b.ravel(), 8)[0].ravel()).pvalue > 1e-3


def test_numbers_depend_on_the_seed_alone():
    assert_array_equal(uniform(37, 2), uniform(100, 2, np.float64)[:, :37])
    assert (uniform(37, 2) != uniform(37, 2, seed=1)).all()


def test_every_order_is_as_likely():
    counts = Counter(map(tuple, shuffles(np.arange(4, dtype=np.int32), 12_000).tolist()))
    assert len(counts) == 24
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3


@pytest.mark.parametrize("size", [1, 2, 1001])
def test_a_shuffle_keeps_every_row(size):
    rows = 3 * np.arange(size, dtype=np.int32) + 1
    assert (np.sort(shuffles(rows, 3)) == rows).all()


def in_training(activation, x, dropout=0.0):
    """Values of two units that both see `x`: (passes, units, samples)."""
    net = sg.MLP([1, 2], [activation], bias=False, dropout=[dropout], dtype=np.float64)
    net.params = 1
    signals = Signals(net.topology, net.dtype, 201)
    signals.values[0][:] = x
    return runs(lambda noise, program: forward(program, signals, net.params, noise), signals.values[1], 100)


@pytest.mark.parametrize("rate", [0.25, 9])
def test_the_noise_of_nrelu_is_normal_with_the_rate_as_its_variance(rate):
    assert stats.kstest(in_training("nrelu", rate).ravel(), stats.norm(rate, rate**0.5).cdf).pvalue > 1e-3


def test_a_unit_that_is_off_has_no_noise():
    assert not in_training("donrelu", -1).any()


@pytest.mark.parametrize(
    ("activation", "dropout", "kept", "mean"),
    [
        ("donrelu", 0, 0.5, 4),
        ("donrelu", 0.2, 0.4, 4),
        ("relu", 0.3, 0.7, 4),
        ("ident", 0.9, 0.1, 4),
        ("softmax", 0.5, 0.5, 0.5),
    ],
)
def test_dropout_keeps_the_mean_and_draws_a_mask_for_every_unit_and_sample(activation, dropout, kept, mean):
    values = in_training(activation, 4, dropout)
    alive = values != 0
    assert_allclose([alive.mean(), values.mean()], [kept, mean], rtol=0.05)
    for turned in (alive, alive.swapaxes(0, 1), alive.T):
        assert_allclose((turned[1:] & turned[:-1]).mean(), kept**2, atol=0.015)
