"""Logs that show a controller and nothing else."""

import numpy as np

from sengi.checks import Array
from sengi.dynamics.feedback import MOST_ROWS, free_inputs, residuals
from sengi.dynamics.records import FEWEST_STEPS, Records
from sengi.errors import InputError

_EXACT, _ALMOST_EXACT = (
    0.01,
    0.2,
)  # of an input and of its changes: what a P and a PI law may leave unexplained
_OWN_LAGS = 4  # from which a sine or a sweep can be told
_WHITE = 18  # the chi-squared of those lags, which white noise passes once in a thousand times


def refuse_a_bare_controller(records: Records) -> None:
    """Refuse a log in which a controller with a fixed setpoint explains an input, so that the plant does not show."""
    for column in free_inputs(records):
        if (output := _regulated_output(records, column)) is not None:
            u = repr(records.input_names[column]) if records.input_names else f"input {column}"
            y = repr(records.output_names[output]) if records.output_names else f"output {output}"
            raise InputError(
                f"This log was taken under feedback: a controller that reads {y} explains {u} almost exactly, so "
                "the plant cannot be told from the controller's inverse. Log again while you move the setpoint a "
                f"few times, add a small random signal to {u}, or open the loop. If no controller was running, and "
                "the input acts at once, say so with feedthrough=True (--feedthrough)."
            )


def _regulated_output(records: Records, column: int) -> int | None:
    for output in range(records.outputs):
        u, y = _longest_stretch(records, column, output)
        if len(u) >= FEWEST_STEPS and not _is_a_test_signal(u) and _follows_a_law(u, y):
            return output
    return None


def _longest_stretch(records: Records, column: int, output: int) -> tuple[Array, Array]:
    """Of an input, and an output that is measured throughout."""
    u, y = max(zip(records.u, records.y, strict=True), key=lambda pair: len(pair[0]))
    edges = np.flatnonzero(np.r_[True, np.isnan(y[:, output]), True])
    longest = np.diff(edges).argmax()
    rows = slice(edges[longest], min(edges[longest + 1] - 1, edges[longest] + MOST_ROWS))
    return u[rows, column], y[rows, output]


def _is_a_test_signal(u: Array) -> bool:
    """White noise, or a wave that its own past predicts. A loop that answers disturbances gives neither."""
    left = residuals(_lagged(u, range(1, _OWN_LAGS + 1)), u[_OWN_LAGS:]).var()
    return bool(left <= _EXACT**2 * np.diff(u).var() or left >= (1 - _WHITE / len(u)) * u[_OWN_LAGS:].var())


def _follows_a_law(u: Array, y: Array) -> bool:
    """Whether a PID law gives the input from the output.

    A plant that acts at once can be read backwards too. So the law must oppose its output as a regulator's does, or
    else integrate it, in the direction that it acts.
    """
    direct, sums = _lagged(y, range(3)), np.column_stack([y.cumsum(), np.arange(len(y))])[2:]
    (plain, gains), (integrating, more) = (_fitted(X, u[2:]) for X in (direct, np.hstack([direct, sums])))
    if plain < _EXACT:
        return bool(gains[:3].sum() < 0 and abs(gains[:3]).sum() < 4 * abs(gains[:3].sum()))
    return bool(integrating < min(_ALMOST_EXACT, plain / 2) and more[:3].sum() * more[4] > 0)


def _lagged(values: Array, lags: range) -> Array:
    return np.column_stack([*(np.roll(values, lag) for lag in lags), np.ones(len(values))])[lags[-1] :]


def _fitted(X: Array, u: Array) -> tuple[float, Array]:
    """The greater share that a regression leaves, of the input or of its changes, and its weights."""
    weights = np.linalg.lstsq(X, u)[0]
    errors = u - X @ weights
    return float(max(errors.std() / u.std(), np.diff(errors).std() / np.diff(u).std())), weights
