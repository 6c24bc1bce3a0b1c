"""The two routines that multiply matrices. Operands arrive as tables of addresses (see `Matrix`).

Each finishes a product with a formula of it and of what the output held, while it is still in registers.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from sengi.checks import Array
from sengi.formula import Formula
from sengi.kernels.codegen.elementary import evaluate
from sengi.kernels.codegen.emitter import Emitter, Variable
from sengi.kernels.codegen.target import lanes, target
from sengi.kernels.codegen.values import Value, sums_of

Heights: TypeAlias = tuple[int, ...]  # the greatest of a tile that is one vector wide, then two, and so on


def tallest_tiles() -> Heights:
    """A tile's sums, a row of the right operand and a broadcast must fit the vector registers, and the
    addresses of its rows the other registers."""
    if target().is_arm:  # which has 32 of each kind
        return 9, 9, 8, 6
    return (9, 9, 6, 6) if target().registers == 32 else (9, 6, 4)


def widest_tile(dtype: DTypeLike) -> int:
    """The number of columns that a product handles best, or any multiple of it."""
    return len(tallest_tiles()) * lanes(dtype)


def _shapes(tallest: Heights) -> list[tuple[int, int]]:
    return [(height + 1, width) for width, most in enumerate(tallest, 1) for height in range(most)]


@lru_cache(maxsize=1024)
def strips(rows: int, vectors: int, tallest: Heights) -> Array:
    """Cover an output with tiles: for each strip of like ones, their shape, vector, first row and last.

    The tiles are as nearly equal as can be, since one with fewer than eight sums leaves the processor waiting.
    """
    shapes = _shapes(tallest)
    table = [
        (shapes.index((height, width)), vector, top, bottom)
        for width, left, right in _equal_parts(vectors, len(tallest))
        for vector in range(left, right, width)
        for height, top, bottom in _equal_parts(rows, tallest[width - 1])
    ]
    return np.array(table, np.int64)


def _equal_parts(length: int, most: int) -> list[tuple[int, int, int]]:
    """The size of the longer parts with where they start and stop, then the same for the shorter."""
    size, longer = divmod(length, max(1, -(-length // most)))
    middle = longer * (size + 1)
    return [part for part in ((size + 1, 0, middle), (size, middle, length)) if part[1] < part[2]]


def each_tile(
    emit: Emitter,
    columns: Value,
    tallest: Heights,
    products: Callable[[Value, int, list[Value]], list[list[Value]]],
    finish: Formula,
) -> None:
    """Finish and store `products(row, height, each vector's offset)` for every tile.

    The routine's last arguments are the number of `strips`, their table, and the rows of each output.
    """
    strip_count, table, *outputs = emit.arguments(2 + len(finish.outputs))

    def tile(row: Value, column: Value, height: int, width: int) -> None:
        offsets = [column * emit.size + j * emit.lanes * emit.size for j in range(width)]
        counts = [None] * (width - 1) + [columns - column - (width - 1) * emit.lanes]
        for i, row_products in enumerate(products(row, height, offsets)):
            out_rows = [emit.entry(out, row + i) for out in outputs]
            for product, offset, count in zip(row_products, offsets, counts, strict=True):
                results = evaluate(finish, [product, emit.load(out_rows[0] + offset, count)], emit.zero)
                for out_row, result in zip(out_rows, results, strict=True):
                    emit.store(out_row + offset, result, count)

    for strip in emit.range(strip_count):
        shape, vector, top, bottom = (emit.entry(table, 4 * strip + i) for i in range(4))
        for height, width in emit.switch(shape, _shapes(tallest)):
            for row in emit.advance(Variable(top), bottom, height):
                tile(row, vector * emit.lanes, height, width)


def tiled_product(emit: Emitter, finish: Formula) -> None:
    """out = finish(left · right, out), for `right` and each output of `finish` with contiguous rows.

    A tile of the output stays in registers while each element of `left` is broadcast against a few
    vectors of `right`. The last vector of a row of `right` is read whole, and its spare lanes are dropped.
    """
    columns, depth, left_rows, left_columns, right = emit.arguments(5)

    def products(row: Value, height: int, offsets: list[Value]) -> list[list[Value]]:
        starts = [emit.entry(left_rows, row + i) for i in range(height)]
        sums = [[Variable(emit.zero) for _ in offsets] for _ in starts]
        for k in emit.range(depth):
            across, right_row = emit.entry(left_columns, k), emit.entry(right, k)
            vectors = [emit.load(right_row + offset) for offset in offsets]
            for start, row_sums in zip(starts, sums, strict=True):
                factor = emit.broadcast(start + across)
                for total, vector in zip(row_sums, vectors, strict=True):
                    total.value = factor.times_plus(vector, total.value)
        return [[total.value for total in row_sums] for row_sums in sums]

    each_tile(emit, columns, tallest_tiles(), products, finish)


def dot_product(emit: Emitter, finish: Formula) -> None:
    """out = finish(left · right, out), for `left` with contiguous rows and `right` with contiguous columns.

    The vectors run along the sum, which suits an output much narrower than a vector.
    """
    rows, columns, depth, out_rows, out_columns, left, right = emit.arguments(7)

    def tile(row: Value, column: Value, height: int) -> None:
        starts = [emit.entry(left, row + i) for i in range(height)]
        right_column, sums = emit.entry(right, column), [Variable(emit.zero) for _ in starts]
        for k, count in emit.vectors(depth):
            factor = emit.load(right_column + k * emit.size, count)
            for start, total in zip(starts, sums, strict=True):
                total.value = emit.load(start + k * emit.size, count).times_plus(factor, total.value)
        across = emit.entry(out_columns, column)
        for i, product in enumerate(sums_of([total.value for total in sums])):
            place = emit.entry(out_rows, row + i) + across
            emit.store(place, evaluate(finish, [product, emit.scalar(place)], product)[0])

    for column in emit.range(columns):
        next_row = Variable(emit.integer(0))
        for height in (min(8, emit.lanes), 1):
            for row in emit.advance(next_row, rows - (height - 1), height):
                tile(row, column, height)
