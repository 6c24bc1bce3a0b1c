"""What sengi needs to know of a Gymnasium environment: its spaces, and what its wrappers do."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

from sengi.errors import InputError
from sengi.network.actions import Actions, Bounds, Choice
from sengi.network.spaces import Group, Layout, Numbers, OneHot, Spaces

_NORMALIZERS = wrappers.NormalizeObservation, wrappers.NormalizeReward


def check_spaces(name: str, environment: Any) -> None:
    sights: Any = getattr(environment, "observation_space", None)
    actions = environment.action_space
    if isinstance(environment, gymnasium.vector.VectorEnv):
        raise InputError(
            f"{name} is a vector of environments. Make a single one, and use workers= for speed."
        )
    if not all(isinstance(space, gymnasium.Space) for space in (sights, actions)):
        raise InputError(
            f"{name} needs an observation_space and an action_space from gymnasium.spaces. "
            "Those of the old gym package will not do."
        )
    if not (isinstance(actions, spaces.Discrete | spaces.Box) and sights.is_np_flattenable):
        raise InputError(
            f"{name} has the actions {actions} and the observations {sights}, but sengi "
            "needs Discrete or Box actions, and observations of a fixed size. Convert them with a wrapper."
        )


def actions_of(space: Any) -> Actions:
    if isinstance(space, spaces.Discrete):
        return Choice(int(space.start))
    low, high = (tuple(side.astype(np.float64).ravel().tolist()) for side in (space.low, space.high))
    return Bounds(low, high, whole=space.dtype.kind != "f")


def spaces_of(sights: Any, actions: Any) -> Spaces:
    """Describe the spaces. Observations that sengi has no layout for are those that Gymnasium's `flatten` gives."""
    layout = layout_of(sights) or Numbers((int(spaces.flatdim(sights)),))
    if isinstance(actions, spaces.Discrete):
        return Spaces(layout)
    return Spaces(layout, tuple(map(int, actions.shape)), actions.dtype.name)


def layout_of(space: Any) -> Layout | None:
    """The same inputs as Gymnasium's `flatten` gives. None for text and other rare spaces."""
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return Numbers(tuple(map(int, space.shape)))
    if isinstance(space, spaces.Discrete):
        return OneHot((), (int(space.start),), (int(space.n),))
    if isinstance(space, spaces.MultiDiscrete):
        return OneHot(space.shape, tuple(space.start.ravel().tolist()), tuple(space.nvec.ravel().tolist()))
    if not isinstance(space, spaces.Tuple | spaces.Dict):
        return None
    inner: Any = space.spaces if isinstance(space, spaces.Dict) else dict(enumerate(space.spaces))
    parts = [part for part in map(layout_of, inner.values()) if part is not None]
    is_plain = len(parts) == len(inner) and all(isinstance(key, int | str) for key in inner)
    return Group(tuple(inner), tuple(parts)) if is_plain else None


def step_limit(environment: Any) -> int | None:
    """The most steps in an episode. The spec alone does not tell: an unregistered environment has none."""
    limits = [w._max_episode_steps for w in _wrappers(environment) if isinstance(w, wrappers.TimeLimit)]
    spec = getattr(environment, "spec", None)
    return min(limits) if limits else spec and spec.max_episode_steps


def may_remember(environment: Any) -> bool:
    """Whether a wrapper may carry something from one episode into the next. Gymnasium's own do not, once frozen."""
    return any(not type(w).__module__.startswith("gymnasium.") for w in _wrappers(environment))


def running_normalizers(environment: Any) -> list[Any]:
    """Wrappers whose statistics change with every step. They would be lost, and a champion with them."""
    return [w for w in _wrappers(environment) if isinstance(w, _NORMALIZERS) and w.update_running_mean]


def check_normalizers(name: str, environment: Any) -> None:
    """Refuse a transform of normalized observations, such as a clip. It would be wrong once they are frozen."""
    transformed = False
    for wrapper in _wrappers(environment):
        if transformed and isinstance(wrapper, wrappers.NormalizeObservation) and wrapper.update_running_mean:
            raise InputError(
                f"{name} transforms the output of NormalizeObservation, whose running statistics no champion "
                "can keep. Leave both wrappers out: evolve scales the observations itself."
            )
        transformed |= type(wrapper) is wrappers.TransformObservation


def _wrappers(environment: Any) -> Iterator[Any]:
    """The wrappers, from the outermost inwards."""
    while isinstance(environment, gymnasium.Wrapper):
        yield environment
        environment = environment.env
