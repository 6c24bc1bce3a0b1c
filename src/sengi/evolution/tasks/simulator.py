"""Tasks that are written as plain functions and compiled."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.evolution.tasks.arena import Arena, Episodes
from sengi.evolution.tasks.base import LEGAL_NOTE, Task, Workload, episode_seeds
from sengi.evolution.tasks.drawing import checked_keys, trace_drawing, usual_keys
from sengi.evolution.tasks.rules import Rules
from sengi.network.actions import Bounds, Choice
from sengi.network.network import Network

MAX_STEPS = 10_000_000
_OBSERVED_STEPS = 200


class Replay(NamedTuple):
    """One episode: the state and the observation before each step, as (steps, numbers)."""

    states: Array
    observations: Array


class Simulator(Task):
    """A task from two functions, which are traced like an activation and compiled with the networks.

        reset(random) -> state, observation
        step(state, action, random) -> state, observation, reward, done

    A state and an observation are numbers and small arrays, within any tuples or dictionaries. `random` is like
    NumPy's `Generator`. If `actions` is a number of choices, the action is the number of the largest output, among
    those that `legal(observation)` flags. If it lists (low, high) for each output, it is a tuple of the outputs,
    clipped.

    With `draw(state)`, which returns a list of `sg.shapes`, a report runs the game at `pace` steps a second.
    `keys` gives the action of each key for a person who plays it, and under None the action of no key.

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

    workload = Workload(population=512, episodes=8, trials=64, ramps_up=4)
    strategy = "genetic"  # episodes are cheap, and breadth escapes the optima that trap the others
    generations: tuple[int, ...] = (100, 200, 400)
    is_observed = True
    _seats = 1

    def __init__(
        self,
        reset: Callable[..., Any],
        step: Callable[..., Any],
        actions: int | Sequence[tuple[float, float]],
        steps: int = 1000,
        legal: Callable[..., Any] | None = None,
        *,
        draw: Callable[..., Any] | None = None,
        keys: Mapping[str | None, Any] | None = None,
        pace: float = 30,
    ) -> None:
        bounds = _bounds(actions) if np.iterable(actions) else None
        self.outputs: int = checks.whole("actions", actions, 2, 1000) if bounds is None else len(bounds.low)
        self.actions = Choice() if bounds is None else bounds
        self.steps = checks.whole("steps", steps, 1, MAX_STEPS)
        self.pace = checks.real("pace", pace, above=0, most=1000)
        _check_functions(legal, draw, bounds)
        self.name, self.reset, self.step, self.legal = type(self).__name__, reset, step, legal
        rules = Rules(reset, step, legal, self.outputs, bounds, self._seats)
        self.rules = rules.trace()
        self.inputs = self.rules.observations
        self.drawing = None if draw is None else trace_drawing(draw, rules.state)
        has_clicks = bool(self.drawing and self.drawing.has_clicks)
        if has_clicks and bounds:
            raise InputError("A shape's action is a choice, so `actions` must be their number, not bounds.")
        if keys is None:
            self.keys = usual_keys(self.outputs, bounds, has_clicks, legal is not None)
        else:
            self.keys = checked_keys(keys, self.outputs, bounds)
        self.note = LEGAL_NOTE if legal else self.note
        self._arenas: list[tuple[Any, Arena]] = []

    def score(self, network: Network, params: Array, members: Array, seeds: Array) -> Array:
        return self._play([network] * self._seats, self._episodes(params, members, seeds))

    def observations(self, network: Network, params: Array, seeds: Array) -> list[Array]:
        replays = self._record(network, params[:16], seeds[:16], _OBSERVED_STEPS)
        for replay in replays:  # no player is to blame for what a reset gives
            self._refuse_unless_finite(replay.observations[0])
        return [replay.observations for replay in replays]

    def replay(self, network: Network, seed: int = 0, steps: int = 1000) -> Replay:
        """Up to `steps` of the episode that `evaluate(network, seed)` plays."""
        self.check(network)
        seeds = episode_seeds(1, checks.whole("seed", seed, 0))
        return self._record(network, network.params[None], seeds, checks.whole("steps", steps))[0]

    def _episodes(self, params: Array, members: Array, seeds: Array) -> Episodes:
        return Episodes([(params, members)], seeds, np.empty((0, len(seeds))))

    def _play(self, networks: Sequence[Network], episodes: Episodes) -> Array:
        with self._arena(networks) as arena:
            starts = range(0, len(episodes.seeds), arena.capacity)
            return np.concatenate([arena.play(episodes.part(start, arena.capacity)) for start in starts])

    def _record(self, network: Network, params: Array, seeds: Array, steps: int) -> list[Replay]:
        replays, episodes = [], self._episodes(params, np.arange(len(params)), seeds[: len(params)])
        with self._arena([network] * self._seats) as arena:
            for start in range(0, len(params), arena.width):
                lanes = arena.record(episodes.part(start, arena.width), min(steps, self.steps))
                replays += [Replay(*lane) for lane in lanes]
        return replays

    @contextmanager
    def _arena(self, networks: Sequence[Network]) -> Iterator[Arena]:
        """Borrow a planned arena for networks like these. Each thread has its own."""
        numbers = [
            part for network in networks for part in (*chain(*network.scaling or ()), network.scaled_rest)
        ]
        kinds = [(network.topology, network.dtype, network.scaling is None) for network in networks]
        key = kinds, self.steps, np.concatenate(numbers).tobytes()
        try:
            planned_for, arena = self._arenas.pop()
        except IndexError:
            planned_for = None
        if planned_for != key:
            arena = Arena(self.rules, networks, self.steps)
        yield arena
        self._arenas.append((key, arena))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_arenas": []}


def _check_functions(legal: Any, draw: Any, bounds: Bounds | None) -> None:
    for name, function in (("legal", legal), ("draw", draw)):
        if function is not None and not callable(function):
            raise InputError(f"{name} must be a function, but it is {checks.brief(function)}.")
    if legal and bounds:
        raise InputError("legal flags choices, so `actions` must be their number, not bounds.")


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
