"""Rows that record what is done to them, as a list of operations on vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from sengi.checks import Array
from sengi.forecasting import rows
from sengi.formula.primitives import PRIMITIVES
from sengi.network.network import Network

_SWAPPED = {"greater": "less", "greater_equal": "less_equal"}


@dataclass(eq=False)
class Row(NDArrayOperatorsMixin):
    """The result of an `op`: a primitive of formulas, applied to each column, or one of these.

    input, constant: `data` is its name or its values.
    take: the columns at the places in `data`.
    fold, cumsum, join: as `folded`, `np.cumsum` and `np.hstack`.
    product: of the matrix `data`, (inputs, units), with the argument taken as (inputs, any), giving (units, any).
    """

    op: str
    width: int
    args: Sequence["Row"] = ()
    data: Any = field(default=None, repr=False)

    __hash__ = object.__hash__

    @property
    def shape(self) -> tuple[int, int]:
        return 1, self.width

    def __getitem__(self, key: tuple[slice, Any]) -> "Row":
        return Row("take", len(key[1]), [self], np.asarray(key[1]))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> "Row":
        if (ufunc, method) == (np.add, "reduce"):
            return _folded(self, 1)
        if (name := ufunc.__name__) == "matmul":
            return _product(self, args[1])
        return _applied(_SWAPPED[name], *args[::-1]) if name in _SWAPPED else _applied(name, *args)

    def __array_function__(self, function: Any, types: Any, args: Sequence[Any], options: Any) -> "Row":
        if function is np.cumsum:
            return Row("cumsum", self.width, [self])
        return _joined(args[0]) if function is np.hstack else _applied(function.__name__, *args)


def in_order(results: Sequence[Row]) -> list[Row]:
    """All that the results need, each after its arguments."""
    done: dict[Row, None] = {}
    waiting = [(row, False) for row in results]
    while waiting:
        row, is_ready = waiting.pop()
        if is_ready:
            done[row] = None
        elif row not in done:
            waiting += [(row, True), *((arg, False) for arg in row.args)]
    return list(done)


def _lifted(value: Any) -> Row:
    return (
        value
        if isinstance(value, Row)
        else Row("constant", np.size(value), (), np.ravel(value).astype(float))
    )


def _applied(op: str, *values: Any) -> Row:
    args = [*map(_lifted, values)]
    assert len(args) == PRIMITIVES[op].arity
    return Row(op, max(arg.width for arg in args), args)


def _joined(parts: Sequence[Any]) -> Row:
    args = [*map(_lifted, parts)]
    return Row("join", sum(arg.width for arg in args), args)


def _product(x: Row, matrix: Array) -> Row:
    return Row("product", x.width // len(matrix) * matrix.shape[1], [x], matrix)


def _run(network: Network, x: Row) -> Row:
    ones = np.ones(x.width // network.topology.inputs)
    for index, layer in enumerate(network.topology.layers):
        x = _product(_joined([x, ones]), network.topology.matrix(network.params, index))
        formula = layer.activation.formula
        assert formula is not None
        (y,) = formula.interpret([x], _lifted, _applied)
        is_constant = formula.outputs[0] not in formula.depending_on([0])
        x = _applied("where", x < 0, y, y) if is_constant else y  # which takes the width and the rows of x
    return x


@rows.folded.register
def _folded(x: Row, period: int) -> Row:
    return Row("fold", period, [x])


@rows.across.register
def _across(x: Row, network: Network) -> Row:
    return _run(network, x)


@rows.through.register
def _through(like: Row, network: Network, inputs: Sequence[Any]) -> list[Row]:
    outputs = _run(network, _joined([np.zeros(like.width) + each for each in inputs]))
    return [outputs[:, places] for places in np.arange(outputs.width).reshape(-1, like.width)]
