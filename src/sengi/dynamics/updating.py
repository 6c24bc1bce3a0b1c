"""`IdentifiedModel.update`: weighing new steps against what a model knows."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sengi.checks import Array, count
from sengi.dynamics import grading
from sengi.dynamics.bands import Bands
from sengi.dynamics.drift import Drift, Explanation, explanations
from sengi.dynamics.errors import BLOWN_UP, correlation_time, rms, simulation_errors
from sengi.dynamics.feedback import is_under_feedback
from sengi.dynamics.folds import Span, between, cut_to, last_fold, thinned, with_past
from sengi.dynamics.lags import Pattern
from sengi.dynamics.records import Records, read_records
from sengi.dynamics.rehearsing import rehearsal, rehearsed
from sengi.dynamics.report import INTERRUPTED, UNDER_FEEDBACK, Report
from sengi.dynamics.steady import in_standard_units
from sengi.dynamics.trials import FIRST_ROWS, RUN
from sengi.errors import InputError
from sengi.network.network import Network
from sengi.network.scaling import Scale, Scaling
from sengi.training.serial_blas import serial_blas

if TYPE_CHECKING:
    from sengi.dynamics.model import IdentifiedModel

_FEWEST_STEPS = 20  # after the warm-up
_SHORTEST_RUN, _LONGEST_RUN = 32, 256
_SLACK = 2  # times its known error, up to which a model is taken to be as right as ever
_TELLING = 0.25  # of the old log's steps: from so many, new ones teach even a model that is as right as ever
_MEMORIES, _USUAL_SPAN = (
    4,
    50,
)  # for how long a model's own faults last: times its signals' memory, or else in steps
_EXACT = 1e-6  # deviations
_UPDATED = "Updated on "
_SAME = "which showed no change. It is as it was."
_UNKNOWN = (
    "which lie too far outside its log to show whether the plant has changed. It is as it was. Give it more steps, or "
    "some within the range of that log."
)
_FEW = f"{_UPDATED}few steps, it is given no smaller errors than its earlier ones and the change suggest."


def updated(model: "IdentifiedModel", u: Any, y: Any, time: Any, seed: int) -> "IdentifiedModel":
    """As in `identify`, a twin is adapted without the last steps, which grade it."""
    if model.report is None:
        raise InputError(
            "This model has been fitted since identify, so how far to trust it is unknown. Identify it anew."
        )
    records = read_records(u, y, time, model)
    usable = sum(max(len(part) - model.warmup, 0) for part in records.y)
    if usable < _FEWEST_STEPS:
        raise InputError(
            f"This model needs {count(model.warmup, 'step')} to warm up, and {_FEWEST_STEPS} more to learn from, "
            f"but the recordings leave {usable}. Give a longer unbroken one."
        )
    with serial_blas():
        update, newer = _Update(model, model.report, records, seed), model.copy()
        adapted, opening = update.adapted(records), f"{_UPDATED}{count(records.steps, 'step')}"
        notes = [note for note in model.report.notes if note != INTERRUPTED and not note.startswith(_UPDATED)]
        if not adapted.drifts and not adapted.is_retrained:
            newer.report = replace(
                model.report, notes=[*notes, f"{opening}, {_SAME if adapted.is_on_its_ground else _UNKNOWN}"]
            )
            return newer
        newer.params, newer.scaling = adapted.network.params, _composed(records.scaling, adapted.network)
        newer.rest = newer.scaling.outputs.undone(model.scaled_rest)
        found = (
            _described(adapted.drifts, model) + ["all its weights were fitted anew"] * adapted.is_retrained
        )
        update.describe(newer, adapted, [*notes, *records.notes, f"{opening}: {', and '.join(found)}."])
    return newer


class _Adapted(NamedTuple):
    """The networks work in the old model's standard units, through a scaling of their own."""

    network: Network
    rivals: list[Network]  # other accounts of the same steps
    drifts: list[tuple[Drift, float]]
    is_retrained: bool
    is_on_its_ground: bool


