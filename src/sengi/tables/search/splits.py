"""Which rows are held out, so that their error is the one that new rows will have."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.tables.columns.effects import Targets
from sengi.tables.columns.encoding import Encoding
from sengi.tables.columns.identifiers import folded, group_numbers
from sengi.tables.search.copies import find_copies

FIFTH = 5  # one part in so many is held out
_FEWEST_ROWS = 20  # to hold any out
_MOST_HELD_OUT = 20_000  # rows
_ENOUGH_HELD_OUT = 1500  # groups, at an effort of 1


class Fold(NamedTuple):
    training: Array
    held: Array


class Kinship(NamedTuple):
    """Numbers for each row. Rows that share one stay together in a split of that kind."""

    copies: Array
    new: Array  # to judge a model on new identifiers or groups
    known: Array  # to judge it on further rows of the same ones
    owners: Array | None = None  # the identifiers or groups themselves


def find_kinship(
    encoding: Encoding,
    table: Sequence[Array],
    targets: Targets,
    groups: Array | None = None,
    origins: Array | None = None,
) -> Kinship:
    """Which rows of a whole table belong together, given the user's `groups` and the `origins` of repeated rows."""
    origins = np.arange(len(table[0])) if origins is None else group_numbers(origins)
    copies = _united(origins, find_copies(encoding, encoding.read(table), targets))
    if groups is None:
        owners = (folded(v) for column, v in zip(encoding.columns, table, strict=True) if column.identifies)
        if (groups := next(owners, None)) is None:
            return Kinship(copies, copies, copies)
    groups = group_numbers(groups)
    new = _united(groups, copies)
    if np.bincount(new).max() > max(np.bincount(groups).max(), len(new) / FIFTH):  # copies chained the groups
        new = _united(groups, origins)
    is_whole = np.bincount(copies)[copies] >= np.bincount(groups)[groups]  # they just share the identifier
    return Kinship(copies, new, group_numbers(np.where(is_whole, len(copies) + origins, copies)), groups)


def search_folds(groups: Array, time: Array | None, effort: float, random: np.random.Generator) -> list[Fold]:
    """A fifth of the groups, or the latest rows. Where that is few, several such folds. None for a tiny table."""
    rows, count = len(groups), int(groups.max()) + 1
    if count < 2 or (rows if rows > FIFTH * count else count) < _FEWEST_ROWS:
        return []
    held = max(1, min(count // FIFTH, _MOST_HELD_OUT * count // rows))
    affordable = min(FIFTH, count // held, max(1, _MOST_HELD_OUT * count // (held * rows)))
    folds = int(np.clip(round(_ENOUGH_HELD_OUT * effort / held), 1, affordable))
    if time is not None:
        return [*forward_folds(groups, time, folds, random, _MOST_HELD_OUT / rows)]
    parts = random.permutation(count)[: folds * held].reshape(folds, held)
    return [fold_of(np.isin(groups, part)) for part in parts]


def fold_of(is_held: Array) -> Fold:
    return Fold(np.flatnonzero(~is_held), np.flatnonzero(is_held))


def forward_folds(
    groups: Array, time: Array, count: int, random: np.random.Generator, most: float = 1.0
) -> Iterator[Fold]:
    """The latest first. Each holds out a fifth of the rows or a share of at `most`, and trains on half or more."""
    share = min(1 / FIFTH, 0.5 / count, most)
    found = (_forward_fold(groups, time, 1 - (k + 1) * share, 1 - k * share, random) for k in range(count))
    return (fold for fold in found if fold)


def _forward_fold(
    groups: Array, time: Array, start: float, stop: float, random: np.random.Generator
) -> Fold | None:
    """Hold out the rows between two quantiles of time, and train on earlier ones. None if either side is empty.

    Rows of one moment stay together. Of the groups that lie on both sides, a fifth give their later rows, and
    the others their earlier ones.
    """
    moments = np.append(np.sort(time), np.inf)
    second = moments[moments > moments[0]][0]
    first, last = (max(moments[round(share * len(time))], second) for share in (start, stop))
    is_earlier, is_later = time < first, (first <= time) & (time < last)
    spanning = random.permutation(np.intersect1d(groups[is_earlier], groups[is_later]))
    held, trained = np.split(spanning, [-(-len(spanning) // FIFTH)])
    rows = is_earlier & ~np.isin(groups, held), is_later & ~np.isin(groups, trained)
    return Fold(*map(np.flatnonzero, rows)) if all(side.any() for side in rows) else None


def _united(first: Array, second: Array) -> Array:
    """The finest groups that keep together all the rows that either numbering does."""
    if first[-1] == len(first) - 1:  # numbered in order of appearance, so each row is on its own
        return second
    from scipy.sparse import coo_array, csgraph  # the commands start without SciPy

    size = 2 * len(first)
    links = coo_array((np.ones(len(first), bool), (first, len(first) + second)), (size, size))
    return group_numbers(csgraph.connected_components(links, directed=False)[1][first])
