"""Levenberg–Marquardt and L-BFGS."""

import tracemalloc

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from training.by_hand import SECOND_ORDER, mlp, narx, standing, table, tdmlp

import sengi as sg
from sengi.training.data import blocks
from sengi.training.plan import TRAINERS
from sengi.training.trainers import curvature

X, Y = table()
BAYESIAN = sg.LevenbergMarquardt(bayesian=True)


@pytest.mark.parametrize("name", SECOND_ORDER)
class TestBoth:
    @pytest.mark.parametrize("decay", [0, 0.1])
    def test_it_converges_on_the_ridge_solution(self, name, decay):
        net, design = sg.MLP([3, 2], ["ident"], dtype=np.float64, seed=0), np.column_stack([X, np.ones(40)])
        result = sg.fit(net, X, Y, type(TRAINERS[name])(weight_decay=decay), scale=False)
        solution = np.linalg.solve(design.T @ design + decay * Y.size * np.eye(4), design.T @ Y)
        assert result.reason == "converged"
        assert_allclose(net.params, solution.ravel(), atol=1e-5)

    def test_the_loss_never_rises_and_is_that_of_the_predictions(self, name, dtype):
        net = mlp(1, dtype=dtype)
        history = sg.fit(net, X, 30 * Y[:, :1], name, epochs=20, validation=(X, 30 * Y[:, :1])).history
        losses = [epoch.loss for epoch in history]
        assert losses == sorted(losses, reverse=True)
        assert losses == pytest.approx([epoch.validation_loss for epoch in history], rel=1e-4)
        assert losses[-1] == pytest.approx(np.mean((net.predict(X) - 30 * Y[:, :1]) ** 2), rel=1e-3)

    @pytest.mark.parametrize("rows", [1, 2, 5])
    def test_more_weights_than_rows(self, name, rows, dtype):
        net = mlp(dtype=dtype)
        sg.fit(net, X[:rows], 100 + Y[:rows], name)
        assert_allclose(net.predict(X[:rows]), 100 + Y[:rows], atol=1e-3)

    def test_a_constant_column_and_a_constant_target(self, name):
        net, inputs = mlp(), np.column_stack([X[:, :2], np.full(40, 0.1)])
        sg.fit(net, inputs, np.column_stack([Y[:, 0], np.full(40, 1e6)]), name, epochs=40)
        assert np.std(net.predict(inputs)[:, 0] - Y[:, 0]) < 0.1
        assert_allclose(net.predict(X)[:, 1], 1e6)

    @pytest.mark.parametrize(("build", "free_run"), [(mlp, False), (narx, False), (narx, 10)])
    def test_units_and_offsets_change_nothing(self, name, build, free_run):
        plain, odd = build(), build()
        sg.fit(plain, X, Y, name, epochs=4, free_run=free_run)
        sg.fit(odd, 1e-20 * (X + 1e3), 1e30 * (Y - 1e3), name, epochs=4, free_run=free_run)
        assert_allclose(odd.predict(1e-20 * (X + 1e3)) / 1e30 + 1e3, plain.predict(X), atol=1e-6)

    @pytest.mark.parametrize("build", [mlp, tdmlp, narx])
    def test_threads_change_nothing(self, name, build, monkeypatch):
        for module in (blocks, curvature):
            monkeypatch.setattr(module, "_SHARD_WORK", 1)
        nets, options = [build(), build()], {"epochs": 3, "free_run": build is narx and 100}
        for threads, net in enumerate(nets, 1):
            sg.fit(net, *table(3000), name, threads=threads, **options)
        assert standing(nets[0]) == standing(nets[1])

    @pytest.mark.parametrize(
        ("dropout", "options", "message"), [(0.1, {}, "dropout"), (0, {"schedule": "cosine"}, "no schedule")]
    )
    def test_what_it_cannot_use_is_refused(self, name, dropout, options, message):
        with pytest.raises(sg.InputError, match=message):
            sg.fit(mlp(dropout=dropout), X, Y, name, **options)


