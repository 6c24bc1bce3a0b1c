"""Source text in the syntax that C and JavaScript share: names, blocks, tables and formulas."""

import json
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from sengi.checks import Array
from sengi.formula import Formula

Lines: TypeAlias = list[str]

ARITHMETIC = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
}
COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
# The primitives that both maths libraries have, and their names there.
LIBRARY = {name: name for name in ("floor", "sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tanh")}
LIBRARY |= {"arctan": "atan", "power": "pow"}

# What would open or close a comment, make a trigraph, or be a tag in a page's script.
_HAZARD = re.compile(r"(?<=/)\*|\*(?=/)|(?<=\?)\?|<(?=[/!A-Za-z])")


def quoted(text: str | None) -> str:
    r"""A JSON string in printable ASCII that is safe in any comment or script.

    >>> print(quoted("m/s */\n"))
    "m/s \u002a/\n"
    """
    return _HAZARD.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text))


def indented(lines: Iterable[str]) -> Lines:
    return [line and f"    {line}" for line in lines]


def block(head: str, *lines: str) -> Lines:
    return [f"{head} {{".lstrip(), *indented(lines), "}"]


def comment(lines: Iterable[str]) -> Lines:
    return ["/**", *(f" * {line}".rstrip() for line in lines), " */"]


def listed(items: Iterable[str]) -> Lines:
    return indented(textwrap.wrap(", ".join(items), 100, break_on_hyphens=False))


def plus(start: int, index: str) -> str:
    return f"{start} + {index}" if start else index


def joined(*parts: Lines) -> str:
    """A file, with a blank line between its parts."""
    return "\n\n".join("\n".join(part) for part in parts if part) + "\n"


class Language(ABC):
    """How a target spells the few things in which the targets differ."""

    dtype: np.dtype[Any]  # of the arithmetic
    counter: str  # declares a loop's index
    long_counter: str  # one that may pass 32,767
    variable: str  # declares a number
    constant: str
    state: str  # stands before a field of the state
    operations: dict[str, str]  # a format for each primitive, and for "fmod"
    helpers: dict[str, str]  # functions that the operations may call, each after those that it calls

    @abstractmethod
    def literal(self, value: float) -> str: ...

    @abstractmethod
    def table(self, name: str, values: Array) -> Lines:
        """A constant array of reals or of integers."""

    @abstractmethod
    def array(self, name: str, size: int) -> str:
        """A local array."""

    @abstractmethod
    def scalar_function(self, name: str, body: Lines) -> Lines:
        """A function from the number x to a number."""

    @abstractmethod
    def network_function(self, name: str, body: Lines) -> Lines:
        """A function that reads the arrays w and h0, and changes the array total."""

    @abstractmethod
    def indices(self, name: str, size: int) -> str:
        """A local array of places."""

    @abstractmethod
    def known(self, argument: str) -> str:
        """Whether an element of one of the caller's arrays is not NaN."""

    @abstractmethod
    def rounded(self, value: str) -> str:
        """The nearest float, in the type of the arithmetic."""

    def at(self, table: str, index: str, *, whole: bool = False) -> str:
        """An entry of a constant array of reals, or of `whole` numbers."""
        return f"{table}[{index}]"

    def plus_product(self, total: str, a: str, b: str) -> str:
        return f"{total} += {a} * {b};"

    def whole(self, value: str) -> str:
        """A positive number, rounded down."""
        return self.call("floor", value)

    def in_double(self) -> "Language":
        return self

    def as_passed(self, values: Any) -> Any:
        """Numbers as they arrive when a caller passes them."""
        return values

    def taken(self, value: str) -> str:
        """One of the caller's numbers, in the type of the arithmetic."""
        return value

    def given(self, value: str) -> str:
        """A result, in the caller's type."""
        return value

    def call(self, op: str, *args: str) -> str:
        return self.operations[op].format(*args)

    def loop(self, index: str, stop: int, *body: str, start: int = 0) -> Lines:
        head = f"for ({self.counter} {index} = {start}; {index} < {stop}; {index}++)"
        return [f"{head} {body[0]}"] if len(body) == 1 else block(head, *body)

    def formula(self, formula: Formula) -> Lines:
        """The statements that return a formula of x."""
        steps: list[tuple[str, str]] = []

        def operand(value: float) -> str:
            text = self.literal(value)
            return f"({text})" if text.startswith("-") else text

        def operate(op: str, *args: str) -> str:
            steps.append((f"v{len(steps)}", self.call(op, *args)))
            return steps[-1][0]

        # Tracing it again drops any value that nothing reads, of which a compiler would warn.
        (result,) = Formula.of(formula, 1).interpret(["x"], operand, operate)
        result = steps.pop()[1] if steps else result
        return [*(f"{self.constant} {name} = {value};" for name, value in steps), f"return {result};"]

    def helpers_for(self, parts: Sequence[Lines]) -> list[Lines]:
        """The definitions of just those helpers that some code needs."""
        code, needed = joined(*parts), []
        for name, text in reversed(self.helpers.items()):
            if f"{name}(" in code:
                code += text
                needed.append(textwrap.dedent(text).strip().splitlines())
        return needed[::-1]
