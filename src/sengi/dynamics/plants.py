"""How the models of a plant are proposed and judged: by their free runs, or by their one-step errors."""

import math
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from sengi.checks import Array
from sengi.dynamics import state_space, structures
from sengi.dynamics.crew import side_by_side
from sengi.dynamics.errors import correlation_time, rms
from sengi.dynamics.feedback import has_feedthrough
from sengi.dynamics.lags import ORDERS, Pattern, dead_time, limits_for, wandering
from sengi.dynamics.records import Records
from sengi.dynamics.trials import NEGLIGIBLE, RUN, WORTH_IT, Candidate, SearchTerms, Trials
from sengi.model.topology import FEEDBACK
from sengi.network.network import Network
from sengi.training.trainers.marquardt import Guidance

_STEPS_PER_LAG = 10
_LONGEST_FEEDBACK = 48  # a simulation wants this many measured outputs to start from
_SETTLING = 20  # and a hidden state this many
_LOST = 3  # deviations of error
_STRIDES = (1, 2, 4, 8, 16)
_SHORT_RUNS, _SHORTEST_RUN = 8, 32  # how many a record is cut into, and their least steps
_STAYS_FOR = 0.04  # of a record: the least memory of an output that may be an integrator
_PROOF_OF_INTEGRATOR = 1.5  # times its error
_VALUES_PER_PARAMETER, _SMALL, _MOST_MERGED = 4, 50, 1200  # a network that small is always tried
_LINEAR_EPOCHS, _FEWEST_EPOCHS = 25, 6
_FIRST_DECAY = 0.1  # times the mean squared error
_FURTHER_WEIGHTS = 4  # that a choice among linear models is charged for
_MOST_DOUBT = 0.3  # of the logarithm of the error; one odd quarter must not veto a large gain
_FEWEST_EVENTS = 5  # that a network needs
_HOPELESS = 7  # a margin that only an all but exact model passes
_FEWEST_INDEPENDENT = 20  # errors, however slowly they vary


