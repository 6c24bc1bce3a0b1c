"""The leanest integer program that follows a model, or the reason why there is none."""

from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.errors import ExportError
from sengi.exporting.blueprint import Blueprint
from sengi.exporting.categories import label_numbers
from sengi.exporting.checks.probing import Probe, in_python
from sengi.exporting.integer.arguments import coding_for, input_coding, input_ranges, read_calibration
from sengi.exporting.integer.plan import Plan
from sengi.exporting.integer.program import Program
from sengi.exporting.integer.trials import trial_for
from sengi.exporting.integer.words import LARGEST, Word
from sengi.exporting.precision import resolved
from sengi.model.activations import logis
from sengi.network.actions import Bounds, Choice, Several
from sengi.network.ranges import ends
from sengi.network.scaling import Scale, Scaling
from sengi.tables.columns.codes import CategoryCode, DateCode

LIMIT, _AIM = 0.01, 0.008  # of an output's spread. Other inputs may do a little worse than those tried.
MAX_WORK = 200_000_000  # warm-up × numbers: a trial runs through the warm-up, and each step touches them all
_WORDS = Word(16, 2.5e-4), Word(16, 3e-5), Word(32, 5e-4), Word(32, 5e-5), Word(32, 4e-6)


class Chosen(NamedTuple):
    program: Program
    probe: Probe  # on which it was judged
    error: float


def integer_program(blueprint: Blueprint, calibration: Any) -> Chosen:
    """Coarse tables come first, then fine ones, and then the same in words of 32 bits."""
    if obstacle := _obstacle(blueprint):
        raise ExportError(f"This model cannot be written in integers, since {obstacle}")
    rows = None if calibration is None else read_calibration(calibration, blueprint)
    ranges = input_ranges(blueprint, rows)
    trial = trial_for(blueprint, ranges, rows)
    with np.errstate(all="ignore"):
        expected = in_python(blueprint, trial.probe, np.float64)
    coding = Scaling(
        input_coding(blueprint, ranges),
        _output_coding(blueprint, np.vstack([expected, trial.probe.measured])),
    )
    counts = _within(blueprint, expected, coding.outputs)
    program = Program(Plan(blueprint, coding), trial.probe, counts)
    probe, expected, counts = (
        Probe(*(part[: trial.judged] for part in trial.probe)),
        expected[: trial.judged],
        counts[: trial.judged],
    )
    if blueprint.filters and blueprint.filters.is_fixed:  # it was never taught a shorter window
        counts[:, : blueprint.warmup - 1] = False
    spread = _spread(blueprint, expected[: trial.typical][counts[: trial.typical]])

    for word in _WORDS:
        program.fix(word)
        found = program.outputs(probe) * coding.outputs.scale + coding.outputs.offset
        errors = np.where(counts[..., None], abs(found - expected) / spread, 0)
        if errors.max() <= (LIMIT if word is _WORDS[-1] else _AIM):
            return Chosen(program, probe, float(errors.max()))
    raise ExportError(_refusal(blueprint, errors, coding.outputs.scale / spread))


def _obstacle(blueprint: Blueprint) -> str | None:
    smaller = "Fit it with max_bytes (--max-bytes), or export it in float."
    if blueprint.warmup * (numbers := _numbers_in(blueprint)) > MAX_WORK:
        return (
            f"it looks {blueprint.warmup:,} steps back with {numbers:,} parameters and remembered numbers, and the "
            f"limit for the product is {MAX_WORK:,}. Use shorter delays or windows, or export it in float."
        )
    if blueprint.margins:
        return "bounds need floating point. Leave the interval out."
    if blueprint.encoding and not blueprint.encoding.used:
        return "it reads no column, and so always gives the same answer."
    if any(head.fallback for head in blueprint.heads):
        return f"it has a second ensemble for new identifiers. {smaller}"
    if blueprint.encoding and blueprint.encoding.relations is not None:
        return f"it infers missing cells, which takes doubles. {smaller}"
    if isinstance(blueprint.actions, Several):
        return "its action has several parts. Export it in float."
    if isinstance(blueprint.actions, Bounds) and blueprint.actions.whole:
        return "its actions are rounded to whole numbers, which the least error could change. Export it in float."
    for column in blueprint.encoding.used if blueprint.encoding else ():
        if isinstance(column.code, DateCode) and column.code.periods:
            return f"16 bits cannot hold the date {column.name!r} with its seasons. Leave that column out."
        if isinstance(column.code, CategoryCode):
            labels = label_numbers(column.code)
            if (labels % 1).any() or abs(labels).max() >= LARGEST:
                return f"the labels of {column.name!r} are numbers that an int16_t cannot hold. Rename them."
    return None


