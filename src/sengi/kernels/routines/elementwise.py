"""Running a formula over buffers: activations, losses, update rules and scaling all go through here."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.formula import Formula
from sengi.kernels.codegen.elementary import evaluate
from sengi.kernels.codegen.emitter import Emitter, Variable
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.target import lanes
from sengi.kernels.codegen.values import sums_of
from sengi.kernels.program import Program


class _Kind(NamedTuple):
    """What a routine knows of an operand when it is compiled."""

    size: int  # of a number, in bytes
    per_row: bool  # one number stands for the whole row


def elementwise(
    program: Program,
    function: Formula | Callable[..., Any],
    inputs: Sequence[Array | float],
    outputs: Sequence[Array] = (),
    totals: Array | None = None,
) -> None:
    """Add `outputs = function(*inputs)` to the program. Further results are summed into `totals`.

    Operands broadcast to (rows, columns), and one with a third, leading axis takes its slice for the
    tick. Rows run in order, so an output with a single row, if it is an input too, accumulates over them.
    The arithmetic is in the widest type among the arrays.
    """
    dtype = np.result_type(*(a for a in (*inputs, *outputs) if isinstance(a, np.ndarray)))
    arrays = [a if isinstance(a, np.ndarray) else np.array(a, dtype) for a in (*inputs, *outputs)]
    if not all(array.size for array in arrays):
        return
    formula = function if isinstance(function, Formula) else _traced(function, len(inputs))
    totals = np.zeros(0) if totals is None else totals
    if (formula.inputs, len(formula.outputs)) != (len(inputs), len(outputs) + len(totals)):
        raise ValueError("The operands do not match the formula.")
    if totals.dtype != np.float64 or not all(a.dtype in (np.float32, np.float64) for a in arrays):
        raise ValueError("Operands must be floats, and totals doubles.")

    rows, columns, strides = _arrange(arrays, len(inputs))
    kinds = tuple(_Kind(a.itemsize, not across) for a, (_, _, across) in zip(arrays, strides, strict=True))
    arguments: list[int | Array] = [rows, columns, totals]
    for array, (per_tick, per_row, _) in zip(arrays, strides, strict=True):
        arguments += [array, per_tick, per_row]
    program.call(
        routine(_map, dtype, formula, kinds, len(totals)),
        arguments,
        cost=rows * math.ceil(columns / lanes(dtype)) * (2 * len(formula.nodes) + len(arrays)),
        ticks=min((len(a) for a in arrays if a.ndim == 3), default=math.inf),
    )


def run_once(function: Callable[..., Any], *operands: Any) -> None:
    """Plan `elementwise` and run it at once."""
    program = Program()
    elementwise(program, function, *operands)
    program.run()


def _same(x: Any) -> Any:
    return x


def assign(program: Program, out: Array, source: Array | float) -> None:
    """Add `out[...] = source`. The two may overlap if `out` starts first."""
    elementwise(program, _same, [source], [out])


_traced = lru_cache(maxsize=256)(Formula.of)


def _arrange(arrays: list[Array], inputs: int) -> tuple[int, int, list[tuple[int, int, int]]]:
    """Rows and columns for the loops, as long along memory as possible, and each operand's three strides."""
    shapes = [(1, 1, *a.shape)[-2:] for a in arrays]
    rows, columns = np.broadcast_shapes(*shapes)
    ticks = [a.strides[0] if a.ndim == 3 else 0 for a in arrays]
    down, across = (
        [(0, 0, *a.strides)[axis] if shape[axis] > 1 else 0 for a, shape in zip(arrays, shapes, strict=True)]
        for axis in (-2, -1)
    )

    def by_vectors(steps: list[int]) -> bool:
        allowed = [(a.itemsize, 0) if i < inputs else (a.itemsize,) for i, a in enumerate(arrays)]
        return all(step in options for step, options in zip(steps, allowed, strict=True))

    if rows > 1 and by_vectors(down) and (columns == 1 or not by_vectors(across)):
        rows, columns, down, across = columns, rows, across, down
    elif columns == 1:
        across = [a.itemsize for a in arrays]
    if not by_vectors(across):
        raise ValueError("The operands of a formula must be contiguous along one common axis.")
    if all(step == columns * unit for step, unit in zip(down, across, strict=True)):
        rows, columns = 1, rows * columns
    return rows, columns, list(zip(ticks, down, across, strict=True))


def _map(emit: Emitter, formula: Formula, kinds: tuple[_Kind, ...], totals: int) -> None:
    rows, columns, totals_address = emit.arguments(3)
    operands = [emit.arguments(3) for _ in kinds]
    sums = [Variable(emit.zero) for _ in range(totals)]
    first_output = formula.inputs
    for row in emit.range(rows):
        starts = [base + emit.tick * per_tick + row * per_row for base, per_tick, per_row in operands]
        # Loaded outside the loop, so that LLVM lifts out whatever depends on these alone.
        fixed = {i: emit.broadcast(starts[i], kind.size) for i, kind in enumerate(kinds) if kind.per_row}
        for column, count in emit.vectors(columns):
            places = [
                (start + column * kind.size, kind.size) for start, kind in zip(starts, kinds, strict=True)
            ]
            inputs = [
                fixed[i] if i in fixed else emit.load(place, count, size)
                for i, (place, size) in enumerate(places[:first_output])
            ]
            results = evaluate(formula, inputs, emit.zero)
            for (place, size), result in zip(places[first_output:], results, strict=False):
                emit.store(place, result.to_float(8 * size), count)
            for total, result in zip(sums, results[len(results) - totals :], strict=True):
                total.value += result if count is None else emit.first_lanes(count).select(result, 0)
    for index, total in enumerate(sums):
        place = totals_address + 8 * index
        emit.store(place, emit.scalar(place, 8) + sums_of([total.value])[0].to_float(64))
