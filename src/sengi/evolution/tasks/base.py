"""What `evolve` asks of a task."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.network.network import Network
from sengi.network.population import Population


class Workload(NamedTuple):
    """The defaults for a generation, which depend on what an episode costs."""

    population: int
    episodes: int  # for each member
    trials: int  # episodes for each contender for champion
    ramps_up: bool = (
        False  # from one episode in the first generation, when members differ by far more than luck
    )

    def episodes_in(self, generation: int) -> int:
        return min(self.episodes, 1 << min(generation - 1, 20)) if self.ramps_up else self.episodes


def episode_seeds(episodes: int, *key: int) -> Array:
    return np.random.default_rng([*key, len(key)]).integers(2**31, size=episodes)


class Task(ABC):
    """A fitness for a network in an episode, which a seed fixes. Higher is better."""

    name: str
    workload: Workload
    strategy = "cmaes"  # the default, which learns the most from each episode
    perfect: float | None = None  # a fitness that cannot be bettered, if there is one
    inputs: int | None = None
    outputs: int | None = None

    @abstractmethod
    def score(self, network: Network, params: Array, members: Array, seeds: Array) -> Array:
        """For each i, the fitness of `network` with the parameters params[members[i]] in the episode seeds[i]."""

    def observations(self, network: Network, params: Array, seeds: Array) -> Array | None:
        """Rows that members see, each in its own episode, to learn a scaling from. None if that is unknown."""
        return None

    def evaluate(self, players: Population | Network, seed: int = 0, episodes: int = 1) -> Array:
        """The mean fitness of each member, or of one network. All members play the same episodes."""
        if not isinstance(players, Population | Network):
            raise InputError(f"evaluate takes a Population or a network, but got {checks.brief(players)}.")
        network = players.network if isinstance(players, Population) else players
        self.check(network)
        params = np.atleast_2d(players.params)
        seeds = episode_seeds(checks.whole("episodes", episodes), checks.whole("seed", seed, 0))
        fitness = (
            self.score(network, params, *every_pair(len(params), seeds)).reshape(len(params), -1).mean(axis=1)
        )
        return fitness if isinstance(players, Population) else fitness[0]

    def check(self, network: Network) -> None:
        topology = network.topology
        if (
            self.inputs is not None
            and self.outputs is not None
            and (topology.inputs, topology.outputs) != (self.inputs, self.outputs)
        ):
            raise InputError(
                f"{self.name} needs a network with {count(self.inputs, 'input')} and {count(self.outputs, 'output')}, "
                f"but this one has {topology.inputs} and {topology.outputs}. "
                f"Try sg.MLP([{self.inputs}, 16, {self.outputs}], ['tanh', 'ident'])."
            )

    def __repr__(self) -> str:
        return self.name


def every_pair(members: int, seeds: Array) -> tuple[Array, Array]:
    """Each member with each seed, member by member."""
    return np.repeat(np.arange(members), len(seeds)), np.tile(seeds, members)
