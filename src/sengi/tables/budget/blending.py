"""New rows near the true ones, for a teacher to answer (after Buciluă, Caruana and Niculescu-Mizil 2006)."""

import numpy as np

from sengi.checks import Array
from sengi.tables.columns.encoding import Encoding
from sengi.tables.search.neighbours import nearest

_NEIGHBOURS, _MOST_POINTS = 12, 6000
_FEW_VALUES = 12  # a column with no more is not blended, since new rows will hold none between them
_TRUE_SHARE = 0.3  # of the rows
_BEYOND = 0.25  # of the way to a neighbour, that a blend may go the other way
_STRANGERS = 0.25  # the share of rows with a new identifier


def blended_rows(
    encoding: Encoding,
    table: list[Array],
    weights: Array,
    worth: Array,
    rows: int,
    random: np.random.Generator,
) -> list[Array]:
    """The cells of the used columns, for so many rows. Neighbours are near in the columns of most `worth`."""
    chances = weights / weights.sum()
    some = random.permutation(len(weights))[:_MOST_POINTS]
    places = random.choice(len(some), rows, p=chances[some] / chances[some].sum())
    first, second = some[places], some[_neighbours(encoding, table, some, worth, places, random)]
    is_true = random.random(rows) < max(_TRUE_SHARE, 1 - _MOST_POINTS / len(weights))
    first[is_true] = second[is_true] = random.choice(len(weights), is_true.sum(), p=chances)

    # A model that reads small differences between columns needs whole rows to move together.
    together, is_whole = random.uniform(-_BEYOND, 1, rows), encoding.relations is not None
    shares = (together if is_whole else random.uniform(-_BEYOND, 1, rows) for _ in table)
    cells = [_blend(values, first, second, share) for values, share in zip(table, shares, strict=True)]
    is_new = random.random(rows) < _STRANGERS
    return [np.where(is_new, new, old) for new, old in zip(encoding.anonymous(cells), cells, strict=True)]


def _neighbours(
    encoding: Encoding,
    table: list[Array],
    some: Array,
    worth: Array,
    places: Array,
    random: np.random.Generator,
) -> Array:
    """For each of the `places` among `some` rows, that of one of its nearest."""
    if not (most := min(_NEIGHBOURS, len(some) - 1)):
        return places
    inputs = encoding.encode([values[some] for values in table], len(some), fine=False)
    inputs *= worth[encoding.groups()[: inputs.shape[1]]] ** 0.25
    return nearest(inputs, np.arange(len(some)), most)[1][places, random.integers(most, size=len(places))]


def _blend(values: Array, first: Array, second: Array, share: Array) -> Array:
    either = values[np.where(share > 0.5, second, first)]
    if values.dtype.kind != "f" or len(np.unique(values)) <= _FEW_VALUES:
        return either
    between = values[first] + share * (values[second] - values[first])
    return np.where(np.isnan(between), either, between.clip(np.nanmin(values), np.nanmax(values)))
