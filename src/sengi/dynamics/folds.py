"""Which steps are trained on and which are held out. Both are always whole blocks of time."""

from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.dynamics.records import Records

_SHORT_VALUES, _SHORT_STEPS = 12_000, (1500, 6000)  # measured outputs, and the steps that those may come to
_QUIET = 0.2  # of the inputs' usual movement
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


def make_folds(records: Records, lead: int, *, short: bool) -> list[TimeFold]:
    """A short log is cross-validated in four blocks. Of a long one, the last fifth is held out.

    The first `lead` steps of a recording are never held out, so that every model is scored on the same steps.
    """
    scorable = _scorable(records, lead)
    blocks = np.array_split(scorable, 4) if short else [scorable[-min(len(scorable) // 5, _MOST_HELD_OUT) :]]
    return [_fold(records, block, lead) for block in blocks if len(block)]


def last_fold(records: Records, lead: int) -> TimeFold:
    """The steps that grade a model, and the rest, on which alone it is searched for.

    They are the last ones. A quiet end would flatter it, so then they end soon after the inputs' last moves.
    """
    scorable = _scorable(records, lead)
    graded = max(len(scorable) // 4 if is_short(records) else min(len(scorable) // 8, _MOST_HELD_OUT // 2), 1)
    moves = np.concatenate([abs(np.diff(u, axis=0, prepend=u[:1])).sum(axis=1) for u in records.u])[scorable]
    if moves[-graded:].mean() < _QUIET * moves.mean():
        last = int(moves.cumsum().searchsorted((1 - _QUIET / 10) * moves.sum()))
        scorable = scorable[: max(last + graded // 4, graded)]
    return _fold(records, scorable[-graded:], lead)


def is_short(records: Records) -> bool:
    """Whether it is cross-validated. Many outputs make large models, on which the work is better spent."""
    return bool(records.steps < np.clip(_SHORT_VALUES / records.outputs, *_SHORT_STEPS))


def cut_to(records: Records, spans: list[Span]) -> Records:
    """The records of these spans alone."""
    u, y = with_past(records, spans, 0)
    return records._replace(u=u, y=y)


def _scorable(records: Records, lead: int) -> Array:
    measured = (np.isfinite(y).any(axis=1) & (np.arange(len(y)) >= lead) for y in records.y)
    return np.flatnonzero(np.concatenate(list(measured)))


def _fold(records: Records, block: Array, lead: int) -> TimeFold:
    start, stop = int(block[0]), int(block[-1]) + 1
    held_out = [
        span._replace(start=max(span.start, lead))
        for span in between(records, start, stop)
        if span.stop > lead
    ]
    return TimeFold(between(records, 0, start) + between(records, stop, records.steps), held_out)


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
