"""Whether floats can carry a model's arguments, and its arithmetic. No compiler is needed to tell."""

import numpy as np

from sengi.errors import InputError
from sengi.exporting.blueprint import Blueprint
from sengi.exporting.categories import label_numbers, unseen_number
from sengi.exporting.checks.probing import (
    BEARABLE,
    Probe,
    codes_of,
    errors,
    in_float,
    in_python,
    probe_for,
    tolerance,
)
from sengi.exporting.columns import holds_floats, number_code
from sengi.network.scaling import Scale
from sengi.tables.columns.codes import CategoryCode, DateCode

_RANGE = 1e30  # leaves a float room for some arithmetic
_WHOLE = 2**24  # below which a float holds every whole number
_MARGIN = 4  # another order of summation, or another libm, rounds otherwise
_FREE_STEPS = 1000
_ON_A_BUDGET = 2e-3  # what a free run may cost, where doubles would break a `max_bytes`


def needs_double_arguments(blueprint: Blueprint) -> bool:
    """A time of day always does: as days since 1970, a float tells it to three minutes."""
    has_times = any(isinstance(code, DateCode) and not holds_floats(code) for code in codes_of(blueprint))
    return has_times or not arguments_fit_float(blueprint) or rounding_loss(blueprint) > BEARABLE


def needs_double(blueprint: Blueprint) -> bool:
    """Given floats, a float copy strays from the model, or numbers leave the range of a float.

    A model that infers gaps reads small differences between columns, and magnifies the rounding of each.
    """
    if (blueprint.encoding and blueprint.encoding.relations is not None) or not weights_fit_float(blueprint):
        return True
    probe = probe_for(blueprint).in_float()
    if _float_error(blueprint, probe) > tolerance(blueprint) / _MARGIN:
        return True
    network = blueprint.networks[0]
    if not network.topology.is_recurrent or network.dtype == np.float32:
        return False  # the free run of a float32 network is itself rounded
    x, measured = (np.tile(part, (1, -(-_FREE_STEPS // part.shape[1]), 1)) for part in probe)
    return _float_error(blueprint, Probe(x, measured * np.nan)) > (
        _ON_A_BUDGET if blueprint.max_bytes else BEARABLE
    )


def weights_fit_float(blueprint: Blueprint) -> bool:
    slopes = blueprint.line.slopes[blueprint.line.slopes != 0] if blueprint.line else np.ones(1)
    if not ((abs(slopes) > 1 / _RANGE) & (abs(slopes) < _RANGE)).all():
        return False
    return all(abs(member.params).max() < _RANGE for member in blueprint.networks)


def arguments_fit_float(blueprint: Blueprint) -> bool:
    """Every input and output is within the range of a float, and floats tell all labels apart."""
    pairs = [pair for scale in blueprint.scaling for pair in zip(*scale, strict=True)]
    for code in codes_of(blueprint):
        if not isinstance(code, CategoryCode):
            centre, scale, knots, *_ = number_code(code)
            pairs += [(centre, scale), *zip(knots, np.diff(knots), strict=False)]
        elif not _labels_fit_float(code):
            return False
    return all(1 / _RANGE < scale < _RANGE - abs(offset) for offset, scale in pairs)


@np.errstate(all="ignore")
def rounding_loss(blueprint: Blueprint) -> float:
    """How far the outputs move, as a share of their scale, when they and the inputs are passed as floats."""
    probe = probe_for(blueprint)
    exact, rounded = (in_python(blueprint, given, np.float64) for given in (probe, probe.in_float()))
    return float(errors(in_float(rounded), exact, resolved(blueprint.scaling.outputs)).max())


def resolved(outputs: Scale) -> Scale:
    """The scale against which errors count. A constant target is given a negligible one, and needs no resolution."""
    offset, scale = outputs
    return Scale(offset, np.where(scale > 1e-11 * abs(offset), scale, abs(offset)))


def _labels_fit_float(code: CategoryCode) -> bool:
    numbers = np.append(label_numbers(code), unseen_number(code))
    return abs(numbers).max() < _WHOLE and len(set(in_float(numbers))) == len(numbers)


@np.errstate(all="ignore")
def _float_error(blueprint: Blueprint, probe: Probe) -> float:
    try:
        rounded = in_python(blueprint, probe, np.float32)
    except InputError:  # an input is beyond a float
        return np.inf
    exact = in_python(blueprint, probe, np.float64)
    return float(errors(rounded, exact, blueprint.scaling.outputs, np.float32).max())
