"""An estimator's column encoding as ONNX nodes. They mirror the codes' `fill`, and `gaps`."""

import math
from itertools import zip_longest
from typing import Any

import numpy as np

from sengi.checks import Array
from sengi.exporting.categories import label_numbers, missing_number
from sengi.exporting.columns import BEND, RAMP, harmonics, marks, number_code, origin, ramps_at_centre
from sengi.exporting.onnx.tensors import Tensor, cos
from sengi.exporting.statements import gaps
from sengi.tables.columns.codes import CategoryCode, DateCode, NumberCode
from sengi.tables.columns.encoding import Encoding
from sengi.tables.line import Line


def without_marks(x: Tensor, encoding: Encoding, argument_type: Any) -> Tensor:
    """With NaN for each mark. The first mark of every column is looked for at once, and so on."""
    found = [np.unique(marks(column.code).astype(argument_type)) for column in encoding.used if column.code]
    for row in zip_longest(*found, fillvalue=math.nan):
        x = x.op("Equal", row).choose(math.nan, x)
    return x


def along(x: Tensor, line: Line) -> Tensor:
    """What the line adds to each output."""
    away = x.picked(line.columns).shifted(line.centres)
    return away.is_known().choose(away, 0).op("MatMul", line.slopes)


def encoded(x: Tensor, encoding: Encoding, argument_type: Any) -> Tensor:
    plain: list[Tensor] = []
    fine: list[Tensor] = []
    for index, code in enumerate(column.code for column in encoding.used):
        values = x.columns(index)
        if isinstance(code, CategoryCode):
            hot, own = _one_hot(values, code, argument_type), code.widths[0]
            plain.append(hot.columns(0, own) - hot.total() * code.shares[:own])
            fine += [hot.op("MatMul", np.transpose(code.effects))] if code.effects else []
            continue
        assert code is not None
        known, number = values.is_known(), number_code(code)
        plain += _plain(values, known, number, is_inferred=encoding.is_inferred(code))
        if isinstance(code, DateCode) and code.periods:
            plain.append(known.choose(_seasons(values, code), 0))
        if number.widths[1]:
            ramps = (values.shifted(number.knots[:-1]) / np.diff(number.knots)).through(RAMP)
            fine.append(known.choose(ramps, ramps_at_centre(number)))
    if encoding.relations is not None and plain:
        plain = [_inferred(x.graph.join(plain), encoding.relations)]
    return x.graph.join(plain + fine) if plain else _zeros(x)


def _plain(values: Tensor, known: Tensor, code: NumberCode, *, is_inferred: bool) -> list[Tensor]:
    """A gap that is to be inferred is NaN."""
    z = (values.shifted(code.centre) / code.scale).through(BEND)
    flags = [known.op("Not").cast()] if code.flags_missing else []
    return [known.choose(z, math.nan if is_inferred else 0), *flags]


def _one_hot(cell: Tensor, code: CategoryCode, argument_type: Any) -> Tensor:
    cell = cell.is_known().choose(cell, argument_type(missing_number(code)))
    return cell.op("Equal", argument_type(label_numbers(code))).cast()


def _seasons(days: Tensor, code: DateCode) -> Tensor:
    periods = harmonics(code)
    within = (days - origin(code)).op("Mod", periods, fmod=1)
    angles = (within + origin(code) % periods) * (math.tau / periods)
    return days.graph.join([angles.op("Sin"), cos(angles)])


def _zeros(x: Tensor) -> Tensor:
    """The one input of a model that uses no column."""
    shape = x.op("Shape", end=1).op("Concat", x.graph.integers(1), axis=0)
    return x.graph.tensor(0).op("Expand", shape)


def _inferred(inputs: Tensor, relations: Array) -> Tensor:
    """The inputs with each NaN replaced. Like Python, it reads and gives them as floats."""
    graph, known, mean = inputs.graph, inputs.is_known(), relations[-1]
    inputs = inputs.cast(np.float32)
    with graph.in_double():
        matrix = graph.tensor(relations[:-1])

        def times_matrix(rows: Tensor) -> Tensor:
            return known.choose(0, rows.op("MatMul", matrix))

        away = known.choose(inputs.cast() - mean, 0)
        away += _solution(times_matrix, -times_matrix(away), gaps.most_turns(len(mean)))
        likeliest = (away + mean).clip(-gaps.FARTHEST, gaps.FARTHEST).cast(np.float32)
    return known.choose(inputs, likeliest).cast()


def _solution(times_matrix: Any, target: Tensor, turns: int) -> Tensor:
    """Conjugate gradients for each row, until all have settled. A batch with no gap takes no turn."""
    settled = (target * target).total() * gaps.SETTLED

    def goes_on(_: Tensor, residual: Tensor, __: Tensor) -> Tensor:
        return (settled < (residual * residual).total()).any()

    def turn(solution: Tensor, residual: Tensor, direction: Tensor) -> list[Tensor]:
        size, pull = (residual * residual).total(), times_matrix(direction)
        is_open = settled < size
        length = is_open.choose(size / (pull * direction).total(), 0)
        residual -= length * pull
        kept = is_open.choose((residual * residual).total() / size, 0)
        return [solution + length * direction, residual, residual + kept * direction]

    return target.graph.loop(turn, goes_on, [target * 0, target, target], turns)[0]
