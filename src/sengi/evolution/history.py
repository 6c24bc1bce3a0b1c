"""What `evolve` reports."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from sengi.network.network import Network

Reason: TypeAlias = Literal["generations", "target", "callback", "interrupted"]

_EXPLANATIONS: dict[Reason, str] = {
    "generations": "it ran all its generations",
    "target": "the champion reached the target",
    "callback": "a callback asked it to",
    "interrupted": "it was interrupted",
}


class Generation(NamedTuple):
    """One generation, numbered from 1: its members' best and mean fitness, and the champion's on other episodes."""

    generation: int
    best: float
    mean: float
    champion: float


@dataclass(frozen=True, repr=False)
class EvolveResult:
    """`best` is the champion, and `first` the champion of the first generation.

    `fitness` is the champion's mean in so many `episodes`, which had no part in choosing it.
    """

    best: Network
    first: Network
    reason: Reason
    history: list[Generation]
    fitness: float = math.nan
    standard_error: float = math.nan
    episodes: int = 0
    note: str = ""

    @property
    def generations(self) -> int:
        return len(self.history)

    def __repr__(self) -> str:
        stopped = f"Evolution stopped after generation {self.generations}: {_EXPLANATIONS[self.reason]}."
        return f"{stopped} The champion's fitness is {self._grade}. {self.note}".rstrip()

    @property
    def _grade(self) -> str:
        if math.isnan(self.fitness):
            return "NaN: in some new episodes an observation, an output or a reward was not finite"
        if not self.standard_error > 0:
            return f"{self.fitness:.6g}"
        error = float(f"{self.standard_error:.2g}")
        return f"{self.fitness:.6g}, with a standard error of {error:g} over {self.episodes:,} new episodes"
