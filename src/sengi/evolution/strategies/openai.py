"""An antithetic evolution strategy with rank shaping."""

from dataclasses import dataclass

import numpy as np

from sengi.checks import Array
from sengi.errors import InputError
from sengi.evolution.strategies.base import State, Strategy, by_rank
from sengi.training.trainers.first_order import Adam


@dataclass(frozen=True)
class OpenAIES(Strategy):
    """Candidates are pairs θ ± σε. Adam climbs Σ rank·ε, with ranks spread from ½ to −½ (Salimans et al. 2017).

    σ starts at `sigma`. It and the learning rate shrink by the factor `decay` in each generation.
    """

    sigma: float = 0.3
    learning_rate: float = 0.1
    decay: float = 0.995

    def __post_init__(self) -> None:
        self._check("sigma", "learning_rate", above=0, most=1e30)
        self._check("decay", above=0, most=1)

    def first(self, centre: Array, population: int, random: np.random.Generator) -> State:
        if population % 2:
            raise InputError(
                f"OpenAIES tries candidates in pairs, so population must be even, not {population}."
            )
        return {"centre": centre, "moments": np.zeros((2, len(centre))), "generation": np.zeros(1)}

    def propose(self, state: State, population: int, random: np.random.Generator) -> Array:
        sigma = self.sigma * self._shrinkage(state)
        offsets = sigma * random.standard_normal((population // 2, len(state["centre"])))
        return state["centre"] + np.concatenate([offsets, -offsets])

    def learn(self, state: State, candidates: Array, fitness: Array) -> State:
        ranks, shrinkage = by_rank(fitness, np.linspace(0.5, -0.5, len(fitness))), self._shrinkage(state)
        slope = ranks @ (candidates - state["centre"]) / (len(ranks) * self.sigma * shrinkage)
        generation = state["generation"] + 1
        centre, moments = Adam().update(
            state["centre"], -slope, tuple(state["moments"]), self.learning_rate * shrinkage, generation
        )
        return {"centre": centre, "moments": np.array(moments), "generation": generation}

    def _shrinkage(self, state: State) -> float:
        return max(self.decay ** state["generation"][0], 1e-12)


@dataclass(frozen=True)
class Restless(OpenAIES):
    """OpenAI-ES for a goal that moves, as in self-play. Its steps never shrink, and its weights do, by
    `weight_decay` in each generation. So no unit saturates, and no choice is ever beyond the reach of a mutation."""

    sigma: float = 0.15
    learning_rate: float = 0.025
    decay: float = 1.0
    weight_decay: float = 0.002

    def learn(self, state: State, candidates: Array, fitness: Array) -> State:
        """A pair counts by the difference between its two members, whatever games the other pairs played."""
        ahead, behind = np.split(fitness, 2)
        with np.errstate(invalid="ignore"):
            lead = np.nan_to_num(ahead - behind, nan=0)
        state = super().learn(state, candidates, np.concatenate([lead, -lead]))
        return state | {"centre": (1 - self.weight_decay) * state["centre"]}
