"""The arithmetic of a forecast, on arrays with a row for each series and a column for each step.

A forecast is written once, in NumPy's elementwise functions, `np.cumsum`, `x[:, places]`, `x @ matrix` and the
functions here. An export runs that same code on rows that record it.
"""

from collections.abc import Sequence
from functools import lru_cache, singledispatch
from typing import Any, TypeAlias

import numpy as np

from sengi.checks import Array
from sengi.network.network import Network

Rows: TypeAlias = Any  # (series, columns), or what broadcasts to that
TINY = 1e-12


@singledispatch
def folded(x: Rows, period: int) -> Rows:
    """The sum over each phase of a period that divides the columns."""
    return x.reshape(len(x), -1, period).sum(axis=1)


@singledispatch
def through(like: Rows, network: Network, inputs: Sequence[Rows]) -> list[Rows]:
    """Each output of a network that is run at every column. All have the shape of `like`."""
    outputs = network.predict(stacked(like, inputs, network.dtype))
    return list(outputs.T.astype(float).reshape(-1, *like.shape))


@singledispatch
def across(x: Rows, network: Network) -> Rows:
    """The outputs of a network whose inputs are the columns."""
    return network.predict(x).astype(float)


def stacked(like: Array, inputs: Sequence[Rows], dtype: Any = np.float32) -> Array:
    """A table with a row for each element of `like`."""
    table = np.empty((len(inputs), *like.shape), dtype)
    for place, values in zip(table, inputs, strict=True):
        place[:] = values
    return np.ascontiguousarray(table.reshape(len(inputs), -1).T)


def total(x: Rows) -> Rows:
    return np.add.reduce(x, 1, keepdims=True)


def mean(x: Rows, weights: Rows) -> Rows:
    return total(x * weights) / (total(weights) + TINY)


def clipped(x: Rows, low: Rows, high: Rows) -> Rows:
    return np.minimum(np.maximum(x, low), high)


def shifted(x: Rows, by: int) -> Rows:
    """What stood `by` columns earlier. Beyond either end, the column at that end stands in."""
    return x[:, _shifted_places(x.shape[1], by)]


@lru_cache(maxsize=256)
def _shifted_places(columns: int, by: int) -> Array:
    return np.clip(np.arange(columns) - by, 0, columns - 1)


def tiled(x: Rows, columns: int) -> Rows:
    return x[:, np.arange(columns) % x.shape[1]]


def back(x: Rows, ages: Any) -> Rows:
    """The columns at these ages, where the last has age 0. The first stands in for any older."""
    return x[:, np.maximum(x.shape[1] - 1 - np.atleast_1d(ages), 0)]


def ages_of(x: Rows) -> Array:
    return np.arange(x.shape[1])[::-1]


def windows(series: Sequence[Array], width: int, multiple: int = 1) -> Array:
    """Up to `width` last values of each series, with NaN before them. The first column is always NaN."""
    longest = min(max(map(len, series)), width)
    rows = np.full((len(series), (longest // multiple + 1) * multiple), np.nan)
    for row, values in zip(rows, series, strict=True):
        row[len(row) - min(len(values), width) :] = values[-width:]
    return rows
