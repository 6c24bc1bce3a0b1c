"""The search for lags, size and weights. Every choice goes by free-run error on held-out steps.

Linear models come first, since they are cheap and are the networks' start. The best small network then
grows, by units, by lags and by rows, each time from the weights it has, for as long as that pays.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sengi.training.identification import surgery
from sengi.training.identification.bench import RUN, Bench, Candidate
from sengi.training.identification.folds import length, thinned
from sengi.training.identification.lags import Limits, Pattern, wandering
from sengi.training.identification.surgery import Parts

_FIRST_ROWS = 16_000
_FIRST_UNITS = 4
_WORTH_IT = 0.97  # the share of the error that something more complex must come down to
_MOST_PARAMETERS = 3000
_MOST_IN_ENSEMBLE = 4


class Findings(NamedTuple):
    chosen: Candidate
    arx: Candidate  # the best least-squares linear model
    mean: Candidate
    interrupted: bool = False


def _charged(candidate: Candidate) -> float:
    """A wandering output will leave the range of the data, where only an integrator still holds, so that
    is given a discount: a small one in a series, whose errors are mostly noise that no model removes."""
    if not candidate.pattern.integrating:
        return candidate.error
    return candidate.error * (0.7 if candidate.pattern.dead_times else 0.9)


class Search:
    def __init__(
        self, bench: Bench, patterns: list[Pattern], limits: Limits, effort: float, seed: int
    ) -> None:
        self._bench, self._records, self._patterns, self._limits = bench, bench.records, patterns, limits
        self._effort, self._random = effort, np.random.default_rng(seed)
        # A series is driven by noise, so it is fitted one step ahead.
        self._free_run = RUN if self._records.inputs else False
        self._rows = _FIRST_ROWS
        # All that has been judged so far.
        self._plain: list[Candidate] = []  # by least squares
        self._rivals: list[Candidate] = []  # the linear models that may be chosen beside the best of those
        self._networks: list[Candidate] = []

    def run(self) -> Findings:
        """After Ctrl-C, the choice is made by the same rules among the models that were judged by then."""
        bench, records = self._bench, self._records
        mean = bench.judged([surgery.constant(records, fold.training) for fold in bench.folds])
        try:
            return self._findings(mean, self._explore(mean))
        except KeyboardInterrupt:
            if not self._plain:
                raise
            network = self._leanest(self._networks, 0.03) if self._networks else None
            return self._findings(mean, network)._replace(interrupted=True)

    def _explore(self, mean: Candidate) -> Candidate | None:
        """Judge the linear models, and return the best network that grows from them."""
        for pattern in self._patterns:
            self._plain.append(self._least_squares(pattern))
        if mean.is_exact:  # constant outputs, on which an integrator's discount would win a tie
            return None
        starts = self._starts(self._plain)
        starts += self._integrating([self._arx, *starts])
        for start in (self._arx, *starts):
            self._rivals.append(self._refined(start))
        refined = self._rivals[1:]
        if not self._records.inputs:
            self._rivals.append(
                self._bench.judged([surgery.last_value(self._records)] * len(self._bench.folds))
            )
        for pair in zip(refined, starts, strict=True):
            self._start(*pair)
        return self._best_network(self._linear)

    def _findings(self, mean: Candidate, network: Candidate | None) -> Findings:
        pays = not mean.is_exact and self._linear.error < _WORTH_IT * mean.error
        chosen = self._linear if pays else mean
        if network and self._is_clearly_better(network, chosen):
            chosen = network
        return Findings(chosen, self._arx, mean)

    @property
    def _arx(self) -> Candidate:
        return self._leanest(self._plain, 0.01)

    @property
    def _linear(self) -> Candidate:
        return self._leanest([self._arx, *self._rivals], 0.01)

    def _is_clearly_better(self, network: Candidate, simpler: Candidate) -> bool:
        """A plant's network was stopped early on the very steps that judge it, so it must win by a wider
        margin on little data, and by a standard error besides."""
        margin = -math.log(_WORTH_IT)
        if self._records.inputs:
            with np.errstate(invalid="ignore", divide="ignore"):
                gains = np.log(simpler.quarters / network.quarters)
            gains = gains[np.isfinite(gains)]
            doubt = min(np.std(gains, ddof=1) / 2, 0.3) if len(gains) > 1 else 0
            margin = max(margin, self._records.steps**-0.5) + doubt
        return _charged(network) < _charged(simpler) * math.exp(-margin)

    # Linear models

    def _least_squares(self, pattern: Pattern) -> Candidate:
        spans = (thinned(fold.training, _FIRST_ROWS, 2 * RUN) for fold in self._bench.folds)
        return self._bench.judged([surgery.least_squares(self._records, s, pattern) for s in spans], pattern)

    def _refined(self, linear: Candidate) -> Candidate:
        """Noise on the outputs biases least squares, and fitting the free run removes that.

        On little data, shorter runs may do better: their many starts teach it to average out a start's noise.
        """
        lengths = {self._free_run, min(max(self._records.steps // 8, 32), RUN)} if self._free_run else ()
        fits = (
            self._bench.trained(linear.members, linear.pattern, steps, 25, _FIRST_ROWS)
            for steps in sorted(lengths)
        )
        return min(fits, key=lambda candidate: candidate.error, default=linear)

    def _leanest(self, candidates: Iterable[Candidate], thrift: float) -> Candidate:
        """The least error, with a charge for each lagged value that is dearer on little data."""

        def charged(candidate: Candidate) -> float:
            size = len(candidate.members[0].linear)
            return _charged(candidate) * size**thrift * math.exp(size / self._records.steps)

        return min(candidates, key=charged)

    def _starts(self, linear: list[Candidate]) -> list[Candidate]:
        """A few short ones, since a linear model may see nothing of what a network can, and the lean best."""
        orders = (1, 2, 4) if self._records.inputs else (1, 2, 4, 8, 16)

        def is_short(pattern: Pattern) -> bool:
            is_dense = pattern.stride == 1 and not pattern.season
            return is_dense and pattern.order in orders and pattern.breadth <= pattern.order + 1

        short = [candidate for candidate in linear if is_short(candidate.pattern)]
        strides = sorted({candidate.pattern.stride for candidate in linear})
        lean = [self._leanest((c for c in linear if c.pattern.stride == stride), 0.1) for stride in strides]
        lean.sort(key=lambda candidate: candidate.error)
        return list({candidate.pattern: candidate for candidate in short + lean[:3]}.values())

    def _integrating(self, linear: list[Candidate]) -> list[Candidate]:
        """The best patterns again, for the outputs that do about as well when taken as pure integrators."""
        best = sorted({c.pattern: c for c in linear}.values(), key=lambda candidate: candidate.error)[:3]
        free = self._refined(best[0]).error

        def levelled(candidate: Candidate, outputs: tuple[int, ...]) -> Candidate:
            return self._least_squares(candidate.pattern._replace(integrating=outputs))

        outputs = tuple(
            output
            for output in wandering(self._records)
            if _charged(self._refined(levelled(best[0], (output,)))) < free
        )
        return [levelled(candidate, outputs) for candidate in best if outputs]

    # Networks

    def _start(self, linear: Candidate, arx: Candidate) -> None:
        """Small networks from both linear starts: straight on the free run, and by way of the one-step error."""
        for restart in range(self._restarts()):
            for start in (linear, arx) if self._free_run else (arx,):
                members = self._with_units(start, _FIRST_UNITS * (1 + restart % 2))
                if self._affordable(members[0], 40 * 4):
                    if start is arx and self._free_run:
                        members = self._bench.trained(members, start.pattern, False, 15, self._rows).members
                    self._networks.append(self._trained(members, start.pattern, 40))

    def _restarts(self) -> int:
        """Little data is cheap to fit, and is fitted more by luck."""
        if len(self._bench.folds) == 1:
            return 1
        return math.ceil(self._effort * (2 if self._records.steps < 1500 else 1))

    def _best_network(self, linear: Candidate) -> Candidate | None:
        if not self._networks:
            return None
        roots = [self._leanest(self._networks, 0.03)]
        others = [candidate for candidate in self._networks if candidate.pattern != roots[0].pattern]
        if others and len(self._bench.folds) > 1:
            roots.append(self._leanest(others, 0))
        best = self._leanest([self._grown(root) for root in roots], 0.03)
        while self._rows < length(self._bench.folds[0].training):
            self._rows *= 3
            if not self._affordable(best.members[0], 10):
                break
            self._networks.append(again := self._trained(best.members, best.pattern, 100))
            paid = again.error < _WORTH_IT * best.error
            best = min(best, again, key=lambda candidate: candidate.error)
            best = self._grown(best) if paid else best
        alike = [c for c in (*self._networks, linear) if c.pattern.integrating == best.pattern.integrating]
        return self._ensemble(best, alike) if len(self._bench.folds) > 1 else best

    def _grown(self, best: Candidate) -> Candidate:
        """Add units and lags by turns, until neither pays."""
        moves, failures = [self._more_units, self._more_lags], 0
        while failures < len(moves):
            grown = moves[0](best)
            moves.reverse()
            failures += 1
            if grown and self._affordable(grown[0][0], 60):
                self._networks.append(rival := self._trained(*grown, 60))
                if rival.error < _WORTH_IT * best.error:
                    best, failures = rival, 0
        return best

    def _with_units(self, candidate: Candidate, units: int) -> list[Parts]:
        levels = surgery.level_directions(
            candidate.pattern.lags, self._records, candidate.pattern.integrating
        )
        return [surgery.with_more_units(member, units, levels, self._random) for member in candidate.members]

    def _more_units(self, best: Candidate) -> tuple[list[Parts], Pattern]:
        return self._with_units(best, best.members[0].units // 2), best.pattern

    def _more_lags(self, best: Candidate) -> tuple[list[Parts], Pattern] | None:
        pattern = best.pattern.longer()
        if not pattern.lags.fit_within(self._limits, self._records):
            return None
        return [surgery.with_lags(member, pattern.lags, self._records) for member in best.members], pattern

    def _ensemble(self, best: Candidate, others: list[Candidate]) -> Candidate:
        """Greedy forward selection (Caruana et al. 2004): add whichever helps most, while one helps."""
        team, others = [best], sorted(others, key=lambda candidate: candidate.error)[:8]
        while len(team) < _MOST_IN_ENSEMBLE:
            joined = [(self._joined([*team, other]), other) for other in others]
            rival, newcomer = min(joined, key=lambda pair: pair[0].error)
            if not rival.error < best.error:
                break
            best, team = rival, [*team, newcomer]
        return best

    def _joined(self, team: list[Candidate]) -> Candidate:
        by_fold = zip(*(candidate.members for candidate in team), strict=True)
        return self._bench.judged(
            [surgery.merged(members, self._records) for members in by_fold], team[0].pattern
        )

    def _affordable(self, member: Parts, epochs: int) -> bool:
        return member.size <= _MOST_PARAMETERS and self._bench.affordable_epochs(member, self._rows) >= epochs

    def _trained(self, members: list[Parts], pattern: Pattern, epochs: int) -> Candidate:
        epochs = max(1, min(epochs, self._bench.affordable_epochs(members[0], self._rows)))
        return self._bench.trained(members, pattern, self._free_run, epochs, self._rows)
