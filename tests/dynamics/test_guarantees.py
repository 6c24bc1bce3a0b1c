"""What holds of every identified plant: it is stable, it is the plant, and its errors are honest."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from dynamics.plants import NOISE, error, identify, plant, without
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import sengi as sg
from sengi.dynamics import narx, state_space
from sengi.dynamics.condensing import condensed
from sengi.dynamics.finishing import Findings
from sengi.dynamics.folds import Span
from sengi.dynamics.lags import Lags, Pattern
from sengi.dynamics.records import read_records
from sengi.dynamics.regimes import _fails_in_long_runs
from sengi.dynamics.stability import Confinement, Loop, pole_radius
from sengi.dynamics.trials import Candidate

U, Y = plant(400, saturating=False)
UNSEEN = plant(2000, 1, saturating=False)


@pytest.fixture(scope="module")
def model():
    return identify(U, Y, time=0.25 * np.arange(400))


def regulated(setpoints, dither=0, limit=np.inf):
    """A lag of gain 2 under a PI controller, with a drifting load."""
    random = np.random.default_rng(0)
    load = lfilter([1], [1, -0.9], random.normal(0, 0.02, len(setpoints)))
    (u, y), state, integral = np.zeros((2, len(setpoints))), 0.0, 0.0
    for t, setpoint in enumerate(setpoints):
        y[t] = state + load[t]
        integral += setpoint - y[t]
        u[t] = np.clip(0.8 * (setpoint - y[t]) + 0.1 * integral + dither * random.normal(), -limit, limit)
        state = 0.9 * state + 0.2 * u[t]
    return u, y


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.floats(-2, 2), min_size=1, max_size=5))
def test_poles_are_those_of_the_polynomial_and_can_be_drawn_in(weights):
    net = sg.NARX([1, 1], ["ident"], feedback_lags=range(1, len(weights) + 1), dtype="float64")
    net.params = [1, *weights, 0]
    radius = abs(np.roots([1, *np.negative(weights)])).max(initial=0)
    assert pole_radius(net.topology, net.params) == pytest.approx(radius, abs=1e-3)
    inside = Confinement(net.topology, 0.9).drawn_in(net.params)
    assert abs(np.roots([1, *-inside[1:-1]])).max(initial=0) == pytest.approx(min(radius, 0.9), abs=1e-3)


@pytest.mark.parametrize("measured", [False, True])
def test_the_slopes_of_a_pole_agree_with_finite_differences(measured):
    net = state_space.build(read_records(U, Y, None), Pattern(8, 1, dead_times=(1,), states=3), 2)
    params, loop = (
        np.random.default_rng(0).normal(0, 0.5, net.params.size),
        Loop(net.topology, measured=measured),
    )
    poles = loop.poles(params)
    differences = [
        loop.radius(params + step) - loop.radius(params - step) for step in 1e-6 * np.eye(len(params))
    ]
    assert_allclose(loop.slopes(params, poles[abs(poles).argmax()]), np.divide(differences, 2e-6), atol=1e-6)


def test_a_step_past_the_limit_is_brought_back_by_the_weights_that_cost_least():
    net = sg.NARX([1, 1], ["ident"], feedback_lags=[1, 2], dtype="float64")
    params = np.array([1, 1.5, -0.5, 0])  # poles at 1 and 0.5
    steered = Confinement(net.topology, 0.95).steered(params, lambda slopes: slopes / [1, 1e9, 1, 1])
    assert 0.93 < abs(np.roots([1, *-steered[1:-1]])).max() <= 0.95
    assert_allclose(steered[[0, 1, 3]], [1, 1.5, 0], atol=1e-6)


def test_a_mean_of_networks_is_condensed_to_the_units_that_matter():
    records, random = read_records(U, Y, None), np.random.default_rng(0)
    hidden, output = random.normal(size=(3, 3)), np.array([[0.2], [-0.1], [0.15]])
    member = narx.build(Lags((1,), (1,)), records, np.array([[0.3], [0.6], [0]]), hidden, output)
    small = condensed(narx.merged([member] * 10, records), records, 1e-4, 1000, one_step=False)
    assert small.topology.widths[1] == 3
    assert_allclose(small.predict(UNSEEN[0]), member.predict(UNSEEN[0]), atol=1e-3)
    assert condensed(member, records, 0, 12, one_step=False).params.size <= 12


@pytest.mark.parametrize("seed", range(3))
def test_a_short_drifting_log_gives_a_model_that_stays_bounded(seed):
    random = np.random.default_rng(seed)
    u = random.uniform(-1, 1, 4).repeat(30)
    y = lfilter([0, 0.02], [1, -0.98], u) + np.linspace(0, 0.5, 120) ** 2 + random.normal(0, 0.01, 120)
    found = identify(u, y, effort=0.1)
    assert abs(found.predict(random.uniform(-3, 3, 200).repeat(500))).max() < 1000 * y.std()
    assert not found.report.notes


def test_an_integrator_and_an_unstable_plant_are_named():
    assert "integrator" in repr(identify(*plant(saturating=False, pole=1)))
    u, y = zip(*(plant(40, seed, saturating=False, pole=1.08) for seed in range(12)), strict=True)
    assert "unstable" in repr(identify(u, y))


def test_an_integrating_network_is_given_up_if_one_fold_drifts_in_a_long_run(rng):
    records = read_records(*plant(400, saturating=False, pole=1), None)
    pattern = Pattern(1, 2, dead_times=(1,), integrating=(0,))
    linear = narx.least_squares(records, [Span(0, 0, 400)], pattern)
    sound = narx.with_more_units(linear, records, pattern, 2, rng)
    drifting = sound.copy()
    narx.weights_of(drifting)[0][-1] += 0.05

    def fails(*members):
        chosen = Candidate(members, pattern, 0, 0)
        return _fails_in_long_runs(Findings(SimpleNamespace(records=records), chosen, None, None))

    assert (fails(sound, sound), fails(sound, drifting)) == (False, True)


def test_an_input_acts_at_once_only_if_the_data_or_the_user_say_so(model):
    def first_response(found):
        return abs(np.diff(found.predict(np.r_[np.zeros(5000), 1])[-2:, 0]).item())

    at_once = plant(400, saturating=False, delay=0)
    assert first_response(model) < 1e-9 < first_response(identify(U, Y, feedthrough=True))
    assert first_response(identify(*at_once)) == pytest.approx(0.3, abs=0.02)
    assert first_response(identify(*at_once, feedthrough=False)) < 1e-9


def test_a_log_under_feedback_gives_the_plant():
    found, step = identify(*regulated(np.repeat([0, 1, 0.3, 0.3], 400))), np.r_[np.zeros(100), np.ones(60)]
    assert_allclose(
        found.predict(step, np.zeros(100))[100:, 0], lfilter([0, 0.2], [1, -0.9], step[100:]), atol=0.25
    )
    assert "under feedback" in repr(found)


@pytest.mark.parametrize("options", [{"dither": 0.03}, {"limit": 0.04}], ids=str)
def test_a_dither_or_a_saturation_shows_the_plant_too(options):
    found = identify(*regulated(np.zeros(2000), **options))
    assert "under feedback" in repr(found)
    assert found.predict(np.ones(3), np.zeros(1))[1, 0] > found.predict(np.zeros(3), np.zeros(1))[1, 0]


@pytest.mark.parametrize("missing", [[], [300]])
def test_a_log_that_shows_the_controller_alone_is_refused(missing):
    u, y = regulated(np.zeros(1600))
    with pytest.raises(sg.InputError, match=r"under feedback.*move the setpoint"):
        identify(u, without(y, missing))


@pytest.mark.parametrize("u", [np.sin(np.arange(400) / 10), np.random.default_rng(0).normal(size=400)])
def test_an_open_loop_test_of_a_quick_plant_is_not_taken_for_feedback(u):
    y = -2 * u + np.random.default_rng(1).normal(0, 0.01, 400)
    found = identify(u, y)
    assert "under feedback" not in repr(found)
    assert error(found, u, y) < 0.02


def test_a_plant_may_answer_each_step_with_a_pulse():
    u = np.random.default_rng(0).choice([-1, 0, 1], 12).repeat(60)
    y = lfilter([0, 3, -2.5], [1, -0.1], u) + np.random.default_rng(1).normal(0, 0.01, 720)
    assert not identify(u, y).report.notes


def test_a_quiet_end_does_not_flatter_the_report():
    u = np.r_[U[:250], np.zeros(150)]
    y = lfilter([0, 0.3], [1, -0.7], np.tanh(5 * u)) + np.random.default_rng(0).normal(0, 1e-3, 400)
    assert identify(u, y).report.free_run["model"][0] > 0.03


def test_an_error_that_was_not_measured_stays_so_in_a_file(tmp_path):
    sg.save(identify(U, np.column_stack([Y, without(Y, slice(280, None))])), tmp_path / "m.sengi")
    assert "unmeasured" in repr(sg.load(tmp_path / "m.sengi"))


def test_spikes_do_not_steer_the_fit():
    found = identify(U, Y + 30 * np.isin(np.arange(400), [50, 51, 200, 370]))
    assert "Left out 4 spikes" in repr(found)
    assert error(found, *UNSEEN) < 1.2 * NOISE


def test_the_graded_steps_choose_nothing():
    """They alone hold an offset, so a model that had learned from them would err by less."""
    report = identify(U, Y + 2 * (np.arange(400) >= 320), structure="narx").report
    assert report.free_run["model"][0] > 1.7


def test_bands_hold_their_level_and_are_not_much_wider(model):
    u, y = UNSEEN
    lower, upper = (bound[50:, 0] for bound in model.predict_interval(u, y[:50]))
    assert np.mean((lower < y[50:]) & (y[50:] < upper)) > 0.88
    assert np.mean(upper - lower) / 2 < 4 * NOISE
    assert_array_equal(model.predict_interval([u, u], [y[:50], y[:50]])[0][1][50:, 0], lower)


def test_bands_widen_outside_the_range_of_training_and_as_errors_accumulate(model):
    def widths(found, u, y):
        return -np.subtract(*found.predict_interval(u, y[:50]))[:, 0]

    assert widths(model, 3 * U, Y)[50:].mean() > 5 * widths(model, U, Y)[50:].mean()
    u, y = plant(600, saturating=False, pole=1)
    drifting = identify(u, y + np.random.default_rng(0).normal(0, 0.2, 600).cumsum())
    assert widths(drifting, u, y)[-1] > 3 * widths(drifting, u, y)[52]


def test_a_plant_that_drifts_away_is_trusted_for_a_short_run_alone(model):
    random = np.random.default_rng(0)
    u = random.normal(size=1500)
    report = identify(u, lfilter([0, 1], [1, -0.98], 0.5 * u + random.normal(size=1500))).report
    assert 2 <= report.trusted_steps <= 40
    assert report.by_horizon[1][0] == pytest.approx(1, rel=0.3)
    assert "by horizon" in repr(report)
    assert model.report.trusted_steps is None


def test_the_sample_time_is_kept_compared_and_exported(model, tmp_path):
    sg.save(model, tmp_path / "m.sengi")
    loaded = sg.load(tmp_path / "m.sengi")
    assert (loaded.sample_time, loaded.report) == (0.25, model.report)
    assert_array_equal(loaded.predict_interval(U), model.predict_interval(U))
    quick, slow = (pd.Series(U, pd.date_range("2024", periods=400, freq=step)) for step in ("250ms", "1s"))
    assert_array_equal(loaded.predict(quick), model.predict(U))
    with pytest.raises(sg.InputError, match=r"sample time of 1, but this model has 0\.25"):
        loaded.predict([quick, slow])
    with pytest.raises(sg.InputError, match="Y has a sample time"):
        sg.fit(loaded, U, slow)
    for name, words in (
        ("m.c", "M_SAMPLE_TIME 0.25"),
        ("m.mjs", "sampleTime = 0.25"),
        ("m.onnx", "sample_time"),
    ):
        sg.export(loaded, tmp_path / name)
        assert words.encode() in (tmp_path / name.replace(".c", ".h")).read_bytes()
