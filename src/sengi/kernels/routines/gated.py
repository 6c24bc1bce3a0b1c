"""A product that outruns the multiply-add units, for the ReLU layer below a single output.

That layer's delta is weight[j] · gate[j, n] · error[n], and each gate is 0 or 1. So four terms of a sum over
it can take only 16 values, which fit a vector, and one permutation looks them up for all its lanes.
With AVX2 they are three terms and 8 values.
This is the method of the Four Russians (Arlazarov, Dinic, Kronrod and Faradzev 1970).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.formula import Formula
from sengi.kernels.buffers import Matrix, allocate_rows, check_readable_by_vectors
from sengi.kernels.codegen.emitter import Emitter, Variable
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.target import lanes, target
from sengi.kernels.codegen.values import Value, call
from sengi.kernels.program import Program
from sengi.kernels.routines.gather import with_contiguous_rows
from sengi.kernels.routines.tiles import each_tile, strips

_PERMUTATIONS = {512: "llvm.x86.avx512.permvar.sf.512", 256: "llvm.x86.avx2.permps"}
_SLOW_TO_PERMUTE = "bdver4", "znver1", "znver2", "znver3"  # they take two cycles or more for each vector
_TALLEST = {512: (4, 4, 4, 4, 3, 3, 2, 2), 256: (4, 3, 2, 2, 1, 1, 1, 1)}
_LEAST_GATES, _LEAST_INPUTS = 24, 8  # the first counts both rows and columns


class Gated(NamedTuple):
    """The matrix down[i] · across[j] where gates[i, j] > 0, and zero elsewhere. The vectors are contiguous."""

    down: Array
    gates: Matrix
    across: Array

    @property
    def T(self) -> "Gated":
        return Gated(self.across, self.gates.T, self.down)


def is_worth_gating(gates: Array, inputs: int) -> bool:
    """Whether this is the quicker way for a layer with so many inputs. It needs float32, and AVX2 or more."""
    is_able = (
        gates.dtype == np.float32 and target().bits in _PERMUTATIONS and target().cpu not in _SLOW_TO_PERMUTE
    )
    return is_able and min(gates.shape) >= _LEAST_GATES and inputs >= _LEAST_INPUTS


def _group_size() -> int:
    return lanes(np.float32).bit_length() - 1


def multiply_gated(program: Program, out: Matrix, left: Matrix, right: Gated, finish: Formula) -> None:
    """Add `out = finish(left @ right, out)` to the program, for `out` and `left` with contiguous rows."""
    (down, gates, across), (rows, depth), columns = right, left.shape, out.shape[1]
    if (out.shape[0], *gates.shape, len(down), len(across)) != (rows, depth, columns, depth, columns):
        raise ValueError(f"Cannot put a product of {left.shape} and {gates.shape} into {out.shape}.")
    if depth < 4 or not (
        out.has_contiguous_rows and left.has_contiguous_rows and down.strides == across.strides == (4,)
    ):
        raise ValueError("A gated product takes contiguous rows of float32, with four terms or more.")
    for factors in (down, across):
        check_readable_by_vectors(factors)
    gates = with_contiguous_rows(program, gates)

    width, terms = lanes(np.float32), _group_size()
    groups, vectors = math.ceil(depth / terms), math.ceil(columns / width)
    scratch = allocate_rows(groups, (terms + vectors) * width, np.float32)  # each group's bases and picks
    shared: list[Any] = [depth, groups, columns, scratch, scratch.strides[0]]
    program.call(routine(_pack), [*shared, gates.starts(), down], depth * vectors, gates)
    table = strips(rows, vectors, _TALLEST[target().bits])
    arguments = [*shared, left.starts(), across, len(table), table, out.starts()]
    program.call(
        routine(_gated_product, np.float32, finish), arguments, 1.3 * rows * vectors * groups, (out, left)
    )


def _terms(group: Value, depth: Value) -> list[Value]:
    """The terms of the sum in a group. The last group may overlap the one before it."""
    size = _group_size()
    first = (group * size).intrinsic("smin", depth - size)
    return [first + bit for bit in range(size)]


def _pack(emit: Emitter) -> None:
    """For each group: a basis vector for each term, which holds its factor in the lanes whose number has
    its bit; and then the picks, in which each column's gates are the bits of a lane's number."""
    depth, groups, columns, scratch, pitch, gates, down = emit.arguments(7)
    size, vector = _group_size(), 4 * emit.lanes
    for group in emit.range(groups):
        bases, terms = scratch + group * pitch, list(enumerate(_terms(group, depth)))
        for bit, term in terms:
            has_bit = (emit.lane_numbers() & 1 << bit) > 0
            emit.store(bases + bit * vector, has_bit.select(emit.broadcast(down + 4 * term), 0))
        rows = [emit.entry(gates, term) for _, term in terms]
        # A term that the group before has counted is worth nothing.
        worths = [(term < group * size).select(0, emit.zero.like(2**bit)) for bit, term in terms]
        for column in emit.range(columns, emit.lanes):
            picks = emit.zero + 2**23  # whose low bits hold the whole numbers that are added to it
            for row, worth in zip(rows, worths, strict=True):
                picks = (emit.load(row + 4 * column) > 0).select(picks + worth, picks)
            emit.store(bases + size * vector + 4 * column, picks)


def _gated_product(emit: Emitter, finish: Formula) -> None:
    """For each row of `left` and each group, add the bases up into a table of all their sums, and pick from it."""
    depth, groups, columns, scratch, pitch, left, across = emit.arguments(7)
    size, vector = _group_size(), 4 * emit.lanes

    def products(row: Value, height: int, offsets: list[Value]) -> list[list[Value]]:
        starts = [emit.entry(left, row + i) for i in range(height)]
        sums = [[Variable(emit.zero) for _ in offsets] for _ in starts]
        for group in emit.range(groups):
            packed, terms = scratch + group * pitch, _terms(group, depth)
            bases = [emit.load(packed + bit * vector) for bit in range(size)]
            picks = [emit.integers(packed + size * vector + offset) for offset in offsets]
            for start, row_sums in zip(starts, sums, strict=True):
                table = emit.zero
                for term, basis in zip(terms, bases, strict=True):
                    table = emit.broadcast(start + 4 * term).times_plus(basis, table)
                for total, pick in zip(row_sums, picks, strict=True):
                    total.value += _looked_up(table, pick)
        scales = [emit.load(across + offset) for offset in offsets]
        return [[total.value * scale for total, scale in zip(row, scales, strict=True)] for row in sums]

    each_tile(emit, columns, _TALLEST[target().bits], products, finish)


def _looked_up(table: Value, picks: Value) -> Value:
    return table.wrap(call(table.builder, _PERMUTATIONS[target().bits], table.type, [table.raw, picks.raw]))
