"""Tracing the functions of a simulator, which may use arrays and chance."""

from collections.abc import Callable
from functools import wraps
from itertools import repeat
from traceback import walk_tb
from typing import Any

from sengi.errors import FormulaError
from sengi.evolution.tasks.draws import Draws
from sengi.formula import Formula, trace
from sengi.formula.arrays import allowing_arrays
from sengi.formula.symbol import ELEMENTWISE

MOST_NODES = 20_000
_CALLS = (
    "A simulator is reset(random) and step(state, action, random), with legal(observation) and draw(state)."
)
_ARRAYS = (
    "NumPy's own arrays and Python's lists cannot compare traced numbers, take them as indices or be assigned "
    "them. Make the array with sg.array(...) inside the function, or read it with sg.lookup(table, i, j)."
)
_KEYS = (
    "A dictionary or a set cannot take a traced key. Put the values in a list, and use sg.lookup(values, i)."
)
# In NumPy's and Python's messages.
_OF_ARRAYS = ("array", "indices", "index", "sequence", "ufunc", "cannot be traced", "item assignment")


def traced(function: Callable[..., Any], inputs: int) -> tuple[Formula, int]:
    """The formula of function(random, *inputs), whose first inputs are the draws, and their number."""
    counts = []

    @wraps(function)
    @allowing_arrays()
    def counting(*values: Any) -> Any:
        random = Draws(repeat(values[0]))
        try:
            function(random, *values[1:])
        except Exception as error:
            raise FormulaError(_explained(error)) from error
        counts.append(random.count)
        return values[0]

    @wraps(function)
    @allowing_arrays()
    def drawing(*values: Any) -> Any:
        return function(Draws(iter(values[: counts[0]])), *values[counts[0] :])

    trace(counting, inputs + 1, MOST_NODES, traces=0)
    return trace(drawing, counts[0] + inputs, MOST_NODES, traces=3), counts[0]


def _explained(error: Exception) -> str:
    """The message, with advice for a simulator and the line of the user's that it arose in."""
    message = str(error).replace(ELEMENTWISE, "").rstrip(". ") + "."
    if not isinstance(error, TypeError | AttributeError | IndexError | ValueError):
        message = f"It raised {type(error).__name__}: {message}"
    elif "unhashable type" in message:
        message += f" {_KEYS}"
    elif "positional argument" in message:
        message += f" {_CALLS}"
    elif any(word in message for word in _OF_ARRAYS) and not _arose_in_arrays(error):
        message += f" {_ARRAYS}"
    return message + _place_of(error)


def _frames(error: Exception) -> list[tuple[str, str, int]]:
    """The module, file and line of each call that the error passed through, the innermost last."""
    calls = walk_tb(error.__traceback__)
    return [(frame.f_globals.get("__name__", ""), frame.f_code.co_filename, line) for frame, line in calls]


def _arose_in_arrays(error: Exception) -> bool:
    return _frames(error)[-1][0].startswith(("sengi.formula.arrays", "sengi.evolution"))


def _place_of(error: Exception) -> str:
    own = [place for module, *place in _frames(error) if module.partition(".")[0] not in ("sengi", "numpy")]
    return f" See line {own[-1][1]} of {own[-1][0]}." if own else ""
