"""Writing ONNX nodes as arithmetic, and every primitive of a formula in the operators that runtimes have.

ONNX lacks expm1 and log1p. In double, ONNX Runtime also lacks Erf, Atan and Softplus, and its older
releases Cos and Floor.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partialmethod, reduce
from operator import add, sub
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import DTypeLike
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from scipy import special

from sengi.errors import InputError
from sengi.formula import Formula

_OPSET, _IR_VERSION = 17, 8  # those of 2022, so that older runtimes can read the file
MAX_NODES = 250_000  # every layer repeats its formula


class Graph:
    """The nodes and constants so far. Numbers and arrays among the operands become constants of `dtype`."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = np.dtype(dtype)
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = 0

    def tensor(self, value: Any, dtype: DTypeLike | None = None) -> "Tensor":
        if isinstance(value, Tensor):
            return value
        name = f"c{len(self.constants)}"
        with np.errstate(over="ignore"):
            self.constants.append(numpy_helper.from_array(np.array(value, dtype or self.dtype), name))
        return Tensor(self, name)

    def node(self, op: str, *operands: Any, name: str = "", **attributes: Any) -> "Tensor":
        if self._names >= MAX_NODES:
            raise InputError(
                f"This model needs over {MAX_NODES:,} ONNX nodes, which is the limit. Export it as C."
            )
        inputs, name = [self.tensor(operand).name for operand in operands], name or self._fresh().name
        # Up to 1.21, ONNX Runtime's optimiser mixes up nodes that have no name.
        self.nodes.append(helper.make_node(op, inputs, [name], f"{op}_{name}", **attributes))
        return Tensor(self, name)

    def _fresh(self) -> "Tensor":
        self._names += 1
        return Tensor(self, f"t{self._names}")

    @contextmanager
    def in_double(self) -> Iterator[None]:
        usual, self.dtype = self.dtype, np.dtype(np.float64)
        yield
        self.dtype = usual

    def loop(self, turn: Any, goes_on: Any, start: "list[Tensor]", most: int) -> "list[Tensor]":
        """`while goes_on(*values): values = turn(*values)`, at most `most` times."""
        first = len(self.nodes)
        count, going, *before = (self._fresh() for _ in range(2 + len(start)))
        after = turn(*before)
        takes = [count.port(np.int64, []), going.port(np.bool_, []), *(value.port() for value in before)]
        gives = [goes_on(*after).port(np.bool_, []), *(value.port() for value in after)]
        body, self.nodes = helper.make_graph(self.nodes[first:], "turn", takes, gives), self.nodes[:first]
        inputs, results = (
            [self.tensor(most, np.int64), goes_on(*start), *start],
            [self._fresh() for _ in start],
        )
        names = [[value.name for value in values] for values in (inputs, results)]
        self.nodes.append(helper.make_node("Loop", names[0], names[1], f"Loop_{count.name}", body=body))
        return results

    def model(self, takes: list[ValueInfoProto], gives: list[ValueInfoProto], description: str) -> ModelProto:
        return helper.make_model(
            helper.make_graph(self.nodes, "sengi", takes, gives, self.constants),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="sengi",
            doc_string=description,
        )

    def integers(self, *values: int) -> "Tensor":
        return self.tensor(values, np.int64)

    def join(self, parts: "list[Tensor]") -> "Tensor":
        return parts[0] if len(parts) == 1 else self.node("Concat", *parts, axis=1)


