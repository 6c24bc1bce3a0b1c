"""The steady states in which a plant holds its setpoints, in standard units."""

from itertools import product

import numpy as np

from sengi.checks import Array
from sengi.control.duty import Duty, names_of
from sengi.dynamics.errors import BLOWN_UP
from sengi.dynamics.report import level
from sengi.dynamics.steady import Equilibrium, Statics
from sengi.errors import InputError
from sengi.network.scaling import Scale

_MOST_CORNERS, _STARTS, _RUN = 16, 9, 300
_NEAR_ENOUGH = 0.02, 0.2  # deviations: the least and the most by which a model may miss a reachable setpoint
_STIFF = 1e3  # the weight of a state's drift, beside that of a missed setpoint
_CENTRING = 1e-3  # and of an input's distance from the middle, which breaks ties


def operating_points(duty: Duty, statics: Statics) -> list[Equilibrium]:
    """For the middle of the setpoints, their lowest, their highest and then their other corners."""
    low, high = duty.held_scale.applied(duty.setpoints)
    corners = [np.where(flags, high, low) for flags in product([False, True], repeat=len(low))]
    others = corners[1:-1][:: 1 + len(corners) // (_MOST_CORNERS + 1)]
    return [_Search(duty, statics, target).found() for target in ((low + high) / 2, low, high, *others)]


class _Search:
    """Its unknowns are the state, but for the past inputs, and then the inputs that can move."""

    def __init__(self, duty: Duty, statics: Statics, target: Array) -> None:
        self._duty, self._statics, self._target, self._transition = duty, statics, target, statics.transition
        self._limits = duty.plant.scaling_or_neutral.inputs.applied(duty.limits)
        self._inner, self._middle = statics.transition.inner, self._limits.mean(axis=0)

    def found(self) -> Equilibrium:
        allowed, points = np.clip(2 * self._duty.model_errors()[self._duty.held], *_NEAR_ENOUGH), []
        for start in self._starts():
            if point := self._balanced(start):
                if (self._miss(point) <= allowed).all():
                    return point
                points.append(point)
        raise InputError(self._refusal(points))

    def _starts(self) -> list[Array]:
        """Runs under some constant inputs show where to begin. Those that end nearest come first."""
        (low, high), y = self._limits, np.zeros(self._transition.topology.outputs)
        y[self._duty.held] = self._target
        shares = np.random.default_rng(0).permuted(np.linspace(0 * low, 1, _STARTS), axis=0)
        starts = [
            np.r_[self._statics.after_run(u, y, steps)[: self._inner], u[self._duty.free]]
            for u in low + shares * (high - low)
            for steps in (_RUN, 0)
        ]
        sound = (start for start in starts if abs(start).max() < BLOWN_UP)
        return sorted(sound, key=lambda start: float(np.linalg.norm(self._residuals(start))))[:_STARTS]

    def _balanced(self, start: Array) -> Equilibrium | None:
        """The steady state nearest the target, within the limits, if one is found."""
        from scipy.optimize import least_squares

        bounds = np.hstack([np.tile([[-np.inf], [np.inf]], self._inner), self._limits[:, self._duty.free]])
        found = least_squares(
            self._residuals, start.clip(*bounds), self._slopes, bounds, x_scale="jac", max_nfev=100
        )
        state, u = self._unpacked(found.x)
        if (
            not self._statics.integrators
        ):  # what is left of the drift would let a slow plant seem to reach further
            return self._statics.solved(state, u)
        is_steady = abs(found.fun[: self._inner]).max() < _NEAR_ENOUGH[0]
        return Equilibrium(state, u, self._transition.step(state, u)[1], 1.0) if is_steady else None

    def _unpacked(self, unknowns: Array) -> tuple[Array, Array]:
        u = self._middle.copy()
        u[self._duty.free] = unknowns[self._inner :]
        return self._transition.holding(unknowns[: self._inner], u), u

    def _residuals(self, unknowns: Array) -> Array:
        state, u = self._unpacked(unknowns)
        after, y = self._transition.step(state, u)
        drift, off_centre = (after - state)[: self._inner], (u - self._middle)[self._duty.free]
        return np.r_[_STIFF * drift, y[self._duty.held] - self._target, _CENTRING * off_centre]

    def _slopes(self, unknowns: Array) -> Array:
        transition, inner, free = self._transition, self._inner, self._duty.free
        (A, B, C, D), past = (
            transition.matrices(*self._unpacked(unknowns)),
            transition.past(np.arange(transition.size), 0),
        )
        B, D = ((now + before[:, past].sum(axis=1))[:, free] for now, before in ((B, A), (D, C)))
        drift = np.hstack([A[:inner, :inner] - np.eye(inner), B[:inner]])
        miss = np.hstack([C[:, :inner], D])[self._duty.held]
        return np.vstack([_STIFF * drift, miss, _CENTRING * np.eye(free.sum(), len(unknowns), inner)])

    def _miss(self, point: Equilibrium) -> Array:
        return abs(point.y[self._duty.held] - self._target)

    def _refusal(self, points: list[Equilibrium]) -> str:
        duty = self._duty
        wanted = _listed(duty.held_names, self._target, duty.held_scale)
        words = [f"By its model, the plant cannot hold {wanted} within the limits."]
        if points:
            nearest = min(points, key=lambda point: self._miss(point).sum())
            y = _listed(duty.held_names, nearest.y[duty.held], duty.held_scale)
            u = _listed(names_of(duty.plant, "input"), nearest.u, duty.plant.scaling_or_neutral.inputs)
            words.append(f"The nearest that it settles is {y}, with {u}.")
        return " ".join([*words, *duty.notes, "Narrow the setpoints, or widen the limits."])


def _listed(names: list[str], values: Array, scale: Scale) -> str:
    shown = map(level, scale.undone(values), scale.scale)
    return " and ".join(f"{name} at {value}" for name, value in zip(names, shown, strict=True))
