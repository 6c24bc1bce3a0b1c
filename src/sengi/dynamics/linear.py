"""The linear models of a search. They are cheap, and the networks start from them."""

import math
from collections.abc import Iterable, Iterator
from functools import cache, partial

from sengi.dynamics import narx
from sengi.dynamics.crew import side_by_side
from sengi.dynamics.folds import thinned
from sengi.dynamics.lags import Pattern
from sengi.dynamics.state_space import Subspace
from sengi.dynamics.trials import FIRST_ROWS, RUN, Candidate, Trials

# The power of its size by which a model's error is raised. A start is judged harshly, since units multiply its lags.
LINEAR_THRIFT, NETWORK_THRIFT, START_THRIFT = 0.01, 0.03, 0.1
_BEST_FEW = 3
_SHARE = 0.4  # of the work that is left, which refining may take if every model needs all its part
_LEAST = 2e8  # cycles for each, whatever the effort: a few epochs of a small model
_WORTH_A_THREAD = 15_000  # values in a log


def least_squares(trials: Trials, pattern: Pattern) -> Candidate:
    records, spans = trials.records, [thinned(fold.training, FIRST_ROWS, 2 * RUN) for fold in trials.folds]
    if not pattern.states:
        return trials.judged([narx.least_squares(records, each, pattern) for each in spans], pattern)
    if pattern.dead_times not in trials.subspaces:
        subspace = partial(Subspace, records, pattern=pattern)
        trials.subspaces[pattern.dead_times] = list(side_by_side(subspace, spans, _threads(trials)))
    members = [subspace.model(pattern) for subspace in trials.subspaces[pattern.dead_times]]
    return trials.stabilised(trials.judged(members, pattern))


def plain(trials: Trials) -> Iterator[Candidate]:
    """The least-squares model of every pattern that the data can afford."""
    patterns = [p for p in trials.patterns() if p.lags.fit_within(trials.limits, trials.records)]
    fit = partial(least_squares, trials)
    yield from side_by_side(fit, [p for p in patterns if not p.states], _threads(trials))
    yield from map(fit, [p for p in patterns if p.states])


def _threads(trials: Trials) -> int:
    values = min(trials.records.steps, FIRST_ROWS) * (trials.records.inputs + trials.records.outputs)
    return trials.settings.threads if values > _WORTH_A_THREAD else 1


class Refinery:
    """Refines least-squares models, each once, within equal parts of a share of the work."""

    def __init__(self, trials: Trials, expected: int) -> None:
        self._trials, self._allowance = trials, max(_SHARE * trials.work.left / max(expected, 1), _LEAST)
        self._known: dict[Pattern, Candidate] = {}

    def one(self, start: Candidate) -> Candidate:
        if start.pattern not in self._known:
            self._known[start.pattern] = self._trials.refined(start, self._allowance)
        return self._known[start.pattern]

    def all(self, starts: list[Candidate]) -> Iterator[Candidate]:
        """The largest come first, so that no thread is left with one at the end."""
        starts = sorted(starts, key=lambda start: -start.size)
        return self._trials.each(self.one, starts, [start.members[0] for start in starts])


def leanest(trials: Trials, candidates: Iterable[Candidate], thrift: float) -> Candidate:
    return min(candidates, key=lambda candidate: charged(trials, candidate, thrift))


def charged(trials: Trials, candidate: Candidate, thrift: float) -> float:
    """The error, with a charge for each lagged value that is dearer on little data."""
    size = regressors_of(trials, candidate.pattern)
    return trials.charged(candidate) * size**thrift * math.exp(size / trials.records.steps)


def regressors_of(trials: Trials, pattern: Pattern) -> float:
    """For each output. A state-space model has as many free weights as a NARX whose lags make up its states."""
    records = trials.records
    return 1 + (
        pattern.states * (records.inputs / records.outputs + 1)
        if pattern.states
        else pattern.lags.size(records)
    )


def has_few_lags(trials: Trials, pattern: Pattern) -> bool:
    return pattern.is_plain and not pattern.season and pattern.order in trials.short_orders


def starts(trials: Trials, linear: list[Candidate]) -> list[Candidate]:
    """A few short ones, since a linear model may see nothing of what a network can, and the lean best."""
    stately = sorted((c for c in linear if c.pattern.states), key=lambda c: charged(trials, c, START_THRIFT))
    if trials.settings.structure == "state_space":
        return stately[:_BEST_FEW]
    linear = [candidate for candidate in linear if not candidate.pattern.states]

    short = [candidate for candidate in linear if has_few_lags(trials, candidate.pattern)]
    strides = sorted({candidate.pattern.stride for candidate in linear})
    lean = [leanest(trials, (c for c in linear if c.pattern.stride == s), START_THRIFT) for s in strides]
    lean.sort(key=lambda candidate: candidate.error)
    return list(
        {candidate.pattern: candidate for candidate in short + lean[:_BEST_FEW] + stately[:2]}.values()
    )


def integrating(
    trials: Trials, plain: list[Candidate], starts: list[Candidate], refinery: Refinery
) -> list[Candidate]:
    """Short and good patterns again, for the outputs that do about as well when taken as pure integrators."""
    if not (possible := trials.may_integrate()):
        return []
    best = min(plain, key=lambda candidate: candidate.error)
    free = min(trials.stabilised(best).error, refinery.one(best).error)
    patterns = dict.fromkeys(candidate.pattern for candidate in (best, *starts))

    @cache
    def levelled(outputs: tuple[int, ...]) -> list[Candidate]:
        fitting = (
            p._replace(integrating=outputs) for p in patterns if len(outputs) <= (p.states or math.inf)
        )
        found = (trials.stabilised(least_squares(trials, pattern)) for pattern in fitting)
        return sorted(found, key=lambda candidate: charged(trials, candidate, LINEAR_THRIFT))

    def holds(output: int) -> bool:
        return any(
            trials.charged(c) < free or trials.charged(refinery.one(c)) < free
            for c in levelled((output,))[:2]
        )

    outputs = tuple(filter(holds, possible))
    found = levelled(outputs) if outputs else []
    return [c for c in found if not c.pattern.states][:_BEST_FEW] + [c for c in found if c.pattern.states][:2]
