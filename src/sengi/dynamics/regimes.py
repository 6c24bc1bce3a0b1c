"""Which kind of search suits a log."""

import numpy as np

from sengi.dynamics.errors import rms, simulation_errors
from sengi.dynamics.feedback import inputs_matter
from sengi.dynamics.finishing import Findings
from sengi.dynamics.folds import between
from sengi.dynamics.plants import ForgetfulTrials, PlantTrials, StepTrials
from sengi.dynamics.records import Records
from sengi.dynamics.search import search
from sengi.dynamics.series import SeriesTrials
from sengi.dynamics.trials import SearchTerms
from sengi.network.network import Network

_MEMORIES = (300, 100, 30, 10, 5)  # steps: the slowest decay of a model for short runs
_NO_WORSE, _ADRIFT = 1.05, 2  # times the error of the mean


def find(records: Records, settings: SearchTerms) -> Findings:
    if not records.inputs:
        return search(SeriesTrials(records, settings))
    if settings.under_feedback:
        return search(StepTrials(records, settings))
    findings = search(PlantTrials(records, settings))
    if not findings.interrupted and _fails_in_long_runs(findings) and inputs_matter(records):
        return _for_short_runs(findings) or findings
    return findings


def _fails_in_long_runs(findings: Findings) -> bool:
    """An integrator may follow each held-out block, and yet drift far off in a run through the whole log.

    The folds' members show that. A network that has been taught by the whole log may follow it and no other.
    """
    chosen, records = findings.chosen, findings.trials.records
    drifts = bool(chosen.pattern.integrating) and _error_in_a_long_run(chosen.members, records) > _ADRIFT
    return chosen is findings.mean or drifts


def _error_in_a_long_run(models: list[Network], records: Records) -> float:
    """In deviations, so that the mean makes 1."""
    whole = between(records, 0, records.steps)
    return float(rms(np.concatenate([simulation_errors(model, records, whole) for model in models])))


def _for_short_runs(findings: Findings) -> Findings | None:
    """A linear model of a plant whose long runs nothing can follow. It forgets soon enough to do no harm in them."""
    records, settings = findings.trials.records, findings.trials.settings
    for memory in (steps for steps in _MEMORIES if steps < records.steps):
        trials = ForgetfulTrials(records, settings._replace(structure="linear"))
        trials.largest_pole = 1 - 1 / memory
        found = search(trials)
        if found.interrupted or _error_in_a_long_run([found.model], records) < _NO_WORSE:
            return found
    return None
