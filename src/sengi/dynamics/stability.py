"""The poles of a model's linear part. Its other units are bounded, so these alone decide whether it can run away."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.model.activations import ident
from sengi.model.topology import FEEDBACK, Topology
from sengi.network.network import Network

_AT_ONE, _ROUNDING = 1e-8, 1e-15
_INSIDE = 1 - 1e-9  # of the limit, so that a pole which was put on it is within it after rounding
_NEWTON_STEPS, _OVERSHOOT = 4, 1.1
_FAR_OUT = 0.5  # beyond the limit, from where a shorter step is the better way back


@cache
def _lapack() -> Any:
    """A search asks for poles thousands of times, and NumPy's checks would take longer than the sums."""
    from scipy.linalg import lapack

    return lapack


class Loop:
    """How the linear layers read each other: s[t] = Σ s[t − lag]·W[lag], where s is all their units in a row.

    With `measured`, the outputs that are fed back are given, and so form no loop.
    """

    def __init__(self, topology: Topology, *, measured: bool = False) -> None:
        signals = [index + 1 for index, layer in enumerate(topology.layers) if layer.activation == ident]
        *firsts, self._width = np.cumsum([0, *(topology.widths[signal] for signal in signals)])
        first, entries = dict(zip(signals, firsts, strict=True)), [np.zeros((4, 0), int)]
        for signal in signals:
            weights = topology.tap_weights(np.arange(topology.size), signal - 1)
            for tap, places in zip(topology.layers[signal - 1].taps, weights, strict=True):
                source = len(topology.layers) if tap.source == FEEDBACK and not measured else tap.source
                if source in first:
                    lag, row, column = np.indices(places.shape).reshape(3, -1)
                    at = np.take(tap.lags, lag), first[source] + row, first[signal] + column
                    entries.append(np.array([places.ravel(), *at]))
        self._places, self._lags, self._rows, self._columns = np.hstack(entries)
        self._steps, self._identity = np.arange(self._lags.max(initial=0) + 1.0), np.eye(self._width)
        self._cells = (self._lags * self._width + self._rows) * self._width + self._columns
        self._reads_the_present = not self._lags.all()
        self.order = int((len(self._steps) - 1) * self._width)  # the number of poles

    def poles(self, params: Array, integrators: int = 0) -> Array:
        """All but so many at 1."""
        if not self.order:
            return np.zeros(0)
        weights, width = self._weights(params), self._width
        past, companion = weights[1:].reshape(-1, width), np.eye(self.order, k=width)
        if self._reads_the_present:
            past = _lapack().dgesv((self._identity - weights[0]).T, past.T)[2].T
        if not np.isfinite(past).all():
            return np.array([np.inf])
        companion[:, :width] = past
        real, imaginary, *_ = _lapack().dgeev(companion, compute_vl=False, compute_vr=False)
        poles = real + 1j * imaginary
        return poles[np.argsort(abs(poles - 1))[integrators:]] if integrators else poles

    def radius(self, params: Array, integrators: int = 0) -> float:
        return float(abs(self.poles(params, integrators)).max(initial=0))

    def damped(self, params: Array, factor: float) -> Array:
        """With every pole multiplied by `factor`."""
        params = params.copy()
        params[self._places] *= factor**self._lags
        return params

    @np.errstate(all="ignore")
    def slopes(self, params: Array, pole: complex) -> Array:
        """The derivative of a pole's size by each parameter.

        A pole z makes T = I − Σ W[lag]·z^−lag singular. If a·T = 0 and T·b = 0, then a·dT·b = 0 too.
        """
        weights, powers = self._weights(params), pole**-self._steps
        left, _, right, _ = _lapack().zgesvd(self._identity - weights.transpose(1, 2, 0) @ powers)
        terms = (left[self._rows, -1] * right[-1, self._columns]).conj() * powers[self._lags]
        slopes = np.zeros(len(params))
        slopes[self._places] = abs(pole) * (terms / (terms @ (self._lags * params[self._places]))).real
        return slopes

    def _weights(self, params: Array) -> Array:
        shape = len(self._steps), self._width, self._width
        return np.bincount(self._cells, params[self._places], math.prod(shape)).reshape(shape)


loop_of = lru_cache(maxsize=64)(Loop)


def pole_radius(topology: Topology, params: Array, integrators: int = 0) -> float:
    return loop_of(topology).radius(params, integrators)


def integrators_of(model: Network) -> tuple[int, ...]:
    """The outputs of a NARX that keep any level, or the states of a state-space model that do."""
    topology = model.topology
    signal = topology.states[0] if topology.states else FEEDBACK
    index = signal - 1 if topology.states else len(topology.layers) - 1
    taps = zip(topology.layers[index].taps, topology.tap_weights(model.params, index), strict=True)
    own = np.eye(topology.signal_widths[signal])
    kept = sum((weights.sum(axis=0) for tap, weights in taps if tap.source == signal), 0 * own)
    return tuple(np.flatnonzero(abs(kept - own).max(axis=1) < _AT_ONE).tolist())


class Confinement:
    """Keeps a model's poles within `limit`, but for its integrators, and its state stable while it is measured."""

    def __init__(self, topology: Topology, limit: float, integrators: int = 0) -> None:
        self._bounds = [(loop_of(topology), limit, integrators)]
        if any(topology.memory[1:-1]):
            self._bounds.append((loop_of(topology, measured=True), _INSIDE, 0))

    def drawn_in(self, params: Array) -> Array | None:
        """With all poles shrunk alike, if one lies too far out. None if that would move an integrator, or not do."""
        (loop, limit, integrators), *observed = self._bounds
        if (radius := loop.radius(params, integrators)) > limit:
            if integrators or radius == np.inf:
                return None
            params = loop.damped(params, _INSIDE * limit / radius)
        return None if any(loop.radius(params) > most for loop, most, _ in observed) else params

    def steered(self, params: Array, solve: Callable[[Array], Array]) -> Array | None:
        """By the change that costs a fit least, where `solve` divides by the Hessian of its loss.

        These are Newton's steps on the poles that lie too far out. So training slides along the limit, where it
        would stall if all were drawn in.
        """
        for _ in range(_NEWTON_STEPS):
            beyond = [
                (loop, pole, abs(pole) - limit)
                for loop, limit, integrators in self._bounds
                for pole in loop.poles(params, integrators).tolist()
                if abs(pole) > limit and pole.imag >= 0
            ]
            if not beyond:
                return params
            if (excess := np.array([each for *_, each in beyond])).max() > _FAR_OUT:
                return None
            slopes = np.array([loop.slopes(params, pole) for loop, pole, _ in beyond])
            moves = np.array([solve(row) for row in slopes])
            if not np.isfinite(effects := slopes @ moves.T).all():
                break
            params = params - _lapack().dgelss(effects, _OVERSHOOT * excess, _ROUNDING)[1] @ moves
        return self.drawn_in(params)
