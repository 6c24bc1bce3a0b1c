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
_WORTH_IT = 1.1  # times the error of a longer season, within which one that divides it will do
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
    best = max((best, 5 * best, 7 * best), key=lambda period: _gain(sample, period))
    swings = _swings(sample, best)
    misses = {
        part: sum(_miss(each, part) for each in swings) for part in range(1, best + 1) if not best % part
    }
    best = min(part for part, miss in misses.items() if miss <= _WORTH_IT * misses[best] + 0.01 * misses[1])
    part = min(
        (part for part in misses if not best % part and _TIMES * part <= best),
        key=misses.__getitem__,
        default=1,
    )
    return tuple(sorted({part if misses[part] < 0.7 * misses[1] else best, best} - {1}))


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
    swings = _swings(sample, period)
    gains = [np.mean(each**2) - _miss(each, period) for each in swings]
    proofs = [len(each) * gain / (np.mean(each**2) + 1e-12) for each, gain in zip(swings, gains, strict=True)]
    return float(np.sum(gains)) if gains and np.mean(proofs) > 0.3 + 1.1 / len(proofs) ** 0.5 else 0.0


def _swings(sample: Sequence[Array], period: int) -> list[Array]:
    """The latest seasons about their running mean, as (seasons, period), of the series that have two."""
    found = []
    for y in sample:
        if (cycles := min(len(y) // period, max(_CYCLES, 500 // period))) > 1:
            y = y[-cycles * period :]
            steps, sums = np.arange(len(y)), np.append(0, y.cumsum())
            starts = np.minimum(np.maximum(steps - period // 2, 0), len(y) - period)
            trend = (sums[starts + period] - sums[starts]) / period
            slope = (trend[-1] - trend[0]) / (len(y) - period)
            found.append((y - trend - slope * (steps - starts - (period - 1) / 2)).reshape(cycles, period))
    return found


def _miss(swings: Array, period: int) -> float:
    """The mean squared error, when each season of this length is foretold by the mean of the others."""
    seasons = swings.reshape(-1, period)
    return float(seasons.var(axis=0).mean() * (len(seasons) / (len(seasons) - 1)) ** 2)
