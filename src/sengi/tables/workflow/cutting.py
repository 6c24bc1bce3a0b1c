"""Cutting a log into windows, each of which belongs to one stretch of it. Stretches are held out whole."""

import math
from typing import NamedTuple

import numpy as np

from sengi.checks import Array

_USUAL_WINDOWS, _MOST_WINDOWS = 1500, 20_000
_LEAST_HOP = 1 / 8  # of a window
_PARTS = 5  # into which a stretch is split, if there is no other to hold out


class Cuts(NamedTuple):
    """Window i is the rows from `ends[i]` − window up to `ends[i]`. It has the target of the row `sources[i]`."""

    ends: Array
    sources: Array
    stretches: Array
    were_split: bool


def cut_classes(classes: Array, pieces: Array, window: int) -> Cuts:
    """A stretch is a run of one class, which is −1 where there is no label. Windows lie within a stretch.

    A class whose stretches are mostly shorter than that, such as a tap, gets the windows that hold one whole.
    """
    starts, stops = _runs(classes, pieces)
    own, lengths = classes[starts], stops - starts
    brief = [label for label in np.unique(own[own >= 0]) if np.median(lengths[own == label]) < window]
    is_brief = np.isin(own, brief) & (lengths < window)
    earliest, latest = (pieces.searchsorted(pieces[starts], side) for side in ("left", "right"))
    # Unless it fills half of them, it must not share them with another of its kind.
    before = np.append(0, np.maximum.accumulate(np.where(is_brief, stops, 0))[:-1])
    after = np.append(
        np.minimum.accumulate(np.where(is_brief, starts, len(classes))[::-1])[::-1][1:], len(classes)
    )
    is_slight = 2 * lengths < window
    earliest, latest = (
        np.maximum(earliest, before * is_slight),
        np.where(is_slight, np.minimum(latest, after), latest),
    )
    firsts = np.where(is_brief, np.maximum(stops, earliest + window), starts + window)
    lasts = np.where(is_brief, np.minimum(starts + window, latest), stops)
    usable = np.flatnonzero((own >= 0) & (firsts <= lasts))
    is_alone = np.bincount(own[usable])[own[usable]] == 1
    ends, places, parts = _spread(firsts[usable], lasts[usable], is_alone, window)
    return Cuts(ends, starts[usable][places], places * _PARTS + parts, bool(parts.any()))


def cut_values(is_known: Array, pieces: Array, window: int) -> Cuts:
    """A stretch is an unbroken piece of the log, and a window has the target of its last row."""
    starts, stops = _runs(pieces, pieces)
    known = np.flatnonzero(is_known) + 1
    firsts, lasts = known.searchsorted(starts + window), known.searchsorted(stops, "right") - 1
    usable = firsts <= lasts
    firsts, lasts = known[firsts[usable]], known[lasts[usable]]
    ends, places, parts = _spread(firsts, lasts, np.full(len(firsts), len(firsts) == 1), window)
    ends, kept = np.unique(known[known.searchsorted(ends)], return_index=True)
    return Cuts(ends, ends - 1, (places * _PARTS + parts)[kept], bool(parts.any()))


def clear_of(ends: Array, others: Array, window: int) -> Array:
    """Whether each window shares no row with any of the `others`."""
    others = np.sort(others)
    return others.searchsorted(ends - window, "right") == others.searchsorted(ends + window)


def _runs(values: Array, pieces: Array) -> tuple[Array, Array]:
    edges = np.flatnonzero((np.diff(values) != 0) | (np.diff(pieces) != 0)) + 1
    return np.append(0, edges), np.append(edges, len(values))


def _spread(firsts: Array, lasts: Array, is_alone: Array, window: int) -> tuple[Array, Array, Array]:
    """Ends at even gaps between each first and last. With them, the place of that pair, and the part of its span."""
    spans = lasts - firsts
    hop = max(1, _LEAST_HOP * window, min(spans.sum() / _USUAL_WINDOWS, window), spans.sum() / _MOST_WINDOWS)
    counts = np.array([1 + math.ceil(span / hop) for span in spans], int).clip(max=spans + 1)
    places = np.repeat(np.arange(len(spans)), counts)
    shares = (np.arange(len(places)) - (counts.cumsum() - counts)[places]) / (counts[places] - 1).clip(1)
    parts = np.where(is_alone, (spans // window).clip(1, _PARTS), 1)[places]
    ends = firsts[places] + (shares * spans[places]).round().astype(int)
    return ends, places, np.minimum(shares * parts, parts - 1).astype(int)
