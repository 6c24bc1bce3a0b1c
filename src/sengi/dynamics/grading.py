"""The errors of a model on steps that chose nothing, beside those of simple rivals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.dynamics import narx
from sengi.dynamics.errors import forecast_errors, rms, simulation_errors
from sengi.dynamics.folds import Span, between, length, thinned
from sengi.dynamics.lags import Pattern
from sengi.dynamics.records import Records
from sengi.dynamics.trials import FIRST_ROWS, RUN
from sengi.network.network import Network

_ORIGINS = 24  # of the free runs that give errors by horizon
_HORIZONS_PER_DOUBLING = 2
_UNTRUSTED = 0.5  # deviations of an output
_GROWN = 3  # times the one-step error; an error that is large from the start is noise, and sets no limit


class Grades(NamedTuple):
    """An RMSE for each output, in its units, under the name of each rival."""

    steps: int
    one_step: dict[str, list[float]]
    free_run: dict[str, list[float]]


def grade(
    model: Network, earlier: Records, arx: Pattern, records: Records, spans: list[Span], horizon: int | None
) -> Grades:
    """On the `spans` of the records, which come after the `earlier` steps that the model was found from.

    A plant runs free through them, and a series is forecast up to `horizon` steps ahead.
    """
    seen = between(earlier, 0, earlier.steps)
    rivals = {
        "model": model,
        "linear": narx.least_squares(earlier, thinned(seen, FIRST_ROWS, 2 * RUN), arx),
        "last_value": narx.last_value(earlier),
        "mean": narx.constant(earlier, seen),
    }

    def in_units(errors: Array) -> list[float]:
        return (rms(errors.reshape(-1, records.outputs), 0) * records.scaling.outputs.scale).tolist()

    def free(rival: Network) -> Array:
        return (
            forecast_errors(rival, records, spans, horizon)
            if horizon
            else simulation_errors(rival, records, spans)
        )

    one_step = {
        name: in_units(simulation_errors(m, records, spans, one_step=True)) for name, m in rivals.items()
    }
    return Grades(length(spans), one_step, {name: in_units(free(rival)) for name, rival in rivals.items()})


def horizons_within(spans: Sequence[Span]) -> Array:
    """From 1 to the longest span's length, spread evenly in ratio."""
    longest = max(stop - start for _, start, stop in spans)
    return np.unique(np.geomspace(1, longest, 1 + int(_HORIZONS_PER_DOUBLING * np.log2(longest))).round())


def errors_by_horizon(runs: Sequence[tuple[Network, list[Span]]], records: Records, horizons: Array) -> Array:
    """(horizons, outputs): the RMSE of the free steps from the horizon before up to each, over many origins."""
    squares, counts = np.zeros((2, len(horizons) + 1, records.outputs))
    for model, spans in runs:
        for recording, start, stop in spans:
            origins = np.linspace(
                start, stop, 1 + _ORIGINS * (stop - start) // (length(spans) * len(runs)), endpoint=False
            )
            for origin in np.unique(origins.astype(int)):
                errors = simulation_errors(model, records, [Span(recording, origin, stop)])
                bins = horizons.searchsorted(1 + np.arange(len(errors)))
                np.add.at(squares, bins, np.nan_to_num(errors**2, posinf=np.inf))
                np.add.at(counts, bins, ~np.isnan(errors))
    with np.errstate(invalid="ignore"):
        return np.sqrt(squares / counts)[:-1]


def trusted_steps(horizons: Array, sizes: Array) -> int | None:
    """The last horizon before the errors grow too large for good. None if they never do."""
    sizes = np.fmax.reduce(sizes, axis=1)
    horizons, sizes = horizons[~np.isnan(sizes)], sizes[~np.isnan(sizes)]
    is_lost = sizes > max(_UNTRUSTED, _GROWN * sizes[:1].sum())
    return int(horizons[is_lost.argmax() - 1]) if is_lost[-3:].any() else None
