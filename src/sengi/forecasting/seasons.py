"""The lengths of the seasons: as given, from the calendar, or else from the data."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sengi import checks
from sengi.checks import Array
from sengi.errors import InputError
from sengi.reading.time.calendars import Calendar

LONGEST = 1_000_000  # steps
_MOST_SERIES, _LATEST, _CYCLES = 60, 60_000, 12
_USUAL = (4, 7, 12, 24, 52)
_PEAKS = 3
_TIMES = 4  # the least ratio of two seasons that are found


def checked_seasons(season: Any) -> tuple[int, ...]:
    lengths = season if isinstance(season, list | tuple) else [season]
    seasons = sorted({checks.whole("season", length, 1, LONGEST) for length in lengths} - {1})
    if len(seasons) > 2:
        raise InputError(f"season takes one length or two, but it is {checks.brief(season)}.")
    if seasons[1:] and seasons[1] % seasons[0]:
        nearest = round(seasons[1] / seasons[0]) * seasons[0]
        raise InputError(
            f"The longer season must be a multiple of the shorter. Try ({seasons[0]}, {nearest})."
        )
    return tuple(seasons)


def seasons_of(
    series: Sequence[Array], given: tuple[int, ...] | None, calendar: Calendar | None
) -> tuple[int, ...]:
    """Only those that some series has been through."""
    longest = max(map(len, series))
    seasons = (calendar.seasons if calendar else ()) if given is None else given
    seasons = tuple(season for season in seasons if season <= min(longest, LONGEST))
    return seasons if seasons or given is not None else _found(series)


def _found(series: Sequence[Array]) -> tuple[int, ...]:
    """The length whose profile foretells most, and one that divides it if that does much of the same."""
    chosen = sorted(series, key=len)[::-1][:: 1 + len(series) // _MOST_SERIES]
    sample = [_filled(y[-_LATEST:]) for y in chosen if len(y) > 7 and np.nanmin(y) < np.nanmax(y)]
    if not sample:
        return ()
    gains = {period: _gain(sample, period) for period in {*_USUAL, *_peaks(sample)}}
    best = max(gains, key=gains.__getitem__)
    if not gains[best]:
        return ()
    divisors = (best // times for times in range(2, 32) if best % times == 0 and best > times)
    gains |= {period: _gain(sample, period) for period in (5 * best, 7 * best, *divisors)}
    best = max((period for period in gains if not period % best), key=gains.__getitem__)
    best = min(period for period in gains if not best % period and gains[period] > 0.95 * gains[best])
    parts = [period for period in gains if not best % period and _TIMES * period <= best]
    part = max(parts, key=gains.__getitem__, default=best)
    return (part, best) if part < best and gains[part] > 0.3 * gains[best] else (best,)


def _filled(y: Array) -> Array:
    """In standard units, with gaps bridged and wild values drawn in."""
    known = np.flatnonzero(~np.isnan(y))
    y = np.interp(np.arange(len(y)), known, y[known] / abs(y[known]).max())
    low, high = np.quantile(y, (0.02, 0.98))
    y = y.clip(2 * low - high, 2 * high - low) if high > low else y
    return (y - y.mean()) / (y.std() or 1)


def _peaks(sample: Sequence[Array]) -> Iterator[int]:
    """The lags at which the series most resemble themselves: their changes, and their values about a line."""
    length = max(map(len, sample))
    for parts in (map(np.diff, sample), (y - np.linspace(*_ends(y), len(y)) for y in sample)):
        powers = [abs(np.fft.rfft(part - part.mean(), 2 * length)) ** 2 for part in parts]
        likeness = np.fft.irfft(sum(power / (power.sum() or 1) for power in powers))[: length // 2 + 2]
        lags = 1 + np.flatnonzero((likeness[1:-1] > likeness[:-2]) & (likeness[1:-1] >= likeness[2:]))
        lags = lags[lags > 1]
        yield from lags[np.argsort(-likeness[lags])[:_PEAKS]].tolist()
        dipped = lags[lags > np.argmax(likeness < 0)]
        yield from dipped[np.argsort(-likeness[dipped])[:_PEAKS]].tolist()


def _ends(y: Array) -> tuple[float, float]:
    first, last = y[: len(y) // 2].mean(), y[len(y) // 2 :].mean()
    return 1.5 * first - 0.5 * last, 1.5 * last - 0.5 * first


def _gain(sample: Sequence[Array], period: int) -> float:
    """How much of the variance the other seasons foretell of each. Zero unless that is more than chance gives."""
    gains, proofs = [], []
    for y in sample:
        cycles = min(len(y) // period, max(_CYCLES, 500 // period))
        if cycles < 2:
            continue
        y, sums = y[-cycles * period :], np.r_[0, y[-cycles * period :].cumsum()]
        starts = (np.arange(len(y)) - period // 2).clip(0, len(y) - period)
        trend = (sums[starts + period] - sums[starts]) / period
        slope = (trend[-1] - trend[0]) / (len(y) - period)
        swings = (y - trend - slope * (np.arange(len(y)) - starts - (period - 1) / 2)).reshape(cycles, period)
        gains.append(np.mean(swings**2) - np.var(swings, axis=0).mean() * (cycles / (cycles - 1)) ** 2)
        proofs.append(cycles * gains[-1] / (np.mean(swings**2) + 1e-12))
    return float(np.sum(gains)) if gains and np.mean(proofs) > 0.3 + 1.1 / len(proofs) ** 0.5 else 0.0