class _Update:
    def __init__(self, model: "IdentifiedModel", report: Report, records: Records, seed: int) -> None:
        self._network, self._model, self._report = in_standard_units(model), model, report
        self._records, self._seed, scale = records, seed, records.scaling.outputs.scale
        is_steered = UNDER_FEEDBACK in report.notes or is_under_feedback(records, feedthrough_denied=False)
        trusted = _LONGEST_RUN if report.trusted_steps is None else min(report.trusted_steps, _LONGEST_RUN)
        self._run = trusted * (bool(records.inputs) and not is_steered and trusted >= _SHORTEST_RUN)
        self._noise, free = (_sound(errors["model"] / scale) for errors in (report.one_step, report.free_run))
        if model.bands and self._run:
            free = rms(model.bands.after(1 + np.arange(min(self._run, records.steps))), 0)
        self._known = _sound(free if self._run else self._noise)
        self._span = _MEMORIES * model.bands.memory if model.bands else _USUAL_SPAN

    def adapted(self, records: Records) -> _Adapted:
        """What errors remain after any drift show how wrong its old knowledge has become, and so what that is worth."""
        best, *others = self._explained(records, 1)
        # Where even its best account has the model off its ground, larger errors are due, and show no change.
        weights = self._known / np.hypot(self._known, self._beyond(best.network, records)[:, None])
        if weights.min() < 1:
            best, *others = self._explained(records, weights)
        network, rivals, logged = best.network, [other.network for other in others], self._model.logged
        is_within = bool(weights.mean() > 1 / _SLACK)
        drifts = list(zip(best.drifts, best.sizes.tolist(), strict=True))
        excess = max(float(np.square(best.errors).mean(axis=0).max()) - _SLACK**2, 0)
        if not excess and records.steps < _TELLING * logged.steps:
            return _Adapted(network, rivals, drifts, False, is_within)
        worth = 1 / (1 / logged.steps + excess * max(correlation_time(best.errors), 1) / records.steps)
        own = _rescaled(records, _composed(records.scaling, network))
        trained = rehearsed(
            in_standard_units(network), own, logged, self._run, worth, self._noise, self._seed
        )
        return _Adapted(
            network.like(trained.params), rivals + [self._network] * bool(excess), drifts, True, is_within
        )

    def describe(self, newer: "IdentifiedModel", adapted: _Adapted, notes: list[str]) -> None:
        """Give it a report and intervals. A few steps show few errors, so none counts as less than is to be feared."""
        old, report, records = self._model, self._report, self._records
        earlier, graded = last_fold(records, old.warmup)
        twin, first = (
            self.adapted(seen := cut_to(records, earlier)).network,
            min(old.topology.lags(0), default=0),
        )
        arx = Pattern(min(2, old.warmup), 1, dead_times=(first,) * bool(records.inputs))
        grades = grading.grade(twin, seen, arx, records, graded, report.horizon)
        whole = _rescaled(records, newer.scaling_or_neutral)
        growth = np.hypot(np.fmax(rms(self._errors(twin, records, graded), 0), 1), self._doubt(adapted))
        if grades.steps < report.held_out_steps:
            notes.append(_FEW)
            for new, known in ((grades.one_step, report.one_step), (grades.free_run, report.free_run)):
                is_judged = (known is report.free_run) == bool(self._run)
                new["model"] = np.fmax(new["model"], known["model"] * (growth if is_judged else 1)).tolist()
        by_horizon = {steps: (growth * errors).tolist() for steps, errors in report.by_horizon.items()}
        trusted = report.trusted_steps
        if old.bands:
            sizes = (
                old.bands.sizes * growth * old.scaling_or_neutral.outputs.scale / whole.scaling.outputs.scale
            )
            newer.bands = _widened(old.bands, whole, sizes)
            limits = trusted, grading.trusted_steps(newer.bands.horizons, newer.bands.sizes)
            trusted = min((limit for limit in limits if limit is not None), default=None)
        if old.spread:
            newer.spread = old.spread._replace(sizes=old.spread.sizes * growth)
        newer.report = Report(report.verdict, *grades, report.horizon, notes, by_horizon, trusted)

    def _doubt(self, adapted: _Adapted) -> Array:
        """How far its rivals stray from it under other inputs. That tells less, the more the new steps show."""
        network, records = adapted.network, self._records
        signals = rehearsal(
            in_standard_units(network), self._model.logged, 0 * self._noise, np.random.default_rng(0)
        )
        u, y = (
            [*map(scale.undone, parts)]
            for scale, parts in zip(network.scaling_or_neutral, signals, strict=True)
        )
        strays = [rms(self._errors(rival, records._replace(u=u, y=y)), 0) for rival in adapted.rivals if y]
        return np.max([0 * self._known, *strays], axis=0) / max(records.steps / self._span, 1)

    def _errors(self, network: Network, records: Records, spans: list[Span] | None = None) -> Array:
        """As shares of those that the model has always made."""
        errors = simulation_errors(network, records, self._runs(records, spans), one_step=not self._run)
        return errors.clip(-BLOWN_UP, BLOWN_UP) / self._known

    def _explained(self, records: Records, weights: Array | float) -> list[Explanation]:
        def errors_of(trial: Network) -> Array:
            return np.nan_to_num(self._errors(trial, records)) * weights

        return explanations(self._network, records.scaling, errors_of, self._span)

    def _beyond(self, network: Network, records: Records) -> Array:
        bands, warmup, parts = self._model.bands, network.warmup, []
        inputs, outputs = network.scaling_or_neutral
        for u, y in zip(*with_past(records, self._runs(records), warmup), strict=True):
            predicted = outputs.applied(network.predict(u, y[:warmup] if self._run else y))
            parts.append((bands.beyond(inputs.applied(u), predicted) if bands else np.zeros(len(u)))[warmup:])
        return np.concatenate(parts)

    def _runs(self, records: Records, spans: list[Span] | None = None) -> list[Span]:
        spans, run = thinned(spans or between(records, 0, records.steps), FIRST_ROWS, RUN), self._run or RUN
        return [
            Span(recording, first, min(first + run, stop))
            for recording, start, stop in spans
            for first in range(max(start, self._network.warmup), stop, run)
        ]


