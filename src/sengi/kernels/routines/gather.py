"""Turning rows into columns, a square of vectors at a time.

Users' data has a row for each sample, while the kernels give each sample a lane.
"""

import math
from contextlib import nullcontext

import numpy as np

from sengi.checks import Array
from sengi.kernels.buffers import Matrix, allocate_rows, check_readable_by_vectors
from sengi.kernels.codegen.emitter import Emitter, Variable
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.target import lanes
from sengi.kernels.codegen.values import Value, joined
from sengi.kernels.program import Program


def gather(program: Program, out: Matrix, data: Array, picks: Array) -> None:
    """At tick t, fill column i of `out` with the numbers that start at row picks[t, i] of `data`.

    A column longer than a row runs on into the next rows, which is how a delay window is read.
    Whoever fills `picks` keeps those windows inside `data`.
    """
    if not (data.flags.c_contiguous and data.dtype == out.dtype):
        raise ValueError("Rows are gathered from contiguous data of the working type.")
    if (
        picks.dtype != np.int32
        or picks.shape[1] != out.shape[1]
        or (picks.shape[1] > 1 and picks.strides[1] != 4)
    ):
        raise ValueError("A gather takes a contiguous row of 32-bit indices for each tick.")
    check_readable_by_vectors(data)
    _add(program, out, [data, data.strides[0], picks, picks.strides[0]], 32, (), len(picks))


def transpose(program: Program, out: Matrix, source: Matrix) -> None:
    """Copy the transpose of `source` into `out`."""
    if out.shape != source.T.shape or out.dtype != source.dtype or not source.has_contiguous_rows:
        raise ValueError(f"Cannot transpose {source.shape} into {out.shape}.")
    # With a base of 0 and a pitch of 1 the picks are addresses, and they are the same at every tick.
    _add(program, out, [0, 1, source.starts(), 0], 64, source, math.inf)


def with_contiguous_rows(program: Program, matrix: Matrix) -> Matrix:
    """The matrix itself, or if only its columns are contiguous, a copy that the program makes."""
    if matrix.has_contiguous_rows:
        return matrix
    copy = Matrix.of(allocate_rows(*matrix.shape, matrix.dtype))
    transpose(program, copy, matrix.T)
    return copy


def transposing_cost(out: Matrix) -> float:
    width = lanes(out.dtype)
    return math.ceil(out.shape[1] / width) * (2.0 * out.shape[0] + width)


def _add(
    program: Program, out: Matrix, source: list[int | Array], bits: int, keep: object, ticks: float
) -> None:
    """`source` is the base, the pitch, the picks of so many `bits`, and the bytes from one tick's to the next."""
    if not out.has_contiguous_rows:
        raise ValueError("A transpose writes contiguous rows.")
    arguments = [*out.shape, out.starts(), *source]
    write = _gather_one if out.shape[0] == 1 else _gather
    program.call(routine(write, out.dtype, bits), arguments, transposing_cost(out), (out, keep), ticks)


def _gather_one(emit: Emitter, index_bits: int) -> None:
    """`_gather` for a single row, as a target often is, which has nothing to turn."""
    _, count, out, base, pitch, picks, picks_per_tick = emit.arguments(7)
    picks, row, done = picks + emit.tick * picks_per_tick, emit.entry(out, 0), Variable(emit.integer(0))
    for run in (8, 1):
        for first in emit.advance(done, count - (run - 1), run):
            for i in (first + i for i in range(run)):
                emit.store(row + i * emit.size, emit.scalar(base + pitch * emit.entry(picks, i, index_bits)))


def _gather(emit: Emitter, index_bits: int) -> None:
    """out[j, i] = the j-th number from the address base + pitch · picks[tick, i].

    Rows are read a vector at a time, and what is left of them in ever shorter pieces, which share a vector.
    """
    length, count, out, base, pitch, picks, picks_per_tick = emit.arguments(7)
    picks += emit.tick * picks_per_tick

    def start_of(number: Value) -> Value:
        return base + pitch * emit.entry(picks, number, index_bits)

    def prefetch_after(first: Value, j: Value) -> None:
        """Shuffled rows come from far memory, so ask for the next square while this one is turned."""
        following = (first + 2 * emit.lanes <= count).select(first + emit.lanes, count - emit.lanes)
        for lane in range(emit.lanes):
            emit.prefetch(start_of(following + lane) + j * emit.size)

    for first, partial in emit.vectors(count):
        numbers = [first + lane for lane in range(emit.lanes)]
        if partial is not None:  # past the last row, read that row again; those lanes are not stored
            numbers = [(number < count).select(number, count - 1) for number in numbers]
        starts = [start_of(number) for number in numbers]
        position = Variable(emit.integer(0))
        for piece in (emit.lanes >> power for power in range(emit.lanes.bit_length())):
            # A piece is taken if more than half of it is wanted, so only its later rows need a test.
            for j in emit.advance(position, length - piece // 2, piece):
                if piece == emit.lanes and partial is None and index_bits == 32:
                    prefetch_after(first, j)
                pieces = [emit.piece(start + j * emit.size, piece) for start in starts]
                for row, vector in enumerate(_transposed([joined(pieces[i::piece]) for i in range(piece)])):
                    with emit.when(j + row < length) if row > piece // 2 else nullcontext():
                        emit.store(emit.entry(out, j + row) + first * emit.size, vector, partial)


def _transposed(rows: list[Value]) -> list[Value]:
    """Transpose each square of lanes, by swapping its off-diagonal blocks of each size in turn."""
    width = rows[0].lanes
    for block in (1 << power for power in range(len(rows).bit_length() - 1)):
        upper = [lane + width - block if lane & block else lane for lane in range(width)]
        lower = [lane + width if lane & block else lane + block for lane in range(width)]
        rows = [
            rows[row - block].shuffle(vector, lower)
            if row & block
            else vector.shuffle(rows[row + block], upper)
            for row, vector in enumerate(rows)
        ]
    return rows
