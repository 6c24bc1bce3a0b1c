"""What every strategy provides, and the bookkeeping that they share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError

State: TypeAlias = dict[str, Array]


@dataclass(frozen=True)
class Strategy(checks.Settings, ABC):
    """Settings, and three pure functions of a state. The state is arrays of floats, so a checkpoint is data.

    It must hold "centre": the strategy's one best guess. Higher fitness is better.
    """

    def start(self, centre: Any, population: int = 64, *, seed: int = 0) -> "Search":
        """Begin to search around the vector `centre`.

        >>> import sengi as sg
        >>> search = sg.CMAES().start(np.zeros(3), population=16)
        >>> for _ in range(60):
        ...     search.tell(-np.sum((search.ask() - [1, 2, 3]) ** 2, axis=1))
        >>> search.centre.round(2)
        array([1., 2., 3.])
        """
        vector = np.array(centre, np.float64)
        if vector.ndim != 1 or not vector.size or not np.isfinite(vector).all():
            raise InputError(f"centre must be a vector of finite numbers, but it is {checks.brief(centre)}.")
        population, seed = checks.whole("population", population, 4), checks.whole("seed", seed, 0)
        state = self.first(vector, population, np.random.default_rng([seed, 0]))
        return Search(self, state, population, seed)

    @abstractmethod
    def first(self, centre: Array, population: int, random: np.random.Generator) -> State:
        """The state before any generation."""

    @abstractmethod
    def propose(self, state: State, population: int, random: np.random.Generator) -> Array:
        """A generation of candidates: (population, size)."""

    @abstractmethod
    def learn(self, state: State, candidates: Array, fitness: Array) -> State:
        """A new state; the old one is left as it is. A fitness that was NaN arrives as −∞."""

    def heats(self, state: State, population: int) -> Array:
        """A number for each candidate, from 0. Those with the same one play the same episodes: by default, all."""
        return np.zeros(population, int)


class Search:
    """A strategy under way. Its random numbers depend on the seed and the generation alone.

    The strategy sees each number in units of its `stride`, so one with a small stride takes small steps.
    """

    def __init__(
        self,
        strategy: Strategy,
        state: State,
        population: int,
        seed: int,
        generation: int = 0,
        stride: Array | None = None,
    ) -> None:
        self.strategy, self.population, self.seed = strategy, population, seed
        self.state, self.generation = state, generation
        self._stride = stride
        self._asked: tuple[Array, Array] | None = None  # as the strategy sees them, and as they are

    @property
    def centre(self) -> Array:
        return self._stretched(self.state["centre"]).copy()

    def ask(self) -> Array:
        """This generation's candidates, read-only. Until `tell`, asking again gives the same ones."""
        if self._asked is None:
            random = np.random.default_rng([self.seed, self.generation + 1])
            proposed = self.strategy.propose(self.state, self.population, random)
            self._asked = proposed, self._stretched(proposed)
            self._asked[1].flags.writeable = False
        return self._asked[1]

    def _stretched(self, vectors: Array) -> Array:
        return vectors if self._stride is None else vectors * self._stride

    def tell(self, fitness: Any) -> None:
        """Give the fitness of each candidate, in order. NaN loses to everything."""
        if self._asked is None:
            raise InputError("tell() takes the fitness of the candidates from ask(). Call ask() first.")
        values = np.asarray(fitness, np.float64)
        if values.shape != (self.population,):
            raise InputError(f"fitness has shape {values.shape}, but there are {self.population} candidates.")
        if np.isnan(values).all():
            raise InputError(
                f"Every fitness in generation {self.generation + 1} is NaN, so there is nothing to select. "
                "Check the fitness for a division by zero, an overflow, or an observation that is not finite."
            )
        self.state = self.strategy.learn(
            self.state, self._asked[0], np.where(np.isnan(values), -np.inf, values)
        )
        self.generation, self._asked = self.generation + 1, None


def by_rank(fitness: Array, weights: Array) -> Array:
    """Give the best candidate weights[0], and so on down. Equals share alike, so a plateau pushes nowhere."""
    order = np.argsort(-fitness, kind="stable")
    _, groups, sizes = np.unique(-fitness[order], return_inverse=True, return_counts=True)
    shared = np.empty(len(fitness))
    shared[order] = (np.bincount(groups, weights) / sizes)[groups]
    return shared
