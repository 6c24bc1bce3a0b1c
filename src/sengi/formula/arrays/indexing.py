"""Reading and writing cells at traced indices.

An index is rounded down, and a negative one counts from the end. Past either end, a read gives the nearest entry
and a write does nothing. NaN is past the last entry. No index can stray: an entry is picked by comparisons,
and only a table of constants is read from memory, at a place that its primitive keeps within it.
"""

from functools import partial, reduce
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.errors import FormulaError
from sengi.formula.arrays.cells import cells_of, constants_of, each, elementwise, folded
from sengi.formula.symbol import Symbol, lift
from sengi.formula.table import Table

_MOST_COMPARED = 16  # constants. More are quicker to read from a table


def read(cells: Array, index: tuple[Any, ...]) -> Array:
    """`cells[index]`, where each item of the index is a slice, a number or an array. `cells` may be plain numbers."""
    view, places, start = _arranged(cells, index)
    count, shape = len(places), places[0].shape
    numbers = constants_of(view) if view.size > _MOST_COMPARED else None
    if numbers is None:
        entries = cells_of(view)
        picks = [reduce(_pick, at, entries) for at in zip(*(place.flat for place in places), strict=True)]
        found = np.stack(picks).reshape(shape + view.shape[count:])
    else:
        found = _from_table(numbers, places)
    return np.moveaxis(found, range(len(shape)), range(start, start + len(shape)))


def write(cells: Array, index: tuple[Any, ...], value: Any) -> None:
    """`cells[index] = value`. Where places repeat, the last wins."""
    view, places, start = _arranged(cells, index)
    shape, rest = places[0].shape, view.shape[len(places) :]
    values = np.broadcast_to(cells_of(value).copy(), rest[:start] + shape + rest[start:])
    values = np.moveaxis(values, range(start, start + len(shape)), range(len(shape)))
    for at in np.ndindex(shape):
        hits = cells_of(1)
        for place, size in zip(places, view.shape, strict=False):
            here = elementwise("equal", folded("floor", place[at]), np.arange(size))
            hits = elementwise("multiply", hits[..., None], here)
        view[...] = elementwise("where", hits.reshape(hits.shape + (1,) * len(rest)), values[at], view)


def _arranged(cells: Array, index: tuple[Any, ...]) -> tuple[Array, list[Array], int]:
    """A view with the picked axes first; the places on each, counted from its start; and where NumPy puts them."""
    if any(item is None or item is Ellipsis for item in index):
        raise FormulaError("A traced index goes with numbers and slices, but not with None or `...`.")
    index = _unmasked(index, cells.shape)
    if len(index) > cells.ndim:
        raise FormulaError(f"An array of shape {cells.shape} cannot take {len(index)} indices.")
    axes = [axis for axis, item in enumerate(index) if not isinstance(item, slice)]
    sliced = cells[tuple(item if isinstance(item, slice) else slice(None) for item in index)]
    view = np.moveaxis(sliced, axes, range(len(axes)))
    if not view.size:
        raise FormulaError("An empty array has no entry to pick.")
    places = [each(partial(_from_start, cells.shape[axis]), cells_of(index[axis])) for axis in axes]
    adjacent = axes[-1] - axes[0] < len(axes)
    return view, list(np.broadcast_arrays(*places)), axes[0] * adjacent


def _unmasked(index: tuple[Any, ...], shape: tuple[int, ...]) -> tuple[Any, ...]:
    """With the places of each mask of plain booleans, which would otherwise pass for the places 0 and 1."""
    items: list[Any] = []
    for item in index:
        if not (
            isinstance(item, list | tuple | np.ndarray) and np.ndim(item) and np.asarray(item).dtype == bool
        ):
            items.append(item)
        elif np.shape(item) == shape[len(items) :][: np.ndim(item)]:
            items += np.nonzero(item)
        else:
            raise FormulaError(f"A mask of shape {np.shape(item)} does not fit an array of shape {shape}.")
    return tuple(items)


def _from_start(size: int, place: Symbol) -> Symbol:
    return folded("where", folded("less", place, 0), folded("add", place, size), place)


def _pick(rows: Array, place: Symbol, first: int = 0) -> Array:
    """One of `rows`, which are numbered from `first`, by halving."""
    if len(rows) == 1:
        return rows[0, ...]
    middle = len(rows) // 2
    lower, upper = _pick(rows[:middle], place, first), _pick(rows[middle:], place, first + middle)
    return each(partial(folded, "where", folded("less", place, first + middle)), lower, upper)


def _from_table(numbers: Array, places: list[Array]) -> Array:
    table, rest = Table.of(numbers), numbers.shape[len(places) :]
    flat = cells_of(0)
    for place, size in zip(places, numbers.shape, strict=False):
        flat = elementwise("add", elementwise("multiply", flat, size), each(partial(_within, size), place))
    offsets = np.arange(np.prod(rest, dtype=int)).reshape(rest)
    starts = elementwise("multiply", flat, offsets.size).reshape(flat.shape + (1,) * len(rest))
    return each(partial(_entry, table), elementwise("add", starts, offsets))


def _within(size: int, place: Symbol) -> Symbol:
    below = folded("where", folded("less", place, size - 1), place, size - 1)
    return folded("floor", folded("maximum", below, 0))


def _entry(table: Table, place: Symbol) -> Symbol:
    return lift(table.at(place.value)) if place.op == "constant" else Symbol("lookup", place, value=table)
