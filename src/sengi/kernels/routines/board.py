"""Running a large formula in each lane of a block, on the rows of one buffer.

`elementwise` takes any operands, and finds each by its own address. Here every place is known when the formula
is compiled, and there is no partial vector, which halves the code and spares the registers.
"""

from collections.abc import Sequence

import numpy as np

from sengi.checks import Array
from sengi.formula import Formula
from sengi.kernels.codegen.elementary import evaluate
from sengi.kernels.codegen.emitter import Emitter, Variable
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.target import lanes
from sengi.kernels.codegen.values import sums_of
from sengi.kernels.program import Program

_MOST_INTERLEAVED = 2400  # cost of the code for all the vectors that are under way at once


def on_board(
    program: Program,
    formula: Formula,
    board: Array,
    reads: Sequence[int],
    writes: Sequence[int],
    total: Array | None = None,
) -> None:
    """Add `board[writes] = formula(*board[reads])`. The double `total` becomes the sum of the first row written."""
    if (formula.inputs, len(formula.outputs)) != (len(reads), len(writes)):
        raise ValueError("The rows do not match the formula.")
    if not board.flags.c_contiguous or board.shape[1] % lanes(board.dtype):
        raise ValueError("A board is contiguous rows of whole vectors.")
    if not all(0 <= row < len(board) for row in (*reads, *writes)):
        raise ValueError("A row is not on the board.")
    vectors = board.shape[1] // lanes(board.dtype)
    code = routine(_on_board, board.dtype, formula, tuple(reads), tuple(writes), vectors)
    cost = vectors * (2 * formula.cost + len(reads) + len(writes))
    program.call(code, [board, np.zeros(1) if total is None else total], cost)


def _on_board(
    emit: Emitter, formula: Formula, reads: tuple[int, ...], writes: tuple[int, ...], vectors: int
) -> None:
    """A short formula waits on its own results, so several vectors go through it side by side."""
    board, total = emit.arguments(2)
    together = max(
        n for n in (1, 2, 4) if n == 1 or (not vectors % n and n * formula.cost <= _MOST_INTERLEAVED)
    )
    width, pitch = together * emit.lanes, vectors * emit.lanes * emit.size
    zero = emit.zero.lane(0).spread(width)
    sums = Variable(zero)
    for start in emit.range(pitch, width * emit.size):
        inputs = [emit.piece(board + start + row * pitch, width) for row in reads]
        results = evaluate(formula, inputs, zero)
        for row, number, result in zip(writes, formula.outputs, results, strict=True):
            if number >= formula.inputs or reads[number] != row:
                emit.store(board + start + row * pitch, result)
        sums.value += results[0]
    emit.store(total, sums_of([sums.value])[0].to_float(64))
