"""What the calendar says of each step: its holidays, and its day of the month.

Each function takes the first day of each step, and one more, which ends the last.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from sengi.checks import Array, brief
from sengi.errors import InputError

KINDS_OF_DAY = "another", "the first", "the second or third", "the 15th", "the last"


def kinds_of_day(days: Array) -> Array:
    """Their places in `KINDS_OF_DAY`."""
    months = days.astype("M8[M]")
    day, is_last = (days - months).astype(int) + 1, months[1:] > months[:-1]
    is_first = np.r_[day[0] == 1, is_last[:-1]]
    return np.select([is_first, is_last, day[:-1] <= 3, day[:-1] == 15], [1, 4, 2, 3])


def holidays_on(days: Array, place: str, labels: Sequence[str]) -> Array:
    """How many each step has; or given `labels`, the place among them of its first, and else 0."""
    dates, names = _holidays(place, *_years(days))
    is_long = np.median(np.diff(days).astype(int)) > 4
    firsts, ends = dates.searchsorted(days[:-1]), dates.searchsorted(days[1:] if is_long else days[:-1] + 1)
    if not labels:
        return ends - firsts
    places = np.array([*(labels.index(name) if name in labels else 0 for name in names), 0])
    return np.where(ends > firsts, places[firsts], 0)


def holiday_names(days: Array, place: str) -> list[str]:
    """Those of the same years, the commonest first."""
    names = _holidays(place, *_years(days))[1]
    return sorted(dict.fromkeys(names), key=names.count, reverse=True)


def _years(stamps: Array) -> tuple[int, int]:
    first, last = (int(end.astype("M8[Y]").astype(int)) + 1970 for end in (stamps.min(), stamps.max()))
    return first, min(last, first + 300)


@lru_cache(maxsize=64)
def _holidays(place: str, first: int, last: int) -> tuple[Array, list[str]]:
    import holidays

    country, _, region = place.upper().partition("-")
    try:
        found = holidays.country_holidays(country, region or None, range(first, last + 1), language="en_US")
    except NotImplementedError:
        raise InputError(
            f"No holidays are known for {brief(place)}. Give the code of a country or a region, as US or DE-BY."
        ) from None
    return np.array(sorted(found), "M8[D]"), [found[day] for day in sorted(found)]
