"""`design_controller`: from a plant's model to the better of a PI controller and a network."""

from typing import Literal, NamedTuple

import numpy as np

from sengi import checks
from sengi.control.controller import LAWS, SETPOINT, Controller, LoopReport, Marks
from sengi.control.duty import MOVE_COST
from sengi.control.judging import marks_of
from sengi.control.laws import Gains, pi_law
from sengi.control.rig import Rig
from sengi.control.track import Spans, Track
from sengi.control.tuning import trained_network, tuned_pi
from sengi.dynamics.model import IdentifiedModel
from sengi.errors import InputError
from sengi.network.network import Network
from sengi.network.ranges import Ranges
from sengi.training.progress import stage_bar
from sengi.training.serial_blas import serial_blas


class Design(NamedTuple):
    controller: Controller
    rig: Rig
    laws: dict[str, Network]


def design_controller(
    plant: IdentifiedModel,
    setpoints: Spans,
    actions: Spans | None = None,
    *,
    law: Literal["pi", "network"] | None = None,
    move_cost: float = MOVE_COST,
    effort: float = 1.0,
    progress: bool = False,
    seed: int = 0,
) -> Controller:
    """A controller for the task `Track(plant, setpoints, actions, move_cost=move_cost)`.

    It tunes a PI controller with anti-windup, trains a small network on top of that, and returns the one that does
    better on fresh episodes. Neither leaves a steady offset. `law` asks for one of them.
    """
    return design(
        Track(plant, setpoints, actions, move_cost=move_cost), law, effort, progress, seed
    ).controller


def design(task: Track, law: str | None, effort: float, progress: bool, seed: int) -> Design:
    if law is not None:
        checks.named("law", law, LAWS)
    rig, effort, seed = (
        task.rig,
        checks.real("effort", effort, above=0, most=1000),
        checks.whole("seed", seed, 0),
    )
    with serial_blas(), stage_bar(shown=checks.flag("progress", progress)) as watcher:
        watcher("tuning a PI controller", 0)
        gains, settles = tuned_pi(task, seed)
        laws = {"pi": pi_law(rig, gains)}
        marks = {"pi": marks_of(rig, laws["pi"], settles, task.steps, seed)}
        if law != "pi":
            laws["network"], settles = trained_network(rig, gains, task.steps, effort, seed, watcher)
            marks["network"] = marks_of(rig, laws["network"], settles, task.steps, seed)
    chosen = _chosen({law: marks[law]} if law else marks)
    return Design(_described(laws[chosen], rig, _report(rig, chosen, marks, gains)), rig, laws)


def _chosen(marks: dict[str, Marks]) -> str:
    costs = {law: each.cost for law, each in marks.items() if each.settles}
    if not costs:
        raise InputError(
            f"No {' or '.join(LAWS[law] for law in marks)} controller was found that settles at all these setpoints, "
            "even on the model. Its gain may change sign among them, it may be too unstable for these limits, or its "
            "log may have had no sharp steps to show a quick response. The report of identify shows the first and "
            "the last."
        )
    return min(costs, key=lambda law: costs[law])


def _report(rig: Rig, law: str, marks: dict[str, Marks], gains: Gains) -> LoopReport:
    duty, (seen, inputs) = rig.duty, rig.scaling
    units = np.outer(inputs.scale * duty.free, 1 / seen.scale[: len(duty.held)])
    proportional, integral = ((matrix.T * units).tolist() for matrix in gains[:2])
    return LoopReport(
        law, marks, proportional, integral, duty.setpoints.T.tolist(), duty.limits.T.tolist(), duty.notes
    )


def _described(law: Network, rig: Rig, report: LoopReport) -> Controller:
    controller, plant = Controller.of(law), rig.duty.plant
    controller.output_names, controller.sample_time, controller.units = (
        plant.input_names,
        plant.sample_time,
        dict(plant.units),
    )
    if names := plant.output_names:
        held = [names[output] for output in rig.duty.held]
        controller.input_names = (*(name + SETPOINT for name in held), *names)
        controller.units |= {name + SETPOINT: plant.units[name] for name in held if name in plant.units}
    seen = plant.scaling_or_neutral.outputs.undone(plant.logged.outputs)
    controller.ranges = Ranges(np.hstack([rig.duty.setpoints, seen]), rig.duty.limits)
    controller.report = report
    return controller
