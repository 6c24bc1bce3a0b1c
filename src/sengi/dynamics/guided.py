"""Levenberg-Marquardt under the guidance of a search or an update."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sengi.checks import Array
from sengi.errors import DivergenceError, InputError
from sengi.network.network import Network
from sengi.training.data.job import Job
from sengi.training.fit import fit
from sengi.training.trainers.marquardt import Guidance, LevenbergMarquardt, Marquardt
from sengi.training.trainers.optimiser import Optimiser, Pace


@dataclass(frozen=True, eq=False, kw_only=True)
class Guided(LevenbergMarquardt):
    guidance: Callable[[], Guidance]  # behind a function, since a trainer's settings must be hashable

    def optimiser(self, job: Job, pace: Pace) -> Optimiser:
        return Marquardt(job, self, self.guidance())

    def trained(self, network: Network, u: list[Array], y: list[Array], run: int, **options: Any) -> Network:
        """A copy that is fitted to runs of `run` steps, or to single steps for 0. The options are those of `fit`."""
        copy = network.like(network.params, 0)
        try:
            result = fit(copy, u, y, self, free_run=run or False, scale=False, **options)
        except (DivergenceError, InputError):  # an unstable start, or gaps that leave nothing to score
            return network
        if result.reason == "interrupted":
            raise KeyboardInterrupt
        return copy
