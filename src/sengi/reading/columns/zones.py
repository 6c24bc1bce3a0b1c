"""Times with a zone."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from sengi.checks import Array

_STEP = "datetime64[15m]"  # clocks change on a quarter of an hour


def wall_times(utc: Array, zone: str) -> Array:
    """What the clocks showed in a zone such as Europe/Berlin or +05:30.

    >>> wall_times(np.array(["2024-07-01T12:00"], "datetime64[us]"), "Europe/Berlin")[0].item().hour
    14
    """
    place = datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" else ZoneInfo(zone)
    utc = utc.astype("datetime64[us]")
    steps, codes = np.unique(utc.astype(_STEP), return_inverse=True)
    offsets = [
        step.replace(tzinfo=UTC).astimezone(place).utcoffset() if step else timedelta()
        for step in steps.astype("datetime64[s]").tolist()
    ]
    return utc + np.array(offsets, "timedelta64[us]")[codes]
