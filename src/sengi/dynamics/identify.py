"""`identify`: from a log to a model with its report."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from sengi import checks
from sengi.dynamics import grading
from sengi.dynamics.bands import Bands, in_user_units
from sengi.dynamics.budget import compared, least_bytes, within
from sengi.dynamics.controllers import refuse_a_bare_controller
from sengi.dynamics.errors import forecast_errors
from sengi.dynamics.feedback import free_inputs, is_under_feedback
from sengi.dynamics.finishing import Findings
from sengi.dynamics.folds import Span, cut_to, is_short, last_fold
from sengi.dynamics.lags import limits_for
from sengi.dynamics.model import IdentifiedModel
from sengi.dynamics.records import Records, read_records
from sengi.dynamics.regimes import find
from sengi.dynamics.report import AT_ONCE, INTERRUPTED, UNDER_FEEDBACK, Report, Verdict, describe_poles
from sengi.dynamics.series import STEPS_PER_LAG, SeriesTrials
from sengi.dynamics.spread import Spread
from sengi.dynamics.stability import pole_radius
from sengi.dynamics.trials import SearchTerms
from sengi.errors import InputError
from sengi.network.budget import as_budget, network_bytes, refuse_below
from sengi.network.network import Network
from sengi.network.ranges import Ranges
from sengi.training.progress import stage_bar
from sengi.training.serial_blas import serial_blas

_STRUCTURES = {name: name for name in ("linear", "narx", "state_space")}
_UNSTABLE = 1 + 1e-6  # a pole's size
_TOO_LARGE = "It had not yet been brought within max_bytes."


def identify(
    u: Any,
    y: Any,
    *,
    time: Any = None,
    structure: Literal["linear", "narx", "state_space"] | None = None,
    feedthrough: bool | None = None,
    max_bytes: int | None = None,
    horizon: int = 10,
    effort: float = 1.0,
    threads: int = 4,
    progress: bool = False,
    seed: int = 0,
) -> IdentifiedModel:
    """A model that simulates the outputs `y` from the inputs `u`, with its structure and weights chosen for you.

    Each is a 1-D or 2-D array or a data frame with a row for each step, or a list of such recordings.
    `u` is None for a lone series, which is judged by its forecasts up to `horizon` steps ahead.
    Ctrl-C ends the search and returns the best model so far, with `report.interrupted` set.

    time: stamps for the rows, which give the sample time, the order and the gaps. By default, a pandas date index.
    structure: confines the search to linear models, to those with lags, or to those with a hidden state.
    feedthrough: whether an input acts within its own step. By default, only if the data demand it.
    max_bytes: the most that a float export's constants may take. A note in the report gives the full model's error.
    effort: scales the search. The result depends on it and on `seed`, and never on `threads` or the clock.

    >>> u = np.repeat(np.random.default_rng(0).uniform(-1, 1, 40), 5)
    >>> y = np.convolve(np.tanh(3 * u), 0.7 ** np.arange(30))[:200]
    >>> model = identify(u, y, effort=0.5)
    >>> model.report.verdict, model.predict(u, measured=y[:20]).shape
    ('network', (200, 1))
    """
    options = (
        None if structure is None else checks.named("structure", structure, _STRUCTURES),
        None if feedthrough is None else checks.flag("feedthrough", feedthrough),
        checks.whole("horizon", horizon),
        checks.real("effort", effort, above=0, most=1000),
        threads := checks.whole("threads", threads, 1, 1024),
        checks.whole("seed", seed, 0),
    )
    budget, records = as_budget(max_bytes), read_records(u, y, time)
    refuse_below(least_bytes(records), budget)
    if not records.inputs and (feedthrough or structure == "state_space"):
        raise InputError(
            "feedthrough and structure='state_space' are for a plant with inputs, but u is None."
        )
    with serial_blas(), stage_bar(shown=checks.flag("progress", progress)) as watcher:
        if not feedthrough:
            refuse_a_bare_controller(records)
        is_steered = not feedthrough and is_under_feedback(
            records, threads, feedthrough_denied=feedthrough is False
        )
        return _within_budget(records, SearchTerms(*options, watcher, is_steered, is_short(records)), budget)


def _within_budget(records: Records, settings: SearchTerms, budget: float) -> IdentifiedModel:
    """If the full model is too large, each of its searches is followed up by one for a smaller model."""
    searches: list[Findings] = []

    def find_and_keep(part: Records) -> Findings:
        searches.append(find(part, settings))
        return searches[-1]

    model = full = _identified(records, find_and_keep)
    if network_bytes(full.topology) > budget and not (full.report and full.report.interrupted):
        with suppress(KeyboardInterrupt):
            model = _identified(records, lambda _: within(searches.pop(0), budget))
    assert model.report is not None
    if network_bytes(model.topology) > budget:
        model.report.notes[:] = dict.fromkeys([INTERRUPTED, _TOO_LARGE, *model.report.notes])
    elif budget < math.inf:
        model.max_bytes = int(budget)
        model.report.notes.extend([compared(model, full)] * (model is not full))
    return model


def _identified(records: Records, find: Callable[[Records], Findings]) -> IdentifiedModel:
    """A twin is searched for without the last steps, which grade it. Then those teach too: a short log is searched
    again as a whole, and the twin of a long one is trained on. After Ctrl-C the twin is the model."""
    earlier, graded = last_fold(records, limits_for(records, STEPS_PER_LAG).any)
    first = findings = find(cut_to(records, earlier))
    twin = model = first.best_member
    try:
        if not first.interrupted and not first.trials.is_short:
            model = first.fitted_to(records)
        elif not first.interrupted:
            twin = first.model
            if (findings := find(records)).interrupted:
                raise KeyboardInterrupt
            model = findings.model
        return _described(model, findings, twin, first, records, graded)
    except KeyboardInterrupt:  # the first press must not cost a search that was all but done
        if first.interrupted:
            raise
        return _described(twin, replace(first, interrupted=True), twin, first, records, graded)


def _described(
    network: Network, findings: Findings, twin: Network, first: Findings, records: Records, graded: list[Span]
) -> IdentifiedModel:
    """The network in the user's units, with the report and the intervals that its twin has earned."""
    model, trials, chosen = IdentifiedModel.of(network), findings.trials, findings.chosen
    model.scaling, model.rest, model.origin = records.scaling, records.scaling.outputs.offset, "learned"
    model.ranges = in_user_units(Ranges.of(records.u, records.y), records.scaling)
    model.input_names, model.output_names = records.input_names, records.output_names
    model.sample_time, scale = records.sample_time, records.scaling.outputs.scale

    integrating = chosen.pattern.integrating
    is_unstable = pole_radius(network.topology, network.params, len(integrating)) > _UNSTABLE
    notes = [INTERRUPTED] * findings.interrupted + records.notes
    notes += [UNDER_FEEDBACK] * trials.settings.under_feedback
    if 0 in chosen.pattern.dead_times and not trials.settings.feedthrough and free_inputs(records):
        notes.append(AT_ONCE)
    notes += describe_poles(integrating, is_unstable, records.output_names)
    horizon, trusted, by_horizon = None, None, {}
    if isinstance(trials, SeriesTrials):
        horizon, guided = trials.horizon, trials.errors(chosen.members)
        honest = forecast_errors(twin, records, graded, guided.shape[1])
        model.spread = Spread.of(np.concatenate([guided, honest]), scale)
    else:
        horizons = grading.horizons_within(graded)
        sizes = grading.errors_by_horizon([(twin, graded)], records, horizons)
        pairs = [(member, fold.held_out) for member, fold in zip(chosen.members, trials.folds, strict=True)]
        # The twin's errors are honest, but come from one block. The members' chose the model, but cover the log.
        guided = grading.errors_by_horizon(pairs, trials.records, horizons)
        typical = np.where(np.isnan(guided), sizes, np.sqrt(sizes * guided))
        model.bands = Bands.of(records, horizons, typical, accumulates=bool(integrating) or is_unstable)
        trusted = grading.trusted_steps(horizons, np.fmax(sizes, guided))
        by_horizon = dict(zip(horizons.astype(int).tolist(), (sizes * scale).tolist(), strict=True))
    verdict: Verdict = "mean" if chosen is findings.mean else "network" if chosen.units else "linear"
    model.report = Report(
        verdict,
        *grading.grade(twin, first.trials.records, first.arx.pattern, records, graded, horizon),
        horizon,
        notes,
        by_horizon,
        trusted,
    )
    return model
