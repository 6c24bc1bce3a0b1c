"""How often a series' intervals hold, on steps that its model never saw."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.network.arrays import as_numbers
from sengi.reading.time.timing import read_timeline

_SEEN = 0.8  # of the series
_FEWEST_HELD_OUT = 10
_MOST_ORIGINS = 500
_PAST = 10  # warm-ups before an origin: enough to simulate through missing values, and to see recent errors


class Coverage(NamedTuple):
    """The share of the true values that lay within the bounds, 1 to `steps` ahead of each origin."""

    share: float
    steps: int
    origins: int
    held_out_steps: int


class Forecaster(Protocol):
    @property
    def warmup(self) -> int: ...

    def forecast_interval(self, past: Any, steps: int, level: float) -> tuple[Array, Array]: ...


def measure_coverage(
    fit: Callable[[Array, Any], Forecaster], y: Any, steps: int, level: float = 0.9, time: Any = None
) -> Coverage | None:
    """`fit` a model to the first 80% of `y` and its stamps alone, and forecast from rolling origins in the rest.

    It looks at most half of that rest ahead, and never across a gap in `time`. None if `y` is too short.
    """
    y, steps = as_numbers("y", y).astype(float), checks.whole("steps", steps)
    level = checks.real("level", level, above=0, below=1)
    gaps = np.zeros(0, int)
    if time is not None:
        order, time, gaps, _ = read_timeline("time", time, len(y), driven=False)
        y = y[order]
    seen = round(_SEEN * len(y))
    if len(y) - seen < _FEWEST_HELD_OUT:
        return None
    try:
        model = fit(y[:seen], None if time is None else time[:seen])
    except InputError:
        if np.isfinite(y[:seen]).all() and not len(gaps):
            raise
        return None  # its gaps leave too little

    steps = min(steps, (len(y) - seen) // 2)
    origins = [
        (start, origin)
        for start, stop in zip([0, *gaps], [*gaps, len(y)], strict=True)
        for origin in range(max(seen, start + model.warmup), stop - steps + 1)
    ]
    picks = np.linspace(0, len(origins) - 1, min(len(origins), _MOST_ORIGINS)).astype(int)
    inside = known = 0
    for start, origin in (origins[pick] for pick in picks):
        past = y[max(start, origin - _PAST * (model.warmup + 10)) : origin]
        lower, upper = model.forecast_interval(past, steps, level)
        truth = y[origin : origin + steps].reshape(steps, -1)
        inside += int(((lower <= truth) & (truth <= upper)).sum())
        known += int(np.isfinite(truth).sum())
    return Coverage(inside / known, steps, len(picks), len(y) - seen) if known else None
