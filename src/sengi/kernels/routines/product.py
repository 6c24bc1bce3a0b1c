"""Planning a matrix product: the cheapest routine that the operands' layout allows."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from sengi.formula import Formula
from sengi.kernels.buffers import Matrix
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.target import lanes
from sengi.kernels.program import Program
from sengi.kernels.routines.gather import transposing_cost, with_contiguous_rows
from sengi.kernels.routines.tiles import dot_product, strips, tallest_tiles, tiled_product

# The usual ways for a product to meet what its output already holds.
REPLACE = Formula.of(lambda product, old: product, 2)
ADD = Formula.of(lambda product, old: old + product, 2)
MULTIPLY = Formula.of(lambda product, old: old * product, 2)


def multiply(
    program: Program,
    out: Matrix,
    left: Matrix,
    right: Matrix,
    finish: Formula = REPLACE,
    *further: Matrix,
    in_order: bool = False,
) -> None:
    """Add `out, *further = finish(left @ right, out)` to the program.

    With `in_order` each sum is taken term by term, so the result is the same in every layout, to the bit.
    """
    outs = out, *further
    if any((*o.shape, left.shape[1]) != (left.shape[0], right.shape[1], right.shape[0]) for o in outs):
        raise ValueError(f"Cannot put a product of {left.shape} and {right.shape} into {out.shape}.")
    if any(matrix.dtype != out.dtype for matrix in (left, right, *further)):
        raise ValueError("The operands of a product must have one type.")
    if len(outs) != len(finish.outputs):
        raise ValueError("The outputs of a product do not match its formula.")
    cost, plan = min(_plans(outs, left, right, in_order), key=lambda option: option[0])
    plan(program, finish, cost)


def _plans(
    outs: Sequence[Matrix], left: Matrix, right: Matrix, in_order: bool
) -> Iterator[tuple[float, Callable[[Program, Formula, float], None]]]:
    """Each possible way, with its cost in cycles."""
    width, depth = lanes(left.dtype), left.shape[1]
    for cs, a, b in ((outs, left, right), ([out.T for out in outs], right.T, left.T)):
        if all(c.has_contiguous_rows for c in cs):
            cost = a.shape[0] * math.ceil(b.shape[1] / width) * (depth / 2 + 1)
            if b.has_contiguous_rows:
                yield cost, partial(_by_tiles, cs, a, b)
            elif b.has_contiguous_columns:
                yield cost + transposing_cost(b), partial(_by_tiles, cs, a, b)
    if len(outs) == 1 and not in_order and left.has_contiguous_rows and right.has_contiguous_columns:
        cost = math.prod(outs[0].shape) * (math.ceil(depth / width) + 3)
        yield cost, partial(_by_dots, outs[0], left, right)


def _by_tiles(
    outs: Sequence[Matrix], left: Matrix, right: Matrix, program: Program, finish: Formula, cost: float
) -> None:
    right = with_contiguous_rows(program, right)
    (rows, depth), columns = left.shape, right.shape[1]
    table = strips(rows, math.ceil(columns / lanes(left.dtype)), tallest_tiles())
    arguments: list[Any] = [columns, depth, left.rows, left.columns, right.starts(), len(table), table]
    arguments += [out.starts() for out in outs]
    program.call(routine(tiled_product, left.dtype, finish), arguments, cost, (outs, left, right))


def _by_dots(
    out: Matrix, left: Matrix, right: Matrix, program: Program, finish: Formula, cost: float
) -> None:
    arguments: list[Any] = [*out.shape, left.shape[1], out.rows, out.columns, left.starts(), right.T.starts()]
    program.call(routine(dot_product, out.dtype, finish), arguments, cost, (out, left, right))
