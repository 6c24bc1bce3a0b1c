"""What `evolve` asks of a task."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array, count
from sengi.errors import InputError
from sengi.network.actions import Actions
from sengi.network.network import Network
from sengi.network.population import Population
from sengi.network.spaces import Spaces

# Luck helps a young search out of traps and keeps an old one from polishing, so episodes grow by stages.
_GENERATIONS_PER_STAGE, _STAGES = 120, 3
_USUAL_STEPS = 200  # in an episode that is played once in the first stage, twice in the second, and so on
_TRIALS_PER_EPISODE = 4
_BUDGETED_STEPS, _FEWEST_BUDGETED = 320, 4
MOST_EPISODES = 10**7  # for a player in one call, and in memory at once
LEGAL_NOTE = "It learned with illegal actions ruled out, so call act(observation, legal)."


class Workload(NamedTuple):
    """The defaults for a generation, which depend on what an episode costs."""

    population: int
    episodes: int  # the most for each member
    trials: int  # the fewest episodes for each contender for champion
    ramps_up: int = 0  # generations between doublings from one episode, while members differ far beyond luck
    paced: bool = False  # by the age of the search and the length of an episode
    budgeted: bool = False  # so that a member plays about as many steps, however long an episode is

    def episodes_in(self, generation: int, steps: Callable[[], float]) -> int:
        """Each member's episodes. Those of few `steps` are cheap and say little, so a paced run plays more."""
        doublings = min((generation - 1) // self.ramps_up, 20) if self.ramps_up else 20
        most = min(self.episodes, 1 << doublings)
        if self.budgeted:
            return min(most, max(_FEWEST_BUDGETED, round(_BUDGETED_STEPS / steps())))
        if not self.paced or most == 1:
            return most
        stage = min(math.ceil(generation / _GENERATIONS_PER_STAGE), _STAGES)
        return min(most, max(1, round(stage * math.sqrt(_USUAL_STEPS / steps()))))

    def trials_after(self, episodes: int) -> int:
        return max(self.trials, _TRIALS_PER_EPISODE * episodes) if self.paced else self.trials


def episode_seeds(episodes: int, *key: int) -> Array:
    return np.random.default_rng([*key, len(key)]).integers(2**31, size=episodes)


class Task(ABC):
    """A fitness for a network in an episode, which a seed fixes. Higher is better."""

    name: str
    workload = Workload(population=64, episodes=1, trials=4)
    strategy = "cmaes"  # the default, which learns the most from each episode
    generations: tuple[int, ...] = (100,)  # a run goes on to the next of these while it still gains
    perfect: float | None = None  # a fitness that cannot be bettered, if there is one
    is_observed = False  # whether it can tell a player's `observations`
    inputs: int | None = None
    outputs: int | None = None
    actions: Actions | None = None  # the rule by which it acts on a player's outputs. A champion keeps it
    spaces: Spaces | None = None
    note = ""  # what someone who runs the champion must know

    @abstractmethod
    def score(self, network: Network, params: Array, members: Array, seeds: Array) -> Array:
        """For each i, the fitness of `network` with the parameters params[members[i]] in the episode seeds[i]."""

    def observations(self, network: Network, params: Array, seeds: Array) -> list[Array]:
        """The rows that each of the first few members sees in an episode of its own."""
        raise NotImplementedError

    def _refuse_unless_finite(self, observation: Array) -> None:
        for place in np.flatnonzero(~np.isfinite(observation))[:1]:
            raise InputError(
                f"{self.name} gives an observation that is not finite: its number {place} is {observation[place]}. "
                "A network cannot read infinite values or NaN. Give a finite one, such as the sensor's range."
            )

    def evaluate(self, players: Population | Network, seed: int = 0, episodes: int = 1) -> Array:
        """The mean fitness of each member, or of one network. All members play the same episodes."""
        if not isinstance(players, Population | Network):
            raise InputError(f"evaluate takes a Population or a network, but got {checks.brief(players)}.")
        network = players.network if isinstance(players, Population) else players
        self.check(network)
        params = np.atleast_2d(players.params)
        seeds = episode_seeds(
            checks.whole("episodes", episodes, 1, MOST_EPISODES), checks.whole("seed", seed, 0)
        )
        groups = np.array_split(params, math.ceil(len(params) * len(seeds) / MOST_EPISODES))
        scores = (checked_scores(self, network, own, *every_pair(len(own), seeds)) for own in groups)
        fitness = np.concatenate([own.reshape(-1, len(seeds)).mean(axis=1) for own in scores])
        return fitness if isinstance(players, Population) else fitness[0]

    def check(self, network: Network) -> None:
        topology = network.topology
        if self.inputs is None or self.outputs is None:
            return
        if (topology.inputs, topology.outputs) != (self.inputs, self.outputs):
            raise InputError(
                f"{name_of(self)} needs a network with {count(self.inputs, 'input')} and "
                f"{count(self.outputs, 'output')}, but this one has {topology.inputs} and {topology.outputs}. "
                f"Try sg.MLP([{self.inputs}, 16, {self.outputs}], ['tanh', 'ident'])."
            )

    def __repr__(self) -> str:
        return name_of(self)


def name_of(task: Task) -> str:
    """A user's own task need not name itself."""
    return getattr(task, "name", type(task).__name__)


def checked_scores(task: Task, network: Network, params: Array, members: Array, seeds: Array) -> Array:
    """What its `score` gives, if that is a number for each episode."""
    given = task.score(network, params, members, seeds)
    if (scores := np.ravel(given)).dtype.kind not in "biuf" or len(scores) != len(seeds):
        raise InputError(
            f"{name_of(task)}.score must return {count(len(seeds), 'number')}, one for each entry of members "
            f"and seeds, but it returned {checks.brief(given)}."
        )
    return scores.astype(np.float64, copy=False)


def every_pair(members: int, seeds: Array) -> tuple[Array, Array]:
    """Each member with each seed, or with each of its own row of seeds, member by member."""
    episodes = seeds.shape[-1]
    return np.repeat(np.arange(members), episodes), np.broadcast_to(seeds, (members, episodes)).flatten()
