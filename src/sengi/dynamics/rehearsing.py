"""Training a model on new steps while it rehearses what it knew, in standard units.

A model keeps no rows of its log. Its own answers to inputs like those stand in for them.
"""

from functools import partial

import numpy as np

from sengi.checks import Array
from sengi.dynamics import narx, state_space
from sengi.dynamics.bands import Logged
from sengi.dynamics.errors import BLOWN_UP
from sengi.dynamics.folds import between, thinned, with_past
from sengi.dynamics.guided import Guided
from sengi.dynamics.lags import Pattern
from sengi.dynamics.records import Records
from sengi.dynamics.stability import Confinement, integrators_of, pole_radius
from sengi.dynamics.trials import FIRST_ROWS, RUN
from sengi.network.network import Network
from sengi.network.transition import Transition
from sengi.training.trainers.marquardt import Guidance

_PIECES, _STEPS = 16, 256  # of a rehearsal, and in each
_LONGEST_HOLD = 200
_EPOCHS, _DAMPING, _TOLERANCE = 15, 1e-3, 1e-3


def rehearsed(
    network: Network, records: Records, logged: Logged, run: int, worth: float, noise: Array, seed: int
) -> Network:
    """A copy that is fitted to runs of `run` steps, or to single steps for 0. The rehearsal is `worth` so many rows.

    It stays as stable as it was, and keeps its integrators. `noise` is the size of each output's one-step errors.
    """
    u, y = with_past(
        records, thinned(between(records, 0, records.steps), FIRST_ROWS, 2 * RUN), network.warmup
    )
    old_u, old_y = rehearsal(network, logged, noise * (not run), np.random.default_rng(seed))
    share = worth * sum(map(len, y)) / records.steps / max(len(old_y) * _STEPS, 1)
    weights = [np.full(len(part), weight) for parts, weight in ((y, 1), (old_y, share)) for part in parts]
    trainer = Guided(
        guidance=partial(_guidance, network, records, logged), damping=_DAMPING, tolerance=_TOLERANCE
    )
    return trainer.trained(network, u + old_u, y + old_y, run, epochs=_EPOCHS, row_weights=weights)


def _guidance(network: Network, records: Records, logged: Logged) -> Guidance:
    topology, integrators = network.topology, integrators_of(network)
    pattern = Pattern(1, integrating=integrators)
    if topology.states:
        fixed = state_space.frozen(network, records, pattern, observer=True)
    else:
        fixed = narx.frozen(network, records, pattern)
    limit = max(pole_radius(topology, network.params, len(integrators)), 1 - 1 / logged.steps)
    return Guidance(
        fixed,
        np.zeros(topology.size, np.intp),
        confine=Confinement(topology, limit, len(integrators)).steered,
    )


def rehearsal(
    network: Network, logged: Logged, noise: Array, random: np.random.Generator
) -> tuple[list[Array], list[Array]]:
    """Recordings of random levels that are held for short and long times, in which `noise` shakes the outputs."""
    transition, steps = Transition(network), _STEPS + network.warmup
    usual = min(2 / logged.moves.max(initial=1e-9) ** 2, _LONGEST_HOLD)
    levels = random.uniform(logged.inputs[0], logged.inputs[1], (2 * steps, _PIECES, len(logged.moves)))
    changes = random.random(levels.shape) * usual * np.geomspace(0.1, 2, _PIECES)[:, None] < 1
    u = np.take_along_axis(levels, np.cumsum(changes, axis=0) - 1, axis=0)
    y = noise * random.normal(size=(2 * steps, _PIECES, len(noise)))
    state = np.array([transition.at_rest(row) for row in u[0]])
    with np.errstate(all="ignore"):
        for t, rows in enumerate(u):
            state, own = transition.step(state, rows)
            y[t] += own
            state[:, : len(noise)] = y[t]
    sound = np.flatnonzero((abs(y) < BLOWN_UP).all(axis=(0, 2)))
    return [u[steps:, piece] for piece in sound], [y[steps:, piece] for piece in sound]
