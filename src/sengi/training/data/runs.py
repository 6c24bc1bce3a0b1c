"""Where a feedback network has a measured past to start from, and how recordings are cut into runs."""

from collections.abc import Sequence

import numpy as np

from sengi.checks import Array
from sengi.model.topology import FEEDBACK, Topology
from sengi.training.data.examples import Examples

_PIECE = 4  # targets: a batch of the usual size then fills a vector's lanes
_HISTORY = 64  # steps: more than a plain recurrent layer can learn to bridge


def has_measured_past(topology: Topology, examples: Examples, lags: Sequence[int]) -> Array:
    """For each row after the warm-up, whether the outputs were measured at every one of `lags`."""
    parts = []
    for targets in examples.targets:
        measured = np.isnan(targets).sum(axis=1) == 0
        complete = np.arange(len(targets)) >= topology.warmup
        for lag in () if measured.all() else lags:
            complete[lag:] &= measured[:-lag]
        parts.append(complete)
    return np.concatenate(parts)


def cut_into_runs(topology: Topology, examples: Examples, scored: Array, length: int | None) -> Array:
    """The first row of each run, the first after its warm-up, and the row after its last: (runs, 3).

    A free run of `length` steps starts on a measured past, so one that meets a gap goes on until there is one
    again. Only a recording that has none before its first target starts from rest. With no `length`, or no
    feedback to tell the network where it stands, a recording is run from its beginning.
    """
    openings = np.flatnonzero(has_measured_past(topology, examples, range(1, topology.memory[FEEDBACK] + 1)))
    runs, start = [], 0
    for targets in examples.targets:
        rows = start + np.flatnonzero(scored[start : start + len(targets)])
        if len(rows):
            before = openings[: np.searchsorted(openings, rows[0], "right")][-1:]
            first, end = max([start + topology.warmup, *before]), rows[-1] + 1
            begin = first - topology.warmup if length and topology.has_feedback else start
            while first < end:
                stop = min([end, *openings[np.searchsorted(openings, first + (length or end)) :][:1]])
                runs.append((begin, first, stop))
                begin, first = stop - topology.warmup, stop
        start += len(targets)
    return np.array(runs)


def cut_into_pieces(runs: Array, scored: Array, warmup: int) -> Array:
    """Short runs with the same targets, so that a batch can hold a few rows from each of many places.

    Each goes back `_HISTORY` steps before its first target, and at least as far as the target before that.
    """
    pieces = []
    for begin, first, stop in runs:
        rows = first + np.flatnonzero(scored[first:stop])
        firsts = rows[::_PIECE]
        stops = np.append(rows[_PIECE - 1 : -1 : _PIECE], rows[-1]) + 1
        begins = np.minimum(firsts - max(warmup, _HISTORY), [begin, *stops[:-1]]).clip(begin)
        pieces.append(np.column_stack([begins, firsts, stops]))
    return np.concatenate(pieces)
