"""`IdentifiedModel.update`: from more data to a new model with its report."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sengi.checks import Array, count
from sengi.dynamics import grading
from sengi.dynamics.adapting import Adapted, Adapter
from sengi.dynamics.bands import Bands, Logged, in_user_units
from sengi.dynamics.errors import BLOWN_UP, rms
from sengi.dynamics.folds import cut_to, last_fold
from sengi.dynamics.lags import Pattern
from sengi.dynamics.records import Records, read_records, rescaled
from sengi.dynamics.report import INTERRUPTED, WITHIN, Report
from sengi.dynamics.steady import in_standard_units
from sengi.errors import InputError
from sengi.network.network import Network
from sengi.network.ranges import Ranges, ends
from sengi.network.scaling import Scaling
from sengi.training.serial_blas import serial_blas

if TYPE_CHECKING:
    from sengi.dynamics.model import IdentifiedModel

_FEWEST_STEPS = 20  # after the warm-up
_UPDATED = "Updated on "
_UNCHANGED = {
    "same": "which showed no change. It is as it was.",
    "outside": "which lie too far outside its log to show a change. It is as it was. Give it more steps, or some "
    "within the range of that log.",
    "still": "but it is as it was. Its errors on them are {:.2g} times the usual, and they do not show why: a "
    "disturbance or a faulty sensor would look the same. Give it steps in which the inputs or setpoints move widely.",
}
_FLOOR = "Its errors are given as no less than its earlier ones and the change suggest."


def updated(model: "IdentifiedModel", u: Any, y: Any, time: Any, seed: int) -> "IdentifiedModel":
    if (report := model.report) is None:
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
    notes = [
        note for note in report.notes if note not in (INTERRUPTED, _FLOOR) and not note.startswith(_UPDATED)
    ]
    opening, adapter = (
        f"{_UPDATED}{count(records.steps, 'step')}",
        Adapter(model, report, records.steps, seed),
    )
    with serial_blas():
        adapted, newer = adapter.adapted(records), model.copy()
        if adapted.outcome != "changed":
            why = _UNCHANGED[adapted.outcome].format(rms(adapter.errors(in_standard_units(model), records)))
            newer.report = replace(report, notes=[*notes, f"{opening}, {why}"])
            return newer
        newer.params, newer.scaling = (
            adapted.network.params,
            records.scaling.then(adapted.network.scaling_or_neutral),
        )
        newer.rest = newer.scaling.outputs.undone(model.scaled_rest)
        newer.ranges = model.ranges and _known_ranges(model.logged, adapted.network, records, newer.scaling)
        notes = [note for note in notes if not note.startswith(WITHIN)]  # whose errors are the old model's
        report = replace(report, notes=[*notes, *records.notes, f"{opening}: {_changes(adapted, model)}."])
        _grade(newer, report, adapter, adapted, records)
    return newer


def _grade(
    model: "IdentifiedModel", old: Report, adapter: Adapter, adapted: Adapted, records: Records
) -> None:
    """As in `identify`, a twin is adapted without the last steps, which grade it. They may show little of the plant,
    so no error counts as less than is to be feared."""
    earlier, graded = last_fold(records, model.warmup)
    seen, notes = cut_to(records, earlier), [*old.notes, _FLOOR]
    twin, arx = (
        adapter.adapted(seen).network,
        Pattern(min(2, model.warmup), 1, 1, tuple(model.topology.lags(0)[:1])),
    )
    grades = grading.grade(twin, seen, arx, records, graded, old.horizon)
    growth = np.hypot(
        np.fmax(rms(adapter.errors(twin, records, graded), 0), 1), adapter.doubt(adapted, records)
    )
    for name, is_judged in (("one_step", not adapter.run), ("free_run", adapter.run)):
        found, least = (
            getattr(grades, name),
            np.multiply(getattr(old, name)["model"], growth if is_judged else 1),
        )
        found["model"] = np.fmax(found["model"], least).tolist()
    by_horizon, trusted = (
        {steps: (growth * errors).tolist() for steps, errors in old.by_horizon.items()},
        old.trusted_steps,
    )
    if model.bands:
        model.bands = _carried_over(
            model.bands, adapted.network, rescaled(records, model.scaling_or_neutral), growth
        )
        limits = trusted, grading.trusted_steps(model.bands.horizons, model.bands.sizes)
        trusted = min((limit for limit in limits if limit is not None), default=None)
    if model.spread:
        model.spread = model.spread._replace(sizes=model.spread.sizes * growth)
    model.report = Report(old.verdict, *grades, old.horizon, notes, by_horizon, trusted)


def _known_ranges(logged: Logged, adapted: Network, records: Records, scaling: Scaling) -> Ranges:
    """They take in the new records. Of the old inputs they keep those that the model still knows, and that the plant
    really got: a weaker valve does not open any further."""
    kept = adapted.scaling_or_neutral.inputs.applied(logged.inputs).clip(*logged.inputs)
    new = rescaled(records, scaling)
    return in_user_units(Ranges.of(new.u, new.y, Ranges(kept, logged.outputs)), scaling)


def _carried_over(bands: Bands, adapted: Network, records: Records, growth: Array) -> Bands:
    """The paces take in the new records."""
    sizes = (bands.sizes * growth / adapted.scaling_or_neutral.outputs.scale).clip(1e-15, BLOWN_UP)
    paces = ends([bands.paces, Bands.of(records, bands.horizons, sizes, accumulates=bands.accumulates).paces])
    return bands._replace(sizes=sizes, paces=paces, steps=bands.steps + records.steps)


def _changes(adapted: Adapted, model: Network) -> str:
    found = []
    for (side, column, pivot), size in adapted.drifts:
        names, size = (model.input_names, -size) if side == "inputs" else (model.output_names, size)
        name = repr(names[column]) if names else f"{side[:-1]} {column}"
        if side == "pace" or pivot is not None:
            what = "the pace" if side == "pace" else f"the gain of {name}"
            found.append(f"{what} has changed by {np.expm1(size):+.1%}")
        else:
            found.append(f"{name} has shifted by {size * getattr(model.scaling, side).scale[column]:+.3g}")
    return ", and ".join(found + ["all its weights were fitted anew"] * adapted.is_retrained)