@dataclass(frozen=True)
class Tensor:
    """A value in a graph: (batch, columns), or a constant that broadcasts to that."""

    graph: Graph
    name: str

    def op(self, op: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.node(op, self, *others, **attributes)

    def _reflected(self, op: str, other: Any) -> "Tensor":
        return self.graph.node(op, other, self)

    __add__ = __radd__ = partialmethod(op, "Add")
    __mul__ = __rmul__ = partialmethod(op, "Mul")
    __sub__, __rsub__ = partialmethod(op, "Sub"), partialmethod(_reflected, "Sub")
    __truediv__, __rtruediv__ = partialmethod(op, "Div"), partialmethod(_reflected, "Div")
    __lt__, __neg__ = partialmethod(op, "Less"), partialmethod(op, "Neg")

    def cast(self, dtype: DTypeLike | None = None, name: str = "") -> "Tensor":
        return self.op("Cast", name=name, to=element_type(dtype or self.graph.dtype))

    def columns(self, start: int, count: int = 1) -> "Tensor":
        return self.op("Slice", *map(self.graph.integers, (start, start + count, 1)))

    def picked(self, columns: Any) -> "Tensor":
        return self.op("Gather", self.graph.integers(*columns), axis=1)

    def choose(self, if_true: Any, if_false: Any) -> "Tensor":
        return self.op("Where", if_true, if_false)

    def clip(self, low: float, high: float) -> "Tensor":
        return self.op("Max", low).op("Min", high)

    def shifted(self, offset: Any) -> "Tensor":
        """Less an offset, with no digit of it lost to the rounding of a constant."""
        return reduce(sub, _terms(offset, self.graph.dtype), self)

    def unshifted(self, offset: Any) -> "Tensor":
        return reduce(add, _terms(offset, self.graph.dtype)[::-1], self)

    def total(self) -> "Tensor":
        """Each row's sum."""
        return self.op("ReduceSum", self.graph.integers(1))

    def any(self) -> "Tensor":
        """A scalar."""
        return self.cast().op("ReduceSum").op("Greater", 0).op("Reshape", self.graph.integers())

    def port(self, dtype: DTypeLike | None = None, shape: Any = (None, None)) -> ValueInfoProto:
        return helper.make_tensor_value_info(self.name, element_type(dtype or self.graph.dtype), shape)

    def is_known(self) -> "Tensor":
        return self.op("Equal", self)

    def through(self, formula: Formula) -> "Tensor":
        (result,) = formula.interpret([self], self.graph.tensor, operate)
        (varies,) = formula.interpret([True], lambda _: False, lambda _, *args: any(args))
        return result if varies else result.op("Expand", self.op("Shape"))


def _terms(values: Any, dtype: DTypeLike) -> list[Any]:
    """The values, and what rounding them to `dtype` loses, if anything."""
    lost = values - np.asarray(values, dtype).astype(float)
    return [values, lost] if lost.any() else [values]


def element_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def cos(x: Tensor) -> Tensor:
    if x.graph.dtype == np.float32:
        return x.op("Cos")
    sine = (x * 0.5).op("Sin")
    return 1 - 2 * sine * sine


def floor(x: Tensor) -> Tensor:
    nearest = x.op("Round")
    return nearest - (x < nearest).cast()


def _expm1(x: Tensor) -> Tensor:
    t = (x * 0.5).op("Tanh")
    return (x.op("Abs") < 0.5).choose(2 * t / (1 - t), x.op("Exp") - 1)


def _log1p(x: Tensor) -> Tensor:
    """The logarithm of the rounded sum, corrected for the rounding."""
    total = 1 + x
    return total.op("Log") + (x.op("Abs") < 0.5).choose((x - (total - 1)) / total, 0)


def _arctan(x: Tensor) -> Tensor:
    """In double, the float angle plus the tangent of what it misses."""
    if x.graph.dtype == np.float32:
        return x.op("Atan")
    x = x.clip(-1e18, 1e18)
    angle = x.cast(np.float32).op("Atan").cast()
    sine, cosine = angle.op("Sin"), cos(angle)
    return angle + (x * cosine - sine) / (cosine + x * sine)


def _erf(x: Tensor) -> Tensor:
    """In double, 1 − exp(−a²) · erfcx(a) for a = |x| ≤ 6, with erfcx a polynomial in 3a / (a + 3) − 1."""
    if x.graph.dtype == np.float32:
        return x.op("Erf")
    series = chebyshev.chebinterpolate(lambda t: special.erfcx(3 * (t + 1) / (2 - t)), 18)
    a = x.op("Abs").op("Min", 6)
    t, square, total = 3 * a / (a + 3) - 1, a * a, x.graph.tensor(0)
    for coefficient in chebyshev.cheb2poly(series)[::-1].tolist():
        total = total * t + coefficient
    size = 1 - (-square).op("Exp") * total
    near_zero = 2 / math.sqrt(math.pi) * x * (1 - square * (1 / 3 - square * 0.1))
    return (a < 0.01).choose(near_zero, (x < 0).choose(-size, size))


_OPERATORS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "maximum": "Max",
    "minimum": "Min",
    "negative": "Neg",
    "absolute": "Abs",
    "sqrt": "Sqrt",
    "exp": "Exp",
    "log": "Log",
    "sin": "Sin",
    "tanh": "Tanh",
}
_SPELLED: dict[str, Callable[..., Tensor]] = {
    "less": lambda a, b: (a < b).cast(),
    "less_equal": lambda a, b: a.op("LessOrEqual", b).cast(),
    "equal": lambda a, b: a.op("Equal", b).cast(),
    "where": lambda test, a, b: test.op("Equal", 0).choose(b, a),
    "floor": floor,
    "expm1": _expm1,
    "log1p": _log1p,
    "cos": cos,
    "arctan": _arctan,
    "erf": _erf,
    "sigmoid": lambda x: (1 + (-x).op("Exp")).op("Reciprocal"),  # ONNX Runtime's Sigmoid loses the tail
    "softplus": lambda x: x.op("Max", 0) + _log1p((-x.op("Abs")).op("Exp")),
}


def operate(op: str, first: Tensor, *others: Tensor) -> Tensor:
    return first.op(_OPERATORS[op], *others) if op in _OPERATORS else _SPELLED[op](first, *others)
