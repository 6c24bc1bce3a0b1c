"""What a loop is asked to do, checked against what its plant can do and what the model knows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array, count
from sengi.dynamics.bands import NOTABLE
from sengi.dynamics.model import IdentifiedModel
from sengi.dynamics.report import from_to
from sengi.errors import InputError
from sengi.network.scaling import Scale

MOVE_COST = 0.1  # by default
MOST_SIGNALS = 8  # inputs, and outputs
_USUAL_ERROR = 0.02  # deviations, for a model that has no report


class Duty(NamedTuple):
    """Ranges are (2, columns), the lows and then the highs, in the user's units."""

    plant: IdentifiedModel
    held: list[int]  # the outputs that have a setpoint
    setpoints: Array
    limits: Array  # as far as the model has data
    notes: list[str]

    @classmethod
    def checked(cls, plant: Any, setpoints: Any, actions: Any) -> "Duty":
        check_plant(plant)
        inputs, outputs = plant.scaling_or_neutral
        wanted = _ranges("setpoints", setpoints, names_of(plant, "output"))
        held = [output for output, pair in enumerate(wanted) if pair is not None]
        if actions is None and plant.topology.inputs > 1:
            raise InputError(
                "This plant has several inputs, so say in actions which may move: a (low, high) for each, None for "
                "the range of the log, or (value, value) for one that is only measured, such as the weather."
            )
        if not held:
            raise InputError("No output has a setpoint. Give a (low, high) for at least one.")
        duty = cls(
            plant,
            held,
            np.array([wanted[output] for output in held]).T,
            *_within_data(plant, inputs, _ranges("actions", actions, names_of(plant, "input"))),
        )
        if len(held) > (free := int(duty.free.sum())):
            raise InputError(
                f"{count(free, 'input')} that can move cannot hold {count(len(held), 'output')} at "
                f"{'their setpoints' if held[1:] else 'its setpoint'}. Give fewer setpoints, or free an input."
            )
        logged, known = (outputs.undone(widened(plant.logged.outputs, by)) for by in (0, NOTABLE))
        for name, output, (low, high) in zip(duty.held_names, held, duty.setpoints.T, strict=True):
            if low < known[0, output] or high > known[1, output]:
                raise InputError(
                    f"The setpoints of {name} run {from_to(low, high)}, but the log only went "
                    f"{from_to(*logged[:, output])}, so the model is not trusted that far. "
                    "Narrow them, or log the plant there too."
                )
        return duty

    @property
    def free(self) -> Array:
        """Whether each input can move."""
        return self.limits[0] < self.limits[1]

    @property
    def held_names(self) -> list[str]:
        return [names_of(self.plant, "output")[output] for output in self.held]

    @property
    def held_scale(self) -> Scale:
        return Scale(*(values[self.held] for values in self.plant.scaling_or_neutral.outputs))

    def model_errors(self) -> Array:
        """Of each output in a held-out free run, in deviations."""
        report, scale = self.plant.report, self.plant.scaling_or_neutral.outputs.scale
        errors = np.nan_to_num(report.free_run["model"] / scale) if report else 0 * scale + _USUAL_ERROR
        return errors.clip(0, 1)


def names_of(plant: IdentifiedModel, side: str) -> list[str]:
    """Of its "input" or "output" side, as a message shows them."""
    topology = plant.topology
    names, size = (
        (plant.input_names, topology.inputs) if side == "input" else (plant.output_names, topology.outputs)
    )
    return shown_names(names, side, size)


def shown_names(names: Sequence[str] | None, side: str, size: int) -> list[str]:
    return [*map(repr, names)] if names else [f"{side} {number}" for number in range(size)]


def widened(ranges: Array, by: float) -> Array:
    return ranges + np.array([[-by], [by]])


def check_plant(plant: Any) -> IdentifiedModel:
    if not isinstance(plant, IdentifiedModel) or not plant.topology.inputs:
        raise InputError(
            f"Control needs the model of a plant with inputs, from identify, but got {checks.brief(plant)}."
        )
    if max(plant.topology.inputs, plant.topology.outputs) > MOST_SIGNALS:
        raise InputError(f"A plant to control may have up to {MOST_SIGNALS} inputs and as many outputs.")
    if plant.report and plant.report.verdict == "mean":
        raise InputError(
            "This model found no effect of the inputs on the outputs, so it cannot guide a controller."
        )
    return plant


def _ranges(option: str, given: Any, names: list[str]) -> list[tuple[float, float] | None]:
    """A (low, high) or None for each name. Without any, they are all None."""
    pairs = [None] * len(names) if given is None else checks.listed(option, given, "[(4, 8)]")
    is_sound = all(pair is None or (np.iterable(pair) and len(list(pair)) == 2) for pair in pairs)
    if len(pairs) != len(names) or not is_sound:
        raise InputError(
            f"{option} must list a (low, high) or None for each of {', '.join(names)}, but it is {checks.brief(given)}."
        )
    found: list[tuple[float, float] | None] = []
    for name, pair in zip(names, pairs, strict=True):
        ends = (
            []
            if pair is None
            else [checks.real(f"An end of the range of {name}", end, -1e300) for end in pair]
        )
        if ends and ends[0] > ends[1]:
            raise InputError(
                f"The range of {name} runs from {ends[0]:g} down to {ends[1]:g}. Put the low end first."
            )
        found.append((ends[0], ends[1]) if ends else None)
    return found


def _within_data(
    plant: IdentifiedModel, scale: Scale, asked: list[tuple[float, float] | None]
) -> tuple[Array, list[str]]:
    """The limits, which are those of the log where none are given, and what was done to them."""
    logged, known = (scale.undone(widened(plant.logged.inputs, by)).T for by in (0, NOTABLE))
    limits, notes = [], []
    for name, pair, (least, most), (low, high) in zip(
        names_of(plant, "input"), asked, logged, known, strict=True
    ):
        seen = f"the log only went {from_to(least, most)}"
        pair = (least, most) if pair is None or (least == most and pair[0] <= least <= pair[1]) else pair
        if pair[0] > high or pair[1] < low:
            raise InputError(
                f"The limits of {name} run {from_to(*pair)}, but {seen}, so the model is not trusted there."
            )
        limits.append((max(pair[0], low), min(pair[1], high)))
        if limits[-1] != pair:
            notes.append(f"{name} is kept {from_to(*limits[-1])}, since {seen}.")
    return np.array(limits).T, notes