def _rescaled(records: Records, scaling: Scaling) -> Records:
    sides = zip((records.u, records.y), records.scaling, scaling, strict=True)
    u, y = ([new.applied(old.undone(part)) for part in parts] for parts, old, new in sides)
    return records._replace(u=u, y=y, scaling=scaling)


def _widened(bands: Bands, records: Records, sizes: Array) -> Bands:
    """With other sizes, and ranges that take in the records too."""
    low, high = Bands.of(records, bands.horizons, sizes, accumulates=bands.accumulates).ranges
    ranges = np.stack([np.fmin(bands.ranges[0], low), np.fmax(bands.ranges[1], high)])
    return bands._replace(sizes=sizes.clip(1e-15, BLOWN_UP), ranges=ranges, steps=bands.steps + records.steps)


def _composed(scaling: Scaling, network: Network) -> Scaling:
    pairs = zip(scaling, network.scaling_or_neutral, strict=True)
    return Scaling(*(Scale(outer.undone(inner.offset), outer.scale * inner.scale) for outer, inner in pairs))


def _described(drifts: list[tuple[Drift, float]], model: Network) -> list[str]:
    found = []
    for (side, column, pivot), size in drifts:
        names, size = (model.input_names, -size) if side == "inputs" else (model.output_names, size)
        name = repr(names[column]) if names else f"{side[:-1]} {column}"
        if side == "pace" or pivot is not None:
            found.append(
                f"{'the pace' if side == 'pace' else f'the gain of {name}'} has changed by {np.expm1(size):+.1%}"
            )
        else:
            found.append(f"{name} has shifted by {size * getattr(model.scaling, side).scale[column]:+.3g}")
    return found


def _sound(errors: Array) -> Array:
    return np.nan_to_num(errors, nan=1).clip(_EXACT, BLOWN_UP)
