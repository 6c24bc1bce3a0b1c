"""Folding a formula down the rows of a table, for the statistics of its columns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.formula import Formula
from sengi.kernels.codegen.elementary import evaluate
from sengi.kernels.codegen.emitter import Emitter, Variable
from sengi.kernels.codegen.linking import routine
from sengi.kernels.program import Program
from sengi.kernels.routines.elementwise import traced

_ROWS = 8  # that are folded in registers, before the next columns have their turn


def fold(function: Callable[..., tuple[Any, ...]], rows: Array, weights: Array, memory: Array) -> None:
    """For each row in turn, put `function(row, weight, *memory)` into the first rows of `memory`, which is doubles."""
    if (*weights.shape, *memory.shape[1:]) != rows.shape or memory.dtype != np.float64:
        raise ValueError("A fold takes a weight for each row, and doubles for each column.")
    if not all(a.flags.c_contiguous and a.dtype in (np.float32, np.float64) for a in (rows, weights, memory)):
        raise ValueError("A fold takes contiguous floats.")
    program, formula = Program(), traced(function, 2 + len(memory))
    code = routine(_fold, np.float64, formula, rows.itemsize, weights.itemsize)
    program.call(code, [*rows.shape, rows, weights, memory], rows.size)
    program.run()


def _fold(emit: Emitter, formula: Formula, size: int, weight_size: int) -> None:
    rows, columns, data, weights, memory = emit.arguments(5)
    for first in emit.range(rows, _ROWS):
        for column, count in emit.vectors(columns):
            places = [memory + 8 * (i * columns + column) for i in range(formula.inputs - 2)]
            kept = [Variable(emit.load(place, count)) for place in places]
            for row in emit.advance(Variable(first), rows.intrinsic("smin", first + _ROWS), 1):
                cell = data + size * (row * columns + column)
                emit.prefetch(cell + size * _ROWS * columns)
                value = emit.load(cell, count, size)
                weight = emit.broadcast(weights + weight_size * row, weight_size)
                results = evaluate(formula, [value, weight, *(v.value for v in kept)], emit.zero)
                for variable, result in zip(kept, results, strict=False):
                    variable.value = result
            for place, variable in zip(places[: len(formula.outputs)], kept, strict=False):
                emit.store(place, variable.value, count)