@pytest.mark.parametrize("trainer", [*SECOND_ORDER, BAYESIAN], ids=[*SECOND_ORDER, "bayesian"])
def test_a_weight_of_two_is_the_row_twice_and_zero_is_no_row(trainer):
    net, twin, weights = mlp(), mlp(), np.arange(40) % 3
    sg.fit(net, X, Y, trainer, epochs=5, row_weights=weights)
    sg.fit(twin, X.repeat(weights, axis=0), Y.repeat(weights, axis=0), trainer, epochs=5)
    assert_allclose(net.predict(X), twin.predict(X), atol=1e-7)


def test_the_jacobian_is_never_held_whole():
    data = table(40_000)

    def peak(rows):
        net = sg.MLP([3, 20, 2], ["tanh", "ident"], seed=0)
        tracemalloc.start()
        try:
            sg.fit(net, data[0][:rows], data[1][:rows], sg.LevenbergMarquardt(), epochs=1)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(40_000)  # compiles
    # A row of the data takes 20 bytes and a few indices. Its rows of the Jacobian would take 976.
    assert (peak(40_000) - peak(20_000)) / 20_000 < 80


def test_too_large_a_problem_is_refused_with_the_memory_it_would_need():
    net = sg.MLP([3, 200, 200, 2], ["tanh", "tanh", "ident"], seed=0)
    with pytest.raises(sg.InputError, match=r"has 41,402.* would need \d+\.\d GB"):
        sg.fit(net, X, Y, sg.LevenbergMarquardt())
    assert net.origin == "drawn"


def noisy_curve(trainer):
    x = np.linspace(-3, 3, 36)[:, None]
    y = np.sin(x) + np.random.default_rng(0).normal(0, 0.2, x.shape)
    net = sg.MLP([1, 15, 1], ["tanh", "ident"], dtype=np.float64, seed=0)
    return net, x, y, sg.fit(net, x, y, trainer, epochs=400)


def test_the_evidence_stops_a_large_network_from_fitting_the_noise():
    grid = np.linspace(-3, 3, 200)[:, None]
    nets = [noisy_curve(trainer)[0] for trainer in (BAYESIAN, sg.LevenbergMarquardt())]
    bayesian, plain = (np.std(net.predict(grid) - np.sin(grid)) for net in nets)
    assert bayesian < 0.12 < plain


def test_the_effective_parameters_are_mackays_sum_over_eigenvalues():
    net, x, y, result = noisy_curve(BAYESIAN)
    x, y = ((data - offset) / scale for data, (offset, scale) in zip((x, y), net.scaling, strict=True))
    w, gamma = net.params, result.effective_parameters
    J = reference.finite_differences(lambda params: reference.forward(net, x, params)[:, 0], w).T
    errors = (reference.forward(net, x) - y)[:, 0]
    ratio = gamma / (w @ w) * (errors @ errors) / (len(x) - gamma)  # α / β
    eigenvalues = np.linalg.eigvalsh(J.T @ J)
    assert 3 < gamma < 10
    assert gamma == pytest.approx(np.sum(eigenvalues / (eigenvalues + ratio)), rel=0.01)
    assert_allclose(J.T @ errors, -ratio * w, atol=0.01)
    assert f"Effective parameters: {gamma:.1f}" in repr(result)


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_the_evidence_copes_with_a_few_rows(rows, dtype):
    net = mlp(dtype=dtype)
    result = sg.fit(net, X[:rows], Y[:rows], BAYESIAN)
    assert 0 <= result.effective_parameters <= Y[:rows].size + 0.01
    assert np.mean((net.predict(X[:rows]) - Y[:rows]) ** 2) <= Y[:rows].var(axis=0).mean() + 1e-6


def test_the_evidence_needs_the_squared_error_and_sets_the_decay_itself():
    with pytest.raises(sg.InputError, match="needs loss='mse'"):
        sg.fit(mlp(), X, Y, BAYESIAN, loss="mae")
    with pytest.raises(sg.InputError, match="finds the weight decay itself"):
        sg.LevenbergMarquardt(bayesian=True, weight_decay=0.1)
