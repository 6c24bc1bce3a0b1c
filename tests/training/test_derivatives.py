"""Gradients through the feedback and the hidden state, and the Gauss–Newton matrix, against finite differences."""

import numpy as np
import pytest
import reference
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose
from recurrent import state_space, tangle
from training.by_hand import mlp, narx, tdmlp

import sengi as sg
from sengi.model.losses import SQUARED
from sengi.training.data.job import Job
from sengi.training.data.preparation import prepare
from sengi.training.plan import make_plan
from sengi.training.simulation import evaluation_of
from sengi.training.trainers import curvature

# The weight that Gauss–Newton gives an output y with target t. For likelihoods it is Fisher's information.
CURVATURES = {
    "mse": lambda y, t: 2 + 0 * y,
    "mae": lambda y, t: 1 / (abs(y - t) + 1e-4),
    "huber": lambda y, t: 1 / np.maximum(abs(y - t), 1),
    "binary": lambda y, t: 1 / (y * (1 - y)),
    "categorical": lambda y, t: 1 / y,
    "poisson": lambda y, t: 1 / y,
}


def expected(net, recordings, loss="mse", free_run=False):
    """The mean loss over recordings of (X, Y, row weights), its gradient and its Gauss–Newton matrix."""

    def outputs(params):
        parts = [reference.scored_outputs(net, X, Y, free_run, params) for X, Y, _ in recordings]
        return np.concatenate(parts).ravel()

    Y, row_weights = (np.concatenate([part[i][net.warmup :] for part in recordings]) for i in (1, 2))
    weights, t = (row_weights[:, None] * ~np.isnan(Y)).ravel(), np.nan_to_num(Y).ravel()
    weights = weights / weights.sum() * (Y.shape[1] if loss == "categorical" else 1)
    y, J, of = (
        outputs(net.params),
        reference.finite_differences(outputs, net.params).T,
        reference.LOSSES[loss],
    )
    slopes = (of(y + 1e-6, t) - of(y - 1e-6, t)) / 2e-6
    return weights @ of(y, t), (weights * slopes) @ J, J.T * (weights * CURVATURES[loss](y, t)) @ J


def found(net, recordings, loss="mse", free_run=False):
    """The loss, the gradient by backpropagation, and the gradient and matrix from the Jacobian."""
    loss = "cross_entropy" if loss in ("binary", "categorical") else loss
    plan = make_plan(net.topology, "levenbergmarquardt", loss, 1, None, None, free_run, 0)
    if net.topology.states and net.rest is None:
        net.rest = np.zeros(net.topology.outputs)
    objective, samples, _ = prepare(
        net.copy(), plan.loss, *zip(*recordings, strict=True), free_run=plan.free_run
    )
    job = Job(net.topology, net.params, objective, samples)
    evaluation = evaluation_of(job)
    score, gradient = evaluation.with_gradient()
    measure = curvature.Curvature(job, None if samples.runs is None else evaluation)
    measure()  # whatever a call leaves behind must not reach the next
    return score.scaled, gradient, *measure()


def check(net, recordings, loss="mse", free_run=False):
    score, *gradients, upper = found(net, recordings, loss, free_run)
    value, gradient, matrix = expected(net, recordings, loss, free_run)
    assert score == pytest.approx(value)
    assert_allclose(gradients, [gradient] * 2, rtol=1e-5, atol=1e-6)
    assert_allclose(np.triu(upper), np.triu(matrix), rtol=1e-5, atol=1e-6)


def recording(net, rows, loss="mse"):
    rng, shape = np.random.default_rng(rows), (rows, net.topology.outputs)
    draw = {"binary": rng.uniform, "poisson": rng.poisson}.get(loss, rng.normal)
    Y = rng.dirichlet(np.ones(shape[1]), rows) if loss == "categorical" else draw(size=shape).astype(float)
    return rng.normal(size=(rows, net.topology.inputs)), Y, rng.uniform(0.5, 3, rows)


@pytest.mark.parametrize("build", [mlp, tdmlp, narx])
@pytest.mark.parametrize(
    ("loss", "last"),
    [
        *((loss, "ident") for loss in ("mse", "mae", "huber")),
        ("mse", "softmax"),
        ("binary", "logis"),
        ("categorical", "softmax"),
        ("poisson", "exp"),
        ("poisson", "srelu"),
    ],
)
def test_every_loss_and_kind_of_network(build, loss, last):
    net = build(3, last).mutate(1, 0.1)
    check(net, [recording(net, 12, loss), recording(net, 7, loss)], loss)


@pytest.mark.parametrize("free_run", [True, 1, 5])
@pytest.mark.parametrize(("loss", "last"), [("mse", "ident"), ("mae", "tanh"), ("huber", "softmax")])
def test_free_runs(loss, last, free_run):
    net = narx(2, last).mutate(1, 0.1)
    check(net, [recording(net, 17), recording(net, 6)], loss, free_run)


