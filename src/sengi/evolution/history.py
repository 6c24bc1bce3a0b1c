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


class Rating(NamedTuple):
    """The Elo rating of a generation's champion in a match. A random player has 0."""

    generation: int
    elo: float


@dataclass(frozen=True, repr=False)
class EvolveResult:
    """`best` is the champion, and `first` the champion of the first generation.

    `fitness` is the champion's mean in so many `episodes`, which had no part in choosing it. In a match those
    are games against a random player, and `ratings` compares champions from all through the run.
    """

    best: Network
    first: Network
    reason: Reason
    history: list[Generation]
    fitness: float = math.nan
    standard_error: float = math.nan
    episodes: int = 0
    note: str = ""
    ratings: tuple[Rating, ...] = ()

    @property
    def generations(self) -> int:
        return len(self.history)

    def __repr__(self) -> str:
        stopped = f"Evolution stopped after generation {self.generations}: {_EXPLANATIONS[self.reason]}."
        if not self.ratings:
            return f"{stopped} The champion's fitness is {self._grade}. {self.note}".rstrip()
        rated = f"Its rating is {self.ratings[-1].elo:,.0f}, where that player's is 0."
        return f"{stopped} Against a random player, the champion gains {self._grade}. {rated} {self.note}".rstrip()

    @property
    def _grade(self) -> str:
        if math.isnan(self.fitness):
            return "NaN: in some new episodes an observation, an output or a reward was not finite"
        if not self.standard_error > 0:
            return f"{self.fitness:.6g}"
        error = float(f"{self.standard_error:.2g}")
        return f"{self.fitness:.6g}, with a standard error of {error:g} over {self.episodes:,} new episodes"
