"""From the folds' members to one model that every step has taught."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property

from sengi.dynamics import narx, structures
from sengi.dynamics.condensing import condensed
from sengi.dynamics.errors import rms
from sengi.dynamics.folds import between, thinned
from sengi.dynamics.records import Records
from sengi.dynamics.trials import RUN, Candidate, Trials
from sengi.network.network import Network

_EPOCHS = 25
_OUT_OF_LINE = 1.5  # times the error of its fellows
_FAITHFUL = 0.15  # of the held-out error. Errors add in squares, so that costs 1%.
_MOST_ROWS = 100_000  # for least squares


@dataclass(frozen=True)
class Findings:
    trials: Trials
    chosen: Candidate
    arx: Candidate  # the best least-squares linear model
    mean: Candidate
    interrupted: bool = False

    @cached_property
    def best_member(self) -> Network:
        """The one that does best on all the held-out steps, with no further training."""
        return min(self.chosen.members, key=lambda member: _error(self.trials, member))

    @cached_property
    def model(self) -> Network:
        return self.fitted_to(self.trials.records)

    def fitted_to(self, records: Records) -> Network:
        """The chosen candidate, taught by all the steps of records that may go on past those that were searched."""
        trials, chosen, spans = copy(self.trials), self.chosen, between(records, 0, records.steps)
        trials.records = records
        if chosen is self.mean:
            return narx.constant(records, spans)
        if chosen.members[1:] and chosen.members[0] is chosen.members[1]:
            return chosen.members[0]
        if chosen.run is None:
            whole = structures.of(chosen.pattern).least_squares(
                records, thinned(spans, _MOST_ROWS, 2 * RUN), chosen.pattern
            )
        elif chosen.units and trials.is_short and not chosen.pattern.states:
            return _mean_of(self.trials, chosen) or self.best_member
        else:
            whole = trials.train(self.best_member, chosen.pattern, spans, chosen.run, _EPOCHS)
        params = trials.confinement(whole, chosen.pattern).drawn_in(whole.params)
        most = _OUT_OF_LINE * _error(self.trials, self.best_member)
        is_sound = params is not None and _error(self.trials, whole := whole.like(params)) < most
        return whole if is_sound else self.best_member


def _mean_of(trials: Trials, chosen: Candidate) -> Network | None:
    """The members' mean, with as few of their units as will do. None if it is not sound."""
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
