"""The linear models of a search. They are cheap, and the networks start from them."""

import math
from collections.abc import Iterable

from sengi.dynamics import networks
from sengi.dynamics.folds import thinned
from sengi.dynamics.lags import Pattern, wandering
from sengi.dynamics.trials import FIRST_ROWS, RUN, Candidate, Trials

# The power of its size by which a model's error is raised. A start is judged harshly, since units multiply its lags.
LINEAR_THRIFT, NETWORK_THRIFT, _START_THRIFT = 0.01, 0.03, 0.1
_BEST_FEW = 3


def least_squares(trials: Trials, pattern: Pattern) -> Candidate:
    spans = (thinned(fold.training, FIRST_ROWS, 2 * RUN) for fold in trials.folds)
    return trials.judged([networks.least_squares(trials.records, each, pattern) for each in spans], pattern)


def leanest(trials: Trials, candidates: Iterable[Candidate], thrift: float) -> Candidate:
    """The least error, with a charge for each lagged value that is dearer on little data."""

    def charged(candidate: Candidate) -> float:
        size = len(networks.weights_of(candidate.members[0])[0])
        return trials.charged(candidate) * size**thrift * math.exp(size / trials.records.steps)

    return min(candidates, key=charged)


def starts(trials: Trials, linear: list[Candidate]) -> list[Candidate]:
    """A few short ones, since a linear model may see nothing of what a network can, and the lean best."""

    def is_short(pattern: Pattern) -> bool:
        is_dense = pattern.stride == 1 and not pattern.season
        return is_dense and pattern.order in trials.short_orders and pattern.breadth <= pattern.order + 1

    short = [candidate for candidate in linear if is_short(candidate.pattern)]
    strides = sorted({candidate.pattern.stride for candidate in linear})
    lean = [leanest(trials, (c for c in linear if c.pattern.stride == s), _START_THRIFT) for s in strides]
    lean.sort(key=lambda candidate: candidate.error)
    return list({candidate.pattern: candidate for candidate in short + lean[:_BEST_FEW]}.values())


def integrating(trials: Trials, linear: list[Candidate]) -> list[Candidate]:
    """The best patterns again, for the outputs that do about as well when taken as pure integrators."""
    best = sorted({c.pattern: c for c in linear}.values(), key=lambda candidate: candidate.error)[:_BEST_FEW]
    free = trials.refined(best[0]).error

    def levelled(candidate: Candidate, outputs: tuple[int, ...]) -> Candidate:
        return least_squares(trials, candidate.pattern._replace(integrating=outputs))

    doubtful = wandering(trials.records)
    outputs = tuple(o for o in doubtful if trials.charged(trials.refined(levelled(best[0], (o,)))) < free)
    return [levelled(candidate, outputs) for candidate in best if outputs]
