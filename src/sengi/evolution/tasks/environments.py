"""What sengi needs to know of a Gymnasium environment: its spaces, and what its wrappers do."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

from sengi.errors import InputError
from sengi.network.actions import Actions, Bounds, Choice, Several
from sengi.network.forms import Form
from sengi.network.spaces import Group, Layout, Numbers, OneHot, Spaces

_LEAVES = spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box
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
    if not (all(isinstance(space, _LEAVES) for space in _leaves(actions)) and sights.is_np_flattenable):
        raise InputError(
            f"{name} has the actions {actions} and the observations {sights}, but sengi needs observations of a "
            "fixed size, and actions that are Discrete, MultiDiscrete, MultiBinary or Box, or a Tuple or a Dict of "
            "those. Convert them with a wrapper."
        )


def _inner(space: Any) -> dict[Any, Any]:
    """The parts of a Dict or a Tuple."""
    if isinstance(space, spaces.Tuple):
        return dict(enumerate(space.spaces))
    return dict(space.spaces) if isinstance(space, spaces.Dict) else {}


def _leaves(space: Any) -> list[Any]:
    inner = _inner(space)
    if not inner or not all(isinstance(key, int | str) for key in inner):
        return [space]
    return [leaf for part in inner.values() for leaf in _leaves(part)]


def actions_of(space: Any) -> Actions:
    parts, sizes = zip(*(part for leaf in _leaves(space) for part in _parts_of(leaf)), strict=True)
    return (
        parts[0]
        if isinstance(space, spaces.Discrete | spaces.Box | spaces.MultiBinary)
        else Several(parts, sizes)
    )


def _parts_of(space: Any) -> list[tuple[Choice | Bounds, int]]:
    """The rules for one of the `_LEAVES`, each with the number of outputs that it reads."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        return [(Choice(int(first)), int(count)) for first, count in np.broadcast(space.start, counts)]
    ends = (0, 1) if isinstance(space, spaces.MultiBinary) else (space.low, space.high)
    low, high = (tuple(np.broadcast_to(end, space.shape).astype(np.float64).ravel().tolist()) for end in ends)
    return [(Bounds(low, high, whole=space.dtype.kind != "f"), len(low))]


def spaces_of(sights: Any, actions: Any) -> Spaces:
    """Describe the spaces. Observations that sengi has no layout for are those that Gymnasium's `flatten` gives."""
    return Spaces(layout_of(sights) or Numbers((int(spaces.flatdim(sights)),)), _form_of(actions))


def _form_of(space: Any) -> Form:
    if inner := _inner(space):
        parts = tuple(map(_form_of, inner.values()))
        keys = tuple(inner) if isinstance(space, spaces.Dict) else None
        return Form(sum(part.outputs for part in parts), parts=parts, keys=keys)
    outputs = sum(size for _, size in _parts_of(space))
    if isinstance(space, spaces.Discrete):
        return Form(outputs)
    return Form(outputs, tuple(map(int, space.shape)), space.dtype.name)


def mask_method(environment: Any) -> Any:
    """Its method `action_masks`, if it has one."""
    has_it = hasattr(environment, "has_wrapper_attr") and environment.has_wrapper_attr("action_masks")
    method = environment.get_wrapper_attr("action_masks") if has_it else None
    return method if callable(method) else None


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
    inner = _inner(space)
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
