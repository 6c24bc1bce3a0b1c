"""From the folds' members to one model that every step has taught."""

from copy import copy

import numpy as np

from sengi.dynamics import narx, structures
from sengi.dynamics.condensing import condensed
from sengi.dynamics.errors import rms
from sengi.dynamics.folds import between, thinned
from sengi.dynamics.records import Records
from sengi.dynamics.search import Findings
from sengi.dynamics.trials import RUN, Trials
from sengi.network.network import Network

_EPOCHS = 25
_OUT_OF_LINE = 1.5  # times the error of its fellows
_FAITHFUL = 0.15  # of the held-out error. Errors add in squares, so that costs 1%.
_MOST_ROWS = 100_000  # for least squares


def best_member(findings: Findings) -> Network:
    """The one that does best on all the held-out steps, with no further training."""
    return min(findings.chosen.members, key=lambda member: _error(findings.trials, member))


def one_model(findings: Findings, records: Records) -> Network:
    """The chosen candidate, fitted to all the steps of the records. They may go on past those that were searched."""
    trials, chosen = copy(findings.trials), findings.chosen
    trials.records, spans = records, between(records, 0, records.steps)
    if chosen is findings.mean:
        return narx.constant(records, spans)
    options = list(chosen.members)
    errors = [_error(findings.trials, member) for member in options]
    best = options[int(np.argmin(errors))]
    if options[1:] and options[0] is options[1]:
        return best
    if chosen.run is None:
        whole = structures.of(chosen.pattern).least_squares(
            records, thinned(spans, _MOST_ROWS, 2 * RUN), chosen.pattern
        )
    elif chosen.units and trials.is_short and not chosen.pattern.states:
        return best if (mean := _mean_of(findings)) is None else mean
    else:
        whole = trials.train(best, chosen.pattern, spans, chosen.run, _EPOCHS)
    params = trials.confinement(whole, chosen.pattern).drawn_in(whole.params)
    is_sound = params is not None and _error(
        findings.trials, whole := whole.like(params)
    ) < _OUT_OF_LINE * min(errors)
    return whole if is_sound else best


def _mean_of(findings: Findings) -> Network | None:
    """The members' mean, with as few of their units as will do. None if it is not sound."""
    trials, chosen = findings.trials, findings.chosen
    mean, one_step = narx.merged(chosen.members, trials.records), not trials.run
    if (params := trials.confinement(mean, chosen.pattern).drawn_in(mean.params)) is None:
        return None
    tolerance = _FAITHFUL * float(rms(trials.simulation_errors(chosen.members, one_step=one_step)))
    small = condensed(mean.like(params), trials.records, tolerance, trials.largest_merged, one_step=one_step)
    return (
        small if trials.has_room_for(small) and _error(trials, small) < _OUT_OF_LINE * chosen.error else None
    )


def _error(trials: Trials, model: Network) -> float:
    return trials.sizes([model] * len(trials.folds))[0]
