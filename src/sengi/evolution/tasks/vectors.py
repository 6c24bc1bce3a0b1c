"""An environment's own vector form, which steps many episodes in one call.

It is used only where it can be shown to play the very episodes that the single one does. Then all members still
meet the same luck, and no result depends on how they are shared among workers.
"""

from contextlib import closing
from typing import Any

import gymnasium
import numpy as np

from sengi.checks import Array
from sengi.network.network import Network
from sengi.network.population import Population

MOST_LANES = 1024
_PROBED_SEEDS, _PROBED_STEPS = np.array([1, 2, 1]), 100


def plays_alike(spec: Any) -> bool:
    """Whether a registered environment has a vector form that repeats a few of its episodes."""
    if getattr(spec, "vector_entry_point", None) is None:
        return False
    try:
        return all(_repeats(spec, lane) for lane in range(len(_PROBED_SEEDS)))
    except Exception:  # whatever it cannot do, the single one still can
        return False


def scores(spec: Any, network: Network, params: Array, seeds: Array, steps: int, act: Any) -> Array:
    """The fitness of each row of `params` in the episode of its seed. `act` leads from outputs to actions."""
    crowd = Population(network, len(seeds), seed=0)
    crowd.params[:] = params
    totals, on = np.zeros(len(seeds)), np.ones(len(seeds), bool)
    with closing(_vector(spec, len(seeds))) as lanes:
        seen = _started(lanes, spec, seeds)
        for _ in range(steps):
            seen = seen.reshape(len(seeds), -1)
            readable = (abs(seen) <= np.finfo(network.dtype).max).all(axis=1, keepdims=True)
            outputs = np.where(readable, crowd.step(np.where(readable, seen, 0)), np.nan)
            broken = np.isnan(outputs).any(axis=1)
            outputs[broken] = 0
            seen, rewards, terminated, truncated, _ = lanes.step(act(outputs))
            totals[on] += np.where(broken, np.nan, rewards)[on]
            on &= ~(broken | terminated | truncated)
            if not on.any():
                break
    return totals


def _vector(spec: Any, count: int) -> Any:
    return gymnasium.make_vec(spec, count, vectorization_mode="vector_entry_point")


def _started(lanes: Any, spec: Any, seeds: Array) -> Array:
    """Start each lane from its own seed. One that takes a single seed is given the states of single environments."""
    try:
        return lanes.reset(seed=seeds.tolist())[0]
    except (TypeError, gymnasium.error.Error):
        seen = lanes.reset(seed=0)[0]
    with closing(gymnasium.make(spec)) as single:
        for seed in np.unique(seeds).tolist():
            seen[seeds == seed] = single.reset(seed=seed)[0]
            lanes.unwrapped.state[:, seeds == seed] = np.c_[vars(single.unwrapped)["state"]]
    return seen


def _repeats(spec: Any, lane: int) -> bool:
    with closing(_vector(spec, len(_PROBED_SEEDS))) as lanes, closing(gymnasium.make(spec)) as single:
        lanes.action_space.seed(0)
        first, info = single.reset(seed=int(_PROBED_SEEDS[lane]))
        if "action_mask" in info or not np.array_equal(_started(lanes, spec, _PROBED_SEEDS)[lane], first):
            return False
        for _ in range(_PROBED_STEPS):
            actions = lanes.action_space.sample()
            own: Any = single.step(actions[lane])[:4]
            theirs = lanes.step(actions)[:4]
            if not all(
                np.allclose(many[lane], one, rtol=1e-6, atol=0) for many, one in zip(theirs, own, strict=True)
            ):
                return False
            if any(own[2:]):
                break
    return True
