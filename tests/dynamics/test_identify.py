"""What `identify` finds, judged on recordings that it never saw."""

import signal
import threading

import numpy as np
import pytest
from dynamics.plants import NOISE, error, identify, plant, series, without
from numpy.testing import assert_allclose
from training.by_hand import standing

import sengi as sg
from sengi.dynamics import crew, finishing, growth, linear, trials
from sengi.dynamics.folds import make_folds
from sengi.dynamics.work import Work
from sengi.training.trainers.marquardt import Marquardt

U, Y = plant()
UNSEEN = plant(seed=1)


@pytest.fixture(scope="module")
def model():
    return identify(U, Y, effort=0.1)


def test_a_nonlinear_plant_is_simulated_down_to_its_noise(model):
    assert model.report.verdict == "network"
    assert error(model, *UNSEEN) < 1.5 * NOISE


def test_both_errors_are_reported_beside_the_baselines(model):
    free_run, one_step = model.report.free_run, model.report.one_step
    assert free_run["model"] < free_run["linear"] < free_run["mean"]
    assert free_run["model"] == pytest.approx([error(model, *UNSEEN)], rel=0.3)
    assert free_run["mean"] == pytest.approx([Y.std()], rel=0.2)
    changes = np.diff(Y)[-model.report.held_out_steps :]
    assert one_step["last_value"] == pytest.approx([np.sqrt(np.mean(changes**2))])
    assert all(words in repr(model) for words in ("one step", "free run", "linear ARX", "last value"))


@pytest.fixture
def _with_threads(monkeypatch):
    """Even for the least work, and on one core."""
    monkeypatch.setattr(crew, "usable", int)
    for module in (linear, trials):
        monkeypatch.setattr(module, "_WORTH_A_THREAD", 0)


@pytest.mark.usefixtures("_with_threads")
def test_the_seed_fixes_the_model_and_threads_do_not_matter(model):
    again = identify(U, Y, effort=0.1, threads=3)
    assert (standing(again), again.report) == (standing(model), model.report)


def test_effort_bounds_the_work_whatever_the_outputs(monkeypatch):
    searches, spend = set(), Work.spend
    monkeypatch.setattr(Work, "spend", lambda work, cycles: (searches.add(work), spend(work, cycles)))
    y = np.column_stack([plant(pole=pole)[1] for pole in np.linspace(0.3, 0.8, 10)])
    found = identify(U, y + np.random.default_rng(1).normal(0, NOISE, y.shape), effort=0.005)
    assert found.report.verdict != "mean"
    assert [0 < work.spent <= work.budget <= 0.005 * 8e11 for work in searches] == [True, True]


def test_units_and_offsets_do_not_matter(model):
    odd, u = identify(1e-30 * (U + 100), 1e40 * (Y - 100), effort=0.1), UNSEEN[0]
    assert_allclose(odd.predict(1e-30 * (u + 100)) / 1e40 + 100, model.predict(u), atol=NOISE / 4)
    assert odd.report.free_run["model"][0] / 1e40 == pytest.approx(
        model.report.free_run["model"][0], rel=0.05
    )


def test_fitting_further_drops_the_report_from_that_copy_alone(model):
    twin = model.copy()
    sg.fit(twin, *UNSEEN, "lbfgs", epochs=1, free_run=True)
    assert twin.report is None
    assert model.report is not None


def test_a_fit_that_would_spoil_the_model_is_undone(model):
    twin = model.copy()
    with pytest.raises(sg.InputError, match=r"would spoil.*sg\.identify"):
        sg.fit(twin, U[:30], Y[:30], sg.Adam(0.1), epochs=50)
    assert (standing(twin), twin.report) == (standing(model), model.report)


def test_a_linear_plant_with_dead_time_gets_a_linear_model_that_waits():
    model = identify(*plant(300, saturating=False, delay=12), effort=0.1, structure="narx")
    assert (model.report.verdict, len(model.weights)) == ("linear", 1)
    assert 10 <= model.input_lags[0] <= 12
    assert error(model, *plant(seed=1, saturating=False, delay=12)) < 1.3 * NOISE


@pytest.mark.parametrize(
    ("u", "y"),
    [(U, np.random.default_rng(1).normal(size=200)), (U, np.full(200, 5)), (None, np.zeros(40))],
    ids=["noise", "constant output", "constant series"],
)
def test_where_nothing_beats_the_mean_it_says_so_and_gives_that(u, y):
    model = identify(u, y, effort=0.1)
    assert model.report.verdict == "mean"
    assert_allclose(
        model.forecast(y, 5) if u is None else model.predict(UNSEEN[0]), y.mean(), atol=0.01 * y.std() + 1e-9
    )


def test_a_constant_input_has_no_effect():
    model = identify(np.ones(200), Y)
    assert_allclose(model.predict(U, Y[:50]), model.predict(np.ones(200), Y[:50]), atol=1e-9)


def test_an_integrator_holds_far_outside_the_range_of_the_data():
    model, (u, y) = identify(*plant(saturating=False, pole=1)), plant(seed=1, saturating=False, pole=1)
    assert error(model, u, y + 1000) < 0.1 * y.std()


