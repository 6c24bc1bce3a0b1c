"""Inputs that give the target away. They make a model look perfect, and are seldom known before the target."""

import numpy as np
import polars as pl

from sengi.checks import Array

_ROWS = 2000  # that are looked at
_FEWEST = 10
_EXACT = 1e-3  # of the target's spread, which leaves room for rounding
_MOST_TERMS = 4


def find_leaks(X: pl.DataFrame, y: pl.Series, classifying: bool) -> list[list[str]]:
    """Groups of columns that each fix the target: alone, or for numbers as a short weighted sum.

    >>> a, b, c = np.random.default_rng(0).normal(size=(3, 50))
    >>> find_leaks(pl.DataFrame({"a": a, "b": b, "c": c}), pl.Series(a - 2 * c), classifying=False)
    [['a', 'c']]
    """
    rows = np.random.default_rng(0).permutation(len(y))[:_ROWS]
    if not X.width or len(rows) < _FEWEST or y[rows].n_unique() < 2:
        return []
    X, y = X[rows], y[rows]
    ranks = _ranks(y)
    alone = [x.name for x in X if _relabels(x, ranks) or (x.dtype.is_numeric() and _orders(x, ranks))]
    numbers = {x.name: _standard(x) for x in X.drop(alone) if x.dtype.is_numeric() and not classifying}
    terms = _exact_sum(numbers, _standard(y)) if numbers else []
    return [[name] for name in alone] + [terms] * bool(terms)


def _relabels(x: pl.Series, y: Array) -> bool:
    """Whether rows that share a value share their target, but for a hundredth of a constant guess's misses."""
    counts = pl.DataFrame({"x": x, "y": y}).group_by("x", "y").len()
    hits = counts.group_by("x").agg(pl.col("len").max())["len"]
    misses = len(y) - np.bincount(y).max()
    return bool(5 * len(hits) <= len(y) and misses >= 5 and len(y) - int(hits.sum()) <= misses / 100)


def _orders(x: pl.Series, y: Array) -> bool:
    """Whether the target only rises, or only falls, with the column: a change of scale, or a threshold."""
    known = x.is_not_null().to_numpy() & np.isfinite(x.to_numpy())
    values, y = x.to_numpy()[known], y[known]
    if 2 * len(y) < len(known) or len(y) - np.bincount(y).max() < _FEWEST:
        return False
    steps = np.diff(y[np.argsort(values)])
    is_function = not steps[np.diff(np.sort(values)) == 0].any()
    return bool(is_function and ((steps >= 0).all() or (steps <= 0).all()))


def _exact_sum(columns: dict[str, Array], y: Array) -> list[str]:
    """Add the best column until the fit is exact, then drop those that it did not need."""

    def misfit(names: list[str]) -> float:
        A = np.column_stack([np.ones(len(y)), *(columns[name] for name in names), y])
        A = A[np.isfinite(A).all(axis=1)]
        if len(A) < max(len(y) / 2, _FEWEST + len(names)) or not A[:, -1].std():
            return np.inf
        return (A[:, :-1] @ np.linalg.lstsq(A[:, :-1], A[:, -1])[0] - A[:, -1]).std() / A[:, -1].std()

    chosen: list[str] = []
    while misfit(chosen) > _EXACT:
        if len(chosen) == min(len(columns), _MOST_TERMS + 2):
            return []
        chosen.append(min((n for n in columns if n not in chosen), key=lambda n: misfit([*chosen, n])))
    for name in list(chosen):
        if misfit(fewer := [other for other in chosen if other != name]) <= _EXACT:
            chosen = fewer
    return [name for name in columns if name in chosen] if len(chosen) <= _MOST_TERMS else []


def _ranks(column: pl.Series) -> Array:
    return column.rank("dense").to_numpy().astype(int)


def _standard(column: pl.Series) -> Array:
    """Within ±1, so that no unit or offset upsets least squares."""
    values = column.cast(pl.Float64).to_numpy()
    values = values - np.fmin.reduce(values)
    return values / (np.fmax.reduce(values) or 1)
