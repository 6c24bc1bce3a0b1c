"""How a model answers a step or a sine about an equilibrium, in standard units."""

import numpy as np

from sengi.checks import Array
from sengi.dynamics.errors import BLOWN_UP
from sengi.dynamics.steady import Equilibrium, Statics

SMALL = 1e-5  # a step that the model answers as its linear approximation does
_FIRST_STEPS, _LONGEST = 256, 2**16
_STILL = 1e-3  # of a response's size: what it may move by in its second half
_BAND = 0.02  # of that size, within which it has settled
_ONSET = 0.02, 0.06  # of that size. The line through these two points meets zero at the dead time.


def step_response(statics: Statics, point: Equilibrium, column: int, size: float = SMALL) -> Array:
    """(steps, outputs), for each unit of a step in one input, until it is still or has run far off."""
    network, pasts = statics.network, statics.transition.signals(point.state)
    inputs = point.u, point.u + size * np.eye(len(point.u))[column]
    steps = max(_FIRST_STEPS, 4 * network.warmup)
    while True:
        held, stepped = (network.run(np.tile(u, (steps, 1)), pasts, "u")[0] for u in inputs)
        with np.errstate(all="ignore"):
            response = (stepped - held) / size
        if (is_far := ~(abs(response) < BLOWN_UP).all(axis=1)).any():
            return response[: max(is_far.argmax(), 2)]
        if (
            steps >= _LONGEST
            or (np.ptp(response[steps // 2 :], axis=0) <= _STILL * abs(response).max()).all()
        ):
            return response
        steps *= 4


def frequency_response(statics: Statics, point: Equilibrium, frequencies: Array) -> Array:
    """(frequencies, outputs, inputs), at so many cycles a step. The state's past inputs are mere delays."""
    transition, inner = statics.transition, statics.transition.inner
    A, B, C, D = transition.matrices(point.state, point.u)
    past, responses = transition.past(np.arange(transition.size), 0), []
    for z in np.exp(2j * np.pi * frequencies):
        delays = z ** -np.arange(1.0, len(past) + 1)
        drive, direct = B[:inner] + delays @ A[:inner, past], D + delays @ C[:, past]
        responses.append(
            C[:, :inner] @ np.linalg.solve(z * np.eye(inner) - A[:inner, :inner], drive) + direct
        )
    return np.array(responses)


def dead_time(response: Array) -> float:
    """The steps that pass before a step response begins, beyond the one that any sampled plant takes."""
    shares = np.maximum.accumulate(abs(response)) / (abs(response).max() or 1)
    first, second = (_crossing(shares, share) for share in _ONSET)
    return max(first - (second - first) * _ONSET[0] / (_ONSET[1] - _ONSET[0]), 0)


def settling_time(response: Array, band: float = _BAND) -> int:
    """The first step from which a response stays near its last value, by a share of its largest."""
    outside = abs(response - response[-1]) > band * abs(response).max()
    return int(np.flatnonzero(outside).max(initial=-1) + 1)


def _crossing(rising: Array, level: float) -> float:
    after = int(np.argmax(rising >= level))
    return after - (rising[after] - level) / (rising[after] - rising[after - 1]) if after else 0.0
