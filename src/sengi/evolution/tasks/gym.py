"""Gymnasium's environments as tasks."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.evolution.tasks.base import LEGAL_NOTE, Task, Workload
from sengi.extras import import_extra
from sengi.network.acting import MASK, legal_outputs, mask_for
from sengi.network.actions import Actions
from sengi.network.network import Network
from sengi.network.spaces import MISFIT, Numbers, Spaces, describe_misfit
from sengi.network.stream import Stream

STEP_LIMIT = 10_000
_OBSERVED = 16  # episodes to learn a scaling from
_NEW_RESET = (
    "Gymnasium's reset(self, *, seed=None, options=None) calls super().reset(seed=seed), "
    "and returns (observation, info)."
)
_NEW_STEP = (
    "which returns four values. Gymnasium's returns five: (observation, reward, terminated, truncated, info). "
    "For `done`, return `done, False`."
)
_FROZEN = (
    "Run the champion without NormalizeObservation, which was switched off: it scales its own observations."
)


class Gym(Task):
    """An environment, by its id or by a function that makes it. The fitness is the sum of the rewards.

    A discrete action is the largest output, and a continuous one is the outputs clipped to their bounds.
    A mask of legal actions is read from the method `action_masks`, or "action_mask" in the info or the observation.
    An episode ends when it is terminated or truncated, or after `steps`: by default the environment's own
    limit, or else 10,000.
    """

    workload = Workload(population=96, episodes=32, trials=4, ramps_up=1, paced=True)
    strategy = "mixed"  # nothing is known of the task, and episodes are too dear for breadth alone
    generations = (240,)
    is_observed = True
    actions: Actions
    spaces: Spaces

    def __init__(self, environment: str | Callable[[], Any], steps: int | None = None) -> None:
        lead = f"{checks.brief(environment)} is not a built-in task. A Gymnasium environment"
        gymnasium = import_extra("gymnasium", "gymnasium", lead, InputError)
        if not (isinstance(environment, str) or callable(environment)):
            raise InputError(
                f"Gym takes an id or a function that makes an environment, but got {checks.brief(environment)}."
            )
        self._source: Any = environment
        try:
            if isinstance(environment, str) and ":" not in environment:
                self._source = gymnasium.spec(environment)  # for workers, whose registry may lack the id
            made = self._make()
        except (gymnasium.error.Error, ModuleNotFoundError) as error:
            raise InputError(f"Gymnasium cannot make {checks.brief(environment)}: {error}") from error
        if not hasattr(made, "action_space"):
            raise InputError(
                f"A function of no arguments must make a Gymnasium environment, but this one gave "
                f"{checks.brief(made)}. A fitness function takes the network as its argument."
            )
        with closing(made):
            self._study(made, steps)

    def _study(self, made: Any, steps: int | None) -> None:
        from sengi.evolution.tasks import environments, vectors

        spec = getattr(made, "spec", None)
        self.name = spec.id if spec else type(made).__name__
        environments.check_spaces(self.name, made)
        environments.check_normalizers(self.name, made)
        sights, actions = made.observation_space, made.action_space
        steps = (environments.step_limit(made) or STEP_LIMIT) if steps is None else steps
        self.steps = checks.whole("steps", steps)
        self.actions, self.spaces = environments.actions_of(actions), environments.spaces_of(sights, actions)
        self.inputs = self.spaces.observation.size
        self.outputs = self.spaces.action.outputs
        self._rare_sights = sights if environments.layout_of(sights) is None else None
        self._may_remember = environments.may_remember(made)
        notes = [_FROZEN] * any(hasattr(w, "obs_rms") for w in environments.running_normalizers(made))
        is_masked = environments.mask_method(made) or MASK in self._reset(made, 0)[1]
        self.note = " ".join(notes + [LEGAL_NOTE] * bool(is_masked))
        is_plain = isinstance(self.spaces.observation, Numbers) and not (
            self._rare_sights or self.spaces.action.parts
        )
        self._has_lanes = is_plain and not is_masked and vectors.plays_alike(self._source)

    def score(self, network: Network, params: Array, members: Array, seeds: Array) -> Array:
        if self._has_lanes:
            return self._score_in_lanes(network, params, members, seeds)
        episodes = self._episodes(network, params, members, seeds)
        return np.array([sum(reward for _, reward in episode) for episode in episodes], float)

    def _score_in_lanes(self, network: Network, params: Array, members: Array, seeds: Array) -> Array:
        from sengi.evolution.tasks import vectors

        take = self.actions.rule()

        def act(outputs: Array) -> Any:
            return self.spaces.action.action(take(outputs))

        parts = np.array_split(np.arange(len(seeds)), math.ceil(len(seeds) / vectors.MOST_LANES))
        return np.concatenate(
            [
                vectors.scores(self._source, network, params[members[own]], seeds[own], self.steps, act)
                for own in parts
            ]
        )

    def observations(self, network: Network, params: Array, seeds: Array) -> list[Array]:
        members = np.arange(min(len(params), _OBSERVED))
        played = self._episodes(network, params, members, seeds[members])
        episodes = [np.array([seen for seen, _ in episode]) for episode in played]
        self._check_finite(episodes)
        return episodes

    def _check_finite(self, episodes: list[Array]) -> None:
        """Refuse observations that are not finite at a reset, or for all members. Otherwise the member only loses."""
        broken = [seen for seen in episodes if not np.isfinite(seen[-1]).all()]
        if len(broken) == _OBSERVED or any(len(seen) == 1 for seen in broken):
            self._refuse_unless_finite(broken[0][-1])

    def _make(self) -> Any:
        import gymnasium

        return self._source() if callable(self._source) else gymnasium.make(self._source)

    def _episodes(
        self, network: Network, params: Array, members: Array, seeds: Array
    ) -> Iterator[Iterator[tuple[Array, float]]]:
        """Play the episodes. None may depend on those before it, since they change with the number of workers."""
        from sengi.evolution.tasks.environments import mask_method, running_normalizers

        player, pairs = network.like(network.params), list(zip(members, seeds.tolist(), strict=True))
        stream = player.stream()
        for sitting in [[pair] for pair in pairs] if self._may_remember else [pairs]:
            with closing(self._make()) as environment:
                for wrapper in running_normalizers(environment):
                    wrapper.update_running_mean = False
                for member, seed in sitting:
                    player.params[:] = params[member]
                    yield self._episode(environment, stream, seed, mask_method(environment))

    def _episode(
        self, environment: Any, stream: Stream, seed: int, masks: Any
    ) -> Iterator[tuple[Array, float]]:
        """What the network sees at each step, and the reward that follows."""
        if stream.network.warmup:
            stream.reset()
        sight, info = self._reset(environment, seed)
        take, shaped = self.actions.rule(), self.spaces.action.action
        for _ in range(self.steps):
            seen = self._flatten(sight)
            try:
                outputs = stream.step(seen)
            except InputError:  # what it sees is not finite, or too large for its precision
                outputs = np.array([math.nan])
            if math.isnan(outputs[outputs.argmax()]):
                yield seen, math.nan
                return
            if (mask := mask_for(sight, masks() if masks else (info or {}).get(MASK))) is not None:
                outputs = legal_outputs(self.actions, self.spaces, outputs, mask)
            try:
                sight, reward, terminated, truncated, info = environment.step(shaped(take(outputs)))
            except ValueError as error:
                if "unpack (expected 5, got 4)" in str(error):  # any wrapper may be the first to unpack it
                    raise InputError(f"{self.name} has the old gym's step, {_NEW_STEP}") from error
                raise
            yield seen, float(reward.item() if type(reward) is np.ndarray else reward)
            if terminated or truncated:
                return

    def _flatten(self, sight: Any) -> Array:
        try:
            if self._rare_sights is not None:
                from gymnasium.spaces import flatten

                sight = flatten(self._rare_sights, sight)
            return self.spaces.observation.flatten(sight)
        except MISFIT as error:
            if isinstance(sight, np.ndarray) and sight.size == self.inputs:  # such as a column for a vector
                return sight.flatten()
            raise InputError(
                f"{self.name} gave the observation {checks.brief(sight)}, which does not fit its "
                f"observation_space: {describe_misfit(error)}."
            ) from None

    def _reset(self, environment: Any, seed: int) -> Any:
        try:
            result = environment.reset(seed=seed)
        except TypeError as error:
            if any(f"unexpected keyword argument '{name}'" in str(error) for name in ("seed", "options")):
                raise InputError(f"{self.name} has the old gym's reset: {error}. {_NEW_RESET}") from error
            raise
        if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], dict | None)):
            raise InputError(
                f"{self.name} has the old gym's reset: it gave {checks.brief(result)}. {_NEW_RESET}"
            )
        return result[0], result[1] or {}
