"""A genetic algorithm, with the mutation of nn.js."""

from dataclasses import dataclass

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.evolution.strategies.base import State, Strategy


@dataclass(frozen=True)
class Genetic(Strategy):
    """The best `elites` go on unchanged, and are scored afresh. The rest are children of selected parents.

    A child takes each gene from either of two parents with probability `crossover`, and otherwise has one.
    Each gene, with probability `rate`, then gains a normal offset of deviation `scale`. A share `fine` of
    the children take smaller offsets, down to a thousandth, so that the search can polish as well as leap.
    The first generation is the centre, and the centre plus offsets of deviation `spread`.

    A "tournament" takes the best of `tournament_size` at random. "roulette" draws in proportion to the
    squared fitness, as nn.js's birds do, counted from the lowest fitness if any is negative.
    """

    rate: float = 0.1
    scale: float = 0.5
    fine: float = 0.25
    crossover: float = 0.0
    selection: str = "tournament"
    tournament_size: int = 3
    elites: int = 2
    spread: float = 1.3

    def __post_init__(self) -> None:
        self._check("rate", "fine", "crossover", most=1)
        self._check("scale", "spread", most=1e30)
        checks.named("selection", self.selection, {"tournament": None, "roulette": None})
        checks.whole("tournament_size", self.tournament_size, 1, 1000)
        checks.whole("elites", self.elites, 0)

    def first(self, centre: Array, population: int, random: np.random.Generator) -> State:
        if self.elites >= population:
            raise InputError(f"elites={self.elites} leaves no children in a population of {population}.")
        parents = centre + self.spread * random.standard_normal((population, len(centre)))
        parents[0] = centre
        return {"centre": centre, "parents": parents, "fitness": np.full(population, np.nan)}

    def propose(self, state: State, population: int, random: np.random.Generator) -> Array:
        parents, fitness = state["parents"], state["fitness"]
        if np.isnan(fitness[0]):
            return parents.copy()
        mothers, fathers = self._select(fitness, (2, population), random)
        children = parents[mothers]
        crossed = np.flatnonzero(random.random(population) < self.crossover)
        from_father = random.random((len(crossed), parents.shape[1]), np.float32) < 0.5
        children[crossed] = np.where(from_father, parents[fathers[crossed]], children[crossed])
        mutated = random.random(children.shape, np.float32) < self.rate
        is_fine = random.random(population) < self.fine
        scales = self.scale * np.where(is_fine, 1e-3 ** random.random(population), 1)
        scales = np.repeat(scales, mutated.sum(axis=1))
        children[mutated] += scales * random.standard_normal(len(scales))
        children[: self.elites] = parents[np.argsort(-fitness, kind="stable")[: self.elites]]
        return children

    def learn(self, state: State, candidates: Array, fitness: Array) -> State:
        """The centre is the mean of the best member's nearer kin among the top tenth, which evens out luck."""
        top = candidates[np.argsort(-fitness, kind="stable")[: max(1, int(np.sum(fitness > -np.inf)) // 10)]]
        distances = np.linalg.norm(top - top[0], axis=1)
        centre = top[distances <= np.median(distances)].mean(axis=0)
        return {"centre": centre, "parents": candidates, "fitness": fitness}

    def _select(self, fitness: Array, shape: tuple[int, int], random: np.random.Generator) -> Array:
        able = np.flatnonzero(fitness > -np.inf) if fitness.max() > -np.inf else np.arange(len(fitness))
        if self.selection == "tournament":
            return self._winners(fitness, random.choice(able, (*shape, self.tournament_size)))
        values = fitness[able].clip(-1e300, 1e300)
        values -= min(values.min(), 0)
        chances = (values / values.max()) ** 2 if values.max() else np.ones(len(able))
        return random.choice(able, shape, p=chances / chances.sum())

    @staticmethod
    def _winners(fitness: Array, entrants: Array) -> Array:
        return np.take_along_axis(entrants, fitness[entrants].argmax(axis=-1, keepdims=True), -1)[..., 0]