def test_several_inputs_and_outputs():
    def coupled(seed):
        (u1, y1), (u2, y2) = (plant(seed=seed + delay, saturating=False, delay=delay) for delay in (1, 3))
        return np.column_stack([u1, u2, np.ones(200)]), np.column_stack([y1, y2 - y1])

    assert error(identify(*coupled(0)), *coupled(10)) < 2 * NOISE


def test_many_short_recordings():
    u, y = zip(*(plant(9 + seed % 3, seed + 2) for seed in range(20)), strict=True)
    assert error(identify(u, y, effort=0.1), *UNSEEN) < 2 * NOISE


def test_outputs_measured_only_every_third_step():
    model = identify(U, without(Y, np.arange(200) % 3 > 0), effort=0.1)
    assert error(model, *UNSEEN) < 0.25 * Y.std()


def test_a_long_record_is_judged_on_its_last_eighth(monkeypatch):
    """The rest of it would count as short, and the mean of four folds' networks never sees that eighth."""
    folds = []
    monkeypatch.setattr(trials, "make_folds", lambda *a, **k: folds.extend(make_folds(*a, **k)) or folds)
    model = identify(*plant(6500, saturating=False))
    assert len(folds) == 1
    assert 750 < model.report.held_out_steps <= 6500 / 8
    assert error(model, *plant(seed=1, saturating=False)) < 1.2 * NOISE


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_about_their_level(level):
    model, y = identify(None, series(800)), series(3000, 1)
    inside = []
    for start in range(100, 2990, 10):
        low, high = model.forecast_interval(y[start - 100 : start], 10, level)
        inside.append((low[:, 0] < y[start : start + 10]) & (y[start : start + 10] < high[:, 0]))
    assert np.mean(inside) == pytest.approx(level, abs=0.05)
    assert np.mean(inside, axis=0)[0] == pytest.approx(level, abs=0.1)


def test_a_chaotic_series_gets_a_network_whose_forecasts_stay_bounded():
    y = [0.3]
    for _ in range(204):
        y.append(3.9 * y[-1] * (1 - y[-1]))
    forecast = identify(None, y[:200], effort=0.1).forecast(y[:200], 2000)[:, 0]
    assert_allclose(forecast[:5], y[200:], atol=0.01)
    assert abs(forecast).max() < 1.1


def test_each_kind_of_interval_points_to_the_other(model):
    with pytest.raises(sg.InputError, match="use predict_interval"):
        model.forecast_interval(Y, 3)
    with pytest.raises(sg.InputError, match="use forecast_interval"):
        identify(None, Y).predict_interval(None, Y)


def press_ctrl_c(monkeypatch, owner, name, *calls):
    """Interrupt those calls of a function, counted from 1. The list that is returned counts them all."""
    function, seen = getattr(owner, name), []

    def interruptible(*arguments):
        seen.append(1)
        if len(seen) in calls:
            raise KeyboardInterrupt
        return function(*arguments)

    monkeypatch.setattr(owner, name, interruptible)
    return seen


@pytest.mark.parametrize(
    ("owner", "name", "verdict"),
    [(Marquardt, "epoch", "linear"), (growth, "grown", "network")],
    ids=["early", "late"],
)
def test_ctrl_c_gives_the_best_model_so_far_and_says_so(owner, name, verdict, monkeypatch, tmp_path):
    seen = press_ctrl_c(monkeypatch, owner, name, 1)
    sg.save(identify(U, Y, effort=0.1), tmp_path / "so far.sengi")
    found = sg.load(tmp_path / "so far.sengi")
    assert (len(seen), found.report.interrupted, found.report.verdict) == (1, True, verdict)
    assert found.report.free_run["model"] == pytest.approx([error(found, *UNSEEN)], rel=0.3)
    assert "interrupted" in repr(found)
    assert "No network did" not in repr(found)


@pytest.mark.usefixtures("_with_threads")
def test_ctrl_c_stops_the_fits_in_other_threads(monkeypatch):
    epoch, seen, before = Marquardt.epoch, [], threading.active_count()

    def interrupting(*arguments):
        seen.append(first := object())
        if seen[0] is first:
            signal.raise_signal(signal.SIGINT)
        return epoch(*arguments)

    monkeypatch.setattr(Marquardt, "epoch", interrupting)
    found = identify(U, Y, effort=0.1, threads=2)
    assert (found.report.interrupted, found.report.verdict, threading.active_count()) == (
        True,
        "linear",
        before,
    )


def test_ctrl_c_in_a_lone_series_leaves_intervals(monkeypatch):
    press_ctrl_c(monkeypatch, linear, "least_squares", 3)
    found = identify(None, Y)
    assert found.report.interrupted
    assert np.less(*found.forecast_interval(Y, 3)).all()


@pytest.mark.parametrize("call", [1, 2], ids=["twin", "whole"])
def test_ctrl_c_after_a_search_keeps_what_it_found(call, monkeypatch):
    press_ctrl_c(monkeypatch, finishing.Findings, "fitted_to", call)
    found = identify(U, Y, effort=0.1)
    assert (found.report.interrupted, found.report.verdict) == (True, "network")
    assert error(found, *UNSEEN) < 2 * NOISE


def test_ctrl_c_is_raised_before_any_model_and_when_pressed_again(monkeypatch):
    press_ctrl_c(monkeypatch, linear, "least_squares", 1, 3)
    press_ctrl_c(monkeypatch, finishing, "_error", 1)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            identify(U, Y)
