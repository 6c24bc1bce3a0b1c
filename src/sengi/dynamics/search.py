"""The search for a structure, its size and its weights. Every choice goes by the error on held-out steps."""

import math
from dataclasses import dataclass, field, replace

from sengi.dynamics import growth, linear, narx
from sengi.dynamics.finishing import Findings
from sengi.dynamics.lags import Pattern
from sengi.dynamics.linear import LINEAR_THRIFT, NETWORK_THRIFT, charged, leanest
from sengi.dynamics.stability import pole_radius
from sengi.dynamics.trials import WORTH_IT, Candidate, Trials

_FAR_SMALLER = 0.25  # times the lagged values
_LEANEST_FEW = 2  # linear models that networks grow from, for each try


@dataclass
class _Judged:
    """All that has been judged so far."""

    plain: list[Candidate] = field(default_factory=list)  # by least squares
    refined: list[Candidate] = field(default_factory=list)
    networks: list[Candidate] = field(default_factory=list)

    def arx(self, trials: Trials) -> Candidate:
        return leanest(trials, (c for c in self.plain if not c.pattern.states), LINEAR_THRIFT)

    def best_linear(self, trials: Trials) -> Candidate:
        """A least-squares model of plain lags, unless another is clearly better, or better and far smaller."""
        dense = (c for c in self.plain if c.pattern.is_plain)
        simplest = trials.stabilised(leanest(trials, dense, LINEAR_THRIFT))
        if trials.settings.structure == "state_space" and self.refined:
            return leanest(trials, self.refined, LINEAR_THRIFT)
        best = leanest(trials, [simplest, trials.stabilised(self.arx(trials)), *self.refined], LINEAR_THRIFT)
        sizes = [linear.regressors_of(trials, candidate.pattern) for candidate in (best, simplest)]
        needs_no_proof = best.pattern.integrating or sizes[0] < _FAR_SMALLER * sizes[1]
        return best if needs_no_proof or trials.is_clearly_better(best, simplest) else simplest


def search(trials: Trials) -> Findings:
    """After Ctrl-C, the choice is made by the same rules among the models that were judged by then."""
    mean = trials.judged([narx.constant(trials.records, fold.training) for fold in trials.folds], Pattern(1))
    judged = _Judged()
    try:
        return _findings(trials, judged, mean, _explore(trials, judged, mean))
    except KeyboardInterrupt:
        if not judged.plain:
            raise
        network = leanest(trials, judged.networks, NETWORK_THRIFT) if judged.networks else None
        return replace(_findings(trials, judged, mean, network), interrupted=True)


def _explore(trials: Trials, judged: _Judged, mean: Candidate) -> Candidate | None:
    """Judge the linear models, and return the best network that grows from them."""
    judged.plain.extend(linear.plain(trials))
    if mean.is_exact:  # constant outputs, on which an integrator's discount would win a tie
        return None
    arx, starts = judged.arx(trials), linear.starts(trials, judged.plain)
    if trials.settings.structure != "state_space":
        starts = list({candidate.pattern: candidate for candidate in (arx, *starts)}.values())
    refinery = linear.Refinery(trials, len(starts) + 2 * len(trials.may_integrate()))
    starts += linear.integrating(trials, judged.plain, starts, refinery)
    judged.refined.extend(refinery.all(starts))
    if _is_unstable(trials, arx, judged.best_linear(trials)):
        trials.largest_pole = math.inf
        judged.refined.extend(linear.Refinery(trials, len(starts)).all(starts))
    roots = _roots(trials, judged.refined)
    judged.refined += trials.baselines()
    if trials.affords_networks():
        judged.networks.extend(growth.first_networks(trials, roots))
    if not judged.networks:
        return None
    return growth.best_network(trials, judged.networks, judged.best_linear(trials))


def _is_unstable(trials: Trials, arx: Candidate, stable: Candidate) -> bool:
    """Whether the data show it: every fold finds a pole outside the circle, and no stable model comes near."""
    proof = trials.proof_of_instability ** (2 if stable.pattern.integrating else 1)
    return arx.error < proof * stable.error and all(
        pole_radius(m.topology, m.params) > 1 for m in arx.members
    )


def _roots(trials: Trials, refined: list[Candidate]) -> list[Candidate]:
    """The leanest few, one of each structure, and the short ones: a linear model may be blind to a network's gain."""
    ranked = sorted(
        (c for c in refined if c.error < math.inf), key=lambda c: charged(trials, c, linear.START_THRIFT)
    )
    best_of_each = {bool(c.pattern.states): c for c in reversed(ranked)}.values()
    short = [c for c in ranked if linear.has_few_lags(trials, c.pattern)]
    chosen = [*best_of_each, *ranked[: _LEANEST_FEW * trials.tries], *(short[:1] if trials.run else short)]
    return list({candidate.pattern: candidate for candidate in reversed(chosen)}.values())


def _findings(trials: Trials, judged: _Judged, mean: Candidate, network: Candidate | None) -> Findings:
    best = judged.best_linear(trials)
    chosen = best if not mean.is_exact and best.error < WORTH_IT * mean.error else mean
    if network and trials.is_clearly_better(network, chosen):
        chosen = network
    return Findings(trials, chosen, judged.arx(trials), mean)
