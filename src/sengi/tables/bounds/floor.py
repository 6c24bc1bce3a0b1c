"""Whether a target cannot be negative, as counts and prices cannot, or has only happened not to be."""

import math

import numpy as np

from sengi.checks import Array
from sengi.tables.bounds.sizing import EVIDENT, gain

_FEWEST_ZEROS, _PILE = 2, 0.01  # rows, and their share
_CROWDED, _NEAR = (
    0.25,
    0.5,
)  # the low values over the high ones. Further from zero, a skew says nothing of it.
_PER_ROW = 0.01  # of the log-likelihood, since many rows make any slight skew evident


def floored(values: Array, nonnegative: Array) -> Array:
    return np.where(nonnegative & (values < 0), 0, values)


def stops_at_zero(y: Array, predicted: Array, errors: Array) -> bool:
    """Whether the values `y` pile up at zero, crowd towards it, or have `errors` that shrink towards it."""
    y = y[~np.isnan(y)]
    if not len(y) or y.min() < 0:
        return False
    if np.sum(y == 0) >= max(_FEWEST_ZEROS, _PILE * len(y)):
        return True
    if not np.ptp(y):
        return False
    y, predicted = y[y > 0] / y.max(), np.maximum(predicted, y[y > 0].min()) / y.max()
    low, high = np.quantile(y, (0.02, 0.98))
    crowds = low < _CROWDED * high and _crowding(y) > max(EVIDENT, _PER_ROW * len(y))
    shrinks = low < _NEAR * high and gain(abs(errors), np.sqrt(predicted)) > max(
        EVIDENT, _PER_ROW * len(errors)
    )
    return bool(crowds or shrinks)


def _crowding(y: Array) -> float:
    """How much likelier the values are if their cube roots are normal than if they are (Box and Cox 1964)."""
    roots = 3 * np.cbrt(y)
    if not (np.ptp(roots) and np.ptp(y)):
        return 0.0
    return len(y) * math.log(y.std() / roots.std()) - 2 / 3 * np.log(y).sum()
