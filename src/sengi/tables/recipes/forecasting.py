"""Forecasts of a lone series, and how often their intervals hold on steps that the model never saw."""

from typing import Any, NamedTuple

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.dynamics.identify import identify
from sengi.dynamics.model import IdentifiedModel
from sengi.errors import InputError
from sengi.network.arrays import as_numbers
from sengi.reading.timing import read_timeline

LONGEST_HORIZON = 100  # that a model is chosen for
_SEEN = 0.8
_FEWEST_HELD_OUT = 10
_MOST_ORIGINS = 500
_PAST = 10  # warm-ups before an origin: enough to simulate through missing values, and to see recent errors


class Coverage(NamedTuple):
    """The share of the true values that lay within the bounds, 1 to `steps` ahead of each origin."""

    share: float
    steps: int
    origins: int
    held_out_steps: int


def identify_series(y: Array, steps: int, **options: Any) -> IdentifiedModel:
    """A model for forecasts up to `steps` ahead. The options are those of `identify`."""
    return identify(None, y, horizon=min(steps, LONGEST_HORIZON), **options)


def measure_coverage(
    y: Any, steps: int, level: float = 0.9, *, time: Any = None, **options: Any
) -> Coverage | None:
    """Identify a model on the first 80% of `y` alone, and forecast from rolling origins in the rest.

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
        model = identify_series(y[:seen], steps, time=None if time is None else time[:seen], **options)
    except InputError:
        if np.isfinite(y[:seen]).all() and not len(gaps):
            raise
        return None  # its gaps leave too little
    if model.report and model.report.interrupted:  # its bounds say nothing of a whole search's
        raise KeyboardInterrupt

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
