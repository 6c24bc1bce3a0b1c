"""Checks of options at the public boundary. Each returns the value in its plain Python type."""

import difflib
import math
import numbers
import reprlib
import shlex
import sys
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from sengi.errors import InputError

T = TypeVar("T")
Array: TypeAlias = NDArray[Any]


def brief(value: object) -> str:
    """A repr short enough for a message."""
    return reprlib.repr(value.item() if isinstance(value, np.generic) else value)


def as_typed(word: str) -> str:
    """As it must be typed in a command. The prompt of Windows knows no single quotes."""
    quoted = shlex.quote(word)
    return '"' + word.replace('"', '""') + '"' if sys.platform == "win32" and quoted != word else quoted


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def whole(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """A whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {limits}, but it is {brief(value)}.")
    return int(value)


def real(
    name: str,
    value: Any,
    least: float = 0.0,
    most: float = math.inf,
    *,
    above: float = -math.inf,
    below: float = math.inf,
) -> float:
    """A finite number within the closed bounds `least` and `most` and the open ones `above` and `below`."""
    number: Any = value if isinstance(value, numbers.Real) and not isinstance(value, bool) else math.nan
    if isinstance(number, np.floating):  # it would cast the bounds to its own narrow type
        number = float(number)
    if not (least <= number <= min(most, 1e308) and above < number < below):
        bounds = [f"above {above:g}" if above >= least else f"of at least {least:g}"]
        if min(most, below) < math.inf:
            bounds.append(f"below {below:g}" if below <= most else f"at most {most:g}")
        raise InputError(f"{name} must be a number {' and '.join(bounds)}, but it is {brief(value)}.")
    return float(number)


class Settings:
    """A base for frozen dataclasses, which check their numeric fields after they are set."""

    def _check(self, *names: str, **bounds: float) -> None:
        for name in names:
            object.__setattr__(self, name, real(name, getattr(self, name), **bounds))


def flag(name: str, value: object) -> bool:
    """True or False, and nothing that merely looks like them."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, but it is {brief(value)}.")
    return bool(value)


def listed(name: str, value: Any, example: str) -> list[Any]:
    """The items of a list, tuple, range or array."""
    if isinstance(value, str | bytes | Mapping | set) or not np.iterable(value):
        raise InputError(f"{name} must be a list such as {example}, but it is {brief(value)}.")
    return list(value)


def suggestion(name: object, known: Iterable[str]) -> str:
    """The nearest known name as a question with a leading space, or nothing if none is near."""
    folded = {option.casefold(): option for option in known}
    near = difflib.get_close_matches(str(name)[:100].casefold(), folded, n=1)
    return f" Did you mean {folded[near[0]]!r}?" if near else ""


def named(kind: str, name: object, known: Mapping[str, T]) -> T:
    """The entry of `known` that a user asked for by name."""
    if isinstance(name, str) and name in known:
        return known[name]
    raise InputError(
        f"Unknown {kind} {brief(name)}.{suggestion(name, known)} Choose from: {', '.join(known)}."
    )
