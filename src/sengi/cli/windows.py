"""`sengi fit --window`."""

from typing import NamedTuple

import numpy as np
import polars as pl

from sengi.checks import Array, brief, count
from sengi.cli.fitting import Choices, FitJob, Fitted, file_summary
from sengi.cli.summary import describe_columns, describe_fit, describe_window_error
from sengi.errors import InputError
from sengi.reading.sensors import changes, find_layout
from sengi.reading.table import Table
from sengi.tables.kinds import TableModel
from sengi.tables.windows.recordings import check_total
from sengi.tables.workflow.cutting import Cuts, cut_classes, cut_values
from sengi.tables.workflow.fitting import estimator_for
from sengi.tables.workflow.ordering import ignored_columns, named_groups
from sengi.tables.workflow.targets import case_merges
from sengi.tables.workflow.windows import Windows, assess_windows, fitted_to

_LEFT_OUT = {
    "time": "the time",
    "counter": "a counter",
    "recording": "marks the recordings",
    "text": "left out: text",
    "constant": "left out: constant",
    "target": "left out: changes only with the target",
}
_SPLIT = (
    "Where there was only one stretch, parts of it were held out. A new recording may well do worse: to measure "
    "that, log several."
)


class CutLog(NamedTuple):
    windows: Windows
    channels: list[str]
    roles: dict[str, str]  # of the other columns
    sample_time: float | None
    notes: list[str]


def fit_log(table: Table, choices: Choices, window: int, job: FitJob) -> Fitted:
    choices = choices.found_in(table)
    task, y, present = choices.read_target(table)
    merged = case_merges(_readings(table, choices).filter(present), y, choices.keep_case)
    y = y.replace(merged) if merged else y
    model = estimator_for(y, task, job.seed, **job.options_for(task))
    log = _cut(table, choices, y, present, model.classifying, window)
    summary = file_summary(table, task, y, merged)
    trial = assess_windows(fitted_to(model, log.windows), log.windows, job.seed, job.folds)
    _name_channels(model, log, table, y.name)
    summary |= {
        "notes": summary["notes"] + log.notes,
        "classes": model.classes_.tolist() if model.classifying else None,
        "inputs": log.channels,
        "columns": dict.fromkeys(log.channels, "channel") | log.roles,
        "linear_in": [],
        "nonnegative": not model.classifying and bool(model.nonnegative_.all()),
        "group": choices.group,
        "window": window,
        "windows": len(log.windows.y),
        "sample_time": log.sample_time,
        "held_out": trial and trial.assessment._asdict(),
    }
    roles = {
        role: ", ".join(brief(n) for n, own in summary["columns"].items() if own == role)
        for role in summary["columns"].values()
    }
    opening, verdict, parts = describe_fit(summary), describe_window_error(trial, choices.group), []
    if job.has_report:
        from sengi.report.fitting import fitting_parts

        parts = fitting_parts(model, trial, [*opening, verdict], roles, job.seed)
    return Fitted(model, summary, [*opening, *describe_columns(roles), verdict], parts)


def _readings(table: Table, choices: Choices) -> pl.DataFrame:
    inputs = choices.inputs(table)
    return table.frame(
        inputs, {name: "category" for name in inputs if name in (*choices.category, choices.group)}
    )


def _name_channels(model: TableModel, log: CutLog, table: Table, target: str) -> None:
    assert model.filters_ is not None
    columns = [column._replace(name=name) for column, name in zip(model.columns_, log.channels, strict=True)]
    model.encoding_ = model.encoding_._replace(columns=columns)
    model.filters_ = model.filters_._replace(sample_time=log.sample_time)
    names = [name for name in table.names if name != target]
    model.record_file(names, table.units, table.marks, table.has_decimal_commas)


def _cut(
    table: Table, choices: Choices, y: pl.Series, present: Array, classifying: bool, window: int
) -> CutLog:
    """`y` has the target of each row that is `present`. Ignored columns may still show where recordings end."""
    frame, everyone, group = _readings(table, choices), np.ones(len(table), bool), choices.group
    columns = [*frame, *ignored_columns(table, choices.ignore, everyone)]
    order, pieces, roles, sample_time = find_layout(columns, window, choices.time, group)
    places = np.where(present, present.cumsum() - 1, -1)[order]  # in y
    if classifying:
        classes = np.where(places < 0, -1, (y.rank("dense").cast(int) - 1).to_numpy()[places])
        is_new = (np.diff(classes) != 0) | (np.diff(pieces) != 0)
        roles = {c.name: "target" for c in frame[order] if not (changes(c) & ~is_new).any()} | roles
        cuts = cut_classes(classes, pieces, window)
    else:
        cuts = cut_values(places >= 0, pieces, window)
    channels = [name for name in frame.columns if name not in roles]
    _refuse_too_little(table, channels, y, y[places[cuts.sources]], classifying, window, pieces)
    check_total(
        len(cuts.ends), len(cuts.ends) * window * len(channels), "Use a shorter window, or fewer rows."
    )

    values = frame[channels].to_numpy().astype(float)[order]
    X = values[cuts.ends[:, None] + np.arange(-window, 0)]
    groups = named_groups(table, group, everyone)[order][cuts.sources] if group else cuts.stretches
    windows = Windows(X, y[places[cuts.sources]], groups, cuts.ends)
    described = {name: _LEFT_OUT[roles[name]] for name in frame.columns if name in roles}
    return CutLog(windows, channels, described, sample_time, _notes(cuts, pieces, window, values, group))


def _refuse_too_little(
    table: Table,
    channels: list[str],
    y: pl.Series,
    cut: pl.Series,
    classifying: bool,
    window: int,
    pieces: Array,
) -> None:
    if not channels:
        raise InputError(
            f"{table.source} has no column of readings besides {y.name!r}, so there is nothing to cut."
        )
    lost = y.filter(~y.is_in(cut.implode())).unique(maintain_order=True) if classifying else y[:0]
    if len(cut) < 2 or len(lost):
        what = f"the class {brief(lost[0])}" if len(lost) and len(cut) else "enough rows"
        runs = "A label's rows must fill a window, or stand apart within one. " * classifying
        raise InputError(
            f"No window of {count(window, 'step')} can be cut for {what} in {table.source}. It has "
            f"{count(pieces[-1] + 1, 'unbroken recording')}, the longest of {count(np.bincount(pieces).max(), 'row')}. "
            f"{runs}Use a shorter --window, and check that the rows are in order of time."
        )


def _notes(cuts: Cuts, pieces: Array, window: int, values: Array, group: str | None) -> list[str]:
    stretches, gaps = len(np.unique(cuts.stretches)), int(np.isnan(values).sum())
    short = int(np.sum(np.bincount(pieces) < window))
    return [
        f"Cut {count(len(cuts.ends), 'window')} of {count(window, 'step')} from {stretches:,} "
        f"stretch{'es' * (stretches > 1)} of {count(pieces[-1] + 1, 'recording')}.",
        *[f"Left out {count(short, 'recording')} shorter than a window."] * bool(short),
        *[f"Took {count(gaps, 'missing reading')} as the one before."] * bool(gaps),
        *[_SPLIT] * (cuts.were_split and not group),
    ]
