"""Two strategies side by side, each good where the other fails."""

from dataclasses import dataclass

import numpy as np

from sengi.checks import Array
from sengi.evolution.strategies.base import State, Strategy
from sengi.evolution.strategies.cellular import Cellular
from sengi.evolution.strategies.cmaes import CMAES

_FEWEST = 4  # members that a search needs


@dataclass(frozen=True)
class _Mirrored(CMAES):
    """CMA-ES for few generations and noisy episodes. A diagonal shape is learned in time to be of use, and
    candidates in opposite pairs show a slope through more of the noise (Brockhoff et al. 2010)."""

    separable: bool | None = True

    def propose(self, state: State, population: int, random: np.random.Generator) -> Array:
        half = super().propose(state, -(-population // 2), random)
        return np.concatenate([half, 2 * state["centre"] - half])[:population]


@dataclass(frozen=True)
class Mixed(Strategy):
    """A `share` of the members follow CMA-ES, and the rest a cellular genetic algorithm.

    CMA-ES climbs a long slope fast, such as a lander's, but is trapped in half of its runs on a pendulum.
    The genetic algorithm is slow and seldom trapped. They exchange nothing, so neither leads the other into
    its trap, and their centres take turns as the whole search's. Too few members for two all follow CMA-ES.
    """

    share: float = 0.4

    def __post_init__(self) -> None:
        self._check("share", above=0, below=1)

    def first(self, centre: Array, population: int, random: np.random.Generator) -> State:
        states = {name: part.first(centre, size, random) for name, part, size in self._parts(population)}
        return _joined(states, np.zeros(1))

    def propose(self, state: State, population: int, random: np.random.Generator) -> Array:
        parts = self._parts(population)
        return np.concatenate([part.propose(_own(state, name), size, random) for name, part, size in parts])

    def learn(self, state: State, candidates: Array, fitness: Array) -> State:
        states, start = {}, 0
        for name, part, size in self._parts(len(fitness)):
            own = slice(start, start := start + size)
            states[name] = part.learn(_own(state, name), candidates[own], fitness[own])
        return _joined(states, state["generation"] + 1)

    def _parts(self, population: int) -> list[tuple[str, Strategy, int]]:
        climbers = round(self.share * population)
        if min(climbers, population - climbers) < _FEWEST:
            return [("cmaes", _Mirrored(), population)]
        return [("cmaes", _Mirrored(), climbers), ("cellular", Cellular(), population - climbers)]


def _own(state: State, name: str) -> State:
    return {key.removeprefix(f"{name}."): array for key, array in state.items() if key.startswith(f"{name}.")}


def _joined(states: dict[str, State], generation: Array) -> State:
    centres = [state["centre"] for state in states.values()]
    parts = {f"{name}.{key}": array for name, state in states.items() for key, array in state.items()}
    return parts | {"centre": centres[int(generation[0]) % len(centres)], "generation": generation}
