"""The networks of a search. The best small one grows by units, by lags and by rows, for as long as that pays.

Each step starts from the weights that the network has, and adds what it trains to the list `judged`.
"""

from collections.abc import Iterator
from itertools import accumulate, product
from typing import NamedTuple

from sengi.dynamics import narx, structures
from sengi.dynamics.folds import length
from sengi.dynamics.lags import Pattern
from sengi.dynamics.linear import NETWORK_THRIFT, leanest
from sengi.dynamics.trials import MORE_ROWS, RUN, Candidate, Trials
from sengi.network.network import Network

_FIRST_UNITS = 4
_ONE_STEP_EPOCHS, _FIRST_EPOCHS, _GROWING_EPOCHS = 10, 25, 50
_SHORT_RUN = 128
_FIRST_SHARE = 0.4  # of the work that is left, which the first networks may take
_FEWEST_EPOCHS = 10  # that are worth taking on more rows
_LONGER_RUNS = 8  # times as long
_IN_THE_RACE = 1.5  # times the best error
_MOST_IN_ENSEMBLE = 8


class _Start(NamedTuple):
    restart: int
    cost: int
    members: list[Network]
    pattern: Pattern
    stages: list[tuple[int, int]]  # the run and the epochs of each


def first_networks(trials: Trials, roots: list[Candidate]) -> Iterator[Candidate]:
    """Small networks from linear models. If the work will not pay for all, restarts and the dearest are left out."""

    def trained(start: _Start) -> Candidate:
        members = start.members
        for run, epochs in start.stages:
            members = (candidate := trials.trained(members, start.pattern, run, epochs)).members
        return candidate

    starts = sorted((start for root in roots for start in _starts(trials, root)), key=lambda start: start[:2])
    totals = accumulate(start.cost for start in starts)
    taken = starts[: sum(total <= _FIRST_SHARE * trials.work.left for total in totals)]
    taken.sort(key=lambda start: -start.cost)
    return trials.each(trained, taken, [start.members[0] for start in taken])


def _starts(trials: Trials, root: Candidate) -> Iterator[_Start]:
    """Straight on the linear model's runs, and by a second way.

    That is through the one-step error for lags. For states it is with units that see no input, as friction does not.
    An integrating state gets only those, since it would sum up whatever a unit made of a new input.
    """
    has_states, integrates = bool(root.pattern.states), bool(root.pattern.integrating)
    detour = (_SHORT_RUN, _FIRST_EPOCHS) if has_states else (0, _ONE_STEP_EPOCHS)
    for restart, is_second in product(range(trials.restarts), (False, True) if trials.run else (False,)):
        pattern = root.pattern._replace(affine=has_states and (is_second or integrates))
        members = _with_units(trials, root._replace(pattern=pattern), _FIRST_UNITS * (1 + restart % 2))
        stages = [*[detour] * is_second, (root.run or trials.run, _FIRST_EPOCHS)]
        if _is_affordable(trials, members[0], _FIRST_EPOCHS):
            cost = trials.epoch_cost(members[0]) * sum(epochs for _, epochs in stages)
            yield _Start(restart, cost, members, pattern, stages)


def best_network(trials: Trials, judged: list[Candidate], linear: Candidate) -> Candidate:
    """Grow the leanest of the first networks, and the best of the other structure if it is close."""
    first = leanest(trials, judged, NETWORK_THRIFT)
    others = [c for c in judged if bool(c.pattern.states) != bool(first.pattern.states)]
    others = others or [c for c in judged if c.pattern != first.pattern and trials.is_short]
    rival = leanest(trials, others or [first], 0)
    roots = [first, rival] if rival is not first and rival.error < _IN_THE_RACE * first.error else [first]
    best = grown(trials, judged, roots)
    best = with_longer_runs(trials, judged, with_more_rows(trials, judged, best))
    alike = [
        c
        for c in (*judged, linear)
        if c.pattern.integrating == best.pattern.integrating and not c.pattern.states
    ]
    return ensemble(trials, best, alike) if trials.is_short and not best.pattern.states else best


def grown(trials: Trials, judged: list[Candidate], roots: list[Candidate]) -> Candidate:
    """The smallest always takes the next step, so that none starves another. One that is far behind drops out."""
    leaders = {_growing(trials, judged, root): root for root in roots}
    running = list(leaders)
    while running:
        line = min(running, key=lambda line: leaders[line].size)
        bar = min(other.error for other in leaders.values() if other.size <= leaders[line].size)
        if leaders[line].error > _IN_THE_RACE * bar or (best := next(line, None)) is None:
            running.remove(line)
        else:
            leaders[line] = best
    return leanest(trials, leaders.values(), NETWORK_THRIFT)


