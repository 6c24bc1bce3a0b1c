"""What every part of training works on."""

from typing import NamedTuple

from sengi.checks import Array
from sengi.kernels.plans.scoring import Objective
from sengi.kernels.team import Team
from sengi.model.losses import CATEGORICAL
from sengi.model.topology import Topology
from sengi.training.data.samples import Samples


class Job(NamedTuple):
    """Parameters, which are read and trained in place, and what they are to fit."""

    topology: Topology
    params: Array
    objective: Objective
    samples: Samples
    team: Team | None = None

    def at(self, params: Array) -> "Job":
        return self._replace(params=params)

    @property
    def divisor(self) -> float:
        """What a summed loss is divided by: the weight of the targets, or of the rows under softmax."""
        mass, outputs = self.samples.mass, self.topology.outputs
        return mass / outputs if self.objective.loss is CATEGORICAL else mass
