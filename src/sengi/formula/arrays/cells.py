"""Cells: NumPy arrays of objects, each a symbol. Arithmetic on them, entry by entry and along an axis."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.errors import FormulaError
from sengi.formula.primitives import PRIMITIVES
from sengi.formula.spellings import SPELLINGS
from sengi.formula.symbol import Symbol, apply, lift

MAX_CELLS = 20_000
_COMPARISONS = ("less", "less_equal", "equal")
_IN_ANY_ORDER = ("add", "multiply", "maximum", "minimum", "logical_and", "logical_or", "logical_xor")


def check_size(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_CELLS:
        raise FormulaError(
            f"An array of shape {shape} is too large: the limit is {MAX_CELLS:,} numbers. "
            "A table of constants may be larger, if it is read with sg.lookup."
        )


def cells_of(value: Any) -> Array:
    """The cells of a number, a symbol, any array, or nested lists of those."""
    if isinstance(value, tuple | list | range) and len(value):
        parts = [cells_of(part) for part in value]
        if len({part.shape for part in parts}) > 1:
            raise FormulaError(
                f"The parts of an array differ in shape: {[part.shape for part in parts][:9]}."
            )
        check_size((len(parts), *parts[0].shape))
        return np.stack(parts)
    if isinstance(value, np.ndarray | tuple | list | range):
        check_size(np.shape(value))
        return each(lift, np.asarray(value))
    if not isinstance(value, Symbol) and hasattr(value, "cells"):
        return value.cells
    cells = np.empty((), object)
    cells[()] = lift(value)
    return cells


def each(function: Callable[..., Symbol], *arrays: Array) -> Array:
    """`function` of each entry of arrays that broadcast together."""
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    check_size(shape)
    columns = (np.broadcast_to(array, shape).flat for array in arrays)
    return np.fromiter(map(function, *columns), object, math.prod(shape)).reshape(shape)


def folded(op: str, *args: Any) -> Symbol:
    """`apply`, but what depends on constants alone is a constant, and a choice that is settled is no choice."""
    symbols = [lift(arg) for arg in args]
    if op == "where" and (symbols[0].op == "constant" or symbols[1] is symbols[2]):
        return symbols[2 if symbols[0].is_constant(0) else 1]
    if op == "multiply" and any(a.is_constant(0) and is_flag(b) for a, b in (symbols, symbols[::-1])):
        return lift(0)
    if any(symbol.op != "constant" for symbol in symbols) or not (op in PRIMITIVES or op in SPELLINGS):
        return apply(op, *symbols)
    with np.errstate(all="ignore"):
        function = PRIMITIVES[op].value if op in PRIMITIVES else SPELLINGS[op]
        return lift(function(*(np.float64(symbol.value) for symbol in symbols)))


def elementwise(op: str, *values: Any) -> Array:
    return each(lambda *args: folded(op, *args), *map(cells_of, values))


def is_flag(symbol: Symbol, depth: int = 8) -> bool:
    """Whether it is plainly the result of comparisons and logic."""
    if symbol.op == "where" and depth:
        return all(is_flag(branch, depth - 1) for branch in symbol.args[1:])
    return symbol.op in _COMPARISONS or symbol.is_constant(0) or symbol.is_constant(1)


def may_be_flags(cells: Array) -> bool:
    """Whether NumPy might hold these as booleans. Nothing tells that of a state's numbers, or a table's."""
    pending, seen = list(cells.flat), set()
    while pending:
        if id(symbol := pending.pop()) in seen:
            continue
        seen.add(id(symbol))
        if symbol.op in ("where", "add", "multiply", "maximum", "minimum"):
            pending += symbol.args[-2:]
        elif not (symbol.op in ("input", "lookup") or is_flag(symbol)):
            return False
    return True


def constants_of(cells: Array) -> Array | None:
    """The plain numbers, if no entry is traced."""
    if cells.dtype != object:
        return cells
    if any(cell.op != "constant" for cell in cells.flat):
        return None
    return np.reshape([cell.value for cell in cells.flat], cells.shape)


def along(cells: Array, axis: Any) -> Array:
    """The axes to reduce, as one first axis. None is all of them."""
    axes = list(range(cells.ndim)) if axis is None else np.atleast_1d(axis).tolist()
    moved = np.moveaxis(cells, axes, range(len(axes)))
    return moved.reshape(math.prod(moved.shape[: len(axes)]), *moved.shape[len(axes) :])


def reduced(op: str, a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
    """Combine in pairs, so that the processor need not wait for one result before it starts on the next."""
    cells = cells_of(a)
    rows, identity = along(cells, axis), getattr(np, op).identity
    if op not in _IN_ANY_ORDER:
        raise FormulaError(f"np.{op}.reduce cannot be traced. Write it with np.sum, np.any or a loop.")
    if not len(rows) and identity is None:
        raise FormulaError(f"An empty array has no {op}.")
    if len(rows) < 2 and identity is not None:  # so that `any` of one number is a flag too
        rows = np.concatenate([cells_of(np.full((1, *rows.shape[1:]), identity)), rows])
    while (pairs := len(rows) // 2) > 0:
        rows = np.concatenate([elementwise(op, rows[:pairs], rows[pairs : 2 * pairs]), rows[2 * pairs :]])
    kept = range(cells.ndim) if axis is None else np.atleast_1d(axis).tolist()
    return np.expand_dims(rows[0, ...], tuple(kept)) if keepdims else rows[0, ...]


def accumulated(op: str, a: Any, axis: int | None = None) -> Array:
    rows = along(cells_of(a), axis).copy()
    for row in range(1, len(rows)):
        rows[row, ...] = elementwise(op, rows[row - 1, ...], rows[row, ...])
    return np.moveaxis(rows, 0, axis or 0)