def _growing(trials: Trials, judged: list[Candidate], best: Candidate) -> Iterator[Candidate]:
    """The best so far, while units or memory are added until neither pays.

    A step pays if it takes a larger share off the error than the price of its work.
    """
    moves, failures = [_more_units, _more_memory], 0
    while failures < len(moves):
        (members, pattern), spent, paid = moves[0](trials, best), trials.work.spent, False
        if members and _is_affordable(trials, members[0], _GROWING_EPOCHS):
            trials.feed(members[0])
            judged.append(rival := _trained(trials, members, pattern, best.run or 0, _GROWING_EPOCHS))
            paid = rival.error < (trials.worth_it - trials.work.price(trials.work.spent - spent)) * best.error
            best = rival if rival.error < trials.worth_it * best.error else best
        failures = 0 if paid else failures + 1
        if not paid:
            moves.reverse()
        yield best


def with_more_rows(trials: Trials, judged: list[Candidate], best: Candidate) -> Candidate:
    while trials.rows < length(trials.folds[0].training):
        trials.rows *= MORE_ROWS
        if not _is_affordable(trials, best.members[0], _FEWEST_EPOCHS):
            break
        judged.append(again := _trained(trials, best.members, best.pattern, best.run or 0, _GROWING_EPOCHS))
        paid = again.error < trials.worth_it * best.error
        best = min(best, again, key=lambda candidate: candidate.error)
        best = grown(trials, judged, [best]) if paid else best
    return best


def with_longer_runs(trials: Trials, judged: list[Candidate], best: Candidate) -> Candidate:
    """An error that builds up slowly, as in an integrator, shows only in long runs."""
    longest, run = max(span.stop - span.start for span in trials.folds[0].training), best.run or 0
    limit = longest if best.pattern.integrating else min(longest, RUN)
    while 0 < run < limit and _is_affordable(trials, best.members[0], _FEWEST_EPOCHS):
        run *= _LONGER_RUNS
        judged.append(again := _trained(trials, best.members, best.pattern, run, _GROWING_EPOCHS))
        best = min(best, again, key=lambda candidate: candidate.error)
    return best


def ensemble(trials: Trials, best: Candidate, others: list[Candidate]) -> Candidate:
    """The mean of all that come near the best, or of fewer if that falls further behind it than luck explains."""
    near = (c for c in others if c is not best and c.error < _IN_THE_RACE * best.error)
    team = [best, *sorted(near, key=lambda candidate: candidate.error)][:_MOST_IN_ENSEMBLE]
    while len(team) > 1:
        by_fold = zip(*(candidate.members for candidate in team), strict=True)
        means: list[Network] = [narx.merged(members, trials.records) for members in by_fold]
        joined = trials.stabilised(trials.judged(means, best.pattern, best.run))
        if joined.error < trials.luck * best.error:
            return joined
        team = team[: len(team) // 2]
    return best


def _with_units(trials: Trials, candidate: Candidate, units: int) -> list[Network]:
    add = structures.of(candidate.pattern).with_more_units
    return [
        add(member, trials.records, candidate.pattern, units, trials.random) for member in candidate.members
    ]


def _more_units(trials: Trials, best: Candidate) -> tuple[list[Network], Pattern]:
    return _with_units(trials, best, best.units // 2), best.pattern


def _more_memory(trials: Trials, best: Candidate) -> tuple[list[Network], Pattern]:
    """No members if the data cannot afford it."""
    pattern = best.pattern.longer(min([1, *best.pattern.dead_times]))
    members = best.members if pattern.lags.fit_within(trials.limits, trials.records) else []
    enlarged = structures.of(pattern).enlarged
    return [enlarged(member, trials.records, pattern, trials.random) for member in members], pattern


def _is_affordable(trials: Trials, member: Network, epochs: int) -> bool:
    is_small = member.params.size <= trials.largest_network and trials.has_room_for(member)
    return is_small and trials.affordable_epochs(member) >= epochs


def _trained(trials: Trials, members: list[Network], pattern: Pattern, run: int, epochs: int) -> Candidate:
    return trials.trained(members, pattern, run, max(1, min(epochs, trials.affordable_epochs(members[0]))))
