"""Inputs that fill the ranges of training, to size an integer program and to judge it."""

from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.exporting.blueprint import Blueprint
from sengi.exporting.checks.probing import Probe, in_python, table_rows
from sengi.exporting.integer.arguments import without_marks

FREE_STEPS = 3000  # in each run of a recurrent model
_ROWS, _RUNS, _WINDOW_RUNS, _STEPS = 1500, 16, 8, 300
_LONGEST_HOLD = 300  # steps
_NOISE = 0.02  # on measured outputs, in deviations


class Trial(NamedTuple):
    """Only the first `judged` runs are like true data. The first `typical` ones show the spread of the outputs."""

    probe: Probe
    judged: int
    typical: int


def trial_for(blueprint: Blueprint, ranges: Array, given: Array | None) -> Trial:
    """The user's rows, if any are `given`, are the first run."""
    random = np.random.default_rng(0)
    if blueprint.filters:
        x = _signals(blueprint, random).clip(*ranges)
    else:
        x = _held_levels(blueprint, ranges, random) if blueprint.warmup else _rows(blueprint, ranges, random)
    judged, typical = (len(x), len(x)) if blueprint.warmup else (len(x) - 2 if blueprint.encoding else 2, 1)
    if given is not None:
        rows = given if blueprint.warmup else random.permutation(given)
        x, judged, typical = np.vstack([np.resize(rows, (1, *x.shape[1:])), x]), judged + 1, 1
    probe = Probe(x, np.full((*x.shape[:2], len(blueprint.output_names)), np.nan))
    return Trial(
        _with_measurements(blueprint, probe, random) if blueprint.has_feedback else probe, judged, typical
    )


def _rows(blueprint: Blueprint, ranges: Array, random: np.random.Generator) -> Array:
    """Rows spread as in training; any in its clusters; anywhere in the ranges; and at a first unit's extreme."""
    (low, high), (offset, scale), encoding = ranges, blueprint.scaling.inputs, blueprint.encoding
    anywhere = random.uniform(low, high, (_ROWS, len(low)))
    is_number, weights = np.ones(len(low), bool), blueprint.networks[0].weights[0]
    weights = weights.reshape(-1, weights.shape[-1])
    if encoding:
        usual, weights = (
            without_marks(table_rows(encoding, _ROWS, random), blueprint),
            weights[encoding.first_inputs],
        )
        is_number = np.isin(np.arange(len(low)), list(encoding.number_codes))
    elif blueprint.scaling.inputs.is_neutral:
        usual = (low + high) / 2 + (high - low) / 5 * random.normal(size=anywhere.shape)
    else:
        usual = offset + scale * random.normal(size=anywhere.shape)
    leanings = weights[: len(low), random.integers(weights.shape[1], size=_ROWS)] * random.choice(
        [-1, 1], _ROWS
    )
    corners = np.where(leanings.T > 0, high, low)
    corners += random.random((_ROWS, 1)) ** 2 * (anywhere - corners)
    runs = [usual, *_clustered(blueprint, usual, random), anywhere, corners]
    return np.where(is_number, np.array(runs).clip(low, high), usual)


def _clustered(blueprint: Blueprint, usual: Array, random: np.random.Generator) -> list[Array]:
    """A model is steepest where its rows crowd, as in a city, and columns that are drawn apart seldom meet there."""
    if not (blueprint.encoding and blueprint.domain and blueprint.domain.basis.any()):
        return []
    codes, rows = blueprint.encoding.number_codes, usual.copy()
    centres, scales = np.transpose([(code.centre, code.scale) for code in codes.values()])
    rows[:, list(codes)] = centres + scales * blueprint.domain.drawn(len(rows), random)
    return [rows]


def _held_levels(blueprint: Blueprint, ranges: Array, random: np.random.Generator) -> Array:
    """Each run has its own pace, and its own share of the range."""
    steps = blueprint.warmup + (FREE_STEPS if blueprint.networks[0].topology.is_recurrent else _STEPS)
    levels = random.uniform(ranges[0], ranges[1], (_RUNS, steps, ranges.shape[1]))
    changes = random.random(levels.shape) < 1 / np.geomspace(1, _LONGEST_HOLD, _RUNS)[:, None, None]
    x = np.take_along_axis(levels, np.maximum.accumulate(changes * np.arange(steps)[:, None], axis=1), axis=1)
    inputs = blueprint.scaling.inputs
    middle = ranges.mean(axis=0) if inputs.is_neutral else inputs.offset.clip(*ranges)
    return middle + np.resize([1, 0.5, 1, 0.2], _RUNS)[:, None, None] * (x - middle)


def _signals(blueprint: Blueprint, random: np.random.Generator) -> Array:
    """Noise whose spectrum falls off beyond some frequency, from white to a few waves in a window."""
    (offset, scale), steps = blueprint.scaling.inputs, blueprint.warmup + _STEPS
    cuts = np.geomspace(0.5, 1 / max(blueprint.warmup, 2), _WINDOW_RUNS)[:, None, None]
    spectra = np.fft.rfft(random.normal(size=(_WINDOW_RUNS, steps, len(scale))), axis=1)
    x = np.fft.irfft(spectra / (1 + (np.fft.rfftfreq(steps)[:, None] / cuts) ** 2), steps, axis=1)
    sizes = np.resize([1.3, 0.05, 0.5], _WINDOW_RUNS)[:, None, None]
    x = offset + scale * sizes * x / x.std(axis=1, keepdims=True)
    x[0, ::37] = np.nan
    return x


@np.errstate(all="ignore")
def _with_measurements(blueprint: Blueprint, probe: Probe, random: np.random.Generator) -> Probe:
    """A series starts from measured levels. Every fourth run is measured, with some noise, for a stretch."""
    (offset, scale), measured = blueprint.scaling.outputs, probe.measured
    if not blueprint.input_names:
        measured[:, : blueprint.warmup] = offset + scale * random.uniform(
            -1.5, 1.5, (len(measured), 1, len(scale))
        )
    stretch = np.s_[3::4, blueprint.warmup : blueprint.warmup + _STEPS]
    own = in_python(blueprint, probe, np.float64)[stretch]
    measured[stretch] = np.where(
        abs(own - offset) < 1e6 * scale, own + _NOISE * scale * random.normal(size=own.shape), np.nan
    )
    return probe
