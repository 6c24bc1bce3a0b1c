"""The poles of a model's linear part. Its other units are bounded, so these alone decide whether it can run away."""

import numpy as np

from sengi.checks import Array
from sengi.model.activations import ident
from sengi.model.topology import FEEDBACK, Topology

_INSIDE = 1 - 1e-9  # of the limit, so that a pole which was put on it is within it after rounding


def pole_radius(topology: Topology, params: Array, integrators: int = 0, *, measured: bool = False) -> float:
    """The size of the largest pole, but for so many at 1. With `measured`, the outputs that are fed back are given."""
    matrix = transition(topology, params, measured=measured)
    if not np.isfinite(matrix).all():
        return np.inf
    poles = np.linalg.eigvals(matrix)
    return float(abs(poles[np.argsort(abs(poles - 1))][integrators:]).max(initial=0))


def confined(topology: Topology, params: Array, limit: float, integrators: int = 0) -> Array | None:
    """The parameters, with their poles drawn in to `limit` if any lies beyond it.

    None if that would move an integrator, or if the state would run away while it is fed measured outputs.
    """
    if (radius := pole_radius(topology, params, integrators)) > limit:
        if integrators or radius == np.inf:
            return None
        params = damped(topology, params, _INSIDE * limit / radius)
    has_state = any(topology.memory[1:-1])
    return None if has_state and pole_radius(topology, params, measured=True) >= 1 else params


def damped(topology: Topology, params: Array, factor: float) -> Array:
    """With every pole multiplied by `factor`, which is to multiply each weight of the loops by factor^lag."""
    params = params.copy()
    for index in _linear_layers(topology):
        for tap, weights in zip(
            topology.layers[index].taps, topology.tap_weights(params, index), strict=True
        ):
            if tap.source:
                weights *= factor ** np.array(tap.lags)[:, None, None]
    return params


def transition(topology: Topology, params: Array, *, measured: bool = False) -> Array:
    """The matrix that takes the remembered outputs of the linear layers one step on, as a row: x′ = x · matrix."""
    last = len(topology.layers)
    pasts = {index + 1: topology.memory[index + 1] for index in _linear_layers(topology)}
    pasts[last] = max(pasts[last], 0 if measured else topology.memory[FEEDBACK])
    sizes = [topology.widths[signal] for signal, past in pasts.items() for _ in range(past)]
    keys = [(signal, lag) for signal, past in pasts.items() for lag in range(1, past + 1)]
    values = dict(zip(keys, np.hsplit(np.eye(sum(sizes)), np.cumsum(sizes, dtype=int)), strict=False))
    for signal in pasts:
        total = np.zeros((sum(sizes), topology.widths[signal]))
        for tap, weights in zip(
            topology.layers[signal - 1].taps, topology.tap_weights(params, signal - 1), strict=True
        ):
            source = last if tap.source == FEEDBACK and not measured else tap.source
            if source in pasts:
                total += np.hstack([values[source, lag] for lag in tap.lags]) @ np.vstack([*weights])
        values[signal, 0] = total
    return np.hstack([np.zeros((sum(sizes), 0)), *(values[signal, lag - 1] for signal, lag in keys)])


def _linear_layers(topology: Topology) -> list[int]:
    return [index for index, layer in enumerate(topology.layers) if layer.activation == ident]
