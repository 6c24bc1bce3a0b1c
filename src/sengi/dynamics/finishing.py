"""From the folds' members to one model that every step has taught."""

from copy import copy

import numpy as np

from sengi.dynamics import narx, structures
from sengi.dynamics.folds import between, thinned
from sengi.dynamics.records import Records
from sengi.dynamics.search import Findings
from sengi.dynamics.trials import RUN, Trials
from sengi.network.network import Network

_EPOCHS = 20
_OUT_OF_LINE = 1.5  # times the error of its fellows
_MOST_ROWS = 100_000  # for least squares


def one_model(findings: Findings) -> Network:
    """The chosen candidate, fitted to all the steps of its trials' records."""
    trials, chosen = findings.trials, findings.chosen
    spans = between(trials.records, 0, trials.records.steps)
    if chosen is findings.mean:
        return narx.constant(trials.records, spans)
    options = list(chosen.members)
    errors = [_error(trials, member) for member in options]
    best = options[int(np.argmin(errors))]
    if findings.interrupted or (options[1:] and options[0] is options[1]):
        return best
    if chosen.run is None:
        whole = structures.of(chosen.pattern).least_squares(
            trials.records, thinned(spans, _MOST_ROWS, 2 * RUN), chosen.pattern
        )
    elif chosen.units and trials.is_short and trials.may_merge(chosen):
        most = _OUT_OF_LINE * sorted(errors)[1]
        whole = narx.merged([m for m, e in zip(options, errors, strict=True) if e <= most], trials.records)
    else:
        whole = trials.train(best, chosen.pattern, spans, chosen.run, _EPOCHS)
    params = trials.confine(whole, chosen.pattern, whole.params)
    is_sound = params is not None and _error(trials, whole := whole.like(params)) < _OUT_OF_LINE * min(errors)
    return whole if is_sound else best


def with_later_steps(model: Network, findings: Findings, records: Records) -> Network:
    """The model of a long log's earlier steps, trained on with all of them."""
    trials, pattern, run = copy(findings.trials), findings.chosen.pattern, findings.chosen.run
    trials.records, spans = records, between(records, 0, records.steps)
    return model if run is None else trials.train(model, pattern, spans, run, _EPOCHS)


def _error(trials: Trials, model: Network) -> float:
    return trials.sizes([model] * len(trials.folds))[0]
