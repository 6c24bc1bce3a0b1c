"""Times with a zone."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from sengi.checks import Array

_STEP = "datetime64[15m]"  # clocks change on a quarter of an hour
_DAY = np.timedelta64(1, "D")
FIRST_DAY, LAST_DAY = np.datetime64("0001-01-01"), np.datetime64("9999-12-31")  # of the calendar


def wall_times(utc: Array, zone: str) -> Array:
    """What the clocks showed in a zone such as Europe/Berlin or +05:30. A time outside the calendar is missing.

    >>> wall_times(np.array(["2024-07-01T12:00"], "datetime64[us]"), "Europe/Berlin")[0].item().hour
    14
    """
    place = datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" or zone == "Z" else ZoneInfo(zone)
    utc = utc.astype("datetime64[us]")
    steps, codes = np.unique(utc.clip(FIRST_DAY + _DAY, LAST_DAY).astype(_STEP), return_inverse=True)
    offsets = [
        step.replace(tzinfo=UTC).astimezone(place).utcoffset() if step else timedelta()
        for step in steps.astype("datetime64[s]").tolist()
    ]
    wall = utc + np.array(offsets, "timedelta64[us]")[codes]
    return np.where((wall >= FIRST_DAY) & (wall < LAST_DAY + _DAY), wall, np.datetime64("NaT", "us"))