def _numbers_in(blueprint: Blueprint) -> int:
    topologies = (network.topology for network in blueprint.networks)
    return sum(each.size + int(np.dot(each.memory, each.signal_widths)) for each in topologies)


def _gives_chances(blueprint: Blueprint) -> bool:
    network = blueprint.networks[0]
    formula, is_classifier = (
        network.topology.layers[-1].activation.formula,
        network.classes is not None or network.multi_label,
    )
    return blueprint.scaling.outputs.is_neutral and (
        formula is None or (is_classifier and formula == logis.formula)
    )


def _output_coding(blueprint: Blueprint, expected: Array) -> Scale:
    """For the targets of training and what the trial gives, or for the targets alone if it is a free run."""
    outputs, network = expected.shape[2], blueprint.networks[0]
    if _gives_chances(blueprint):
        return Scale(np.zeros(outputs), np.full(outputs, 2.0**-14))
    finite = np.where(np.isfinite(expected), expected, np.nan).reshape(-1, outputs)
    known = [network.ranges.outputs] if network.ranges and not blueprint.encoding else []
    if blueprint.filters:  # a linear layer, whose standard targets seldom go further
        known = [blueprint.scaling.outputs.offset + np.outer([-5, 5], blueprint.scaling.outputs.scale)]
    low, high = ends(known if known and network.topology.is_recurrent else [*known, finite])
    if isinstance(blueprint.actions, Choice):  # so that the outputs can be compared
        low, high = np.full(outputs, low.min()), np.full(outputs, high.max())
    return coding_for(low, high)


def _within(blueprint: Blueprint, expected: Array, coding: Scale) -> Array:
    """Whether each step's outputs can be given at all. A recurrent model's run counts until the first that cannot."""
    fits = np.asarray((abs(coding.applied(expected)) < LARGEST).all(axis=2))
    fits = np.logical_and.accumulate(fits, axis=1) if blueprint.networks[0].topology.is_recurrent else fits
    if not fits[0].any():
        raise ExportError(
            "This model cannot be written in integers, since its outputs leave every range at once."
        )
    return fits


def _spread(blueprint: Blueprint, outputs: Array) -> Array:
    """Each output's deviation: in training if that is known, and else over the typical rows of the trial.

    The spread of a probability is 1.
    """
    if _gives_chances(blueprint):
        return np.ones(outputs.shape[1])
    scale, own = blueprint.scaling.outputs, outputs.std(axis=0)
    if scale.is_neutral or blueprint.line or blueprint.actions:
        return np.where(own > 1e-9 * abs(outputs).max(axis=0), own, abs(outputs).max(axis=0) + 1e-300)
    return resolved(scale).scale


def _refusal(blueprint: Blueprint, errors: Array, steps: Array) -> str:
    output = errors.max(axis=(0, 1)).argmax()
    first = int((errors[..., output] > LIMIT).any(axis=0).argmax())
    if steps[output] > LIMIT:
        cause = "its range is so much wider than its spread that 16 bits cannot hold both"
    elif blueprint.networks[0].topology.is_recurrent and first > blueprint.warmup:
        cause = f"rounding builds up in a free run, and passes the limit after {first:,} steps"
    else:
        cause = "it answers to changes in its inputs that are finer than 16 bits, or an activation jumps"
    return (
        f"In integers, {blueprint.output_names[output]!r} would be off by up to {errors.max():.1%} of its spread, and "
        f"the limit is {LIMIT:.0%}: {cause}. Nothing was written. Export it in float."
    )
