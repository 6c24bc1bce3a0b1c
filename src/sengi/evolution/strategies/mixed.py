"""Two strategies side by side, each good where the other fails."""

from dataclasses import dataclass

import numpy as np

from sengi.checks import Array
from sengi.evolution.strategies.base import State, Strategy
from sengi.evolution.strategies.cellular import Cellular
from sengi.evolution.strategies.climbing import Climbing

_FEWEST = 4  # members that a search needs
_EVEN = 0.5
_CLIMBING, _BREEDING = Climbing(), Cellular()


@dataclass(frozen=True)
class Mixed(Strategy):
    """Some members follow `Climbing`, and the rest a cellular genetic algorithm. Whichever is ahead gains members.

    The first climbs a long slope fast, such as a walker's, but is trapped in most of its runs on a pendulum.
    The second is slow and seldom trapped. It takes nothing from the first, and so is never led into its trap.
    The breeders play in the climbers' first heat, and the side with the better upper quartile there gains a share
    `shift` of the members, until the other has only `least`. If the climbers are behind after `patience`
    generations, or any multiple, they start again from the breeders' centre. Where most members share the lowest
    score, the breeders gain. Too few members for two all climb.
    """

    shift: float = 0.02
    least: float = 1 / 6
    patience: int = 80

    def first(self, centre: Array, population: int, random: np.random.Generator) -> State:
        breeders = population - _climbers(_EVEN, population)
        bred = _BREEDING.first(centre, max(breeders, _FEWEST), random)
        return _joined(_CLIMBING.first(centre, population, random), bred, _EVEN, population)

    def heats(self, state: State, population: int) -> Array:
        climbers = _climbers(state["share"][0], population)
        return np.pad(_CLIMBING.heats(_own(state, "climbing"), climbers), (0, population - climbers))

    def propose(self, state: State, population: int, random: np.random.Generator) -> Array:
        climbers = _climbers(state["share"][0], population)
        parts = [_CLIMBING.propose(_own(state, "climbing"), climbers, random)]
        if climbers < population:
            parts.append(_BREEDING.propose(_bred(state), population - climbers, random))
        return np.concatenate(parts)

    def learn(self, state: State, candidates: Array, fitness: Array) -> State:
        share, population = state["share"][0], len(fitness)
        climbers = _climbers(share, population)
        climbed = _CLIMBING.learn(_own(state, "climbing"), candidates[:climbers], fitness[:climbers])
        if climbers == population:
            return _joined(climbed, _bred(state), 1, population)
        bred = _BREEDING.learn(_bred(state), candidates[climbers:], fitness[climbers:])
        rivals = np.split(fitness[self.heats(state, population) == 0], [climbers - population])
        ours, theirs = (float(np.quantile(side, 0.75, method="higher")) for side in rivals)
        is_flat = ours == theirs == float(min(map(min, rivals)))  # and so has no slope to climb
        share += self.shift * ((ours > theirs) - (ours < theirs or is_flat))
        if share < _EVEN and climbed["generation"][0] % self.patience == 0:
            climbed |= {"centre": bred["centre"], "point": bred["centre"]}
        return _joined(climbed, bred, np.clip(share, self.least, 1 - self.least), population)


def _climbers(share: float, population: int) -> int:
    if population < 2 * _FEWEST:
        return population
    return min(max(2 * round(share * population / 2), _FEWEST), population - _FEWEST)


def _own(state: State, name: str) -> State:
    return {key.removeprefix(f"{name}."): array for key, array in state.items() if key.startswith(f"{name}.")}


def _bred(state: State) -> State:
    """The genetic algorithm's state, without the rows that pad it."""
    count = int(state["breeders"][0])
    return _own(state, "breeding") | {
        name: state[f"breeding.{name}"][:count] for name in ("parents", "fitness")
    }


def _joined(climbed: State, bred: State, share: float, population: int) -> State:
    """A state's shapes never change, so it has room for all to breed. The centre is that of the larger side."""
    count = len(bred["fitness"])
    bred = bred | {
        name: np.resize(bred[name], (population, *bred[name].shape[1:])) for name in ("parents", "fitness")
    }
    sides = {"climbing": climbed, "breeding": bred}
    parts = {f"{name}.{key}": array for name, side in sides.items() for key, array in side.items()}
    centre = (climbed if share >= _EVEN else bred)["centre"]
    return parts | {"centre": centre, "share": np.array([share], float), "breeders": np.array([count], float)}
