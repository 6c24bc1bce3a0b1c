"""Games for two players."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.evolution.tasks.arena import Episodes
from sengi.evolution.tasks.base import MOST_EPISODES, Workload, episode_seeds
from sengi.evolution.tasks.simulator import Simulator
from sengi.network.network import Network

# A rival's chance of a random move, in each of these shares of its games. Two fixed players would only ever
# play one game, and a member would never meet a position that its rivals avoid.
SLIPS = np.array([0, 0.25, 0.5, 0.75])
LOSS_WEIGHT = 8  # against rivals. Otherwise it pays to set traps for weak ones, and leave oneself open


class Match(Simulator):
    """A game in which one player's gain is the other's loss. `evolve` lets players learn it from each other.

        reset(random) -> state, (first's observation, second's)
        step(state, (first's action, second's), random) -> state, (both observations), first's reward, done

    One network plays either side, so each observation should show the game from that player's point of view. In a
    game of turns, the state says whose turn it is, and `step` ignores the other's action. The rest is as in
    `Simulator`. The fitness that `evaluate` gives is the mean reward against a random player, on either side.
    """

    workload = Workload(population=512, episodes=32, trials=256, budgeted=True)
    strategy = "restless"
    generations = (800,)
    _seats = 2
    _rivals: Array | None = None  # parameters, or None for a random player

    def __init__(
        self,
        reset: Callable[..., Any],
        step: Callable[..., Any],
        actions: int | Sequence[tuple[float, float]],
        steps: int,
        legal: Callable[..., Any] | None = None,
        *,
        draw: Callable[..., Any] | None = None,
        keys: Mapping[str | None, Any] | None = None,
        pace: float = 30,
    ) -> None:
        super().__init__(reset, step, actions, steps, legal, draw=draw, keys=keys, pace=pace)

    def play(self, first: Network | None, second: Network | None, games: int = 100, seed: int = 0) -> Array:
        """The first side's total reward in each game. None is a player that moves at random, within the rules."""
        player, rival, side = (second, first, 1) if first is None else (first, second, 0)
        if not isinstance(player, Network) or not isinstance(rival, Network | None):
            raise InputError("play takes two networks, or a network and None for a random player.")
        networks = [player, rival or player]
        for network in networks:
            self.check(network)
        seeds = episode_seeds(checks.whole("games", games, 1, MOST_EPISODES), checks.whole("seed", seed, 0))
        seats = [(network.params[None], np.zeros(games, int)) for network in networks]
        terms = np.repeat([[side], [rival is None]], games, axis=1)
        return (1 - 2 * side) * self._play(networks, Episodes(seats, seeds, terms)) + 0.0

    def score(self, network: Network, params: Array, members: Array, seeds: Array) -> Array:
        rewards = super().score(network, params, members, seeds)
        return rewards if self._rivals is None else np.where(rewards < 0, LOSS_WEIGHT * rewards, rewards)

    def against(self, rivals: Array) -> "Match":
        """The same match, scored against networks with these parameters."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _rivals=rivals)
        return twin

    def _episodes(self, params: Array, members: Array, seeds: Array) -> Episodes:
        """The seed picks the side, the rival and its slips, so all members meet the same."""
        rest, side = np.divmod(seeds, 2)
        if self._rivals is None:
            return Episodes([(params, members)] * 2, seeds, np.array([side, np.ones(len(seeds))]))
        rest, slips = np.divmod(rest, len(SLIPS))
        seats = [(params, members), (self._rivals, rest % len(self._rivals))]
        return Episodes(seats, seeds, np.array([side, SLIPS[slips]]))
