"""The search for lags, size and weights. Every choice goes by the error on held-out steps."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from sengi.dynamics import growth, linear, networks
from sengi.dynamics.linear import LINEAR_THRIFT, NETWORK_THRIFT, leanest
from sengi.dynamics.trials import WORTH_IT, Candidate, Trials


class Findings(NamedTuple):
    chosen: Candidate
    arx: Candidate  # the best least-squares linear model
    mean: Candidate
    interrupted: bool = False


@dataclass
class _Judged:
    """All that has been judged so far."""

    plain: list[Candidate] = field(default_factory=list)  # by least squares
    refined: list[Candidate] = field(default_factory=list)
    networks: list[Candidate] = field(default_factory=list)

    def best_linear(self, trials: Trials) -> tuple[Candidate, Candidate]:
        """The best by least squares, and the best of all."""
        arx = leanest(trials, self.plain, LINEAR_THRIFT)
        return arx, leanest(trials, [arx, *self.refined], LINEAR_THRIFT)


def search(trials: Trials) -> Findings:
    """After Ctrl-C, the choice is made by the same rules among the models that were judged by then."""
    mean = trials.judged([networks.constant(trials.records, fold.training) for fold in trials.folds])
    judged = _Judged()
    try:
        return _findings(trials, judged, mean, _explore(trials, judged, mean))
    except KeyboardInterrupt:
        if not judged.plain:
            raise
        network = leanest(trials, judged.networks, NETWORK_THRIFT) if judged.networks else None
        return _findings(trials, judged, mean, network)._replace(interrupted=True)


def _explore(trials: Trials, judged: _Judged, mean: Candidate) -> Candidate | None:
    """Judge the linear models, and return the best network that grows from them."""
    patterns = (
        pattern for pattern in trials.patterns() if pattern.lags.fit_within(trials.limits, trials.records)
    )
    judged.plain.extend(linear.least_squares(trials, pattern) for pattern in patterns)
    if mean.is_exact:  # constant outputs, on which an integrator's discount would win a tie
        return None
    arx, starts = judged.best_linear(trials)[0], linear.starts(trials, judged.plain)
    starts += linear.integrating(trials, [arx, *starts])
    judged.refined.extend(map(trials.refined, (arx, *starts)))
    pairs = list(zip(judged.refined[1:], starts, strict=True))
    judged.refined += trials.baselines()
    for pair in pairs:
        judged.networks.extend(growth.first_networks(trials, *pair))
    return (
        growth.best_network(trials, judged.networks, judged.best_linear(trials)[1])
        if judged.networks
        else None
    )


def _findings(trials: Trials, judged: _Judged, mean: Candidate, network: Candidate | None) -> Findings:
    arx, best = judged.best_linear(trials)
    chosen = best if not mean.is_exact and best.error < WORTH_IT * mean.error else mean
    if network and trials.charged(network) < trials.charged(chosen) * math.exp(
        -trials.margin(network, chosen)
    ):
        chosen = network
    return Findings(chosen, arx, mean)
