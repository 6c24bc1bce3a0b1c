"""The array that a simulator computes with. It answers to NumPy's operators and functions."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from sengi.checks import Array
from sengi.errors import FormulaError, InputError
from sengi.formula.arrays import indexing
from sengi.formula.arrays.cells import (
    accumulated,
    cells_of,
    constants_of,
    elementwise,
    is_flag,
    may_be_flags,
    reduced,
)
from sengi.formula.arrays.functions import AS_THEY_ARE, FUNCTIONS, JOINS, bitwise
from sengi.formula.symbol import ARRAYS, DRAWING, NO_STRING, ArrayCalls, Symbol, is_array

_METHODS = (
    "sum prod max min any all mean var std argmax argmin argsort cumsum cumprod clip round take dot repeat"
)
_METHODS += " ravel squeeze swapaxes diagonal trace copy"


class TracedArray(NDArrayOperatorsMixin):
    """Symbols in a fixed shape. As in NumPy, a slice is a view and `+=` works in place."""

    def __init__(self, cells: Array) -> None:
        self.cells, self.shape, self.ndim, self.size = cells, cells.shape, cells.ndim, cells.size
        self.origin: tuple[TracedArray, tuple[Any, ...]] | None = None  # if a traced index picked it

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        return _ufunc(ufunc, method, *args, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return _function(function, args, options)

    def __getitem__(self, index: Any) -> Any:
        index = index if isinstance(index, tuple) else (index,)
        if not any(map(_is_traced, index)):
            return _wrapped(self.cells[index])
        self._refuse_a_mask(index)
        picked = _wrapped(indexing.read(self.cells, index))
        if isinstance(picked, TracedArray) and not any(map(is_array, index)):
            # NumPy would give a view, so a write to this copy is passed on or refused, and not lost.
            picked.cells.flags.writeable, picked.origin = False, (self, index)
        return picked

    def __setitem__(self, index: Any, value: Any) -> None:
        index = index if isinstance(index, tuple) else (index,)
        if not self.cells.flags.writeable:
            raise FormulaError(
                "What a traced index picks is a copy. For grid[y][x] = 1, write grid[y, x] = 1."
            )
        if not any(map(_is_traced, index)):
            self.cells[index] = cells_of(value)[()]
        elif (
            self._may_be_masked_by(index)
            and all(map(is_flag, index[0].cells.flat))
            and not cells_of(value).ndim
        ):
            mask = index[0].cells.reshape(index[0].shape + (1,) * (self.ndim - index[0].ndim))
            self.cells[...] = elementwise("where", mask, value, self)
        else:
            self._refuse_a_mask(index)
            indexing.write(self.cells, index, value)

    def _may_be_masked_by(self, index: tuple[Any, ...]) -> bool:
        first = index[0]
        return len(index) == 1 and isinstance(first, TracedArray) and first.shape == self.shape[: first.ndim]

    def _refuse_a_mask(self, index: tuple[Any, ...]) -> None:
        """Traced flags are numbers like any other, so a mask is known by its shape or by its comparisons."""
        arrays = {axis: item.cells for axis, item in enumerate(index) if isinstance(item, TracedArray)}
        for axis, cells in arrays.items():
            fits = len(arrays) == 1 and cells.shape == self.shape[axis : axis + cells.ndim]
            is_plain = all(map(is_flag, cells.flat)) and constants_of(cells) is None
            if is_plain or (fits and may_be_flags(cells)):
                raise FormulaError(
                    "A traced mask would pick a varying number of entries. Write np.where(mask, a, 0) for "
                    "a[mask], and a[mask != 0] = 1 to assign. If it holds places, write a[places.astype(int)]."
                )

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator[Any]:
        return map(_wrapped, self.cells)

    def __bool__(self) -> NoReturn:
        raise FormulaError("A Python `if` cannot be traced. Write np.where(flags.any(), a, b).")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.cells.astype(dtype or object)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in _METHODS.split():
            raise AttributeError(f"A traced array has no attribute {name!r}")
        return partial(getattr(np, name), self)

    def __deepcopy__(self, memo: Any = None) -> "TracedArray":
        return TracedArray(self.cells.copy())

    __copy__ = __deepcopy__

    def __repr__(self) -> str:
        return f"a traced array of shape {self.shape}"

    def __str__(self) -> str:
        if DRAWING.get():
            raise FormulaError(NO_STRING)
        return repr(self)

    @property
    def T(self) -> "TracedArray":
        return TracedArray(self.cells.T)

    def transpose(self, *axes: Any) -> Any:
        return _wrapped(self.cells.transpose(*axes))

    def reshape(self, *shape: Any) -> Any:
        return _wrapped(self.cells.reshape(*shape))

    def tolist(self) -> Any:
        return self.cells.tolist()

    def flatten(self) -> "TracedArray":
        return TracedArray(self.cells.flatten())

    def astype(self, dtype: Any) -> Any:
        return _wrapped(cells_of([cell.astype(dtype) for cell in self.cells.flat]).reshape(self.shape))


def _ufunc(ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
    (out,), name = options.pop("out", (None,)), ufunc.__name__
    if method in ("reduce", "accumulate"):
        options.setdefault("axis", 0)
        cells = (reduced if method == "reduce" else accumulated)(name, *args, **options)
    elif method != "__call__" or options:
        raise FormulaError(f"np.{name} cannot be traced with {', '.join(options) or method}.")
    elif name == "matmul":
        cells = cells_of(np.matmul(*map(cells_of, args)))
    elif name == "divmod":
        return tuple(_wrapped(elementwise(part, *args)) for part in ("floor_divide", "remainder"))
    elif name.startswith("bitwise"):
        cells = bitwise(name, *args)
    else:
        cells = elementwise(name, *args)
    if isinstance(out, TracedArray) and out.origin:
        whole, index = out.origin
        whole[index] = cells
        return whole[index]
    if isinstance(out, TracedArray) and out.cells.flags.writeable:
        out.cells[...] = cells
        return out
    return _wrapped(cells)  # `+=` on anything else rebinds its name


def _function(function: Any, args: Any, options: Any) -> Any:
    name = function.__name__
    if name in FUNCTIONS:
        return _wrapped(FUNCTIONS[name](*args, **options))
    if name in JOINS:
        return _wrapped(function([cells_of(part) for part in args[0]], *args[1:], **options))
    if name not in AS_THEY_ARE:
        raise FormulaError(f"np.{name} cannot be traced. Write it with np.where, arithmetic and reductions.")
    count = AS_THEY_ARE[name]
    options = {key: _bare(option) for key, option in options.items()}
    return _wrapped(function(*map(cells_of, args[:count]), *map(_bare, args[count:]), **options))


def _bare(value: Any) -> Any:
    """As cells if it is traced, or NumPy would hand the call back."""
    return cells_of(value) if isinstance(value, Symbol | TracedArray) else value


def _wrapped(result: Any) -> Any:
    """Cells as a traced array, or as one symbol if they have no axis."""
    if isinstance(result, list):
        return [_wrapped(part) for part in result]
    if not isinstance(result, np.ndarray):
        return result
    cells = result if all(isinstance(cell, Symbol) for cell in result.flat) else cells_of(result)
    return TracedArray(cells) if cells.ndim else cells[()]


def _is_traced(item: Any) -> bool:
    if isinstance(item, slice) and any(map(_is_traced, (item.start, item.stop, item.step))):
        raise FormulaError("A slice cannot have a traced end. For a[i : i + 3], write a[i + np.arange(3)].")
    if isinstance(item, list | tuple):
        return any(map(_is_traced, item))
    return isinstance(item, Symbol | TracedArray) or (isinstance(item, np.ndarray) and item.dtype == object)


@contextmanager
def allowing_arrays() -> Iterator[None]:
    """Within this, a symbol that meets an array gives a traced array. Elsewhere that is a mistake."""
    token = ARRAYS.set(ArrayCalls(_ufunc, _function, itertools.count()))
    try:
        yield
    finally:
        ARRAYS.reset(token)


def array(values: Any) -> Any:
    """A new array that, in a simulator, can hold traced numbers and take traced indices. Elsewhere it is NumPy's.

    >>> array([[1, 2], [3, 4]])[1, 0].item()
    3.0
    """
    return _wrapped(cells_of(values).copy()) if ARRAYS.get() else np.array(values, np.float64)


def lookup(table: Any, *indices: Any) -> Any:
    """`table[i, j]` for indices that may be traced, which NumPy's own arrays cannot take.

    An index is rounded down, and a negative one counts from the end. Past either end it gives the nearest entry.

    >>> lookup([[1, 2], [3, 4]], -1, 7.5).item()
    4.0
    """
    if all(isinstance(index, slice) for index in indices):
        raise InputError("lookup takes a table and one or more indices, as in sg.lookup(table, row, column).")
    is_traced = _is_traced(table) or any(map(_is_traced, indices))
    if is_traced and not ARRAYS.get():
        raise FormulaError("sg.lookup is for simulators. Elsewhere, choose with np.where.")
    found = indexing.read(cells_of(table) if _is_traced(table) else np.asarray(table, np.float64), indices)
    return _wrapped(found) if is_traced else np.asarray(constants_of(found))[()]
