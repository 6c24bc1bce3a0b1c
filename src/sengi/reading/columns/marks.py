"""Numbers such as -999, which loggers and surveys write in place of a missing value."""

import re

import numpy as np

from sengi.checks import Array

# Nines with any point, the survey codes beside them, the well logs' -999.25, Campbell's -6999 and -7999, the floors
# of 16- and 32-bit integers, and the huge fill values of Fortran and of float32.
_MARK = re.compile(
    r"-(9+(\.9+)?|999\.25|[67]999|888+|777+|999+[78]|999+0+|3276[78]|214748364[78]|(1|9\.9+|1\.70141[0-9]*|3\.40?[0-9]*)e\+3[0-9])"
)
_USUAL = (-99.0, -999.0, -9999.0)
_MOST_MARKS = 4  # in one column
_FEW_LEVELS = 10
_FAR = 2.5  # times the lowest true value
_FAR_IF_PILED, _PILE = 1.5, 3  # the same, for a large mark in so many rows. A true tail has no such pile.


def find_marks(values: Array) -> list[float]:
    """The lowest values of a column, if they are written as marks are and lie far below all the rest.

    A high value is never a mark, since it may be a true top value.

    >>> find_marks(np.array([20.5, -999, 21, 19, 99999])), find_marks(np.array([-400, -999, -850, 30]))
    ([-999.0], [])
    """
    if not (values < -8).any():
        return []
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    for number in range(min(_MOST_MARKS, len(distinct) - 2), 0, -1):
        # Six digits see through the error of a float32.
        marks, rest = (
            [float(f"{mark:.6g}") if mark > -1e6 else mark for mark in distinct[:number]],
            distinct[number:],
        )
        is_a_level = -marks[-1] == rest[-1] and len(rest) < _FEW_LEVELS  # of a signal such as -99, 0, 99
        is_a_small_loss = marks[-1] > -99 and (rest[0] < 0 or counts[number - 1] < 2)
        is_a_refund = marks[-1] > -100 and marks[-1] % 1 and -distinct[number - 1] in rest  # of a price, 9.99
        is_piled = marks[-1] <= -999 and counts[number - 1] >= _PILE
        if (
            all(_MARK.fullmatch(f"{mark:.12g}") for mark in marks)
            and marks[-1] < (_FAR_IF_PILED if is_piled else _FAR) * rest[0]
            and not (is_a_level or is_a_small_loss or is_a_refund)
        ):
            return [*map(float, marks)]
    return []


def usual_marks(lowest: float) -> list[float]:
    """The commonest marks that would be known as such in a column whose true values go down to `lowest`."""
    return [mark for mark in _USUAL if mark < _FAR * lowest]


def without_marks(values: Array, marks: list[float]) -> Array:
    """With NaN for each mark, also where it has been through a float32."""
    if not marks:
        return values
    with np.errstate(over="ignore"):
        return np.where(np.isin(values, [*marks, *np.array(marks, np.float32).tolist()]), np.nan, values)
