"""The product that looks its sums up, and the backward passes that use it."""

from itertools import product

import numpy as np
import pytest
from fences import COMBINE, assert_holds, fenced, run
from numpy.testing import assert_allclose

import sengi as sg
from sengi.kernels.buffers import Matrix
from sengi.kernels.codegen.target import lanes
from sengi.kernels.plans import backward
from sengi.kernels.routines.gated import Gated, is_worth_gating, multiply_gated

pytestmark = pytest.mark.skipif(
    not is_worth_gating(np.empty((64, 64), "f"), 64), reason="Gated products need AVX2."
)


@pytest.mark.parametrize("into", COMBINE, ids=["replace", "add", "multiply"])
def test_gated_products_in_every_shape_of_tile(into, rng):
    width = lanes(np.float32)
    for rows, vectors, turned in product(range(1, 6), range(1, 10), [False, True]):
        depth, columns = rng.integers(4, 23), width * vectors - rng.integers(width)
        old, a, down, across = (
            rng.integers(-4, 5, s) for s in [(rows, columns), (rows, depth), depth, columns]
        )
        bits = rng.integers(2, size=(depth, columns))
        out, buffer = fenced(old, np.float32)
        left, ends, sides = (fenced(np.atleast_2d(v), np.float32, fence=np.nan)[0] for v in (a, down, across))
        gates, _ = fenced(bits, np.float32, by_columns=turned, fence=np.nan)
        run(multiply_gated, Matrix.of(out), Matrix.of(left), Gated(ends[0], Matrix.of(gates), sides[0]), into)
        assert_holds(out, buffer, COMBINE[into](old, a @ (down[:, None] * bits * across)))


@pytest.mark.parametrize("batch_size", [50, None])
@pytest.mark.parametrize(
    "build",
    [
        lambda: sg.MLP([5, 37, 50, 1], ["tanh", "relu", "logis"], seed=0),
        lambda: sg.MLP([5, 37, 50, 1], ["relu", "relu", "ident"], bias=False, seed=0),
        lambda: sg.TDMLP([5, 20, 41, 1], [2, 3, 1], ["relu", "relu", "ident"], seed=0),
        lambda: sg.NARX([5, 40, 1], ["relu", "ident"], input_lags=range(4), feedback_lags=[1, 2], seed=0),
    ],
)
def test_training_through_gates_agrees_with_training_without(build, batch_size, rng, monkeypatch):
    X, Y, planned = rng.normal(size=(700, 5)), rng.uniform(size=700), []

    def moves():
        net = build()
        sg.fit(net, X, Y, sg.Nesterov(0.02, 0), epochs=2, batch_size=batch_size)
        return net.params - build().params

    monkeypatch.setattr(backward, "multiply_gated", lambda *a: planned.append(multiply_gated(*a)))
    gated = moves()
    assert planned
    monkeypatch.setattr(backward, "is_worth_gating", lambda *_: False)
    assert_allclose(gated, moves(), rtol=1e-4, atol=2e-7)


def _narx(dtype, **options):
    lags = {"input_lags": range(4), "feedback_lags": [1, 2]}
    return sg.NARX([5, 40, 1], ["relu", "ident"], dtype=dtype, seed=0, **lags, **options)


def _chain(sizes, activations, delays):
    return lambda dtype: sg.TDMLP(sizes, delays, activations, dtype=dtype, seed=0)


@pytest.mark.parametrize(
    ("build", "options", "is_gated"),
    [
        (_chain([5, 20, 41, 1], ["tanh", "relu", "tanh"], [1, 1, 1]), {}, True),
        (_chain([5, 41, 1, 3, 1], ["relu", "tanh", "tanh", "ident"], [4, 1, 2, 2]), {"batch_size": 90}, True),
        (_chain([5, 41, 1], ["relu", "ident"], [4, 2]), {}, False),
        (_chain([5, 41, 1], ["leaky_relu", "ident"], [4, 1]), {}, False),
        (_narx, {"free_run": 10}, False),  # a run through time sums its gradient by plain products
        (_narx, {"trainer": sg.LevenbergMarquardt(damping=1)}, True),
    ],
    ids=["plain", "bottleneck", "read twice", "leaky", "free run", "chord"],
)
def test_gates_agree_with_double_precision(build, options, is_gated, rng, monkeypatch):
    """Rows have weights, some targets are missing, and rows of zeros put every unit on its kink."""
    X, Y, planned = rng.normal(size=(700, 5)), rng.uniform(size=700), []
    X[100:110], Y[::97] = 0, np.nan
    options = {"trainer": sg.Nesterov(0.1, 0), "batch_size": None, "scale": False, **options}
    options["row_weights"] = rng.uniform(0.5, 3, 700)

    def moves(dtype):
        net = build(dtype)
        sg.fit(net, X, Y, epochs=1, **options)
        return net.params - build(dtype).params

    monkeypatch.setattr(backward, "multiply_gated", lambda *a: planned.append(multiply_gated(*a)))
    exact = moves(np.float64)
    assert not planned
    assert_allclose(moves(np.float32), exact, atol=1e-4 * abs(exact).max())
    assert bool(planned) == is_gated


def test_units_that_drop_out_are_not_gates(rng, monkeypatch):
    monkeypatch.setattr(backward, "multiply_gated", lambda *_: pytest.fail("Their slopes are 0 or 2."))
    sg.fit(sg.MLP([20, 40, 1], ["relu", "ident"], dropout=0.5), rng.normal(size=(99, 20)), np.arange(99.0))


def test_divergence_through_gates_is_reported(rng):
    net = sg.MLP([20, 40, 1], ["relu", "ident"], seed=0)
    with pytest.raises(sg.DivergenceError, match="learning rate"):
        sg.fit(net, rng.normal(size=(700, 20)), rng.normal(size=700), sg.Nesterov(1e3), batch_size=64)
    assert np.isfinite(net.params).all()
