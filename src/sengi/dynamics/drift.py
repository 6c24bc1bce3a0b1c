"""The commonest ways in which a plant drifts: a signal gains a factor or a shift, or the whole plant changes its pace.

Each is one number, so a few rows can show it, and it holds over the whole of the model's range.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.dynamics.errors import BLOWN_UP, correlation_time
from sengi.dynamics.stability import integrators_of, pole_radius
from sengi.model.topology import FEEDBACK, Topology
from sengi.network.network import Network
from sengi.network.scaling import Scaling

_LIKELY = 0.3  # the usual size of a drift: the logarithm of a factor, or a shift in deviations
_WORTH_IT = 9  # the fall in χ² that one more must bring: three standard errors
_LASTING = 0.2  # of a model's squared error: the least that is its own doing, and so does not average out
_MOST, _TRIED = 6, 5  # drifts in all, and those that are fitted in full at each turn
_LARGEST = 5  # logarithm of a factor
_NUDGE = 1e-5
_FAR_ZERO = 10  # deviations from the mean, beyond which zero is no likelier a pivot than any other level


class Drift(NamedTuple):
    of: Literal["inputs", "outputs", "pace"]
    column: int = 0
    pivot: float | None = None  # the level, in deviations, that a factor leaves in place. None for a shift.


class Explanation(NamedTuple):
    """`network` has a scaling that leads from the old standard units to its own."""

    network: Network
    drifts: list[Drift]
    sizes: Array
    errors: Array
    odds: float = 1  # beside the best

    @property
    def residuals(self) -> Array:
        """The errors, and what the drifts cost. A large one is unlikely, but never out of the question."""
        return np.r_[self.errors.ravel(), np.arcsinh(self.sizes / _LIKELY)]

    @property
    def misfit(self) -> float:
        return float(np.square(self.residuals).sum())


def explanations(
    network: Network, zeros: Scaling, errors_of: Callable[[Network], Array], span: float, *, paced: bool
) -> list[Explanation]:
    """The drifts that the errors call for, added one at a time, and then its rivals.

    `errors_of` gives (steps, outputs), as shares of those that the model has always made. Its own faults last for about
    `span` steps. `zeros` is its scaling, which says where the user's zero lies. The pace is tried only if `paced`,
    since single steps would take a slower one for a filter of their noise.
    """
    from scipy.optimize import least_squares

    def tried(drifts: list[Drift], sizes: Array) -> Explanation:
        moved = _moved(network, drifts, sizes)
        return Explanation(moved, drifts, sizes, errors_of(moved))

    def fitted(drifts: list[Drift], start: Array) -> Explanation:
        most = np.array([BLOWN_UP if d.of != "pace" and d.pivot is None else _LARGEST for d in drifts])
        found = least_squares(
            lambda sizes: tried(drifts, sizes).residuals, start, bounds=(-most, most), max_nfev=30
        )
        return tried(drifts, found.x)

    def promise(drift: Drift) -> float:
        slope = tried([*best.drifts, drift], np.r_[best.sizes, _NUDGE]).errors - best.errors
        return float(abs(np.vdot(slope, best.errors)) / (np.linalg.norm(slope) + _NUDGE))

    best, rivals, count = tried([], np.zeros(0)), [], len(integrators_of(network))
    limit = max(pole_radius(network.topology, network.params, count), 1)
    while len(best.drifts) < _MOST:
        options = sorted(_options(zeros) + [Drift("pace")] * paced, key=promise)[-_TRIED:]
        fits = [fitted([*best.drifts, drift], np.r_[best.sizes, 0]) for drift in options]
        fits = [fit for fit in fits if pole_radius(network.topology, fit.network.params, count) <= limit]
        first, *others = sorted(fits, key=lambda fit: fit.misfit) or [best]
        chance = _chance(first.errors, span)
        if best.misfit - first.misfit < _WORTH_IT * chance:
            break
        best, rivals = (
            first,
            [fit._replace(odds=np.exp((first.misfit - fit.misfit) / chance / 2)) for fit in others],
        )
    return [best, *rivals]


def _chance(errors: Array, span: float) -> float:
    """How much of the squared errors one needless drift may explain. Noise averages out, and lasting faults do not."""
    noise = float(np.mean(np.diff(errors, axis=0) ** 2)) / 2
    seen = float(np.mean(errors**2)) * max(correlation_time(errors), 1)
    return max(seen, max(1 - noise, _LASTING) * min(span, len(errors)))


def _options(scaling: Scaling) -> list[Drift]:
    sides: list[Literal["inputs", "outputs"]] = ["inputs", "outputs"]
    return [
        Drift(side, column, pivot)
        for side, scale in zip(sides, scaling, strict=True)
        for column, zero in enumerate((-scale.offset / scale.scale).tolist())
        for pivot in (None, 0.0, *[zero] * (abs(zero) < _FAR_ZERO))
    ]


def _moved(network: Network, drifts: list[Drift], sizes: Array) -> Network:
    moved = network.like(network.params, 0)
    moved.scaling = scaling = Scaling.neutral(network.topology)
    for (side, column, pivot), size in zip(drifts, sizes, strict=True):
        if side == "pace":
            _hasten(network.topology, moved.params, np.exp(size))
        else:
            offset, scale = getattr(scaling, side)
            offset[column] += scale[column] * (size if pivot is None else -pivot * np.expm1(size))
            scale[column] *= 1 if pivot is None else np.exp(size)
    return moved


def _hasten(topology: Topology, params: Array, factor: float) -> None:
    """Multiply the change that each step makes to the state or the outputs. Steady states stay where they are."""
    signal = topology.states[0] if topology.states else FEEDBACK
    index = signal - 1 if topology.states else len(topology.layers) - 1
    topology.matrix(params, index)[:] *= factor
    for tap, weights in zip(topology.layers[index].taps, topology.tap_weights(params, index), strict=True):
        if tap.source == signal:
            weights[0] += (1 - factor) * np.eye(weights.shape[1])
