"""What products of bfloat16 with float32 sums would gain on the large shapes. It needs AVX-512 BF16.

sengi has no such option. Here its tiles are swapped for ones that take two terms at a time, from operands
that are rounded and paired before each product.
"""

import common  # isort: skip

import math
import statistics
from unittest import mock

import numpy as np
import peers
from llvmlite import ir
from training import EPOCHS, ROWS, SHAPES, job_for, name_of, perceptron, rmse

from sengi.kernels.buffers import Matrix, allocate, allocate_rows
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.values import call
from sengi.kernels.routines import product, tiles
from sengi.kernels.routines.gather import with_contiguous_rows

_LEAST = 32  # a product with fewer rows or terms stays in float32
_by_tiles = product._by_tiles


class _Pairs(ir.Type):
    """A vector of 32 bfloat16, which llvmlite has no name for."""

    def _to_string(self):
        return "<32 x bfloat>"

    def __eq__(self, other):
        return isinstance(other, _Pairs)

    __hash__ = object.__hash__


def _rounded(low, high):
    name = "llvm.x86.avx512bf16.cvtne2ps2bf16.512"
    return low.builder.bitcast(call(low.builder, name, _Pairs(), [high.raw, low.raw]), low.type)


def _pair_rows(emit):
    """Each two rows become one, rounded to the nearest."""
    rows, columns, source, out = emit.arguments(4)
    for row in emit.range(rows):
        low, high, to = emit.entry(source, 2 * row), emit.entry(source, 2 * row + 1), emit.entry(out, row)
        for column in emit.range(columns, emit.lanes):
            a, b = (emit.integers(start + 4 * column) + 0x8000 for start in (low, high))
            emit.store(to + 4 * column, a.shift_right_unsigned(16) | (b & -0x10000))


def _pair_columns(emit):
    rows, columns, source, out = emit.arguments(4)
    for row in emit.range(rows):
        start, to = emit.entry(source, row), emit.entry(out, row)
        for column in emit.range(columns, 2 * emit.lanes):
            low, high = (emit.load(start + 4 * (column + i), columns - column - i) for i in (0, emit.lanes))
            emit.store(to + 2 * column, low.wrap(_rounded(low, high)))


def _paired(program, matrix):
    """A matrix with half as many rows, each of pairs."""
    half, columns = math.ceil(matrix.shape[0] / 2), matrix.shape[1]
    if matrix.has_contiguous_rows:
        out, zeros = Matrix.of(allocate_rows(half, columns, "f")), Matrix.of(allocate((1, columns), "f"))
        starts = np.append(matrix.starts(), zeros.starts())
        program.call(routine(_pair_rows), [half, columns, starts, out.starts()], 0, (matrix, out, zeros))
        return out
    out = Matrix.of(allocate_rows(columns, half, "f"))
    program.call(routine(_pair_columns), [*matrix.T.shape, matrix.T.starts(), out.starts()], 0, (matrix, out))
    return out.T


def _paired_product(emit, finish):
    def two_terms(self, factor, total):
        pairs = [emit.builder.bitcast(value.raw, _Pairs()) for value in (self, factor)]
        return total.wrap(
            call(emit.builder, "llvm.x86.avx512bf16.dpbf16ps.512", total.type, [total.raw, *pairs])
        )

    with mock.patch.object(type(emit.zero), "times_plus", two_terms):
        tiles.tiled_product(emit, finish)


def _by_paired_tiles(outs, left, right, program, finish, cost):
    if min(left.shape) < _LEAST:
        return _by_tiles(outs, left, right, program, finish, cost)
    left, right = _paired(program, left.T).T, with_contiguous_rows(program, _paired(program, right))
    with mock.patch.object(product, "tiled_product", _paired_product):
        return _by_tiles(outs, left, right, program, finish, cost)


def large_shapes():
    common.header("layers, batch", "float32", "bfloat16", "gain")
    gains = []
    for activation in ("relu", "silu"):
        for sizes, batch in SHAPES[-3:]:
            job, X, Y = job_for(perceptron(sizes, activation), batch)
            train = peers.with_sengi(job)
            trains = {
                "float32": train,
                "bfloat16": mock.patch.object(product, "_by_tiles", _by_paired_tiles)(train),
            }
            times = common.race(trains, 3)
            gains.append(times["float32"] / times["bfloat16"])
            cells = (
                f"{times[n] * 1e6 / (EPOCHS * ROWS / batch):.0f} ({rmse(f()(X), Y):.3f})"
                for n, f in trains.items()
            )
            common.row(f"{name_of(sizes, batch)}, {activation}", *cells, f"{gains[-1]:.2f}×")
    common.row("geometric mean", "", "", f"{statistics.geometric_mean(gains):.2f}×")


if __name__ == "__main__":
    common.run(large_shapes)
