"""Whether a log was taken under feedback, and whether an input acts within the step.

Under feedback the inputs are a function of the outputs too. A free-run fit then leans towards the controller's
inverse, and u[t] at lag 0 gives it exactly (Forssell and Ljung 1999).
"""

from functools import partial

import numpy as np

from sengi.checks import Array
from sengi.dynamics.crew import side_by_side
from sengi.dynamics.errors import rms
from sengi.dynamics.folds import between, thinned
from sengi.dynamics.lags import regressors
from sengi.dynamics.records import Records

_MOST_LAGS, _ROWS_PER_REGRESSOR, MOST_ROWS = 10, 8, 20_000
_HELD = 0.5  # of the steps; an input that stands still for more was set by hand, or by a schedule
_PREDICTABLE = 1e-6  # of an input's spread: an error that leaves nothing more to explain
_MATTERS, _SHOWS = 0.9, 0.985  # of an error: what regressors must bring it down to, beyond chance
_MOVES = 0.1  # of the steps: the largest errors, which are the moves of a setpoint
_TIGHT = 0.3  # of an input's error from its own past: what a controller leaves
_AT_A_LIMIT = 0.03  # of the steps, from which an input counts as saturated


def is_under_feedback(records: Records, threads: int, *, feedthrough_denied: bool) -> bool:
    """Whether the outputs help to predict an input, in a way that no response of the plant explains."""
    columns = free_inputs(records)
    if not columns:
        return False
    X, now = _table(records, 2)
    is_steered = partial(_is_steered, records, X, now, feedthrough_denied=feedthrough_denied)
    return any(list(side_by_side(is_steered, columns, threads)))


def free_inputs(records: Records) -> list[int]:
    """Those that may come from a controller: away from their limits, they change in most steps."""
    inside = [(u.min() < u) & (u < u.max()) for u in np.concatenate(records.u).T]
    changes = np.concatenate([np.diff(u, axis=0, prepend=np.nan) != 0 for u in records.u]).T
    return [i for i, rows in enumerate(inside) if rows.mean() > _MOVES and changes[i, rows].mean() > _HELD]


def has_feedthrough(records: Records) -> bool:
    """Whether the present inputs, or their squares, clearly help to predict the outputs."""
    squared = records._replace(u=[np.hstack([u, u**2]) for u in records.u])
    X, Y = _table(squared)
    return _helps(X[:, squared.inputs :], X, Y)


def inputs_matter(records: Records) -> bool:
    """Whether the inputs help to predict an output's next step, by more than chance."""
    X, Y = _table(records)
    own = X[
        :, -1 - records.outputs * ((X.shape[1] - 1 - records.inputs) // (records.inputs + records.outputs)) :
    ]
    return _helps(own, X, Y, 1.0)


def _table(records: Records, input_lags: int = 1) -> tuple[Array, Array]:
    """The inputs from lag 0, the outputs from lag 1 and a 1; and the present outputs."""
    signals = input_lags * records.inputs + records.outputs
    lags = int(np.clip(records.steps // (_ROWS_PER_REGRESSOR * signals), 1, _MOST_LAGS))
    lags = min(lags, max(map(len, records.y)) // (2 * input_lags + 1))
    spans = thinned(between(records, 0, records.steps), MOST_ROWS, MOST_ROWS // 10)
    return regressors(records, spans, range(input_lags * lags + 1), range(1, lags + 1))


def _is_steered(records: Records, X: Array, now: Array, column: int, *, feedthrough_denied: bool) -> bool:
    """The inputs' past is twice as long as the outputs', which could otherwise stand in for it."""
    u, past = X[:, column], X[:, records.inputs :]
    width = 2 * records.inputs * (past.shape[1] // (2 * records.inputs + records.outputs))
    own = np.hstack([past[:, :width], past[:, -1:]])
    if len(u) < 2 * X.shape[1] or rms(surprises := residuals(own, u)) < _PREDICTABLE:
        return False
    calm = abs(surprises) <= np.quantile(abs(surprises), 1 - _MOVES)
    if _helps(own, past, u) or _helps(own[calm], past[calm], u[calm]):
        return True

    # A controller that acts at once looks like a plant that does, but for three signs. With a dither, the last outputs
    # tell a little more than the inputs' past. When the setpoint moves, the input jumps and the outputs do not. And at
    # its limits the input stands still while they go on.
    both, latest = np.hstack([past, now]), np.hstack([own, past[:, width : width + records.outputs]])
    if _helps(past, both, u, _SHOWS) and (feedthrough_denied or _helps(own, latest, u, _SHOWS)):
        return True
    if rms(_departures(both, own, u, calm)) > (1 - _TIGHT) * rms(surprises[~calm]):
        return True
    inside = (u.min() < u) & (u < u.max())
    if not 1 - _AT_A_LIMIT > inside.mean() > 2 * both.shape[1] / len(u):
        return False
    limits = np.column_stack([u == u.min(), u == u.max()])[~inside].astype(float)
    unrest = rms(residuals(limits, _departures(both, own, u, inside)))
    return bool(_TIGHT * unrest > rms(residuals(both[inside], u[inside])) + _PREDICTABLE)


def _departures(both: Array, own: Array, u: Array, rows: Array) -> Array:
    """How far the other rows depart from the law that gives the input in these. Zeros if no law does."""
    errors = u - both @ np.linalg.lstsq(both[rows], u[rows])[0]
    return errors[~rows] * (rms(errors[rows]) < _TIGHT * rms(residuals(own[rows], u[rows])))


def _helps(fewer: Array, more: Array, y: Array, share: float = _MATTERS) -> bool:
    """Whether further regressors lower the error of a column by much, once Schwarz's criterion has charged them."""
    if len(y) < 2 * more.shape[1]:
        return False
    before, after = (rms(residuals(X, y), 0) + _PREDICTABLE for X in (fewer, more))
    charge = (more.shape[1] - fewer.shape[1]) * np.log(len(y)) / (2 * (len(y) - more.shape[1]))
    return bool(np.any(after * np.exp(charge) < share * before))


def residuals(X: Array, y: Array) -> Array:
    return y - X @ np.linalg.lstsq(X, y)[0]
