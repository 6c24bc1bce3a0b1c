"""How the models of a plant are proposed and judged: by their free runs."""

import math
from collections.abc import Sequence

import numpy as np

from sengi.checks import Array
from sengi.dynamics.errors import rms
from sengi.dynamics.lags import ORDERS, Limits, Pattern, dead_time, limits_for
from sengi.dynamics.networks import units_of
from sengi.dynamics.records import Records
from sengi.dynamics.trials import NEGLIGIBLE, RUN, WORTH_IT, Candidate, Trials
from sengi.network.narx import NARX

_STEPS_PER_LAG = 10
_LONGEST_FEEDBACK = 48  # a simulation wants this many measured outputs to start from
_STRIDES = (1, 2, 4, 8, 16)
_SHORT_RUNS, _SHORTEST_RUN = 8, 32  # how many a record is cut into, and their least steps
_LINEAR_EPOCHS = 25
_MOST_DOUBT = 0.3  # of the logarithm of the error; one odd quarter must not veto a large gain


def plant_limits(records: Records) -> Limits:
    limits = limits_for(records, _STEPS_PER_LAG)
    return limits._replace(feedback=min(limits.feedback, _LONGEST_FEEDBACK))


class PlantTrials(Trials):
    free_run, short_orders, integrator_discount = RUN, (1, 2, 4), 0.7

    def patterns(self) -> list[Pattern]:
        """Dense lags for plants sampled at their own pace, and spaced ones for those sampled much faster."""
        dead = {dead_time(self.records, column, self.limits) for column in range(self.records.inputs)}
        return [
            Pattern(order, breadth, stride, dead_times)
            for dead_times in dict.fromkeys([tuple(sorted(dead)), (0,)])
            for stride in _STRIDES
            for order in ORDERS[stride > 1 :]
            for breadth in (order + 1, 2 * order + 2)
        ]

    def errors(self, members: Sequence[NARX]) -> Array:
        return self.simulation_errors(members, one_step=False)

    def judged(self, members: list[NARX], pattern: Pattern = Pattern(1)) -> Candidate:  # noqa: B008
        errors = self.errors(members)
        quarters = np.array([rms(part) for part in np.array_split(errors, 4)]) + NEGLIGIBLE
        return Candidate(members, pattern, float(rms(errors)) + NEGLIGIBLE, quarters)

    def refined(self, linear: Candidate) -> Candidate:
        """Noise on the outputs biases least squares, and fitting the free run removes that.

        On little data, shorter runs may do better: their many starts teach it to average out a start's noise.
        """
        lengths = sorted({RUN, min(max(self.records.steps // _SHORT_RUNS, _SHORTEST_RUN), RUN)})
        fits = (self.trained(linear.members, linear.pattern, steps, _LINEAR_EPOCHS) for steps in lengths)
        return min(fits, key=lambda candidate: candidate.error)

    def stops_early(self, member: NARX) -> bool:
        """The evidence takes errors to be independent, which those of a free run are not."""
        return units_of(member) > 0

    def margin(self, network: Candidate, simpler: Candidate) -> float:
        """It was stopped early on the very steps that judge it, so it must win by more on little data, and by a
        standard error besides."""
        with np.errstate(invalid="ignore", divide="ignore"):
            gains = np.log(simpler.quarters / network.quarters)
        gains = gains[np.isfinite(gains)]
        doubt = min(float(np.std(gains, ddof=1)) / 2, _MOST_DOUBT) if len(gains) > 1 else 0
        return max(-math.log(WORTH_IT), self.records.steps**-0.5) + doubt
