"""How a model answers a small step or a sine: its gain, dead time, settling time and frequency response."""

from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.dynamics.steady import Equilibrium, Statics

_LONGEST, _MOST_NUMBERS = 2**17, 2**24  # steps of a response, and the states behind them
_FADED = 1e-4
_BAND = 0.02  # of the final change, within which a response has settled
_ONSET = 0.02, 0.06  # of the peak. The line through these two points meets zero at the dead time.


class Linear(NamedTuple):
    """x′ = A·x + B·u and y = C·x + D·u, in standard units."""

    A: Array
    B: Array
    C: Array
    D: Array
    radius: float

    @classmethod
    def at(cls, statics: Statics, point: Equilibrium) -> "Linear":
        return cls(*statics.transition.matrices(point.state, point.u), point.radius)

    def gain(self) -> Array:
        """(outputs, inputs), of a stable model."""
        return self.C @ np.linalg.solve(np.eye(len(self.A)) - self.A, self.B) + self.D

    def steps(self) -> Array:
        """The answers to a unit step in each input, until they have died away or run off: (steps, outputs, inputs)."""
        states, power = self.B[None], self.A
        while len(states) < _LONGEST and states.size < _MOST_NUMBERS:
            size = abs(states[-1]).max(initial=0)
            if len(states) > 2 * len(self.A) and not _FADED / len(states) < size < 1 / _FADED:
                break
            states, power = np.concatenate([states, power @ states]), power @ power
        return np.cumsum(np.concatenate([self.D[None], self.C @ states]), axis=0)

    def frequency_response(self, frequencies: Array) -> Array:
        """(frequencies, outputs, inputs), at so many cycles a step."""
        from scipy.linalg import schur, solve_triangular

        triangle, basis = schur(self.A, "complex")
        B, C, eye = basis.conj().T @ self.B, self.C @ basis, np.eye(len(self.A))
        return np.array(
            [C @ solve_triangular(z * eye - triangle, B) + self.D for z in np.exp(2j * np.pi * frequencies)]
        )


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
