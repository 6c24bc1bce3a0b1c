"""`identify`: from a log to a model with its report."""

from typing import Any

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.dynamics import networks
from sengi.dynamics.errors import rms
from sengi.dynamics.folds import length
from sengi.dynamics.model import IdentifiedModel
from sengi.dynamics.plants import PlantTrials, plant_limits
from sengi.dynamics.records import read_records
from sengi.dynamics.report import INTERRUPTED, Report, Verdict
from sengi.dynamics.search import Findings, search
from sengi.dynamics.series import SeriesTrials
from sengi.dynamics.spread import Spread
from sengi.dynamics.trials import Trials
from sengi.network.narx import NARX
from sengi.training.progress import stage_bar
from sengi.training.serial_blas import serial_blas

_OUT_OF_LINE = 1.5  # times the error of its fellows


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
    with serial_blas(), stage_bar(shown=checks.flag("progress", progress)) as watcher:
        settings = effort, threads, watcher, seed
        trials = (
            PlantTrials(records, plant_limits(records), *settings)
            if records.inputs
            else SeriesTrials(records, horizon, *settings)
        )
        findings = search(trials)
        try:
            return _model(trials, findings)
        except KeyboardInterrupt:  # the first press of Ctrl-C must not cost a search that was all but done
            if findings.interrupted:
                raise
            return _model(trials, findings._replace(interrupted=True))


def _model(trials: Trials, findings: Findings) -> IdentifiedModel:
    records, whole = trials.records, _one_model(trials, findings.chosen.members)
    if whole is None:
        findings, whole = findings._replace(chosen=findings.mean), findings.mean.members[0]
    model = networks.build(
        networks.lags_of(whole), records, *networks.weights_of(whole), kind=IdentifiedModel
    )
    model.scaling, model.rest = records.scaling, records.scaling.outputs.offset
    model.input_names, model.output_names = records.input_names, records.output_names
    model.report = _report(trials, findings)
    if trials.horizon:
        model.spread = Spread.of(trials.errors(findings.chosen.members), records.scaling.outputs.scale)
    return model


def _one_model(trials: Trials, members: list[NARX]) -> NARX | None:
    """The folds' models merged, so that every step has taught it, but for any that fails on the others' blocks.

    Should the merged model do clearly worse there than its members, the best of them stands alone.
    None if they all blow up.
    """
    if len(members) == 1:
        return members[0]

    def error(model: NARX) -> float:
        return trials.judged([model] * len(members)).error

    errors = np.array([error(member) for member in members])
    sound = np.flatnonzero(errors <= _OUT_OF_LINE * np.sort(errors)[1])
    whole = networks.merged([members[index] for index in sound], trials.records)
    options = [(error(whole) / _OUT_OF_LINE, whole), *zip(errors, members, strict=True)]
    least, best = min(options, key=lambda option: option[0])
    return best if least < np.inf else None


def _report(trials: Trials, findings: Findings) -> Report:
    records, (chosen, arx, mean, interrupted) = trials.records, findings
    last = [networks.last_value(records)] * len(trials.folds)
    rivals = {"model": chosen.members, "linear": arx.members, "last_value": last, "mean": mean.members}

    def in_units(errors: Array) -> list[float]:
        return (rms(errors.reshape(-1, records.outputs), 0) * records.scaling.outputs.scale).tolist()

    one_step = {name: in_units(trials.simulation_errors(m, one_step=True)) for name, m in rivals.items()}
    free_run = {name: in_units(trials.errors(m)[:, : trials.horizon]) for name, m in rivals.items()}
    has_units = networks.units_of(chosen.members[0])
    verdict: Verdict = "mean" if chosen is mean else "network" if has_units else "linear"
    steps = sum(length(fold.held_out) for fold in trials.folds)
    return Report(
        verdict, steps, one_step, free_run, trials.horizon, [INTERRUPTED] * interrupted + records.notes
    )
