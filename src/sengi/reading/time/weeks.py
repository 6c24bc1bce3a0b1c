"""The days of the week, and weeks as planners write them: 2024-W15, 2024W15 or 202415."""

import re
from datetime import date
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.reading.time.moments import DAY

_WEEK = re.compile(r"((?:19|20)\d\d)(-?W|)([0-5]\d)", re.IGNORECASE)


def weekdays(seconds: Array) -> Array:
    """Monday is 0, and 1970 began on a Thursday."""
    return (seconds // DAY + 3) % 7


def as_mondays(name: str, cells: Any) -> Array | None:
    """The start of each ISO week, or None if these are not weeks. Bare numbers need a name that says so."""
    first = _WEEK.fullmatch(str(cells[0])) if len(cells) else None
    if not first or not (first[2] or re.search(r"(?i)week|wk|woche|kw|semaine|semana", name)):
        return None
    distinct, places = np.unique(np.asarray(cells).astype(str), return_inverse=True)
    found = [match for text in distinct if (match := _WEEK.fullmatch(text))]
    if len(found) < len(distinct):
        return None
    try:
        return np.array([date.fromisocalendar(int(each[1]), int(each[3]), 1) for each in found], "M8[us]")[
            places
        ]
    except ValueError:
        return None
