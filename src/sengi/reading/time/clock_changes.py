"""When local time skips or repeats an hour, for stamps that do not say their zone."""

import numpy as np

from sengi.checks import Array
from sengi.reading.time.moments import DAY, HOUR
from sengi.reading.time.weeks import weekdays

_SUNDAY = 6
# The weeks, by month and first day, in which North America, Europe, Australia or New Zealand skip or repeat an hour.
_WEEKS = {1: [(3, 8), (3, 25), (9, 24), (10, 1)], -1: [(4, 1), (10, 25), (11, 1)]}
_MONTHS = 2, 3, 4, 9, 10, 11  # in which clocks change anywhere


def are_due(seconds: Array, shifts: Array) -> Array:
    """Whether clocks are known to go on (1) or back (−1) in each of these hours.

    It is strict, since a plant's log that lacks an hour on any other night has a true gap.
    """
    due = (weekdays(seconds) == _SUNDAY) & np.isin(seconds % DAY // HOUR, (1, 2, 3, 4))
    due[due] = [
        any(day.month == month and 0 <= day.day - first < 7 for month, first in _WEEKS[shift])
        for day, shift in zip(seconds[due].astype("M8[s]").tolist(), shifts[due], strict=True)
    ]
    return due


def may_repeat(stamps: Array) -> Array:
    """Whether each stamp lies where some clock may change: in the night before a Sunday, in spring or autumn."""
    if stamps.dtype.kind != "M":
        return np.zeros(len(stamps), bool)
    later, months = (
        stamps.astype("M8[s]").astype(np.int64) + HOUR,
        stamps.astype("M8[M]").astype(int) % 12 + 1,
    )
    return (weekdays(later) == _SUNDAY) & (later % DAY < 5 * HOUR) & np.isin(months, _MONTHS)
