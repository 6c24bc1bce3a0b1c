"""Steady states, linear approximations, step tests and residual tests."""

import numpy as np
import pytest
from made_plants import in_other_units, made, valve
from numpy.testing import assert_allclose
from scipy import signal

import sengi as sg
from sengi.control.portrait import Portrait
from sengi.control.residuals import residual_tests
from sengi.reading.logs import read_training_log

LAG = {1: 0.8}, {4: 0.6}
BISTABLE = {"feedback": {1: 0.5}, "inputs": {1: 0.1}, "bend": (0.5, 3)}


def test_the_steady_state_is_where_a_long_run_ends(either):
    u = np.full(either.topology.inputs, 1.1)
    assert_allclose(either.steady_state(u), either.predict(np.tile(u, (3000, 1)))[-1], rtol=1e-9)
    assert either.steady_state([u, u]).shape == (2, either.topology.outputs)


def test_the_steady_states_of_a_tank_are_those_of_its_law(plant):
    assert_allclose(plant.steady_state([0.8, 1.0, 1.3])[:, 0], [0.64, 1, 1.69], atol=0.03)


def test_the_linear_model_follows_small_changes(either):
    u = np.full(either.topology.inputs, 1.1)
    changes = 1e-5 * np.random.default_rng(0).normal(size=(60, len(u)))
    run = either.predict(np.vstack([np.tile(u, (3000, 1)), u + changes]))[3000:] - either.steady_state(u)
    assert_allclose(signal.dlsim(either.linearize(u), changes)[1], run, atol=1e-9)


def test_the_linear_model_has_the_units_and_the_sample_time_for_python_control():
    control = pytest.importorskip("control")
    linear = in_other_units(made(*LAG, sample_time=0.25)).linearize(55)
    system = control.ss(linear.A, linear.B, linear.C, linear.D, linear.dt)
    assert (system.dt, system.dcgain(), abs(system.poles()).max()) == pytest.approx((0.25, 3 * 4 / 10, 0.8))


def test_several_steady_states_are_named_and_one_can_be_chosen():
    model = made(**BISTABLE)
    with pytest.raises(sg.InputError, match=r"2 steady states at these inputs: -0.9949 and 0.9949"):
        model.steady_state(0)
    assert model.steady_state(0, near=0.2) == pytest.approx(0.99490, abs=1e-5)
    assert model.linearize(0, near=0.01).A[0, 0] == pytest.approx(2)
    assert model.steady_state(5).shape == (1,)
    assert "several steady states" in Portrait(model).describe()[-1]


@pytest.mark.parametrize(("pole", "cause"), [(1, "integrates"), (1.05, "runs away"), (-1.2, "swings")])
def test_without_a_steady_state_it_says_why_and_still_linearizes(pole, cause):
    model = made({1: pole}, {1: 0.1})
    with pytest.raises(sg.InputError, match=f"no steady state.*{cause}"):
        model.steady_state(0.5)
    assert model.linearize(0.5).A[0, 0] == pytest.approx(pole)


def test_a_lone_series_has_a_steady_state():
    y = 10 + signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=400))
    model = sg.identify(None, y, effort=0.001)
    assert_allclose(model.steady_state(), model.forecast(y, 2000)[-1])
    assert model.linearize().B.shape == (model.warmup, 0)


@pytest.mark.parametrize("u", [[[1, 2]], np.nan, "open", None])
def test_bad_inputs_are_refused(u):
    with pytest.raises(sg.InputError, match=r"^u"):
        made(*LAG).steady_state(u)


def test_the_gain_the_dead_time_and_the_settling_time_of_a_lag():
    """0.8¹⁸ is the first power under 2%, and the response begins at step 4."""
    lines = Portrait(in_other_units(made(*LAG, sample_time=0.5))).describe()
    assert lines[1].endswith("gain 1.2, dead time 1.5 (3 steps), settling time 10.5 (21 steps)")
    assert (
        "ramps with a gain of 0.1 in a step, dead time 2 steps"
        in Portrait(made({1: 1}, {3: 0.1})).describe()[1]
    )


def test_the_bode_plot_is_scipys(with_states):
    portrait = Portrait(with_states)
    linear = with_states.linearize(with_states.scaling.inputs.undone(with_states.logged.inputs.mean(axis=0)))
    tops, bottom = signal.ss2tf(linear.A, linear.B, linear.C, linear.D, input=1)
    expected = signal.freqz(tops[0], bottom, 2 * np.pi * portrait.frequencies)[1]
    assert_allclose(portrait.bode(1)["middle"][:, 0], expected, rtol=1e-4, atol=1e-8)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (made(*LAG), ["much the same", "rises in a straight line", "period over 2"]),
        (made({1: 1.6, 2: -0.9}, {1: -0.3}), ["overshoots", "falls", "swings most at a period of 11"]),
        (made({1: 0.8}, {1: -0.5, 2: 0.7}), ["wrong way"]),
        (made({1: 0.3}, {1: 0.3}, bend=(0.4, 1.2)), ["greatest at middle", "along a curve"]),
        (made(**BISTABLE), ["depends on where it has been"]),
        (made({1: 1}, {1: 0.1}), ["no static curve", "as for any integrator"]),
        (made({1: 1.05}, {1: 0.1}), ["needs feedback", "does not settle"]),
    ],
)
def test_the_verdicts(model, words):
    portrait = Portrait(model)
    u, y, is_stable = portrait.static_curve(0)
    said = portrait.judge_steps(portrait.step_tests(0)[0], 0, 0) + portrait.judge_curve(
        u, y[:, 0], is_stable, 0
    )
    said += portrait.judge_bode(portrait.bode(0)["middle"][:, 0])
    assert [word for word in words if word not in said] == []


@pytest.mark.parametrize(
    ("gain", "memory", "passes"),
    [(0.6, 0, (True, True)), (0.6, 0.97, (False, True)), (0.5, 0, (False, False))],
)
def test_residual_tests_tell_noise_from_a_disturbance_and_from_a_wrong_model(gain, memory, passes, tmp_path):
    u = valve(1500, 0) - 1
    noise = signal.lfilter(
        [1, 2 * memory, memory], [1, -memory], np.random.default_rng(1).normal(0, 0.02, 1500)
    )
    y = signal.lfilter([0, 0, 0, 0, gain], [1, -0.8], u) + noise
    np.savetxt(tmp_path / "log.csv", np.column_stack([u, y]), delimiter=",", header="u,y", comments="")
    log = read_training_log(sg.read_table(tmp_path / "log.csv"), ["u"], ["y"], False)
    (tests,) = residual_tests(made(*LAG), [log], 1, 1)
    assert (tests.own_verdict.startswith("Passed"), tests.input_verdict(0).startswith("Passed")) == passes
