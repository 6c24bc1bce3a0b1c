"""A formula as plain data: a list of operations, each on earlier ones."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sengi.checks import brief, whole
from sengi.errors import FormulaError
from sengi.formula.primitives import PRIMITIVES, SERIES
from sengi.formula.symbol import Symbol, apply, in_order, lift
from sengi.formula.table import Table

T = TypeVar("T")
MAX_NODES = 500  # in a formula from a user or a file
_INPUT_NUMBERS = count()  # no two recordings share an input, so one cannot pass for another


class Node(NamedTuple):
    op: str  # "constant", "lookup" or a primitive
    args: tuple[int, ...] = ()
    value: Any = 0.0  # of a constant, or the table of a lookup


@dataclass(frozen=True)
class Formula:
    """A function of `inputs` numbers. Values are numbered: first the inputs, then one for each node.

    >>> square = Formula.of(lambda x: x * x, 1)
    >>> square.to_json()
    {'inputs': 1, 'nodes': [['multiply', 0, 0]], 'outputs': [1]}
    >>> square(np.array([2.0, 3.0]))
    array([4., 9.])
    """

    inputs: int
    nodes: tuple[Node, ...]
    outputs: tuple[int, ...]

    def __post_init__(self) -> None:
        for number, node in enumerate(self.nodes, self.inputs):
            if node.op == "constant" or (node.op == "lookup" and isinstance(node.value, Table)):
                continue
            if node.op not in PRIMITIVES:
                raise FormulaError(
                    f"The function {brief(node.op)} cannot be part of a formula. "
                    "Write it with arithmetic and functions such as np.exp, np.tanh and np.where."
                )
            if len(node.args) != PRIMITIVES[node.op].arity or not all(0 <= a < number for a in node.args):
                raise FormulaError(f"The formula gives {node.op} the wrong arguments: {brief(node.args)}.")
        if not all(0 <= output < self.inputs + len(self.nodes) for output in self.outputs):
            raise FormulaError("An output of the formula is not among its values.")

    @classmethod
    def of(cls, function: Callable[..., Any], inputs: int) -> "Formula":
        """Record what `function` does to its arguments. It returns one value or a tuple of them."""
        symbols = [Symbol("input", value=next(_INPUT_NUMBERS)) for _ in range(inputs)]
        result = function(*symbols)
        results = [lift(value) for value in (result if isinstance(result, tuple) else [result])]
        ordered = in_order([*symbols, *results])
        if any(symbol.op == "input" for symbol in ordered[inputs:]):
            raise FormulaError(
                "It uses the argument of another formula, or one kept from an earlier call. "
                "A formula can depend on its own arguments alone."
            )
        numbers = {id(symbol): number for number, symbol in enumerate(ordered)}
        nodes = (Node(s.op, tuple(numbers[id(arg)] for arg in s.args), s.value) for s in ordered[inputs:])
        return cls(inputs, tuple(nodes), tuple(numbers[id(symbol)] for symbol in results))

    @property
    def cost(self) -> int:
        """Roughly the work of compiling it: 10 to begin, 10 for each series, and 1 for any other node."""
        return 10 + sum(10 if node.op in SERIES else 1 for node in self.nodes)

    def interpret(
        self, inputs: Sequence[T], constant: Callable[[float], T], operate: Callable[..., T]
    ) -> list[T]:
        """The outputs in any algebra: `constant(value)` and `operate(op, *args)` make its values.

        The last argument of a "lookup" is its table.
        """
        values = list(inputs)
        for op, args, value in self.nodes:
            operands = [values[a] for a in args] + [value] * (op == "lookup")
            values.append(constant(value) if op == "constant" else operate(op, *operands))
        return [values[output] for output in self.outputs]

    def __call__(self, *inputs: Any) -> Any:
        """Evaluate on numbers or arrays with NumPy, or on symbols as part of a larger formula."""
        results: list[Any]
        if any(isinstance(value, Symbol) for value in inputs):
            results = self.interpret(inputs, lift, apply)
        else:
            dtype = np.result_type(*map(np.asarray, inputs), 1.0)
            arrays = np.broadcast_arrays(*(np.asarray(value, dtype) for value in inputs))
            with np.errstate(all="ignore"):  # np.where computes the branch that it drops
                results = self.interpret(arrays, dtype.type, _computed)
            results = [np.array(np.broadcast_to(result, arrays[0].shape))[()] for result in results]
        return results[0] if len(results) == 1 else tuple(results)

    def depending_on(self, inputs: Iterable[int]) -> set[int]:
        """The numbers of some inputs, and of every value that they bear on."""
        found = set(inputs)
        for number, node in enumerate(self.nodes, self.inputs):
            if not found.isdisjoint(node.args):
                found.add(number)
        return found

    def part(self, given: Sequence[int], wanted: Sequence[int]) -> "Formula":
        """The formula that leads from some of this one's values to others."""

        def lead(*inputs: Symbol) -> tuple[Symbol, ...]:
            values = dict(zip(given, inputs, strict=True))
            for number, (op, args, value) in enumerate(self.nodes, self.inputs):
                if number not in values and all(arg in values for arg in args):
                    values[number] = Symbol(op, *(values[arg] for arg in args), value=value)
            return tuple(values[number] for number in wanted)

        return Formula.of(lead, len(given))

    def without_constants(self) -> tuple["Formula", list[float]]:
        """The same formula with its constants as further inputs, and their values."""
        constants = [node.value for node in self.nodes if node.op == "constant"]

        def opened(*inputs: Symbol) -> tuple[Symbol, ...]:
            extra = iter(inputs[self.inputs :])
            return tuple(self.interpret(inputs[: self.inputs], lambda _: next(extra), apply))

        return Formula.of(opened, self.inputs + len(constants)), constants

    def to_json(self) -> dict[str, Any]:
        nodes = [[op, repr(value)] if op == "constant" else [op, *args] for op, args, value in self.nodes]
        return {"inputs": self.inputs, "nodes": nodes, "outputs": list(self.outputs)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Formula":
        whole("The number of operations in a formula", len(data["nodes"]), 0, MAX_NODES)
        nodes = []
        for op, *args in data["nodes"]:
            if op == "constant":
                (text,) = args  # text, since JSON has no infinity
                nodes.append(Node(op, value=float(text)))
            else:
                nodes.append(Node(op, tuple(whole("An argument", arg, 0) for arg in args)))
        outputs = tuple(whole("An output", output, 0) for output in data["outputs"])
        return cls(whole("The number of inputs", data["inputs"], 1, MAX_NODES), tuple(nodes), outputs)


def _computed(op: str, *args: Any) -> Any:
    return args[1].at(args[0]) if op == "lookup" else PRIMITIVES[op].value(*args)
