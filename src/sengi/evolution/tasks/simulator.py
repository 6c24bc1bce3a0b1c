"""Tasks that are written as plain functions and compiled."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.evolution.tasks.arena import Arena
from sengi.evolution.tasks.base import Task, Workload, episode_seeds
from sengi.evolution.tasks.rules import trace_rules
from sengi.network.actions import Bounds, Choice
from sengi.network.network import Network

MAX_STEPS = 10_000_000
_OBSERVED_STEPS = 200


class Shape(NamedTuple):
    """Something to draw, in a square from (0, 0) at the bottom left to (1, 1). A number may be an array over time.

    A "line" has x₀, y₀, x₁, y₁ and its width; a "box" has x₀, y₀, x₁, y₁; a "disc" has x, y and its radius.
    """

    kind: str
    role: str  # "player", "goal" or "world"
    numbers: Sequence[Any]


class Replay(NamedTuple):
    """One episode: the state and the observation before each step, as (steps, numbers)."""

    states: Array
    observations: Array


class Simulator(Task):
    """A task from two functions, which are traced like an activation and compiled with the networks.

        reset(random) -> state, observation
        step(state, action, random) -> state, observation, reward, done

    A state and an observation are tuples of numbers. `random` has `random()`, `uniform(low, high)` and
    `normal(loc, scale)`. If `actions` is a number of choices, the action is the number of the largest output.
    If it lists (low, high) for each output, the action is a tuple of the outputs, clipped.

    >>> import sengi as sg
    >>> def reset(random):
    ...     x = random.uniform(-1, 1)
    ...     return (x,), (x,)
    >>> def step(state, action, random):
    ...     x = state[0] + 0.1 * action[0]
    ...     return (x,), (x,), -abs(x), False
    >>> homing = Simulator(reset, step, actions=[(-1, 1)], steps=50)
    >>> best = sg.evolve(sg.MLP([1, 1], ["ident"], seed=0), homing, generations=10).best
    >>> bool(homing.evaluate(best, episodes=100) > -2)
    True
    """

    workload = Workload(population=512, episodes=8, trials=64, ramps_up=True)
    strategy = "genetic"  # episodes are cheap, and breadth escapes the optima that trap the others
    pace = 50  # steps a second, in a report's replay

    def __init__(
        self,
        reset: Callable[..., Any],
        step: Callable[..., Any],
        actions: int | Sequence[tuple[float, float]],
        steps: int = 1000,
    ) -> None:
        bounds = _bounds(actions) if np.iterable(actions) else None
        self.outputs: int = checks.whole("actions", actions, 2, 1000) if bounds is None else len(bounds.low)
        self.actions = Choice() if bounds is None else bounds
        self.steps = checks.whole("steps", steps, 1, MAX_STEPS)
        self.name, self.reset, self.step = type(self).__name__, reset, step
        self._rules = trace_rules(reset, step, self.outputs, bounds)
        self.inputs = self._rules.observations
        self._arenas: list[tuple[Any, Arena]] = []

    def scene(self, state: Array) -> list[Shape]:
        """How a report draws the states of a replay, given as (numbers, steps). Subclasses may say."""
        return []

    def score(self, network: Network, params: Array, members: Array, seeds: Array) -> Array:
        with self._arena(network) as arena:
            parts = (slice(start, start + arena.capacity) for start in range(0, len(seeds), arena.capacity))
            return np.concatenate([arena.play(params[members[part]], seeds[part]) for part in parts])

    def observations(self, network: Network, params: Array, seeds: Array) -> Array:
        replays = self._record(network, params[:16], seeds[:16], _OBSERVED_STEPS)
        for replay in replays:  # no player is to blame for what a reset gives
            self._refuse_unless_finite(replay.observations[0])
        return np.concatenate([replay.observations for replay in replays])

    def replay(self, network: Network, seed: int = 0, steps: int = 1000) -> Replay:
        """Up to `steps` of the episode that `evaluate(network, seed)` plays."""
        self.check(network)
        seeds = episode_seeds(1, checks.whole("seed", seed, 0))
        return self._record(network, network.params[None], seeds, checks.whole("steps", steps))[0]

    def _record(self, network: Network, params: Array, seeds: Array, steps: int) -> list[Replay]:
        replays = []
        with self._arena(network) as arena:
            for start in range(0, len(params), arena.width):
                block = params[start : start + arena.width]
                frames: list[Array] = []
                arena.begin(block, seeds[start : start + len(block)])
                while len(frames) < min(steps, self.steps) and arena.on.any():
                    frames.append(np.concatenate([arena.on[None], arena.state, arena.seen])[:, : len(block)])
                    arena.advance(len(frames) - 1)
                for lane in np.array(frames, np.float64).transpose(2, 0, 1):
                    replays.append(Replay(*np.hsplit(lane[lane[:, 0] > 0, 1:], [self._rules.states])))
        return replays

    @contextmanager
    def _arena(self, network: Network) -> Iterator[Arena]:
        """Borrow a planned arena for networks like this one. Each thread has its own."""
        numbers = [*chain(*network.scaling or ()), network.scaled_rest]
        key = network.topology, network.dtype, self.steps, np.concatenate(numbers).tobytes()
        try:
            planned_for, arena = self._arenas.pop()
        except IndexError:
            planned_for = None
        if planned_for != key:
            arena = Arena(self._rules, network, self.steps)
        yield arena
        self._arenas.append((key, arena))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_arenas": []}


def _bounds(actions: Any) -> Bounds:
    try:
        bounds = [(float(low), float(high)) for low, high in actions]
    except (TypeError, ValueError):
        bounds = []
    if not bounds or not all(low <= high for low, high in bounds):
        raise InputError(
            f"actions must be a number of choices, or a (low, high) for each output such as [(-1, 1)], "
            f"but it is {checks.brief(actions)}."
        )
    return Bounds(tuple(low for low, _ in bounds), tuple(high for _, high in bounds))
