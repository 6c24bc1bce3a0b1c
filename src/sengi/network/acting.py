"""From an observation to a champion's action, for a network and for its stream."""

from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from sengi.checks import Array
from sengi.errors import InputError

if TYPE_CHECKING:
    from sengi.network.network import Network


def inputs_for(network: "Network", observation: Any) -> Any:
    if network.spaces is not None:
        return network.spaces.inputs(observation)
    return [observation] if np.isscalar(observation) or getattr(observation, "ndim", 1) == 0 else observation


def action_for(network: "Network", outputs: Array | list[Array]) -> Any:
    if network.actions is None:
        raise InputError("This network was not evolved on a task with actions. Use predict for its outputs.")
    if isinstance(outputs, list):
        return [action_for(network, recording) for recording in outputs]
    action = network.actions.take(outputs)
    return action if network.spaces is None else network.spaces.action(action)


def refuse_a_lone_step(network: "Network", inputs: Any) -> None:
    """A player with memory would forget every step before this one."""
    if network.warmup and len(inputs) == network.topology.inputs and all(isinstance(x, Real) for x in inputs):
        raise InputError(
            "This network has memory, so one observation is not enough. At the start of each episode make "
            "player = champion.stream(), and call player.act(observation). Or pass a row for each step."
        )
