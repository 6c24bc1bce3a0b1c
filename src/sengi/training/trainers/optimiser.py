"""What a run asks of the thing that moves the parameters."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from sengi.checks import Array
from sengi.training.evaluation import Score
from sengi.training.trainers.schedules import Schedule


class Pace(NamedTuple):
    """How the updates of a run are laid out."""

    epochs: int
    batch_size: int | None
    schedule: Schedule | None
    seed: int


class Optimiser(ABC):
    """A trainer at work on one job. All that it remembers between epochs is in `state`."""

    state: Array

    @abstractmethod
    def epoch(self, number: int) -> tuple[Score, float | None]:
        """Take epoch `number`, from 1. Returns its loss, and its last learning rate if it has one."""

    def when(self, epoch: int) -> str:
        """Where in the run an epoch lies, for a message."""
        return f"in epoch {epoch}"

    def accepts(self, state: Array) -> bool:
        """Whether it can go on from a state that was read from a file."""
        return (state.shape, state.dtype) == (self.state.shape, self.state.dtype)

    @property
    def has_converged(self) -> bool:
        return False

    @property
    def effective_parameters(self) -> float | None:
        return None

    def probe(self) -> float:
        """Roughly the loss at the present parameters, if an epoch's own loss does not vouch for them."""
        return 0.0
