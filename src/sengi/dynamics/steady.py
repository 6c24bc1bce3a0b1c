"""Where a model comes to rest under constant inputs, and its linear approximation there. In standard units."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.dynamics.errors import BLOWN_UP
from sengi.dynamics.report import level
from sengi.dynamics.stability import integrators_of
from sengi.errors import InputError
from sengi.network.network import Network
from sengi.network.scaling import Scale
from sengi.network.symbolic import as_vector
from sengi.network.transition import Transition

if TYPE_CHECKING:
    from sengi.dynamics.model import IdentifiedModel

_STARTS = 5  # levels of the outputs, across their range
_STEPS = 1000  # of a run that finds where to begin Newton's method
_NEWTON_STEPS, _HALVINGS = 40, 12
_STILL, _SAME = 1e-11, 1e-4  # a step that counts as none, and a distance between outputs that does
_ON_THE_CIRCLE = 1e-7


class Equilibrium(NamedTuple):
    state: Array
    u: Array
    y: Array
    radius: float  # of the largest pole

    @property
    def is_stable(self) -> bool:
        return self.radius < 1 - _ON_THE_CIRCLE


def in_standard_units(model: Network) -> Network:
    network = Network(model.topology, np.float64, 0)
    network.params, network.rest = model.params, model.scaled_rest
    return network


class Statics:
    """The equilibria of an identified model."""

    def __init__(self, model: "IdentifiedModel") -> None:
        self.model, self.network = model, in_standard_units(model)
        self.transition, self.integrators = Transition(self.network), integrators_of(model)

    def reached(self, u: Array) -> list[Equilibrium]:
        """Those that runs from across the outputs' range come to or circle round, the stable ones first.

        An integrator has none, so it gives a state in which the outputs go on at a steady pace.
        """
        if self.integrators:
            state = self.after_run(u, np.zeros(self.model.topology.outputs), _STEPS)
            return (
                [Equilibrium(state, u, self.transition.step(state, u)[1], 1.0)]
                if np.isfinite(state).all()
                else []
            )
        found: list[Equilibrium] = []
        tried: list[Array] = []
        low, high = self.model.logged.outputs
        for y in np.linspace(low, high, _STARTS):
            state = self.after_run(u, y, _STEPS)
            state = state if abs(state).max() < BLOWN_UP else self.after_run(u, y, 0)
            if any(abs(state - other).max() < _SAME for other in tried):
                continue
            tried.append(state)
            point = self.solved(state, u) or self.solved(self.after_run(u, y, 0), u)
            if point and all(abs(point.y - other.y).max() > _SAME for other in found):
                found.append(point)
        return sorted(found, key=lambda point: (not point.is_stable, point.y.tolist()))

    def after_run(self, u: Array, y: Array, steps: int) -> Array:
        """The state after a warm-up in which the outputs were `y`, and so many free steps."""
        measured = np.tile(y, (self.network.warmup, 1))
        rows = np.tile(u, (len(measured) + steps, 1))
        state = self.transition.of_signals(self.network.run(rows, [], "u", measured)[1])
        return np.nan_to_num(state, nan=np.inf)

    @np.errstate(all="ignore")
    def solved(self, state: Array, u: Array) -> Equilibrium | None:
        """By Newton's method, with each step halved until it gains."""
        transition, inner = self.transition, self.transition.inner

        def drift(values: Array) -> Array:
            return transition.step(transition.holding(values, u), u)[0][:inner] - values

        values = state[:inner]
        for _ in range(_NEWTON_STEPS):
            state, error = transition.holding(values, u), drift(values)
            if not np.isfinite(error + (A := transition.loop_matrix(state, u))).all():
                return None
            if abs(error).max() < _STILL * (1 + abs(values).max()):
                return Equilibrium(state, u, transition.step(state, u)[1], radius_of(A))
            step = np.linalg.lstsq(np.eye(inner) - A, error)[0]
            trials = (values + step / 2**halvings for halvings in range(_HALVINGS))
            better = next((v for v in trials if np.linalg.norm(drift(v)) < np.linalg.norm(error)), None)
            if better is None:
                return None
            values = better
        return None

    def chosen(self, u: Any, near: Any, *, must_be_stable: bool) -> Equilibrium:
        """The one that the user means, from inputs and outputs in their units. An error says why there is none."""
        topology, (inputs, outputs) = self.model.topology, self.model.scaling_or_neutral
        u = inputs.applied(as_vector("u", u, topology.inputs))
        near = None if near is None else outputs.applied(as_vector("near", near, topology.outputs))
        if self.integrators and must_be_stable:
            raise InputError(
                "This model has no steady state: it integrates, so a constant input sets the pace of an output, "
                "and not its level. linearize works all the same."
            )
        points = self.reached(u)
        stable = [point for point in points if point.is_stable]
        if near is None or self.integrators:
            points = stable or points
        else:
            points += filter(None, [self.solved(self.after_run(u, near, 0), u)])
            points = stable if must_be_stable and stable else points
            points = sorted(points, key=lambda point: float(np.linalg.norm(point.y - near)))[:1]
        levels = " and ".join(_shown(point.y, outputs) for point in points)
        if not points or (must_be_stable and not stable):
            why = (
                f"It balances at {levels}, but runs away from there or swings round it"
                if points
                else "It drifts"
            )
            raise InputError(f"This model has no steady state at these inputs. {why}.")
        if points[1:]:
            raise InputError(
                f"This model has {len(points)} steady states at these inputs: {levels}. Which one it comes to "
                "depends on where it starts. Pass near= with outputs close to the one that you mean."
            )
        return points[0]


def linearized(model: "IdentifiedModel", u: Any, near: Any) -> Any:
    from scipy.signal import StateSpace

    point = Statics(model).chosen(u, near, must_be_stable=False)
    transition, (inputs, outputs) = Transition(model), model.scaling_or_neutral
    A, B, C, D = transition.matrices(point.state, point.u)
    x, y = transition.scale.scale, outputs.scale[:, None]
    matrices = x[:, None] * A / x, x[:, None] * B / inputs.scale, y * C / x, y * D / inputs.scale
    return StateSpace(*matrices, dt=model.sample_time or 1.0)


def radius_of(matrix: Array) -> float:
    return float(abs(np.linalg.eigvals(matrix)).max(initial=0))


def _shown(values: Array, scale: Scale) -> str:
    text = ", ".join(map(level, scale.undone(values), scale.scale))
    return f"({text})" if values[1:].size else text
