"""From an observation to a champion's action, for a network and for its stream."""

from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from sengi.checks import Array, brief
from sengi.errors import InputError
from sengi.network.actions import Actions, masked
from sengi.network.spaces import MISFIT, Spaces, describe_misfit

if TYPE_CHECKING:
    from sengi.network.network import Network


MASK = "action_mask"  # its key in an environment's observation or info


def inputs_for(network: "Network", observation: Any) -> Any:
    if network.spaces is not None:
        return network.spaces.inputs(observation)
    if _is_nest(observation):
        with suppress(*MISFIT):
            if len(flat := _flattened(observation)) == network.topology.inputs:
                return flat
    return [observation] if np.isscalar(observation) or getattr(observation, "ndim", 1) == 0 else observation


def _is_nest(observation: Any) -> bool:
    """Whether it may be one observation in several parts, as a simulator's functions give it."""
    if isinstance(observation, np.ndarray):
        return observation.ndim > 2 or (observation.ndim == 2 and len(observation) > 1)
    if isinstance(observation, tuple) and len(observation) == 1:
        return _is_nest(observation[0])
    if isinstance(observation, tuple | list):
        return len(observation) > 1 and not all(map(np.isscalar, observation))
    return isinstance(observation, dict)


def _flattened(nest: Any) -> Array:
    if not isinstance(nest, dict | tuple | list):
        return np.asarray(nest, np.float64).ravel()
    return np.concatenate([_flattened(part) for part in (nest.values() if isinstance(nest, dict) else nest)])


def action_for(network: "Network", outputs: Array | list[Array], mask: Any = None) -> Any:
    if network.actions is None:
        raise InputError("This network was not evolved on a task with actions. Use predict for its outputs.")
    if isinstance(outputs, list):
        if mask is not None:
            raise InputError(
                "act takes `legal` for one observation or for rows of them, not for several recordings."
            )
        return [action_for(network, recording) for recording in outputs]
    action = network.actions.take(
        outputs if mask is None else legal_outputs(network.actions, network.spaces, outputs, mask)
    )
    return action if network.spaces is None else network.spaces.action.action(action)


def mask_for(observation: Any, legal: Any) -> Any:
    """The mask that is given, that a function gives, or that is part of the observation."""
    if legal is not None:
        return legal(observation) if callable(legal) else legal
    if isinstance(observation, list) and observation and isinstance(observation[0], Mapping):
        return np.array([row[MASK] for row in observation]) if MASK in observation[0] else None
    return observation.get(MASK) if isinstance(observation, Mapping) else None


def legal_outputs(actions: Actions, spaces: Spaces | None, outputs: Array, mask: Any) -> Array:
    try:
        flags = np.asarray(mask) if spaces is None else spaces.action.flags(mask)
        return masked(actions, outputs, flags.ravel() if outputs.ndim == 1 else flags)
    except MISFIT as error:
        raise InputError(
            f"The mask of legal actions is {brief(mask)}, but {describe_misfit(error)}."
        ) from None


def is_one_row(inputs: Any) -> bool:
    """Whether its shape is (1, n)."""
    return isinstance(inputs, np.ndarray | list | tuple) and len(inputs) == 1 and np.ndim(inputs[0]) == 1


def refuse_a_lone_step(network: "Network", inputs: Any) -> None:
    """A player with memory would forget every step before this one."""
    step = inputs[0] if is_one_row(inputs) else inputs
    if network.warmup and len(step) == network.topology.inputs and all(isinstance(x, Real) for x in step):
        raise InputError(
            "This network has memory, so one observation is not enough. At the start of each episode make "
            "player = champion.stream(), and call player.act(observation). Or pass a row for each step."
        )
