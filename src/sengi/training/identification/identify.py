"""The one call."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from sengi import checks
from sengi.training.identification import surgery
from sengi.training.identification.bench import Bench
from sengi.training.identification.folds import length, make_folds
from sengi.training.identification.judging import rms
from sengi.training.identification.lags import limits_for, patterns_for
from sengi.training.identification.model import IdentifiedModel
from sengi.training.identification.records import read_records
from sengi.training.identification.report import INTERRUPTED, Report, Verdict
from sengi.training.identification.search import Findings, Search
from sengi.training.identification.spread import Spread
from sengi.training.identification.surgery import Parts
from sengi.training.progress import stage_bar
from sengi.training.serial_blas import serial_blas

_BUDGET = 8e11  # estimated processor cycles at an effort of 1
_OUT_OF_LINE = 1.5


def identify(
    u: Any,
    y: Any,
    *,
    time: Any = None,
    horizon: int = 10,
    effort: float = 1.0,
    threads: int = 4,
    progress: bool = False,
    seed: int = 0,
) -> IdentifiedModel:
    """A model that simulates the outputs `y` from the inputs `u`, with its lags, size and weights chosen for you.

    Each is a 1-D or 2-D array or a data frame with a row for each step, or a list of such recordings.
    `u` is None for a lone series, which is judged by its forecasts up to `horizon` steps ahead.
    Ctrl-C ends the search and returns the best model so far, with `report.interrupted` set.

    time: stamps for the rows, to be checked for order and gaps. A pandas date index is used by itself.
    effort: scales the search. The result depends on it and on `seed`, and never on `threads` or the clock.

    >>> u = np.repeat(np.random.default_rng(0).uniform(-1, 1, 40), 5)
    >>> y = np.convolve(np.tanh(3 * u), 0.7 ** np.arange(30))[:200]
    >>> model = identify(u, y, effort=0.5)
    >>> model.report.verdict, model.predict(u, measured=y[:20]).shape
    ('network', (200, 1))
    """
    effort, seed = checks.real("effort", effort, above=0, most=1000), checks.whole("seed", seed, 0)
    horizon = checks.whole("horizon", horizon)
    threads = checks.whole("threads", threads, 1, 1024)
    records = read_records(u, y, time)
    with ExitStack() as stack:
        stack.enter_context(serial_blas())
        watcher = stack.enter_context(stage_bar(shown=checks.flag("progress", progress)))
        limits = limits_for(records)
        patterns = patterns_for(records, limits)
        folds = make_folds(records, limits.any)
        bench = Bench(records, folds, horizon, effort * _BUDGET, threads, watcher)
        findings = Search(bench, patterns, limits, effort, seed).run()
        try:
            return _model(bench, findings)
        except KeyboardInterrupt:  # the first press of Ctrl-C must not cost a search that was all but done
            if findings.interrupted:
                raise
            return _model(bench, findings._replace(interrupted=True))


def _model(bench: Bench, findings: Findings) -> IdentifiedModel:
    records, parts = bench.records, _one_model(bench, findings.chosen.members)
    if parts is None:
        findings, parts = findings._replace(chosen=findings.mean), findings.mean.members[0]
    model: IdentifiedModel = surgery.as_network(parts, records, IdentifiedModel)
    model.origin, model.scaling, model.rest = "learned", records.scaling, records.scaling.outputs.offset
    model.input_names, model.output_names = records.input_names, records.output_names
    model.report = _report(bench, findings)
    if not records.inputs:
        model.spread = Spread.of(bench.errors(findings.chosen.members), records.scaling.outputs.scale)
    return model


def _one_model(bench: Bench, members: list[Parts]) -> Parts | None:
    """The folds' models merged, so that every step has taught it, but for any that fails on the others' blocks.

    Should the merged model do clearly worse there than its members, the best of them stands alone.
    None if they all blow up.
    """
    if len(members) == 1:
        return members[0]

    def error(model: Parts) -> float:
        return bench.judged([model] * len(members)).error

    errors = np.array([error(member) for member in members])
    sound = np.flatnonzero(errors <= _OUT_OF_LINE * np.sort(errors)[1])
    whole = surgery.merged([members[index] for index in sound], bench.records)
    options = [(error(whole) / _OUT_OF_LINE, whole), *zip(errors, members, strict=True)]
    least, best = min(options, key=lambda option: option[0])
    return best if least < np.inf else None


def _report(bench: Bench, findings: Findings) -> Report:
    records, (chosen, arx, mean, interrupted) = bench.records, findings
    rivals = {
        "model": chosen.members,
        "linear": arx.members,
        "last_value": [surgery.last_value(records)] * len(bench.folds),
        "mean": mean.members,
    }

    def table(one_step: bool) -> dict[str, list[float]]:
        errors = {name: bench.errors(members, one_step=one_step) for name, members in rivals.items()}
        errors = {name: e[:, : bench.horizon] if e.ndim == 3 else e for name, e in errors.items()}
        return {
            name: (rms(e.reshape(-1, records.outputs), 0) * records.scaling.outputs.scale).tolist()
            for name, e in errors.items()
        }

    verdict: Verdict = "mean" if chosen is mean else "network" if chosen.members[0].units else "linear"
    steps = sum(length(fold.held_out) for fold in bench.folds)
    notes = [INTERRUPTED] * interrupted + records.notes
    return Report(verdict, steps, table(True), table(False), None if records.inputs else bench.horizon, notes)
