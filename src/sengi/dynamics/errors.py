"""A model's errors on held-out steps, in standard units."""

import threading
from functools import lru_cache

import numpy as np

from sengi.checks import Array
from sengi.dynamics.folds import Span, with_past
from sengi.dynamics.records import Records
from sengi.kernels.plans.scoring import Objective
from sengi.kernels.plans.unrolled import Unrolled
from sengi.model.losses import SQUARED
from sengi.model.topology import Topology
from sengi.network.network import Network

BLOWN_UP = 1e3  # standard deviations
_MOST_ORIGINS = 500


def simulation_errors(
    network: Network, records: Records, spans: list[Span], *, one_step: bool = False
) -> Array:
    """(steps, outputs): NaN where nothing was measured, and infinite where the simulation has blown up."""
    errors, runner = [], _stand_in(network.topology, network.dtype, threading.get_ident())
    runner.params[:], runner.scaling, runner.rest = network.params, network.scaling, network.rest
    for u, y in zip(*with_past(records, spans, network.warmup), strict=True):
        measured = y if one_step else y[: network.warmup]
        errors.append(_misses(runner.run(u, [], "u", measured)[0], y)[network.warmup :])
    return np.concatenate(errors)


@lru_cache(maxsize=16)
def _stand_in(topology: Topology, dtype: np.dtype, thread: int) -> Network:
    """A search runs many models of one shape once each, and planning a run takes longer than a short one does."""
    return Network(topology, dtype, 0)


def forecast_errors(network: Network, records: Records, spans: list[Span], horizon: int) -> Array:
    """(origins, horizon, outputs), from origins spread over the spans; NaN where a forecast outruns its span."""
    warmup, blank = network.warmup, np.full((horizon, records.outputs), np.nan)
    recordings = with_past(records, spans, warmup)[1]
    series = np.concatenate([part for y in recordings for part in (y, blank)])
    firsts = np.cumsum([0] + [len(y) + horizon for y in recordings[:-1]])
    origins = np.concatenate(
        [first + np.arange(len(y) - warmup) for first, y in zip(firsts, recordings, strict=True)]
    )
    origins = origins[np.linspace(0, len(origins) - 1, min(len(origins), _MOST_ORIGINS)).astype(int)]
    windows = series[origins + np.arange(warmup + horizon)[:, None]].transpose(2, 0, 1)

    unrolled = Unrolled(
        network.topology, network.params, Objective(SQUARED, np.ones(records.outputs)), *windows.shape[1:]
    )
    unrolled.fed[:], unrolled.free[:, warmup:] = np.nan_to_num(windows), 1
    unrolled.simulate()
    return _misses(unrolled.fed, windows)[:, warmup:].T


@np.errstate(all="ignore")
def _misses(predicted: Array, measured: Array) -> Array:
    return np.where(abs(predicted) < BLOWN_UP, predicted, np.inf) - measured


def rms(errors: Array, axis: int | tuple[int, ...] | None = None) -> Array:
    """The root mean square of the errors that are not NaN; NaN if there are none."""
    known = ~np.isnan(errors)
    with np.errstate(invalid="ignore"):
        return np.sqrt(np.square(errors).sum(axis, where=known) / known.sum(axis))


def correlation_time(errors: Array) -> float:
    """How many errors in a row say as much as one independent error: the sum of their correlations."""
    errors = np.nan_to_num(errors, posinf=0, neginf=0)
    power = (abs(np.fft.rfft(errors - errors.mean(axis=0), axis=0)) ** 2).sum(axis=1)
    likeness = np.fft.irfft(power, max(len(errors), 2))[: len(errors) // 2 + 1]
    return (
        float(2 * likeness[: np.argmax(np.append(likeness, 0) <= 0)].sum() / likeness[0] - 1)
        if likeness[0] > 0
        else 1.0
    )
