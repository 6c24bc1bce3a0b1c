"""Where a feedback network has a measured past to start from, and how recordings are cut into free runs."""

from collections.abc import Sequence

import numpy as np

from sengi.checks import Array
from sengi.model.topology import FEEDBACK, Topology
from sengi.training.data.examples import Examples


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


def cut_into_runs(topology: Topology, examples: Examples, scored: Array, length: int) -> Array:
    """The first row of each run and the row after its last: (runs, 2).

    A run starts on a measured past, so one that meets a gap goes on until there is one again.
    Only a recording that has none before its first target starts from rest.
    """
    openings = np.flatnonzero(has_measured_past(topology, examples, range(1, topology.memory[FEEDBACK] + 1)))
    runs, start = [], 0
    for targets in examples.targets:
        rows = start + np.flatnonzero(scored[start : start + len(targets)])
        if len(rows):
            before = openings[: np.searchsorted(openings, rows[0], "right")][-1:]
            first, end = max([start + topology.warmup, *before]), rows[-1] + 1
            while first < end:
                stop = min([end, *openings[np.searchsorted(openings, first + length) :][:1]])
                runs.append((first, stop))
                first = stop
        start += len(targets)
    return np.array(runs)
