"""An evolution strategy that learns as much as it can from each noisy episode."""

import math
from dataclasses import dataclass

import numpy as np

from sengi.checks import Array
from sengi.evolution.strategies.base import State, Strategy, by_rank

_HEAT = 16  # members that play the same episodes
_AVERAGED = 8  # the centre is a mean over about the last 1/this of the way


@dataclass(frozen=True)
class Climbing(Strategy):
    """Candidates are pairs θ ± σε, in heats that each have episodes of their own. θ moves by `pace` σ Σ wε, |w| = 1.

    At first w follows the ranks in the better half of each heat, as in CMA-ES, which rewards daring. Over `youth`
    generations a share `caution` of it turns to the pairs' differences in fitness, as in random search (Mania, Guy and
    Recht 2018), since ranks count a rare disaster no more than a small waste. Meanwhile σ falls from `sigma` by the
    factor `cooling`, though never below `relative` times the size of θ's numbers. The centre is a running mean of θ,
    which evens out the luck in its steps.
    """

    sigma: float = 0.2
    pace: float = 0.3
    caution: float = 0.6
    cooling: float = 0.75
    relative: float = 0.15
    youth: float = 80

    def first(self, centre: Array, population: int, random: np.random.Generator) -> State:
        return {"centre": centre, "point": centre, "generation": np.zeros(1)}

    def heats(self, state: State, population: int) -> Array:
        pairs = np.arange(population) // 2
        return pairs * math.ceil(population / _HEAT) // (pairs[-1] + 1)

    def propose(self, state: State, population: int, random: np.random.Generator) -> Array:
        sigma = self.sigma * self.cooling ** self._maturity(state)
        sigma = max(sigma, self.relative * math.sqrt(np.mean(state["point"] ** 2)))
        offsets = sigma * random.standard_normal((-(-population // 2), 1, len(state["point"])))
        return state["point"] + (offsets * [[1], [-1]]).reshape(-1, offsets.shape[-1])[:population]

    def learn(self, state: State, candidates: Array, fitness: Array) -> State:
        heats, caution = self.heats(state, len(fitness)), self.caution * self._maturity(state)
        merits = np.concatenate([_merits(fitness[heats == heat]) for heat in range(heats[-1] + 1)])
        weights = _unit((1 - caution) * _leads(merits) + caution * _leads(fitness))
        point = state["point"] + self.pace * weights @ (candidates[:-1:2] - state["point"])
        generation = state["generation"] + 1
        centre = state["centre"] + (point - state["centre"]) * np.minimum(_AVERAGED / generation, 1)
        return {"centre": centre, "point": point, "generation": generation}

    def _maturity(self, state: State) -> float:
        return min(float(state["generation"][0]) / self.youth, 1)


def _merits(fitness: Array) -> Array:
    ranks = np.arange(1, len(fitness) + 1)
    return by_rank(fitness, np.maximum(np.log((len(fitness) + 1) / 2 / ranks), 0))


def _leads(values: Array) -> Array:
    """How far the first of each pair is ahead, as a unit vector. A lead that is not finite is left to the ranks."""
    with np.errstate(all="ignore"):
        return _unit(np.nan_to_num(values[:-1:2] - values[1::2], nan=0, posinf=0, neginf=0))


def _unit(vector: Array) -> Array:
    return vector / (math.hypot(*vector) or 1)