@pytest.mark.parametrize(("build", "free_run"), [(mlp, False), (tdmlp, False), (narx, True)])
def test_missing_targets_and_rows_without_weight(build, free_run):
    net = build().mutate(1, 0.1)
    X, Y, weights = recording(net, 20)
    Y[6, 0], Y[9:12], weights[14] = np.nan, np.nan, 0
    check(net, [(X, Y, weights)], free_run=free_run)


@settings(max_examples=15)
@given(
    sizes=st.tuples(st.integers(0, 2), st.lists(st.integers(1, 3), max_size=2), st.integers(1, 3)),
    lags=st.lists(st.integers(1, 4), min_size=1, max_size=2, unique=True),
    shortcut=st.booleans(),
    bias=st.booleans(),
    free_run=st.sampled_from([True, 3, False]),
    rows=st.integers(1, 20),
)
def test_any_narx(sizes, lags, shortcut, bias, free_run, rows):
    inputs, hidden, outputs = sizes
    shape = [inputs, *hidden, outputs], ["tanh"] * len(hidden) + ["ident"], [0, 2] if inputs else None, lags
    net = sg.NARX(*shape, shortcut=shortcut, bias=bias, dtype=np.float64, seed=0).mutate(1, 0.1)
    check(net, [recording(net, net.warmup + rows)], free_run=free_run)


@pytest.mark.parametrize("seed", range(30))
def test_any_hidden_state(seed):
    net = tangle(seed)
    recordings = [recording(net, net.warmup + rows) for rows in (11, 2, 4)]
    check(net, recordings, free_run=(False, True, 3)[seed % 3])


@pytest.mark.parametrize("free_run", [False, True])
def test_a_hidden_state_is_fed_its_own_outputs_in_gaps(free_run):
    net = state_space()
    X, Y, weights = recording(net, 16)
    Y[1, 0], Y[2], Y[7, 1], Y[9:11] = np.nan, np.nan, np.nan, np.nan
    check(net, [(X, Y, weights)], free_run=free_run)


@pytest.mark.parametrize(
    ("build", "free_run"),
    [(mlp, False), (tdmlp, False), (narx, False), (narx, 50), (lambda: state_space(2, 2, 1, 1), 50)],
)
def test_many_blocks_and_shards(build, free_run, monkeypatch):
    monkeypatch.setattr(curvature, "_SHARD_WORK", 1)
    net = build().mutate(1, 0.1)
    check(net, [recording(net, 170)], free_run=free_run)


@pytest.mark.parametrize("free_run", [False, 100])
def test_a_sample_of_the_rows_estimates_the_hessian_and_keeps_the_gradient(free_run):
    """The outputs are measured at every fourth step, which a fixed stride of four would always take or always miss."""
    net = narx().mutate(1, 0.1)
    X, Y = recording(net, 8000)[:2]
    if free_run:
        Y[20:][np.arange(len(Y) - 20) % 4 > 0] = np.nan
    objective, samples, _ = prepare(net.copy(), SQUARED, X, Y, free_run=free_run or None)
    job = Job(net.topology, net.params, objective, samples)
    (evaluation := evaluation_of(job))()
    exact, sampled = (
        curvature.Curvature(job, evaluation if free_run else None, stride)() for stride in (1, 4)
    )
    assert_allclose(sampled[0], exact[0], atol=1e-12)
    assert 0 < np.linalg.norm(np.triu(sampled[1] - exact[1])) < 0.3 * np.linalg.norm(np.triu(exact[1]))


def test_feedback_from_further_back_than_a_block_is_long():
    net = sg.NARX([1, 1], ["tanh"], [0], [1, 90], dtype=np.float64, seed=0).mutate(1, 0.5)
    check(net, [recording(net, 330)], free_run=True)


@pytest.mark.parametrize("free_run", [False, 50])
def test_single_precision_agrees_with_double(free_run):
    single, double = narx(dtype=np.float32).mutate(1, 0.1), narx().mutate(1, 0.1)
    data = [recording(double, 170)]
    rough, exact = (found(net, data, free_run=free_run) for net in (single, double))
    assert_allclose(rough[1:3], exact[1:3], atol=1e-4)
    assert_allclose(np.triu(rough[3]), np.triu(exact[3]), atol=1e-4)


@pytest.mark.parametrize(
    ("free_run", "batch", "steps"), [(False, 6, 4), (5, None, 1), (5, 2, 2.5), (5, 1, 5)]
)
def test_first_order_trainers_follow_the_same_gradient(free_run, batch, steps):
    """The steps are so short that all the batches see the same weights, to about eight digits."""
    net = narx().mutate(1, 0.1)
    (X, Y, weights), moved = recording(net, 27), net.copy()
    options = {"epochs": 1, "batch_size": batch, "free_run": free_run, "row_weights": weights}
    sg.fit(moved, X, Y, sg.Nesterov(1e-9, 0), **options)
    gradient = expected(net, [(X, Y, weights)], free_run=free_run)[1]
    assert_allclose((net.params - moved.params) / (1e-9 * steps), gradient, rtol=1e-5, atol=1e-6)