class PlantTrials(Trials):
    """By free-run errors, which is how the model will be used."""

    run, short_orders, integrator_discount, proof_of_instability = RUN, (1, 2), 0.8, 0.5
    luck = 1.5  # a few free runs cannot rank them

    def __init__(self, records: Records, settings: SearchTerms) -> None:
        limits = limits_for(records, _STEPS_PER_LAG)
        super().__init__(records, limits._replace(feedback=min(limits.feedback, _LONGEST_FEEDBACK)), settings)
        self.largest_pole = 1 - 1 / records.steps  # a slower decay cannot be told from an integrator
        self.largest_network = min(self.largest_network, max(records.values // _VALUES_PER_PARAMETER, _SMALL))
        self.largest_merged = min(records.values, _MOST_MERGED)
        self._memories = [correlation_time(np.concatenate(side)) for side in (records.u, records.y)]
        self.short_run = min(max(records.steps // _SHORT_RUNS, _SHORTEST_RUN), RUN)

    @cached_property
    def earliest(self) -> int:
        """The least lag at which an input may act."""
        asked = False if self.settings.under_feedback else self.settings.feedthrough
        return int(not (has_feedthrough(self.records) if asked is None else asked))

    def patterns(self) -> list[Pattern]:
        """Dense lags for plants sampled at their own pace, spaced ones for those sampled much faster, and states."""
        threads = self.settings.threads
        wait = partial(dead_time, self.records, limits=self.limits, earliest=self.earliest, threads=threads)
        dead = set(side_by_side(wait, range(self.records.inputs), threads))
        options = dict.fromkeys(
            [tuple(sorted(dead | ({0} if self.settings.feedthrough else set()))), (self.earliest,)]
        )
        window = min(
            _SETTLING,
            self.limits.feedback,
            self.limits.regressors // (self.records.inputs + self.records.outputs),
        )
        return [
            *(
                Pattern(order, breadth, stride, dead_times)
                for dead_times in options
                for stride in _STRIDES
                for order in ORDERS[stride > 1 :]
                for breadth in (order + 1, 2 * order + 2)
            ),
            *(
                Pattern(window, 1, dead_times=dead_times, states=states)
                for dead_times in options
                for states in state_space.STATES
                if states <= window * self.records.outputs // 2 and self.settings.structure != "narx"
            ),
        ]

    def sizes(self, members: Sequence[Network]) -> tuple[float, Array]:
        """The mean of the quarters' errors, so that one which holds something new to its fold drowns the rest less."""
        if self.run and any(map(self._is_lost_by_a_short_start, members)):
            return math.inf, np.full(4, math.inf)
        errors = self.simulation_errors(members, one_step=not self.run)
        quarters = np.array([rms(part) for part in np.array_split(errors, 4)]) + NEGLIGIBLE
        return float(rms(np.sqrt(quarters)) ** 2), quarters

    def refined(self, linear: Candidate, allowance: float) -> Candidate:
        """Noise on the outputs biases least squares, and fitting the free run removes that.

        On little data, shorter runs may do better: their many starts teach it to average out a start's noise.
        """
        runs = sorted({self.short_run, self.run}) if self.run else [0]
        epochs = min(int(allowance / len(runs) / self.epoch_cost(linear.members[0])), _LINEAR_EPOCHS)
        best = self.stabilised(linear)
        if best.error == math.inf or epochs < _FEWEST_EPOCHS:
            return best
        fits = [best := self.trained(best.members, best.pattern, run, epochs) for run in runs]
        return min(fits, key=lambda candidate: candidate.error)

    def guidance(self, member: Network, pattern: Pattern, run: int, errors: Array) -> Guidance:
        """The evidence takes errors to be independent. Those of a free run are not, so they count for fewer.

        An observer learns from the starts of runs, so it is left alone where there are few.
        """
        redundancy = min(
            correlation_time(errors),
            max(1, min(self.records.steps, self.rows) / _FEWEST_INDEPENDENT),
        )
        if pattern.states and run > self.short_run:
            fixed = state_space.frozen(member, self.records, pattern, observer=True)
        else:
            fixed = structures.of(pattern).frozen(member, self.records, pattern)
        first_decay = float(np.clip(np.nan_to_num(rms(errors)), 1e-8, 1) ** 2) * _FIRST_DECAY
        confine = self.confinement(member, pattern).steered
        return Guidance(fixed, structures.decay_groups(member.topology), redundancy, first_decay, confine)

    def margin(self, rival: Candidate, simpler: Candidate) -> float:
        """It is the best of many on the very steps that judge it, so it must win by more on little data, and by a
        standard error besides."""
        with np.errstate(invalid="ignore", divide="ignore"):
            gains = np.log(simpler.quarters / rival.quarters)
        gains = gains[np.isfinite(gains)]
        doubt = min(float(np.std(gains, ddof=1)) / 2, _MOST_DOUBT) if len(gains) > 1 else 0
        return max(-math.log(WORTH_IT), self.records.steps**-0.5) + doubt + self._want_of_events(rival)

    def charged(self, candidate: Candidate) -> float:
        """An integrator in an output that comes back, as one that is driven to and fro does, must prove itself."""
        is_doubtful = not set(candidate.pattern.integrating) <= set(self.wanderers)
        return candidate.error * _PROOF_OF_INTEGRATOR if is_doubtful else super().charged(candidate)

    def may_integrate(self) -> list[int]:
        """After a step or two, a slow plant looks just like an integrator, so then none may."""
        return (
            wandering(self.records, _STAYS_FOR)
            if self._events(integrating=True) >= 2 * _FEWEST_EVENTS
            else []
        )

    def affords_networks(self) -> bool:
        return super().affords_networks() and self._events(integrating=True) >= _FEWEST_EVENTS

    def _is_lost_by_a_short_start(self, member: Network) -> bool:
        """A run may be given fewer measured outputs than the model reads. It must get over the worst such jolt."""
        if member.topology.memory[FEEDBACK] <= _SETTLING or not structures.units_of(member):
            return False
        return any(
            rms((member.predict(u, y[:_SETTLING]) - y)[len(y) // 2 :]) > _LOST for u, y in self._far_starts
        )

    @cached_property
    def _far_starts(self) -> list[tuple[Array, Array]]:
        """The inputs and outputs that follow the lowest and the highest outputs in the first half of a recording."""
        u, y = max(zip(self.records.u, self.records.y, strict=True), key=lambda pair: len(pair[1]))
        level = np.nansum(y[: len(y) // 2 + 1], axis=1)
        return [(u[at : at + 2 * RUN], y[at : at + 2 * RUN]) for at in (level.argmin(), level.argmax())]

    def _want_of_events(self, rival: Candidate) -> float:
        """Held-out blocks of a log with few moves repeat the same few, and so prove little."""
        want = (_FEWEST_EVENTS / self._events(integrating=bool(rival.pattern.integrating))) ** 4
        return min(want if rival.units else want / 4, _HOPELESS)

    def _events(self, *, integrating: bool) -> float:
        """How many independent situations the log shows: its length over the signals' memory, shared by the inputs."""
        memory = self._memories[0] if integrating else max(self._memories)
        return self.records.steps / memory / self.records.inputs**0.5


class StepTrials(PlantTrials):
    """By one-step errors: the only ones that are unbiased under feedback, and all there is where free runs drift."""

    run, integrator_discount, proof_of_instability = 0, 1.0, 0.9

    def margin(self, rival: Candidate, simpler: Candidate) -> float:
        """One-step errors are nearly independent, so between linear models Schwarz's criterion will do."""
        steps = self.records.steps
        return (
            super().margin(rival, simpler)
            if rival.units
            else _FURTHER_WEIGHTS * math.log(steps) / (2 * steps)
        )


class ForgetfulTrials(StepTrials):
    """For short runs of a plant whose long ones nothing can follow. No pole may pass the limit, even to integrate."""

    proof_of_instability = 0.0

    def may_integrate(self) -> list[int]:
        return []
