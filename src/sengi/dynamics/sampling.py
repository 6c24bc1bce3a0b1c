"""The sample time of a log, which a model holds for alone."""

from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading.time.moments import read_moments
from sengi.reading.time.timing import JITTER, usual_step

_SAME_STEP = 0.1  # of a sample time; months differ by nearly so much


def even_step(times: Array | None) -> float | None:
    """The mean of the steps that are no gaps, which a clock's jitter hardly moves. None if there are no steps."""
    if times is None or len(times) < 2:
        return None
    steps = np.diff(times)
    regular = steps[abs(steps / usual_step(steps) - 1) <= JITTER]
    return float(f"{regular.mean():.12g}") if len(regular) else None


def sample_time_of(data: Any) -> float | None:
    """That of a pandas index of times, if `data` has one."""
    name, stamps = time_index(("X", data))
    return None if stamps is None else even_step(read_moments(name, stamps, len(stamps)).times)


def refuse_other_sample_time(name: str, given: float | None, expected: float | None, owner: str) -> None:
    if given and expected and abs(given / expected - 1) > _SAME_STEP:
        raise InputError(
            f"{name} has a sample time of {given:g}, but {owner} has {expected:g}. A model holds for one sample time "
            f"alone, so resample to {expected:g}. If only the stamps' units differ, convert those. Dates count in "
            "seconds."
        )


def time_index(*sources: tuple[str, Any]) -> tuple[str, Any]:
    """The first pandas index of times among some named data, and what to call it. None if there is none."""
    for name, data in sources:
        index = getattr(data, "index", None)
        if getattr(index, "inferred_type", "") in ("datetime64", "timedelta64", "period"):
            return f"The index of {name}", index
    return "", None
