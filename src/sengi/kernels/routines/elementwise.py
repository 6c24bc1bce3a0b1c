"""Running a formula over buffers: activations, losses, update rules and scaling all go through here."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sengi.checks import Array
from sengi.formula import Formula
from sengi.formula.primitives import SERIES
from sengi.kernels.codegen.elementary import evaluate
from sengi.kernels.codegen.emitter import Emitter, Variable
from sengi.kernels.codegen.linking import routine
from sengi.kernels.codegen.target import lanes, target
from sengi.kernels.codegen.values import Value, joined, sums_of
from sengi.kernels.program import Program


class _Kind(NamedTuple):
    """What a routine knows of an operand when it is compiled."""

    size: int  # of a number, in bytes
    per_row: bool  # one number stands for the whole row


class _Form(NamedTuple):
    """All of an operand but its address."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]


class _Loop(NamedTuple):
    routine: int
    dtype: np.dtype[Any]
    arguments: tuple[int, ...]  # the rows, the columns, and each operand's strides by tick and by row
    cost: float
    ticks: float


_NO_TOTALS = np.zeros(0)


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
    operands, totals = (*inputs, *outputs), _NO_TOTALS if totals is None else totals
    if totals.dtype != np.float64:
        raise ValueError("Operands must be floats, and totals doubles.")
    forms = tuple([(a.shape, a.strides, a.dtype) if isinstance(a, np.ndarray) else None for a in operands])
    if loop := _loop(function, forms, len(inputs), len(totals)):
        arrays = [a if isinstance(a, np.ndarray) else np.array(a, loop.dtype) for a in operands]
        program.call(loop.routine, [*loop.arguments, totals, *arrays], loop.cost, ticks=loop.ticks)


def _same(x: Any) -> Any:
    return x


def assign(program: Program, out: Array, source: Array | float) -> None:
    """Add `out[...] = source`. The two may overlap if `out` starts first."""
    elementwise(program, _same, [source], [out])


traced = lru_cache(maxsize=256)(Formula.of)


@lru_cache(maxsize=4096)
def _loop(
    function: Formula | Callable[..., Any], given: tuple[Any, ...], inputs: int, totals: int
) -> _Loop | None:
    """The loop over operands of these forms, of which a plain number has none. None if they are empty."""
    dtype = np.result_type(*(form[-1] for form in given if form))
    forms = [_Form(*form or ((), (), dtype)) for form in given]
    if any(0 in form.shape for form in forms):
        return None
    formula = function if isinstance(function, Formula) else traced(function, inputs)
    if (formula.inputs, len(formula.outputs)) != (inputs, len(forms) - inputs + totals):
        raise ValueError("The operands do not match the formula.")
    if not all(form.dtype in (np.float32, np.float64) for form in forms):
        raise ValueError("Operands must be floats, and totals doubles.")

    rows, columns, strides = _arrange(forms, inputs)
    kinds = tuple(_Kind(a.dtype.itemsize, not across) for a, (*_, across) in zip(forms, strides, strict=True))
    return _Loop(
        routine(_map, dtype, formula, kinds, totals),
        dtype,
        (rows, columns, *(step for steps in strides for step in steps[:2])),
        cost=rows * math.ceil(columns / lanes(dtype)) * (2 * len(formula.nodes) + len(forms)),
        ticks=min((form.shape[0] for form in forms if len(form.shape) == 3), default=math.inf),
    )


def _arrange(arrays: list[_Form], inputs: int) -> tuple[int, int, list[tuple[int, int, int]]]:
    """Rows and columns for the loops, as long along memory as possible, and each operand's three strides."""
    sizes = [a.dtype.itemsize for a in arrays]
    shapes = [(1, 1, *a.shape)[-2:] for a in arrays]
    rows, columns = np.broadcast_shapes(*shapes)
    ticks = [a.strides[0] if len(a.shape) == 3 else 0 for a in arrays]
    down, across = (
        [(0, 0, *a.strides)[axis] if shape[axis] > 1 else 0 for a, shape in zip(arrays, shapes, strict=True)]
        for axis in (-2, -1)
    )

    def by_vectors(steps: list[int]) -> bool:
        allowed = [(size, 0) if i < inputs else (size,) for i, size in enumerate(sizes)]
        return all(step in options for step, options in zip(steps, allowed, strict=True))

    if rows > 1 and by_vectors(down) and (columns == 1 or not by_vectors(across)):
        rows, columns, down, across = columns, rows, across, down
    elif columns == 1:
        across = sizes
    if not by_vectors(across):
        raise ValueError("The operands of a formula must be contiguous along one common axis.")
    if all(step == columns * unit for step, unit in zip(down, across, strict=True)):
        rows, columns = 1, rows * columns
    return rows, columns, list(zip(ticks, down, across, strict=True))


def _map(emit: Emitter, formula: Formula, kinds: tuple[_Kind, ...], totals: int) -> None:
    rows, columns = emit.arguments(2)
    strides = [emit.arguments(2) for _ in kinds]
    totals_address, *bases = emit.arguments(1 + len(kinds))
    sums = [Variable(emit.zero) for _ in range(totals)]
    first_output = formula.inputs
    for row in emit.range(rows):
        starts = [
            base + emit.tick * tick + row * down for base, (tick, down) in zip(bases, strides, strict=True)
        ]
        places = list(zip(starts, kinds, strict=True))
        readers = [_reader(emit, *place) for place in places[:first_output]]
        for group in emit.groups(columns, _abreast(formula)):
            inputs = [joined([read(*vector) for vector in group]) for read in readers]
            together = evaluate(formula, inputs, joined([emit.zero] * len(group)))
            for number, (column, count) in enumerate(group):
                results = [result.part(number, emit.lanes) for result in together]
                for (start, kind), result in zip(places[first_output:], results, strict=False):
                    emit.store(start + column * kind.size, result.to_float(8 * kind.size), count)
                for total, result in zip(sums, results[len(results) - totals :], strict=True):
                    total.value += result if count is None else emit.first_lanes(count).select(result, 0)
    for index, total in enumerate(sums):
        place = totals_address + 8 * index
        emit.store(place, emit.scalar(place, 8) + sums_of([total.value])[0].to_float(64))


def _reader(emit: Emitter, start: Value, kind: _Kind) -> Callable[[Value, Value | None], Value]:
    if kind.per_row:  # loaded outside the loop, so that LLVM lifts out whatever depends on such numbers alone
        number = emit.broadcast(start, kind.size)
        return lambda column, count: number
    return lambda column, count: emit.load(start + column * kind.size, count, kind.size)


def _abreast(formula: Formula) -> int:
    """An activation's lone series is one long chain of steps. Several vectors' chains fill each other's waits."""
    is_chain = formula.inputs == 1 and sum(node.op in SERIES for node in formula.nodes) == 1
    return target().registers // 8 if is_chain else 1
