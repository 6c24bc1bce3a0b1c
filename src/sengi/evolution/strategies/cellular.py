"""A genetic algorithm whose members breed with their neighbours alone."""

from dataclasses import dataclass

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.evolution.strategies.genetic import Genetic


@dataclass(frozen=True)
class Cellular(Genetic):
    """Members sit in a ring, and a child's parents win tournaments among the `reach` places to either side.

    An early lead spreads by a few places in a generation, so other ideas get time to ripen. With its bolder
    mutations, a small population escapes optima that `Genetic` needs four times the members for.
    """

    scale: float = 3.0
    tournament_size: int = 5
    spread: float = 3.0
    reach: int = 12

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("reach", self.reach)

    def _select(self, fitness: Array, shape: tuple[int, int], random: np.random.Generator) -> Array:
        steps = random.integers(-self.reach, self.reach + 1, (*shape, self.tournament_size))
        places = np.arange(shape[1]) * len(fitness) // shape[1]  # the ring may have grown or shrunk
        return self._winners(fitness, (places[:, None] + steps) % len(fitness))
