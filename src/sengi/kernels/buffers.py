"""Memory for the routines, and matrices that describe it by tables of addresses."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from sengi.checks import Array
from sengi.kernels.codegen.target import WIDEST_VECTOR, lanes

_LINE = 64  # bytes in a cache line
_pointer_at = ctypes.c_size_t.from_address


def address(array: Array) -> int:
    """`array.ctypes.data`, ten times as fast. In NumPy's C interface that pointer follows the object's header."""
    return _pointer_at(id(array) + object.__basicsize__).value


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def allocate(shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line. A vector that starts anywhere in them may be read whole."""
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 2 * WIDEST_VECTOR, np.uint8)
    return np.ndarray(shape, dtype, memory, -address(memory) % WIDEST_VECTOR)


def copy_of(array: Array) -> Array:
    """A copy in memory from `allocate`."""
    copy = allocate(array.shape, array.dtype)
    copy[...] = array
    return copy


def allocate_rows(rows: int, columns: int, dtype: DTypeLike) -> Array:
    """A matrix whose rows each start on a vector. A single column is contiguous instead.

    Long rows are an odd number of cache lines apart, so that a column does not crowd into part of the cache.
    """
    line = _LINE // np.dtype(dtype).itemsize
    pitch = 1 if columns == 1 else round_up(columns, lanes(dtype))
    if pitch > 4 * line:
        pitch = (-(-pitch // line) | 1) * line
    return allocate((rows, pitch), dtype)[:, :columns]


def allocate_stack(count: int, rows: int, columns: int, dtype: DTypeLike) -> Array:
    """Several matrices as from `allocate_rows`, one after another."""
    return allocate_rows(count * rows, columns, dtype).reshape(count, rows, columns)


def check_readable_by_vectors(array: Array) -> None:
    """Refuse memory that does not have the slack at its end that `allocate` leaves."""
    memory = array
    while isinstance(memory.base, np.ndarray):
        memory = memory.base
    end = address(array)
    for count, step in zip(array.shape, array.strides, strict=True):
        end += (count - 1) * step if step > 0 else 0
    if end + WIDEST_VECTOR > address(memory) + memory.nbytes:
        raise ValueError("A routine would read past this array. Take it from allocate().")


class Matrix(NamedTuple):
    """A matrix whose element (i, j) lies at the address rows[i] + columns[j].

    That covers a transpose, and rows stacked from several buffers at several lags, with no copy.
    """

    rows: Array
    columns: Array
    views: tuple[Array, ...]
    shape: tuple[int, int]
    has_contiguous_rows: bool
    has_contiguous_columns: bool

    @classmethod
    def of(cls, *views: Array) -> "Matrix":
        """The rows of 2-D arrays, one array below another."""
        width, step = views[0].shape[1], views[0].strides[1]
        for view in views:
            if (
                view.dtype != views[0].dtype
                or view.shape[1] != width
                or (width > 1 and view.strides[1] != step)
            ):
                raise ValueError("The parts of a matrix must have the same type and the same columns.")
            check_readable_by_vectors(view)
        starts = [_steps(address(view), view.strides[0], len(view)) for view in views]
        rows, size = starts[0] if len(starts) == 1 else np.concatenate(starts), views[0].itemsize
        along = width < 2 or step == size
        down = len(rows) < 2 or (rows[1] - rows[0] == size and bool((rows[1:] - rows[:-1] == size).all()))
        return cls(rows, _steps(0, step, width), views, (len(rows), width), along, down)

    @classmethod
    def of_rows(cls, matrices: Sequence["Matrix"], picks: Sequence[Array]) -> "Matrix":
        """Some rows of each of several matrices, in any order and as often as they are picked."""
        whole = cls.of(*(view for matrix in matrices for view in matrix.views))
        rows = np.concatenate([matrix.rows[chosen] for matrix, chosen in zip(matrices, picks, strict=True)])
        return whole._replace(rows=rows, shape=(len(rows), whole.shape[1]), has_contiguous_columns=False)

    @property
    def T(self) -> "Matrix":
        rows, columns, views, shape, along, down = self
        return Matrix(columns, rows, views, shape[::-1], down, along)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.views[0].dtype

    def starts(self) -> Array:
        """The address of each row's first element."""
        return self.rows + self.columns[0]


def _steps(start: int, step: int, count: int) -> Array:
    if not step:
        return np.full(count, start, np.int64)
    return np.arange(start, start + count * step, step, dtype=np.int64)
