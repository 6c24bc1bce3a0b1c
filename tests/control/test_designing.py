"""`Track`, the closed loop's gradient, and `design_controller`."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from made_plants import in_other_units, made
from numpy.testing import assert_allclose, assert_array_equal

import sengi as sg
from sengi.control.laws import Gains, network_law, pi_law, trainable
from sengi.control.loop import ClosedLoop, Episodes

RANGES = [(0.6, 1.8)], [(0.5, 1.6)]
GAINS = Gains(np.array([[0.5]]), np.array([[0.1]]), 0.4)


@pytest.fixture(scope="module")
def task(plant):
    return sg.tasks.Track(plant, *RANGES)


@pytest.fixture(scope="module")
def controller(plant):
    return sg.design_controller(plant, *RANGES, effort=0.07)


def on_the_true_tank(controller, setpoints, load=0.0):
    stream, level, before, levels, valves = controller.stream(), 1.0, 1.0, [], []
    for setpoint in setpoints:
        levels.append(level)
        valves.append(stream.step([setpoint, level])[0])
        level, before = level + 0.4 * (before + load - np.sqrt(level)), valves[-1]
    return np.array(levels), np.array(valves)


def test_the_network_beats_pi_on_the_true_plant_within_its_limits(plant, controller):
    setpoints, pi = np.repeat([1.7, 0.7, 1.2, 1.4, 0.8], 40), sg.design_controller(plant, *RANGES, law="pi")
    (levels, valves), (rival, _) = (on_the_true_tank(law, setpoints) for law in (controller, pi))
    assert (controller.report.law, pi.report.law) == ("network", "pi")
    assert abs(levels - setpoints).sum() < 0.95 * abs(rival - setpoints).sum()
    assert (valves.min(), valves.max()) == pytest.approx((0.5, 1.6), abs=1e-15)
    assert 0.5 <= valves.min() < valves.max() <= 1.6


def test_a_load_leaves_no_offset_and_a_setpoint_out_of_reach_no_windup(controller):
    levels, _ = on_the_true_tank(controller, np.repeat([5, 1.2], [2000, 600]), load=0.1)
    assert abs(levels[2040:] - 1.2).max() < 0.05
    assert abs(levels[-1] - 1.2) < 1e-4


def test_the_reported_pi_gains_are_those_of_the_textbook_law(plant):
    pi = sg.design_controller(plant, *RANGES, law="pi")
    valves = pi.predict([[1.2, 1.2], *[[1.2, 1.19]] * 3])[:, 0]
    assert_allclose(
        valves[1:] - valves[0], 0.01 * (pi.report.proportional[0][0] + pi.report.integral[0][0] * np.r_[1:4])
    )


def test_a_controller_saves_exports_and_forgets_its_report_when_changed(controller, tmp_path):
    sg.save(controller, tmp_path / "loop.sengi")
    loaded = sg.load(tmp_path / "loop.sengi")
    assert (repr(loaded), loaded.input_names) == (repr(controller), ("level_setpoint", "level"))
    assert sg.export(loaded, tmp_path / "loop.c", check=True).error < 1e-5
    assert "SAMPLE_TIME 0.5" in (tmp_path / "loop.h").read_text()
    assert loaded.mutate(1).report is None


def test_a_seed_fixes_the_design(plant):
    assert_array_equal(*(sg.design_controller(plant, *RANGES, effort=0.001, seed=3).params for _ in range(2)))


def test_the_rig_is_the_plant_a_step_ahead_with_its_costs(plant, task):
    rig, u = task.rig, np.repeat(np.random.default_rng(0).uniform(0.7, 1.3, 40), 3)
    (offset, scale), actions = (
        (side[0] for side in rig.scaling.inputs),
        rig.scaling.outputs.applied(u[:, None]),
    )
    given = rig.network.predict(np.hstack([actions, np.full((120, 1), 0.1), np.zeros((120, 6))]))[80:-1]
    y = (plant.predict(u)[81:, 0] - offset) / scale
    assert_allclose(given[:, 1], y, atol=1e-4)
    costs = abs(y - 0.1) + 0.1 * abs(np.diff(actions[79:-1, 0]))
    assert_allclose(abs(given[:, 2:]).sum(axis=1) - rig.least_cost, costs, atol=1e-4)


def test_track_and_the_closed_loop_agree(task):
    law = pi_law(task.rig, GAINS)
    episodes = Episodes.drawn(task.rig, task.steps, 2048, np.random.default_rng(0))
    cost = ClosedLoop(task.rig, law, task.steps, 2048).play(law.params, episodes)
    assert -pickle.loads(pickle.dumps(task)).evaluate(law, episodes=2048) == pytest.approx(cost, rel=0.05)


def test_the_gradient_through_the_plant_agrees_with_finite_differences(task):
    random = np.random.default_rng(0)
    law = network_law(task.rig, GAINS, np.zeros(11), np.eye(11), random)
    mask, episodes = trainable(law, task.rig), Episodes.drawn(task.rig, 40, 4, random)
    loop, (shift, direction) = (
        ClosedLoop(task.rig, law, 40, 4, np.float64),
        mask * random.normal(size=(2, len(mask))),
    )
    params = law.params + 0.05 * shift
    rise = loop.play(params + 1e-7 * direction, episodes) - loop.play(params - 1e-7 * direction, episodes)
    loop.play(params, episodes)
    assert loop.gradient() @ direction == pytest.approx(rise / 2e-7, rel=1e-4)


def test_any_network_can_be_evolved_on_track(task):
    result = sg.evolve(sg.MLP([2, 1], ["ident"], seed=0), task, generations=5, population=64)
    assert result.fitness > -0.2
    assert 0.5 <= result.best.act([9, 0])[0] <= 1.6


@pytest.mark.parametrize(
    "model",
    [made({1: 1}, {2: -0.1}), made({1: 1.03}, {1: 0.2}), in_other_units(made({1: 0.5}, {0: 0.5}))],
    ids=["an integrator", "unstable", "at once"],
)
def test_other_kinds_of_plant_are_held(model):
    low, high = model.scaling_or_neutral.outputs.undone(np.array([[-1], [1]]))[:, 0]
    law, stream = sg.design_controller(model, [(low, high)], effort=0.01).stream(), model.stream()
    y, is_quick = stream.state[:1], 0 in model.input_lags
    for _ in range(500):
        y = stream.step(u := law.step([high, *y]))
        y = y if is_quick else model.advance(stream.state, u)[1]
    assert y == pytest.approx([high], abs=0.01)


def test_an_output_may_be_left_free_and_an_input_held_still(with_states):
    with pytest.raises(sg.InputError, match="which may move"):
        sg.design_controller(with_states, [(0.8, 1.4), None])
    controller = sg.design_controller(with_states, [(0.8, 1.4), None], [None, (1.1, 1.1)], effort=0.01)
    assert controller.input_names == ("p_setpoint", "p", "q")
    inputs = controller.predict(np.random.default_rng(0).uniform(0, 3, (50, 3)))
    assert (inputs[:, 1] == 1.1).all()
    assert np.ptp(inputs[:, 0]) > 0.5


def test_limits_are_cut_to_the_data(plant):
    task = sg.tasks.Track(plant, RANGES[0], [(0, 9)])
    assert 0.4 < task.actions.low[0] < task.actions.high[0] < 1.7
    assert "'valve' is kept from" in task.note


@pytest.mark.parametrize(
    ("setpoints", "actions", "cause"),
    [
        ([(1, 5)], None, "'level' run from 1 to 5, but the log only went from .* not trusted that far"),
        (
            [(1, 1.8)],
            [(0.5, 1.1)],
            r"cannot hold 'level' at 1.4 .* nearest .* at 1.2\d*, with 'valve' at 1.1",
        ),
        ([(1, 1.8)], [(3, 4)], "not trusted there"),
        ([(1, 1.8)], [(1, 1)], "0 inputs that can move"),
        ([(2, 1)], None, "low end first"),
        ([(1, np.nan)], None, "must be a number"),
        ((1, 2), None, r"a \(low, high\) or None for each of 'level'"),
        ([None], None, "No output has a setpoint"),
    ],
)
def test_what_cannot_be_done_is_refused(plant, setpoints, actions, cause):
    with pytest.raises(sg.InputError, match=cause):
        sg.tasks.Track(plant, setpoints, actions)


def test_a_model_that_cannot_guide_a_controller_is_refused(plant):
    with pytest.raises(sg.InputError, match="from identify"):
        sg.tasks.Track(sg.MLP([1, 1], ["ident"]), [(0, 1)])
    for change, cause in (
        ({"trusted_steps": 1}, "trusted for 1 free step"),
        ({"verdict": "mean"}, "no effect"),
    ):
        doubted = plant.copy()
        doubted.report = replace(plant.report, **change)
        with pytest.raises(sg.InputError, match=cause):
            sg.tasks.Track(doubted, *RANGES)
