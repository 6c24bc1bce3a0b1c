"""The networks of a search. The best small one grows by units, by lags and by rows, for as long as that pays.

Each step starts from the weights that the network has, and adds what it trains to the list `judged`.
"""

import math
from collections.abc import Iterator

from sengi.dynamics import networks
from sengi.dynamics.folds import length
from sengi.dynamics.lags import Pattern
from sengi.dynamics.linear import NETWORK_THRIFT, leanest
from sengi.dynamics.trials import WORTH_IT, Candidate, Trials
from sengi.network.narx import NARX

_FIRST_UNITS = 4
_ONE_STEP_EPOCHS, _FIRST_EPOCHS, _GROWING_EPOCHS, _LAST_EPOCHS = 15, 40, 60, 100
_RESERVE = 4  # a first network is tried only if the budget would pay for so many
_FEWEST_EPOCHS = 10  # that are worth taking on more rows
_MORE_ROWS = 3  # times as many
_MOST_PARAMETERS = 3000
_LITTLE_DATA = 1500  # steps, which are cheap to fit, and are fitted more by luck
_MOST_IN_ENSEMBLE, _MOST_CONSIDERED = 4, 8


def first_networks(trials: Trials, refined: Candidate, arx: Candidate) -> Iterator[Candidate]:
    """Small networks from both linear starts: straight on the free run, and by way of the one-step error."""
    restarts = math.ceil(trials.effort * (2 if trials.records.steps < _LITTLE_DATA else 1))
    for restart in range(restarts if trials.folds[1:] else 1):
        for start in (refined, arx) if trials.free_run else (arx,):
            members = _with_units(trials, start, _FIRST_UNITS * (1 + restart % 2))
            if _is_affordable(trials, members[0], _RESERVE * _FIRST_EPOCHS):
                if start is arx and trials.free_run:
                    members = trials.trained(members, start.pattern, False, _ONE_STEP_EPOCHS).members
                yield _trained(trials, members, start.pattern, _FIRST_EPOCHS)


def best_network(trials: Trials, judged: list[Candidate], linear: Candidate) -> Candidate:
    """Grow the leanest of the first networks, and on little data the best of other lags too."""
    roots = [leanest(trials, judged, NETWORK_THRIFT)]
    if (others := [c for c in judged if c.pattern != roots[0].pattern]) and trials.folds[1:]:
        roots.append(leanest(trials, others, 0))
    best = leanest(trials, [grown(trials, judged, root) for root in roots], NETWORK_THRIFT)
    best = with_more_rows(trials, judged, best)
    alike = [c for c in (*judged, linear) if c.pattern.integrating == best.pattern.integrating]
    return ensemble(trials, best, alike) if trials.folds[1:] else best


def grown(trials: Trials, judged: list[Candidate], best: Candidate) -> Candidate:
    """Add units and lags by turns, until neither pays."""
    moves, failures = [_more_units, _more_lags], 0
    while failures < len(moves):
        members, pattern = moves[0](trials, best)
        moves.reverse()
        failures += 1
        if members and _is_affordable(trials, members[0], _GROWING_EPOCHS):
            judged.append(rival := _trained(trials, members, pattern, _GROWING_EPOCHS))
            if rival.error < WORTH_IT * best.error:
                best, failures = rival, 0
    return best


def with_more_rows(trials: Trials, judged: list[Candidate], best: Candidate) -> Candidate:
    while trials.rows < length(trials.folds[0].training):
        trials.rows *= _MORE_ROWS
        if not _is_affordable(trials, best.members[0], _FEWEST_EPOCHS):
            break
        judged.append(again := _trained(trials, best.members, best.pattern, _LAST_EPOCHS))
        paid = again.error < WORTH_IT * best.error
        best = min(best, again, key=lambda candidate: candidate.error)
        best = grown(trials, judged, best) if paid else best
    return best


def ensemble(trials: Trials, best: Candidate, others: list[Candidate]) -> Candidate:
    """Greedy forward selection (Caruana et al. 2004): add whichever helps most, while one helps."""

    def joined(team: list[Candidate]) -> Candidate:
        by_fold = zip(*(candidate.members for candidate in team), strict=True)
        return trials.judged(
            [networks.merged(members, trials.records) for members in by_fold], team[0].pattern
        )

    team, others = [best], sorted(others, key=lambda candidate: candidate.error)[:_MOST_CONSIDERED]
    while len(team) < _MOST_IN_ENSEMBLE:
        rival, newcomer = min(
            ((joined([*team, other]), other) for other in others), key=lambda pair: pair[0].error
        )
        if not rival.error < best.error:
            break
        best, team = rival, [*team, newcomer]
    return best


def _with_units(trials: Trials, candidate: Candidate, units: int) -> list[NARX]:
    records, pattern = trials.records, candidate.pattern
    levels = networks.level_directions(pattern.lags, records, pattern.integrating)
    return [
        networks.with_more_units(member, records, units, levels, trials.random)
        for member in candidate.members
    ]


def _more_units(trials: Trials, best: Candidate) -> tuple[list[NARX], Pattern]:
    return _with_units(trials, best, networks.units_of(best.members[0]) // 2), best.pattern


def _more_lags(trials: Trials, best: Candidate) -> tuple[list[NARX], Pattern]:
    """No members if the data cannot afford them."""
    pattern = best.pattern.longer()
    members = best.members if pattern.lags.fit_within(trials.limits, trials.records) else []
    return [networks.with_lags(member, trials.records, pattern.lags) for member in members], pattern


def _is_affordable(trials: Trials, member: NARX, epochs: int) -> bool:
    return member.params.size <= _MOST_PARAMETERS and trials.affordable_epochs(member) >= epochs


def _trained(trials: Trials, members: list[NARX], pattern: Pattern, epochs: int) -> Candidate:
    epochs = max(1, min(epochs, trials.affordable_epochs(members[0])))
    return trials.trained(members, pattern, trials.free_run, epochs)
