"""Which steps are trained on and which are held out. Both are always whole blocks of time."""

from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.dynamics.records import Records

_CROSS_VALIDATE_BELOW = 6000  # steps
_MOST_HELD_OUT = 30_000


class Span(NamedTuple):
    """Steps of one recording. Those just before it serve as its measured past."""

    recording: int
    start: int
    stop: int


class TimeFold(NamedTuple):
    training: list[Span]
    held_out: list[Span]


def length(spans: list[Span]) -> int:
    return sum(stop - start for _, start, stop in spans)


def between(records: Records, start: int, stop: int) -> list[Span]:
    """The spans from `start` to `stop`, with the recordings counted end to end."""
    ends = np.cumsum([len(y) for y in records.y]).tolist()
    spans = (
        Span(i, max(start - before, 0), min(stop, end) - before)
        for i, (before, end) in enumerate(zip([0, *ends], ends, strict=False))
    )
    return [span for span in spans if span.start < span.stop]


def make_folds(records: Records, lead: int) -> list[TimeFold]:
    """Little data is cross-validated in four blocks. Of much data, the last fifth is held out.

    The first `lead` steps of a recording are never held out, so that every model is scored on the same steps.
    """
    steps = records.steps
    scorable = np.flatnonzero(
        np.concatenate([np.isfinite(y).any(axis=1) & (np.arange(len(y)) >= lead) for y in records.y])
    )
    blocks = (
        np.array_split(scorable, 4)
        if len(scorable) < _CROSS_VALIDATE_BELOW
        else [scorable[-min(len(scorable) // 5, _MOST_HELD_OUT) :]]
    )
    folds = []
    for block in filter(len, blocks):
        start, stop = int(block[0]), int(block[-1]) + 1
        held_out = [
            span._replace(start=max(span.start, lead))
            for span in between(records, start, stop)
            if span.stop > lead
        ]
        folds.append(TimeFold(between(records, 0, start) + between(records, stop, steps), held_out))
    return folds


def thinned(spans: list[Span], steps: int, piece: int) -> list[Span]:
    """About `steps` of the spans, in pieces of up to `piece` steps that are spread evenly over them."""
    if length(spans) <= 1.25 * steps:
        return spans
    pieces = [
        Span(i, first, min(first + piece, stop))
        for i, start, stop in spans
        for first in range(start, stop, piece)
    ]
    wanted = max(1, round(len(pieces) * steps / length(spans)))
    return [pieces[int((i + 0.5) * len(pieces) / wanted)] for i in range(wanted)]


def with_past(records: Records, spans: list[Span], warmup: int) -> tuple[list[Array], list[Array]]:
    """The inputs and outputs of each span, after its warm-up. A span with no room for that loses steps to it."""
    slices = [(i, slice(max(start - warmup, 0), stop)) for i, start, stop in spans if stop > warmup]
    return [records.u[i][rows] for i, rows in slices], [records.y[i][rows] for i, rows in slices]
